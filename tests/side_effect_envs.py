"""Envs that change their whole process, as wrappers of simulators do."""

import ctypes
import os
from pathlib import Path

import gymnasium
from gymnasium import spaces


class Wanderer(gymnasium.Env):
    """Moves to the folder of its model, reads its reward from there, and prints through C."""

    observation_space = action_space = spaces.Discrete(2)

    def __init__(self, model, fail_after=0):
        os.chdir(model)
        ctypes.CDLL(None).puts(b"native greeting")
        self.steps, self.fail_after = 0, fail_after

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.steps += 1
        if self.steps == self.fail_after:
            raise RuntimeError("the simulator broke")
        return 0, float(Path("reward.txt").read_text()), True, False, {}


def model_folder(parent, reward):
    (folder := parent / f"model-{reward}").mkdir()
    (folder / "reward.txt").write_text(str(reward))
    return folder
