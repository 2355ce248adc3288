"""Reads a run's history and its policy from its folder, while it trains or afterwards."""

from contextlib import closing
from dataclasses import replace

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.history import TaskHistory
from volley.algorithms.continual.stages import StageEnvs
from volley.algorithms.ppo.trained import EnvPolicy, TrainedPolicy, identify_by_name
from volley.envs import catalog
from volley.envs.render import Recording, render_episode_in
from volley.errors import BadInput
from volley.store.checkpoints import load_checkpoint
from volley.store.run import RunFolder


def load_history(run: RunFolder) -> TaskHistory:
    """Returns the history in the last checkpoint, or an empty one if there is none yet."""
    saved = load_checkpoint(run / "checkpoints")
    monitor = saved[0].values.get("reflection", {}) if saved else {}
    return TaskHistory.model_validate(monitor.get("record", {}))


def seen_tasks(run: RunFolder, config: ContinualConfig, history: TaskHistory) -> dict[int, int]:
    """Returns each task with the stage that it was last played in, if that stage still exists."""
    n_stages = len(config.stages())
    if not (stages := {t: s for t, s in sorted(history.stages.items()) if s < n_stages}):
        raise BadInput(f"{run} has no checkpoint with a task in it yet. Let it train for longer.")
    return stages


def tasks_met(run: RunFolder, config: ContinualConfig, version: int) -> dict[int, int]:
    """Returns the `seen_tasks` that a version has trained on, or else the run's first task."""
    history = load_history(run)
    past = history.until(version) if version < history.now.version else history
    stages = seen_tasks(run, config, past)
    # A task is evaluated on its arrival, by a version that has yet to train on it.
    begun = {e.task: e.version for e in history.events if e.text == f"task {e.task} begins"}
    met = [task for task in stages if begun.get(task, 0) < version]
    return {task: stages[task] for task in met or [min(stages, key=lambda t: begun.get(t, 0))]}


def render_task(trained: TrainedPolicy, stages: dict[int, int], task: int, seed: int) -> Recording:
    """Records one greedy episode of a task. `stages` is the result of `seen_tasks`."""
    assert isinstance(trained.config, ContinualConfig)
    stage = trained.config.stages()[stages[task]]
    rendering = getattr(catalog.env_module(stage.env), "rendering", lambda env: env)
    stage = replace(stage, env=rendering(stage.env))
    with closing(StageEnvs(trained.config.spec, [stage], [1], seed)) as envs:
        if any(stages):  # An env that knows nothing of tasks may take no reset options.
            envs.request_tasks([task])
        return render_episode_in(envs, trained, seed)


def load_policy(run: RunFolder, version: int, seed: int | None) -> EnvPolicy:
    """Returns the policy. With a head for each task, an agent's name chooses the head."""
    trained = TrainedPolicy.load(run, version)
    if len(heads := {head.name: (0, i) for i, head in enumerate(trained.config.spec.kinds)}) == 1:
        return EnvPolicy(trained, identify_by_name, seed)
    policy = EnvPolicy(trained, lambda spec, agent, observation: heads.get(agent), seed)
    policy.agents = list(heads)
    return policy
