"""Games in Python for the tests: sound ones, and one for each mistake that a user can make."""

import copy

import numpy as np

from volley.plugin import Symmetry


class Nim:
    """Each takes one to three stones, and the last stone wins. It is not played on a grid."""

    num_actions, max_moves = 3, 10

    def __init__(self, stones=10):
        self.stones, self.mover = stones, 0

    def to_move(self):
        return self.mover

    def legal_actions(self):
        return list(range(min(3, self.stones)))

    def play(self, action):
        self.stones -= action + 1
        self.mover ^= 1

    def result(self):
        return None if self.stones else (1 if self.mover else -1)

    def copy(self):
        return copy.deepcopy(self)

    def observation(self):
        return np.arange(10) == self.stones - 1


class Greed(Nim):
    """Taking two stones earns another turn."""

    def play(self, action):
        self.stones -= action + 1
        self.mover ^= action != 1 or not self.stones


class Strip:
    """Three in a row on three rows of five squares, which is the same in a mirror."""

    num_actions = max_moves = 15
    mirror = np.arange(15).reshape(3, 5)[:, ::-1].ravel()
    symmetries = (Symmetry(mirror, mirror),)

    def __init__(self):
        self.cells = np.zeros((3, 5), int)

    def to_move(self):
        return np.count_nonzero(self.cells) % 2

    def legal_actions(self):
        return np.flatnonzero(self.cells == 0)

    def play(self, action):
        self.cells.flat[action] = 1 + self.to_move()

    def result(self):
        for side, result in ((1, 1), (2, -1)):
            own = self.cells == side
            if (own[:, :-2] & own[:, 1:-1] & own[:, 2:]).any() or own.all(axis=0).any():
                return result
        return 0 if self.cells.all() else None

    def copy(self):
        return copy.deepcopy(self)

    def observation(self):
        return [self.cells == 1 + self.to_move(), self.cells == 2 - self.to_move()]


class Talkative(Nim):
    def play(self, action):
        print("playing", action)
        super().play(action)


def broken(base, **methods):
    return type("Broken", (base,), methods)


ROLLED = np.roll(np.arange(15), 1)
flat_rows = broken(Strip, observation=lambda self: self.cells)
shrinking = broken(Nim, observation=lambda self: np.ones(self.stones))
infinite = broken(Nim, observation=lambda self: [np.inf])
stuck = broken(Nim, result=lambda self: None)
out_of_range = broken(Nim, num_actions=2)
masked = broken(Nim, legal_actions=lambda self: np.ones(3, bool))
shallow = broken(Strip, copy=lambda self: copy.copy(self))
same = broken(Nim, copy=lambda self: self)
forgetful = broken(Nim, copy=lambda self: type(self)())
endless = broken(Nim, play=lambda self, action: None)
skewed = broken(Strip, symmetries=[Symmetry(ROLLED, ROLLED)])
short = broken(Strip, symmetries=[Symmetry([0, 1], ROLLED)])
signed = broken(Nim, to_move=lambda self: 1 - 2 * self.mover)
scored = broken(Nim, result=lambda self: None if self.stones else 7)
raising = broken(Nim, play=lambda self, action: 1 / 0)
immutable = broken(Nim, play=lambda self, action: type(self)(self.stones - action - 1))
roomy = broken(Nim, max_moves=1000)
unsized = broken(Nim, max_moves=None)
