"""Plugs PSRO into the fleet. Each method imports only the part of the package that it needs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from volley import plugin
from volley.errors import BadInput
from volley.presets import PRESETS

if TYPE_CHECKING:
    from typer import Typer

    from volley.algorithms.psro.config import PsroConfig
    from volley.algorithms.psro.population import Population
    from volley.store.run import RunFolder


class Psro(plugin.Algorithm["PsroConfig"]):
    """Grows a population of programs by PSRO, with a response to its mixture in each round."""

    presets = PRESETS / "psro"
    headline_metrics = (
        "nash_conv",
        "exploitability_lower_bound",
        "rounds",
        "policies",
        "last_gain",
        "tokens",
    )
    score_metrics = (
        plugin.ScoreMetric(
            "exploitability_lower_bound", "Exploitability (a lower bound)", lower_is_better=True
        ),
        plugin.ScoreMetric("nash_conv", "Exploitability (NashConv)", lower_is_better=True),
    )

    def config_class(self) -> type[PsroConfig]:
        from volley.algorithms.psro.config import PsroConfig

        return PsroConfig

    def make_rollout_group(self, config: PsroConfig, seed: int) -> plugin.RolloutGroup:
        if config.oracle == "ppo":
            from volley.algorithms.psro.oracles.ppo_rollouts import PpoRolloutGroup

            return PpoRolloutGroup(config, seed)
        from volley.algorithms.psro.actor import MatchReporter

        return MatchReporter()

    def make_learner(self, config: PsroConfig, context: plugin.LearnerContext) -> plugin.Learner:
        from volley.algorithms.psro.learner import PsroLearner

        return PsroLearner(config, context)

    def make_models(self, config: PsroConfig) -> Mapping[str, plugin.Model]:
        """Returns the network that the PPO oracle is training. The other oracles need none."""
        if not config.signatures():
            return {}
        from volley.algorithms.ppo.model import policy_models

        return policy_models(config.ppo_config())

    def make_job(self, config: PsroConfig, job: plugin.Job) -> plugin.JobTask:
        from volley.algorithms.psro.actor import ThreadedJob

        return ThreadedJob(config, job)

    def evaluate(self, request: plugin.EvalRequest) -> plugin.Evaluation:
        from volley.algorithms.psro.analysis.evaluation import evaluate

        population = _latest_population(request.run, request.version)
        return evaluate(population, games=request.games, seed=request.seed)

    def export(self, request: plugin.ExportRequest) -> plugin.Export:
        from volley.algorithms.psro.analysis.export_check import checked_export

        if request.format != "python":
            raise BadInput(f"--format {request.format}: a population is exported only as python.")
        source = checked_export(_latest_population(request.run, request.version))
        return plugin.Export({request.out: source.encode()}, "Its first lines say how to use it.")

    def downloads(self, config: PsroConfig) -> tuple[plugin.Download, ...]:
        return (plugin.Download("python", ".py", "Python"),)

    def views(self, config: PsroConfig) -> plugin.Views:
        from volley.algorithms.psro.views import population_views

        return population_views()

    def commands(self) -> Typer:
        from typer import Typer

        from volley.algorithms.psro.commands import edit, inspect

        group = Typer(help="Read and edit a population of code policies.", no_args_is_help=True)
        group.add_typer(inspect.commands)
        group.add_typer(edit.commands)
        commands = Typer()
        commands.add_typer(group, name="psro")
        return commands


def _latest_population(run: RunFolder, version: int) -> Population:
    """Loads the run's population. Older versions are refused, since only the latest is kept."""
    from volley.algorithms.psro.analysis.overview import load_population
    from volley.store.weights import find_weights
    from volley.telemetry.status import read_status

    if version != find_weights(str(run))[1] and not read_status(run).live:
        raise BadInput(f"{run} keeps only its latest population, so leave out @{version}.")
    return load_population(run)
