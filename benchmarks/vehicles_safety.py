"""Trains the vehicles' presets on several seeds, and prints their safety and speed in one table.

    python benchmarks/vehicles_safety.py [VARIANT...] [--seeds N...] [--minutes M] [--out FOLDER]

Every run and every score is kept in `--out`, and is skipped from then on, so the command can be
stopped and started again. With the defaults it trains for six hours. `--steps N` trains in one
process for that many env steps instead, which a busy machine does not change.
"""

import argparse
import shutil
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from vehicles_speed import env_rate

import volley
from volley.algorithms.mappo.evaluation import evaluation_env
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.envs.catalog import EnvConfig
from volley.envs.episodes import BatchPolicy, Episodes, run_episodes
from volley.envs.traffic.baseline import TUNED, constant_speed, fastest_safe_driver
from volley.envs.traffic.evaluation import time_saved
from volley.envs.traffic.settings import CONTROLS, CRASH_METRICS
from volley.envs.vector import VectorEnv
from volley.plugin import Array
from volley.presets import PRESETS
from volley.store.weights import find_weights

Changes = dict[str, Any]
TESTS: dict[str, Changes] = {
    "as trained": {},
    "no shield": {"env.arguments.shield": False},
    "all messages lost": {"env.arguments.loss": 1},
    "SUMO": {"env.name": "sumo"},
    "SUMO, no shield": {"env.name": "sumo", "env.arguments.shield": False},
    "bytes muted": {},
}
AT_HOME = "as trained", "no shield", "all messages lost"


@dataclass(frozen=True)
class Variant:
    preset: str
    arguments: Changes = field(default_factory=dict)
    tests: tuple[str, ...] = AT_HOME


VARIANTS = {
    "merge": Variant("merge", tests=(*AT_HOME, "SUMO", "SUMO, no shield")),
    "junction": Variant("junction"),
    "junction-no-radio": Variant("junction", {"loss": 1}, AT_HOME[:2]),
    "junction-learned": Variant("junction", {"message_bytes": 2}, (*AT_HOME, "bytes muted")),
    "junction-turns": Variant("junction", {"turns": 0.4}),
    "platoon": Variant("platoon", tests=("as trained", "all messages lost")),
}
# The highest collision rate that each of these should have, and whether it should also save time.
TARGETS = {
    ("junction", "as trained"): (0.01, True),
    ("junction", "all messages lost"): (0.03, False),
    ("merge", "as trained"): (0.003, True),
    ("merge", "SUMO"): (0.02, True),
}
MIN_STEPS_PER_SECOND = 100_000


def cached(path: Path, play: Callable[[], Episodes]) -> Episodes:
    if not path.exists():
        partial_path = path.with_suffix(".partial.npz")
        np.savez(partial_path, allow_pickle=False, **play().metrics)
        partial_path.replace(path)
    with np.load(path) as arrays:
        return Episodes(dict(arrays))


def baseline(env: EnvConfig, seeds: range) -> Episodes:
    return fastest_safe_driver(env, seeds)[1]


def muted(policy: BatchPolicy) -> BatchPolicy:
    """Returns a policy that drives as this one does, but whose learned messages are all 0."""
    return lambda envs: policy(envs) * (np.arange(envs.spec.action_size) < CONTROLS)


def full_throttle(envs: VectorEnv) -> Array:
    actions = constant_speed(envs)
    actions[..., 0] = 1
    return actions


SHIELDED_RULES: dict[str, dict[str, BatchPolicy]] = {
    "merge": {"baseline with shield": TUNED["merge"]},
    "junction": {
        "baseline with shield": TUNED["junction"],
        "throttle with shield": full_throttle,
        "speed plan with shield": TUNED["junction"].advise,
    },
}


def trained(options: argparse.Namespace, name: str, seed: int) -> Path:
    """Returns the folder of a finished run. One that was interrupted starts again."""
    length = f"{options.steps}-steps" if options.steps else f"{options.minutes:g}-minutes"
    run: Path = options.out / f"{name}-{length}-seed-{seed}"
    if not (done := run / "finished").exists():
        shutil.rmtree(run, ignore_errors=True)
        variant = VARIANTS[name]
        settings = {f"env.arguments.{key}": value for key, value in variant.arguments.items()}
        settings |= {"seed": seed} | ({"fleet.actors": 0} if options.steps else {})
        minutes = None if options.steps else options.minutes
        volley.train(
            variant.preset, run=run, minutes=minutes, steps=options.steps, overrides=settings
        )
        done.touch()
    return run


def beside_baseline(
    options: argparse.Namespace, env: EnvConfig, driver: BatchPolicy, stem: Path
) -> Episodes:
    """Returns a driver's episodes, with the baseline's metrics as `baseline_NAME`."""
    seeds = range(options.sumo_episodes if env.name == "sumo" else options.episodes)
    own = cached(Path(f"{stem}-{len(seeds)}.npz"), partial(run_episodes, env, driver, seeds))
    road = f"{env.name}-turns-{env.arguments.get('turns', 0)}-{len(seeds)}"
    ruled = cached(options.out / f"baseline-{road}.npz", partial(baseline, env, seeds))
    theirs = {f"baseline_{metric}": values for metric, values in ruled.metrics.items()}
    return Episodes(own.metrics | theirs | time_saved(own, ruled))


