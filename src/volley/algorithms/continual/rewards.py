"""Normalises the three reward components separately, and sums them with their weights."""

from collections.abc import Mapping

import numpy as np

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.stages import COMPONENTS, EXPLORATION, GOAL, SKILL
from volley.plugin import Array, Tensors

# Each component's statistics remember this many batches. The intrinsic reward shrinks fast, and
# its scale must follow.
_MEMORY = np.array([1000, 1000, 3])
_MIN_SCALE = 1e-8


class RewardMixer:
    """Divides goal and skill by their running root mean square, and standardises exploration.

    Goal and skill are not centred, since a shift would reward staying alive. Exploration is
    centred for the same reason: as a steady income, it would make reaching the exit a loss. Each
    task has its own statistics, or large rewards in one would drown the small ones of the next.
    """

    def __init__(self, config: ContinualConfig) -> None:
        self._settings, self._cap = config.rewards, config.exploration.cap
        self._moments: dict[int, Array] = {}  # The rows are count, mean and mean square.
        self._initial = np.zeros((3, len(COMPONENTS)))
        self.statistics: dict[str, float] = {}

    def mix(self, components: Array, tasks: Array, exploration: Mapping[int, float]) -> Array:
        """Maps `[component, sample]` to one reward for each sample.

        Args:
            components: The rewards as the env and the intrinsic reward gave them.
            tasks: Each sample's task.
            exploration: The intrinsic reward's weight in each task. Other tasks get no rewards.
        """
        for name, values in zip(COMPONENTS, components, strict=True):
            self.statistics[f"{name}_mean"] = float(values.mean(dtype=np.float64))
            self.statistics[f"{name}_spread"] = float(values.std(dtype=np.float64))
        mixed = np.zeros(len(tasks))
        for task, weight in exploration.items():
            own = tasks == task
            mixed[own] = self._mix(task, components.compress(own, axis=1), weight)
        return mixed

    def reset(self, task: int) -> None:
        """Resets a task's statistics, since its rewards may now be of another size."""
        self._moments[task] = np.zeros_like(self._initial)

    def state_dict(self) -> Tensors:
        return {f"moments.{task}": moments.copy() for task, moments in self._moments.items()}

    def load_state_dict(self, tensors: Tensors) -> None:
        for name, moments in tensors.items():
            if task := name.partition(".")[2]:
                self._moments[int(task)] = moments.copy()
            else:  # A run of an earlier release has one set for all its tasks.
                self._initial = moments

    def _mix(self, task: int, components: Array, exploration_weight: float) -> Array:
        count, mean, square = self._moments.setdefault(task, self._initial.copy())
        means, stds = components.mean(1, np.float64), components.std(1, np.float64)
        count[:] = np.minimum(count + 1, _MEMORY)
        mean += (means - mean) / count
        square += (means**2 + stds**2 - square) / count

        rms = np.sqrt(square).clip(_MIN_SCALE) if self._settings.normalise else np.ones(3)
        std = np.sqrt(max(square[EXPLORATION] - mean[EXPLORATION] ** 2, _MIN_SCALE**2))
        bonus = np.clip((components[EXPLORATION] - mean[EXPLORATION]) / std, -self._cap, self._cap)
        goal = self._settings.goal * components[GOAL] / rms[GOAL]
        skill = self._settings.skill * components[SKILL] / rms[SKILL]
        return np.asarray(goal + skill + exploration_weight * bonus)
