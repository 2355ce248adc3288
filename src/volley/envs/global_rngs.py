"""Keeps evaluation from disturbing the global generators, which users' envs may draw from."""

import random

import numpy as np


class OwnGlobalRngs:
    """Gives the blocks that it guards their own state of Python's and numpy's global generators.

    A reset seeds those generators, so training would otherwise repeat its draws after each job.
    """

    def __init__(self) -> None:
        self._state = random.getstate(), np.random.get_state()

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *_: object) -> None:
        self._swap()

    def _swap(self) -> None:
        python, numpy = self._state
        self._state = random.getstate(), np.random.get_state()
        random.setstate(python)
        np.random.set_state(numpy)