def scores(options: argparse.Namespace, name: str, seed: int) -> Iterator[tuple[str, Episodes]]:
    run = trained(options, name, seed)
    policy = TrainedPolicy.load(*find_weights(str(run)))
    for test in VARIANTS[name].tests:
        env = evaluation_env(policy, TESTS[test])
        driver = muted(policy) if test == "bytes muted" else policy
        yield test, beside_baseline(options, env, driver, run / test)


def preset_arguments(name: str) -> Changes:
    preset = tomllib.loads((PRESETS / "mappo" / f"{name}.toml").read_text())
    return dict(preset["env"]["arguments"])


def shielded_rules(options: argparse.Namespace, name: str) -> Iterator[tuple[str, Episodes]]:
    """Yields what the shield achieves with no learning."""
    for label, driver in SHIELDED_RULES.get(name, {}).items():
        env = EnvConfig(name=name, arguments=preset_arguments(name))
        yield label, beside_baseline(options, env, driver, options.out / f"{name}-{label}")


def interval(summary: dict[str, Any], metric: str, form: str) -> str:
    mean, low, high = (format(summary[metric + end], form) for end in ("", "_low", "_high"))
    return f"{mean} ({low} to {high})"


def row(name: str, test: str, seed: int | str, played: Episodes) -> str:
    found: dict[str, Any] = played.summary()
    counts = {kind: played.metrics[metric].sum() for kind, metric in CRASH_METRICS.items()}
    verdict = ""
    if target := TARGETS.get((name, test)):
        safe = played.metrics["collision_rate"].sum() <= round(target[0] * played.count, 6)
        verdict = "met" if safe and (found["time_saved"] > 0 or not target[1]) else "MISSED"
    cells = (
        f"{name} | {test} | {seed} | {interval(found, 'collision_rate', '.1%')}",
        f"{found['arrival_rate']:.3f}",
        f"{found['travel_time']:.2f} | {interval(found, 'time_saved', '.2f')}",
        interval(found, "arrived_time_saved", ".2f"),
        f"{found['baseline_collision_rate']:.1%}, {found['baseline_travel_time']:.2f}",
        f"{found['jerk']:.2f} | {found['shield_rate']:.1%}",
        ", ".join(f"{count:.0f} {kind}" for kind, count in counts.items() if count),
        verdict,
    )
    return f"| {' | '.join(cells)} |"


def gain(label: str, pairs: list[tuple[Episodes, Episodes]]) -> str:
    """Compares policies episode by episode. An episode counts with its mean over the pairs."""
    gains = [
        time_saved(better, worse)
        | {"avoided": worse.metrics["collision_rate"] - better.metrics["collision_rate"]}
        for better, worse in pairs
    ]
    found = Episodes(
        {name: np.mean([one[name] for one in gains], 0) for name in gains[0]}
    ).summary()
    return (
        f"{label}: saves {interval(found, 'time_saved', '.3f')} seconds, "
        f"or {interval(found, 'arrived_time_saved', '.3f')} where all arrive, "
        f"and collisions in {interval(found, 'avoided', '.1%')} of episodes."
    )


def main(options: argparse.Namespace) -> None:
    options.out.mkdir(parents=True, exist_ok=True)
    results = {
        (name, test, seed): played
        for seed in options.seeds
        for name in options.variants or VARIANTS
        for test, played in scores(options, name, seed)
    }
    print("| run | test | seed | collisions | arrive | travel time | time saved ", end="")
    print(
        "| where all arrive | baseline | jerk | shield acts | crashes | target |\n"
        + "|---" * 13
        + "|"
    )
    for key in sorted(results):
        print(row(*key, results[key]))
    for name in options.variants or VARIANTS:
        for label, played in shielded_rules(options, name):
            print(row(name, label, "", played))
    pairs = ("junction", "junction-no-radio"), ("junction-learned", "junction")
    for better, worse in (*pairs, ("junction-learned", "junction-no-radio")):
        if {better, worse} <= {*(options.variants or VARIANTS)}:
            played_by = {
                seed: (results[better, "as trained", seed], results[worse, "as trained", seed])
                for seed in options.seeds
            }
            for seed, pair in played_by.items():
                print(gain(f"Seed {seed}, {better} against {worse}", [pair]))
            print(gain(f"All seeds, {better} against {worse}", [*played_by.values()]))
    rate = np.median([env_rate("merge", 64, 500, seed)[0] for seed in range(5)])
    verdict = "met" if rate >= MIN_STEPS_PER_SECOND else "MISSED"
    print(f"The merge makes {rate:,.0f} env steps per CPU-second: {verdict}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("variants", nargs="*", metavar="VARIANT", help=", ".join(VARIANTS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--sumo-episodes", type=int, default=400)
    parser.add_argument("--out", type=Path, default=Path("runs/vehicles-safety"))
    arguments = parser.parse_args()
    if unknown := {*arguments.variants} - VARIANTS.keys():
        parser.error(f"there is no variant {unknown.pop()!r}. Choose from {', '.join(VARIANTS)}.")
    main(arguments)
