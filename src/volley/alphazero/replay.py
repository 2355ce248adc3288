"""The replay window in memory, and the pace at which it is trained on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from volley.alphazero.config import Replay


class Window:
    """The newest samples. It starts small, to forget the first weak games, and then grows."""

    def __init__(self, settings: Replay, sample_bytes: int) -> None:
        self._settings = settings
        # Untouched pages cost no memory, so the ring takes only what has been filled.
        self._ring = np.empty((settings.max_window, sample_bytes), np.uint8)
        self._held = 0
        self.total = 0

    def size_at(self, total: int) -> int:
        wanted = self._settings.window + int(self._settings.growth * total)
        return min(wanted, total, len(self._ring))

    def __len__(self) -> int:
        return min(self._held, self.size_at(self.total))

    def add(self, samples: bytes, total: int) -> None:
        """`total` counts all of the run's rows, with these."""
        rows = np.frombuffer(samples, np.uint8).reshape(-1, self._ring.shape[1])
        if total - len(rows) != self.total:
            self._held = 0  # rows in between were lost, and their places hold nothing
        rows = rows[-len(self._ring) :]
        self._ring[np.arange(total - len(rows), total) % len(self._ring)] = rows
        self._held += len(rows)
        self.total = total

    def sample(self, count: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        """A copy of `count` rows, `[count, sample bytes]`."""
        ages = rng.integers(len(self), size=count)
        return self._ring.take((self.total - 1 - ages) % len(self._ring), axis=0)


@dataclass
class Pace:
    """Holds training to a number of samples for each new row.

    The learner waits while it has no rows to pay for, and the actors wait only when it owes more
    than `slack` rows. So the two never wait at once.
    """

    samples_per_row: float
    slack: int
    paid_rows: float = 0

    def due(self, total_rows: int) -> bool:
        return total_rows > self.paid_rows

    def behind(self, total_rows: int) -> bool:
        return total_rows > self.paid_rows + self.slack

    def pay(self, samples: int) -> None:
        self.paid_rows += samples / self.samples_per_row
