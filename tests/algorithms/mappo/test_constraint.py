"""Training, replaying and evaluating under a limit on the cost."""

from collections import Counter

import numpy as np
import pytest

from costly_envs import Ice
from harness import config_of
from toy_envs import SMALL, BanditEnvs, config_for, rollout_from, trained
from user_envs import untrained_run
from volley.algorithms.mappo.actor import make_collector
from volley.algorithms.mappo.champion import Champion
from volley.algorithms.mappo.eval_job import EvalJob, EvalResult
from volley.algorithms.mappo.eval_scheduler import EvalScheduler, EvalState
from volley.algorithms.mappo.learner import MappoLearner
from volley.algorithms.ppo.rollout import Rollout
from volley.envs.spec import AgentType, EnvSpec
from volley.errors import BadInput, Halt
from volley.plugin import LATEST

ICE = SMALL | {"env.name": "costly_envs:Ice", "constraint.limit": 0.05}
SPREAD = {"constraint.metric": "collisions", "constraint.component": "collision"}


class Offers(BanditEnvs):
    """Taking an offer earns what is observed, from -1 to 1, and costs 1."""

    def __init__(self, spec, count, seed):
        super().__init__(spec, lambda *_: None, self.take, count, seed)

    def take(self, timestep, actions):
        timestep.figures[:] = actions[:, 0]
        if self.spec.cost:
            timestep.costs[:] = actions
        else:
            timestep.rewards[..., 1] = -actions[..., 0]
        return timestep.observations[..., 0] * actions[..., 0]


@pytest.mark.parametrize("component", ["", "fee"])
def test_training_finds_the_best_policy_within_the_limit_and_the_price_of_the_cost(component):
    spec = EnvSpec(
        agents=["a"],
        kinds=[AgentType(name="a", observation=1, choices=[2])],
        rewards=["offer", "fee"],
        figures=["episode_cost"],
        cost=not component,
    )
    settings = {"limit": 0.25, "margin": 0.2, "initial_multiplier": 0.1, "ramp": 0.0}
    settings = {f"constraint.{key}": value for key, value in settings.items()}
    config = config_for(spec, SPREAD | settings | {"fleet.games": 128, "ppo.batch_steps": 256})
    changes = {"metric": "episode_cost", "component": component}
    config = config.model_copy(update={"constraint": config.constraint.model_copy(update=changes)})
    learner = trained(config, lambda _, count, seed: Offers(spec, count, seed), 150)
    # It should take the best fifth of the offers, which are those above 0.6, and average 0.8.
    shown = learner.statistics()
    assert shown["episode_cost"] == pytest.approx(0.2, abs=0.03)
    assert shown["reward/offer"] == pytest.approx(0.2 * 0.8, abs=0.03)
    assert shown["cost_multiplier"] == pytest.approx(0.6, abs=0.12)
    (resumed := MappoLearner(config)).load_state(learner.save_state())
    assert resumed.statistics()["cost_multiplier"] == shown["cost_multiplier"]


def test_costly_seeds_are_replayed_a_few_times_and_the_reported_cost_is_still_the_envs():
    config = config_of(ICE | {"ppo.rollout_steps": 1500, "constraint.replays": 2}, "custom")
    learner, group = MappoLearner(config), make_collector(config, 0)
    learner.add_experience(
        experience := rollout_from(group, config, learner.weights()["policy"]), 0
    )
    rollout, stats = Rollout.unpack(config.policy(), 1500, experience)
    plays = Counter(rollout.rows[:-1:3].ravel().tolist())
    # Two seeds may give the same float32 by chance.
    assert sum(count > 1 for road, count in plays.items() if road >= 0.1) < 5
    assert np.median([count for road, count in plays.items() if road < 0.1]) == 3
    assert max(plays.values()) == 3
    assert experience.games == 4000 and stats.episodes == pytest.approx(len(plays), abs=5)
    assert rollout.costs.sum() / 4000 > 0.2
    for name in ("episode_cost", "cost_estimate"):
        assert learner.statistics()[name] == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    ("ours", "theirs", "gain", "champion", "best"),
    [
        (5, 2, 1, 2, LATEST),  # Both are within the limit, so the return decides.
        (2, 5, -1, 1, 1),
        (5, 30, -1, 2, LATEST),  # A safe version beats a richer one that is not.
        (30, 5, 1, 1, 1),
        (12, 5, 1, 1, LATEST),  # This one may be over the limit only by chance.
        (60, 30, 1, 2, LATEST),  # Neither is within it, so the champion must be better in both.
        (60, 30, -1, 1, 1),
        (20, 30, -1, 2, LATEST),
        (31, 30, -1, 1, LATEST),
    ],
)
def test_the_best_version_keeps_to_the_limit_before_anything_else(
    ours, theirs, gain, champion, best
):
    judge, costs = Champion(version=1), (1.0 * (np.arange(100) < n) for n in (ours, theirs))
    judge.challenge_within(0.1, 2, {"return": np.full(100, gain)}, *costs)
    assert (judge.version, judge.best_version()) == (champion, best)


