"""Shows a net sets of points in a way that does not depend on their order.

A plain net has to learn the same skill for every order of the landmarks, and to build distances
out of straight lines. Given the points nearest first, with their distances, it needs neither.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from volley.envs.spec import Points
from volley.ppo.library import Library

_RELATED = 4  # of each set: between these nearest, the distances are given too


class Geometry:
    def __init__(self, sets: Sequence[Points]) -> None:
        self._sets = [points for points in sets if points.count]
        related = (min(points.count, _RELATED) for points in self._sets)
        pairs = sum(first * second for first, second in combinations(related, 2))
        self.added = sum(points.count for points in self._sets) + pairs

    def arranged(self, rows: Any, library: Library) -> Any:
        """`[..., added + input]`: the distances, then the rows with each set sorted.

        Within a set, every x comes before every y.
        """
        if not self._sets:
            return rows
        # With the rows along the last axis, every operation runs over long stretches of memory.
        xp, columns = library.xp, library.contiguous(rows.reshape(-1, rows.shape[-1]).T)
        distances, kept, places, done = [], [], [], 0
        for points in self._sets:
            end = points.start + 2 * points.count
            x, y = columns[points.start : end : 2], columns[points.start + 1 : end : 2]
            lengths = xp.sqrt(x * x + y * y)
            order = xp.argsort(lengths, 0)
            x, y, lengths = (library.gather(values, order) for values in (x, y, lengths))
            distances.append(lengths)
            kept += [columns[done : points.start], x, y]
            places.append((x[:_RELATED], y[:_RELATED]))
            done = end
        for (x, y), (other_x, other_y) in combinations(places, 2):
            across, up = x[:, None] - other_x, y[:, None] - other_y
            distances.append(xp.sqrt(across * across + up * up).reshape(-1, x.shape[1]))
        arranged = library.contiguous(xp.concatenate([*distances, *kept, columns[done:]]).T)
        return arranged.reshape(*rows.shape[:-1], -1)
