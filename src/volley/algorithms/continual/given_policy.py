"""Guards the policy that a run starts from, in the tasks and the world that it starts in."""

from collections.abc import Sequence

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.exploration import ExplorationSchedule
from volley.algorithms.ppo.cloning.anchor import PolicyAnchor
from volley.algorithms.ppo.update import PpoTrainer
from volley.plugin import Tensors


class GivenPolicy:
    """Holds a clone's anchor, which takes the place of the pull towards the uniform policy.

    Attributes:
        anchor: The penalty, until it fades or another task or world comes.
    """

    def __init__(self, config: ContinualConfig, trainer: PpoTrainer) -> None:
        self._envs, self._trainer = config.fleet.games, trainer
        self.anchor: PolicyAnchor | None = None

    def start(self) -> PolicyAnchor:
        """Anchors the trainer's present policy."""
        self.anchor = PolicyAnchor(self._trainer, self._envs)
        return self.anchor

    def observe(
        self, schedules: Sequence[ExplorationSchedule], mean_return: float | None, *, first: bool
    ) -> None:
        """Takes the schedules of a batch's tasks, and marks those of the `first` batch as given."""
        if not self.anchor:
            return
        for schedule in schedules if first else ():
            schedule.given = True
        if self.anchor.expired or not all(schedule.given for schedule in schedules):
            self.anchor = None
        else:
            self.anchor.observe(mean_return)

    def state_dict(self) -> Tensors:
        return self.anchor.state_dict() if self.anchor else {}

    def load_state_dict(self, tensors: Tensors) -> None:
        self.start().load_state_dict(tensors)
