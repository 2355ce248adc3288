"""The learner's part of the PPO oracle. Each side's net goes on from its last response."""

import numpy as np

from volley.plugin import Experience, Tensors
from volley.ppo.config import MODEL
from volley.ppo.intake import Batch, Intake
from volley.ppo.update import Ppo
from volley.psro import jobs
from volley.psro.config import Config
from volley.psro.games.base import Side
from volley.psro.jobs import Work
from volley.psro.oracles import Draft, Oracle
from volley.psro.oracles.rollouts import Task
from volley.psro.population import Population
from volley.psro.programs.net import inputs, print_net

ORIGIN = "PPO"


class NeuralOracle(Oracle):
    def __init__(self, config: Config) -> None:
        self._config, self._intake = config, Intake(config.neural())
        self._nets = [Ppo(config.neural()) for _ in config.load_game().sides]
        self._side = 0  # whose net is published
        self._directive = b""
        self._losses: dict[str, float] | None = None

    def propose(self, population: Population) -> Work[list[Draft]]:
        drafts, updates, rng = [], self._config.ppo.updates, population.rng("ppo")
        for side, net in enumerate(self._nets):
            number, done = 1 + population.round * len(self._nets) + side, 0
            task = Task(number=number, side=side, opponents=population.opponents(side, rng))
            self._directive = jobs.pack(task)
            while done < updates:
                yield []
                if batch := self._intake.take():
                    trainable = batch.trainable & (batch.rollout.task[:-1, :, None] == number)
                    if trainable.sum() > 1:
                        rewards = batch.rollout.rewards.sum(-1)
                        batch = Batch(batch.rollout, trainable)
                        self._losses, done = net.update(batch, rewards, done / updates), done + 1
            self._side, self._directive = (side + 1) % len(self._nets), b""
            earlier = [member.name for member in population.of(side) if member.origin == ORIGIN]
            source = _program(population.game.sides[side], net.weights())
            drafts.append(
                Draft(side=side, source=source, origin=ORIGIN, parent="".join(earlier[-1:]))
            )
        return drafts

    def add(self, experience: Experience) -> None:
        self._intake.add(experience)

    def losses(self) -> dict[str, float] | None:
        losses, self._losses = self._losses, None
        return losses

    def snapshot(self) -> Tensors:
        nets = enumerate(self._nets)
        return {
            f"{side}.{name}": array for side, net in nets for name, array in net.snapshot().items()
        }

    def restore(self, tensors: Tensors) -> None:
        """There are none if the run has had another oracle."""
        for side, net in enumerate(self._nets if tensors else []):
            net.restore({k[2:]: array for k, array in tensors.items() if k.startswith(f"{side}.")})

    def weights(self) -> dict[str, Tensors]:
        return {MODEL: self._nets[self._side].weights()}

    def published(self, version: int) -> None:
        self._intake.version = version

    def directive(self) -> bytes:
        return self._directive


def _program(side: Side, weights: Tensors) -> str:
    """Without the inputs and outputs that only the other side has."""
    names = ("trunk.0", "trunk.1", "heads")
    matrices = [weights[f"{name}.weight"] for name in names]
    matrices[0] = matrices[0][: len(inputs(side))]
    layers = [np.c_[m.T, weights[f"{name}.bias"]] for m, name in zip(matrices, names, strict=True)]
    return print_net(side, [*layers[:-1], layers[-1][: len(side.actions)]])