@pytest.mark.parametrize(("progress", "best"), [(0.1, LATEST), (0.4, 1)])
def test_an_idle_version_from_the_ramp_is_never_the_best(progress, best):
    scheduler = EvalScheduler(config_of(ICE, "custom"), EvalState())
    idle, busy = ({"return": [x] * 50, "episode_cost": [x] * 50} for x in (0, 1))
    for version, share, returns in (1, progress, [idle]), (2, 0.9, [busy, idle]):
        steps = {"env_steps": version * 10**8}
        scheduler.on_published(version, seconds=1, progress=share, training=steps)
        result = EvalResult(returns=returns, steps=100, seconds=0).model_dump_json().encode()
        scheduler.job_done(*scheduler.take_jobs(), result)
    assert scheduler.state.champion.best_version() == best


def test_a_negative_cost_stops_the_run_before_it_is_trained_on():
    config = config_of(ICE | {"env.arguments.price": -1, "ppo.rollout_steps": 300}, "custom")
    learner, group = MappoLearner(config), make_collector(config, 0)
    learner.add_experience(rollout_from(group, config, learner.weights()["policy"]), 0)
    with pytest.raises(Halt, match=r"of -1.*from 0 up"):
        learner.train_step(0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"constraint.limit": 5}, "For 5%, write 0.05"), ({"rewards.safety": 0}, "must be above 0")],
)
def test_a_limit_that_would_do_nothing_is_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        config_of(settings, "junction")


def test_evaluations_in_training_report_the_cost():
    config = config_of(ICE | {"evaluation.episodes": 64}, "custom")
    scheduler = EvalScheduler(config, EvalState(champion=Champion(version=1)))
    scheduler.on_published(2, seconds=1, progress=0, training={"env_steps": 10**8})
    [job] = scheduler.take_jobs()
    task = EvalJob(config, job)
    while request := task.request():
        task.deliver(np.zeros((len(request.rows), 2), np.float32), request.version)
    scheduler.job_done(job, task.result())
    icy = [Ice().reset(seed=job.seed + index)[0][0] < 0.1 for index in range(64)]
    assert scheduler.state.metrics["eval_episode_cost"] == np.mean(icy) > 0


@pytest.mark.parametrize(("limit", "within"), [(0.01, False), (0.5, True)])
def test_eval_says_whether_the_limit_is_kept(tmp_path, volley, limit, within):
    untrained_run(tmp_path, "costly_envs:Ice", settings={"constraint.limit": limit})
    result = volley("eval", tmp_path, "--episodes", 200, "--json")
    assert (result["cost_limit"], result["within_limit"]) == (limit, within)
    assert volley("eval", tmp_path, "--episodes", 200).rstrip().endswith(f"limit of {limit}.")
    assert "may be chance" in volley("eval", tmp_path, "--episodes", 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, r'needs a cost.*info\["cost"\].*distance, collision'),
        (SPREAD | {"constraint.component": "crash"}, "no reward component 'crash'"),
        (SPREAD | {"constraint.metric": "crashes"}, "no episode metric 'crashes'.*collisions"),
        (SPREAD | {"self_play.past_share": 0.5}, "is for one team"),
        ({"constraint.limit": -1}, "constraint.limit = -1 is not allowed"),
        ({"constraint.min_multiplier": 2}, r"initial_multiplier \(1\) must be from"),
    ],
)
def test_a_constraint_that_cannot_work_is_refused_with_the_cause(settings, message):
    with pytest.raises(BadInput, match=message):
        config_for(None, {"constraint.limit": 1} | settings)
