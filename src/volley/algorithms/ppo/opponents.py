"""Lets a team play against earlier versions of the policy, as in fictitious self-play.

The learner publishes one earlier version beside the newest, as a second model. In a share of the
episodes, one team acts by the newest policy and all others by that model. Only the newest policy's
actions are trained on.
"""

import numpy as np

from volley.envs.spec import EnvSpec
from volley.plugin import Array, Tensors

_POOL_SIZE = 16
_UPDATES_PER_OPPONENT = 4  # Short episodes then meet one opponent from start to end.
_PREFIX = "opponents."


class OpponentPool:
    """Keeps versions at even intervals over the whole run, in the learner.

    The first version always stays. It plays at random, and so reaches positions that good play
    never would.
    """

    def __init__(self, first: Tensors) -> None:
        self._versions, self._updates = {0: first}, 0

    def add(self, weights: Tensors) -> None:
        """Counts an update, and keeps a copy of its weights if it falls on the interval."""
        self._updates += 1
        interval = 1 << (self._updates // _POOL_SIZE).bit_length()
        if self._updates % interval == 0:
            self._versions[self._updates] = weights
        self._versions = {n: each for n, each in self._versions.items() if n % interval == 0}

    def current(self) -> Tensors:
        """Returns the version to publish now. The first one has every other turn."""
        turn, versions = self._updates // _UPDATES_PER_OPPONENT, sorted(self._versions)
        return self._versions[versions[turn // 2 % len(versions) if turn % 2 else 0]]

    def state_dict(self) -> Tensors:
        tensors = {f"{_PREFIX}updates": np.array([self._updates])}
        for number, weights in self._versions.items():
            tensors |= {f"{_PREFIX}{number}.{name}": array for name, array in weights.items()}
        return tensors

    def load_state_dict(self, tensors: Tensors) -> None:
        names, self._updates = list(self._versions[0]), int(tensors[f"{_PREFIX}updates"][0])
        self._versions = {
            int(number): {name: tensors[f"{_PREFIX}{number}.{name}"] for name in names}
            for number in {key.split(".")[1] for key in tensors if key.startswith(_PREFIX)}
            if number.isdigit()
        }


class Matchmaker:
    """Chooses for each episode which agents act by the earlier version, in an actor.

    Attributes:
        opponents: Boolean `[env, agent]`, which is true for those agents.
    """

    def __init__(self, spec: EnvSpec, share: float, count: int, rng: np.random.Generator) -> None:
        self._teams, self._share, self._rng = np.array(spec.slot_teams()), share, rng
        self.opponents = np.zeros((count, len(self._teams)), bool)
        self.redraw(np.ones(count, bool))

    def redraw(self, envs: Array) -> None:
        """Chooses anew for the envs in which this boolean array is true."""
        if self._share and (count := int(envs.sum())):
            learning = self._rng.choice(self._teams, (count, 1))
            mixed = self._rng.random((count, 1)) < self._share
            self.opponents[envs] = mixed & (self._teams != learning)
