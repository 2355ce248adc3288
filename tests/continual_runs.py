"""Envs whose tasks change, as users write them, and continual RL's parts joined without a fleet."""

import os

import gymnasium
import numpy as np
from gymnasium import spaces

from harness import config_of
from volley.algorithms.continual.algorithm import Continual
from volley.algorithms.continual.history import EvalColumn
from volley.algorithms.continual.learner import ContinualLearner
from volley.config.recipe import read_recipe
from volley.store.checkpoints import TrainingProgress, save_checkpoint
from volley.store.weights import WeightStore
from volley.store.weights_file import pack_weights
from volley.training.open_run import open_run

# This is a maze of three tasks, with the parts that are off by default switched on.
TINY = {
    "env.arguments.size": 3,
    "env.arguments.exits": 3,
    "net.width": 32,
    "net.critic_width": 16,
    "ppo.rollout_steps": 8,
    "ppo.batch_steps": 1,
    "ppo.learning_rate": 0.02,
    "ppo.solo_steps": 0,
    "fleet.games": 64,
    "replay.capacity": 900,
    "evaluation.count": 20,
    "evaluation.episodes": 40,
    "drift.window": 100,
    "ewc.samples": 64,
    "ewc.enabled": True,
    "ewc.strength": 1.0,
    "ensemble.enabled": True,
    "exploration.method": "rnd",
}
# With these, each of its tasks is learned in a few updates.
SQUARE = {"env.arguments.size": 2, "ppo.learning_rate": 0.005, "ppo.epochs": 4}
UNJUDGED = {"env.name": "continual_runs:Lever", "fleet.games": 16, "evaluation.episodes": 4}
LEVERS = UNJUDGED | {"evaluation.success_return": 1}
TWO_LEVERS = LEVERS | {"tasks": [{}, {"arguments": {"right": 1}}]}


class Lever(gymnasium.Env):
    """A bandit in which the lever `right` pays. It may change task `every` so many episodes.

    It shows which lever that is, unless it is given a `cue` to show.
    """

    observation_space = spaces.Box(0, 1, (2,))

    def __init__(
        self,
        right=0,
        task_id=None,
        every=0,
        ignores_options=False,
        component="skill",
        levers=2,
        cue=None,
    ):
        self.cue = cue
        self.right, self.task, self.every, self.episodes = right, task_id, every, -1
        self.ignores_options, self.component = ignores_options, component
        self.action_space = spaces.Discrete(levers)

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        if self.every:
            self.right = self.task = self.episodes // self.every % 2
        if options and not self.ignores_options:
            self.right = self.task = options["task_id"]
        return np.eye(2, dtype=np.float32)[
            self.right if self.cue is None else self.cue
        ], self._info()

    def step(self, action):
        won = float(action == self.right)
        info = self._info() | {"rewards": {"goal": won, self.component: -0.25}}
        return np.zeros(2, np.float32), won - 0.25, True, False, info

    def _info(self):
        return {} if self.task is None else {"task_id": self.task}


class Dial(gymnasium.Env):
    """A bandit whose continuous action earns more the nearer it is to the observed `aim`."""

    observation_space = action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, aim):
        self.aim = np.float32([aim])

    def reset(self, *, seed=None, options=None):
        return self.aim, {}

    def step(self, action):
        return self.aim, -float(abs(action - self.aim)[0]), True, False, {}


class Lamp(gymnasium.Env):
    """A bandit that is seen as an image and a number. The lever under the lit pixel pays."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        image=spaces.Box(0, 255, (5, 5, 3), np.uint8), level=spaces.Box(0, 1, (1,))
    )

    def __init__(self, right):
        self.right, self.seen = right, {"image": np.zeros((5, 5, 3), np.uint8)}
        self.seen["image"][2, 4 * right], self.seen["level"] = 255, np.float32([0.5])

    def reset(self, *, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.right), True, False, {}


def tiny_config(settings=None):
    """Returns a small config. With a user's env, the maze's arguments are left out."""
    settings = settings or {}
    theirs = "env.name" in settings
    given = {k: v for k, v in TINY.items() if not (theirs and k.startswith("env."))}
    return config_of(given | settings, "moving-exit")


def off(*parts):
    return {f"{part}.enabled": False for part in parts}


def column(version, scores):
    return EvalColumn(version=version, playing=[], stages=dict.fromkeys(scores, 0), scores=scores)


class TrainingLoop:
    """Alternates one rollout group with a learner. Jobs are done as soon as they are issued."""

    def __init__(self, config):
        self.config, self.learner = config, ContinualLearner(config)
        self.group, self.versions = Continual().make_rollout_group(config, config.seed), {}
        self._publish()

    @property
    def history(self):
        return self.learner.monitor.history

    def rollout(self):
        self.group.set_workload(self.config.fleet.games, self.learner.directive())
        self.serve(self.group)
        return self.group.collect()

    def serve(self, task):
        while request := task.request():
            version = request.version or len(self.versions)
            outputs = self.config.policy().evaluate(self.versions[version], request.rows)
            task.deliver(outputs, version)

    def update(self, progress):
        self.learner.train_step(progress)
        self.learner.add_experience(self.rollout(), 0)
        losses = self.learner.train_step(progress)
        self._publish()
        for job in self.learner.take_jobs():
            self.serve(task := Continual().make_job(self.config, job))
            self.learner.job_done(job, task.result())
        return losses

    def train(self, updates, start=0.0, end=1.0):
        for progress in np.linspace(start, end, updates).tolist():
            self.update(progress)
        return self

    def events(self, *kinds):
        return [event.text for event in self.history.events if event.kind in kinds]

    def _publish(self):
        self.versions[len(self.versions) + 1] = self.learner.weights()["policy"]
        self.learner.on_published(len(self.versions), len(self.versions))


def saved_run(path, source, settings, updates):
    """Trains a run, and saves its last weights and those from a quarter of the way."""
    opened = open_run(read_recipe(str(source), {"device": "cpu"} | settings), path)
    os.close(opened.lock)
    loop = TrainingLoop(opened.config).train(updates)
    for version in updates // 4, updates + 1:
        WeightStore(opened.folder).put(version, pack_weights({"policy": loop.versions[version]}))
    save_checkpoint(opened.folder / "checkpoints", loop.learner.save_state(), TrainingProgress())
    return opened.folder
