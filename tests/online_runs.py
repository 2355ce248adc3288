"""Plays an online run's clients in this process, against its real trainer and folder."""

import os
from pathlib import Path

from harness import config_of
from volley.algorithms.online.agent import OnlineAgent
from volley.config.recipe import read_recipe
from volley.config.settings import flatten
from volley.plugin import Deployment
from volley.store.replay_log import ReplayLog
from volley.training.open_run import open_run
from volley.training.trainer import Trainer

EXAMPLES = Path(__file__).parents[1] / "examples"
SPACES = {
    "observation": {"light": {"choices": ["red", "green"]}, "speed": {"shape": []}},
    "action": {"pedal": {"choices": ["brake", "coast", "go"]}},
}
RED, GREEN = {"light": "red", "speed": 1.0}, {"light": "green", "speed": 2.0}


def online_settings(settings=None, spaces=SPACES):
    return flatten({"spaces": spaces}) | (settings or {})


def online_config(settings=None, spaces=SPACES):
    return config_of(online_settings(settings, spaces), "online")


class Loop:
    """Passes records and weights between an agent and a trainer, as the sockets would."""

    def __init__(self, path, settings=None, spaces=SPACES, origin=None):
        recipe = read_recipe("online", online_settings(settings, spaces))
        opened = open_run(recipe, path, origin=origin)
        os.close(opened.lock)
        self.run, self.now, self.records, self.weights = opened.folder, 0.0, [], {}
        self.log = ReplayLog(self.run / "replay")
        self.trainer = Trainer(self.run, opened.config, lambda: self.now)
        self.agent = OnlineAgent(opened.config)
        self.sync()

    def act(self, observation, mask=None, after=None):
        decision, records = self.agent.act(self.deployment, self.weights, observation, mask, after)
        self.records += records
        return decision

    def reward(self, decision, reward, done=False):
        self.records.append(self.agent.reward(decision.id, reward, done=done))

    def upload(self, experience=None):
        experience, self.records = experience or self.agent.pack(self.records), []
        self.log.append(1, 1, experience)
        self.log.close()
        self.trainer.add_experience(experience, self.log.totals.rows)
        return experience

    def sync(self):
        self.upload()
        self.now += 0.5
        while self.trainer.step():
            pass
        self.deployment = Deployment.model_validate_json(self.trainer.directive())
        self.weights = {v: self.run.load_weights(v) for v in self.deployment.versions()}

    @property
    def statistics(self):
        return self.trainer.learner.statistics()
