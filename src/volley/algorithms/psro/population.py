"""Holds the policies, the payoffs between them and their history, which is PSRO's checkpoint.

The field names of the models here are keys in that checkpoint.
"""

import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from volley.algorithms.psro import meta_solvers
from volley.algorithms.psro.comparison import Comparison
from volley.algorithms.psro.config import PsroConfig
from volley.algorithms.psro.jobs import MAX_PROGRAMS, Audit, PayoffSums
from volley.algorithms.psro.policy_loader import Mixture, systematic_sample
from volley.errors import BadInput
from volley.plugin import Array, LearnerState
from volley.store.checkpoints import load_checkpoint

INITIAL, BY_HAND = "uniform play", "by hand"  # The origins of policies that no oracle made.
_MAX_ROUNDS = 2000  # A history that reaches this length is thinned to every other round.
_MAX_REFUSED = 50


class Program(BaseModel):
    """Holds a policy's source code, and where it came from."""

    side: int
    source: str
    origin: str  # The oracle or person that wrote it, in the words that reports show.
    parent: str = ""  # The name of the member that it was derived from.


class Proposal(Program):
    """Holds a program that an oracle or a user offers to the population."""

    problem: str = ""  # Why the oracle's output is not a program at all.


class Member(Program):
    """Holds a policy that has joined the population, with its name, weight and audit."""

    name: str
    round: int = 0  # The round in which it joined.
    used: int = 0  # The last round in which it had any weight.
    weight: float = 0  # Its probability in its side's mixture.
    audit: Audit = Audit()
    comparison: Comparison | None = None  # Only a policy that a user added has one.

    @property
    def by_hand(self) -> bool:
        return self.origin.startswith(BY_HAND)


class RefusedProgram(Program):
    """Records a proposal that failed the static check or the audit."""

    round: int
    audit: Audit


class RoundSummary(BaseModel):
    round: int
    policies: int
    # The exact `nash_conv`, or else a lower bound: what the best new policies gained, if anything.
    exploitability: float | None
    gain: float | None = None  # Signed. Neither is measured in a round with no valid program.


class PopulationRecord(BaseModel):
    """Holds the part of a population that is saved as JSON."""

    members: list[Member] = []
    rounds: list[RoundSummary] = []
    refused: list[RefusedProgram] = []  # Only the latest are kept.
    named: int = 0  # How many policies have been given a name.
    exchanges: int = 0  # How many exchanges with a language model the rounds have used.
    tokens: int = 0  # What those cost, which still counts if their files are deleted.
    proposed: dict[str, int] = {}  # The number of proposals, by origin.
    valid: dict[str, int] = {}  # How many of them passed the check and the audit.

    def validity_lines(self) -> list[str]:
        """Returns a sentence for each origin, which says how many of its proposals were valid."""
        return [f"Valid programs, {o}: {self.valid[o]} of {n}." for o, n in self.proposed.items()]


class Population:
    """Holds the members of all sides, and the empirical meta-game between them.

    Its matrices are `[policy, opponent]`, and both axes follow the order of `members`.
    """

    def __init__(self, config: PsroConfig) -> None:
        self.config, self.game, self.record = config, config.load_game(), PopulationRecord()
        self.behaviours: dict[str, Array] = {}  # Probabilities `[probe, action]`, by name.
        self._sums = np.zeros((3, 0, 0))  # The `PayoffSums` of each pair.

    @classmethod
    def from_state(cls, config: PsroConfig, state: LearnerState) -> Self:
        population = cls(config)
        population.record = PopulationRecord.model_validate(state.values)
        population._sums = state.tensors["moments"].copy()
        population.behaviours = {m.name: state.tensors[m.name] for m in population.members}
        return population

    @classmethod
    def load(cls, folder: Path, config: PsroConfig) -> Self:
        """Loads the population from the checkpoint of the run in `folder`."""
        saved = load_checkpoint(folder / "checkpoints")
        if not saved or not saved[0].values.get("members"):
            raise BadInput(f"{folder} has saved no policies yet. Let it train for a round first.")
        return cls.from_state(config, saved[0])

    def to_state(self) -> LearnerState:
        tensors = {"moments": np.ascontiguousarray(self._sums), **self.behaviours}
        return LearnerState(tensors, self.record.model_dump())

    def copy(self) -> Self:
        """Returns a copy that can be changed while this one is being saved and read."""
        other, record = type(self)(self.config), self.record
        # The other lists are replaced and never changed in place, so both copies can share them.
        other.record = record.model_copy(update={"members": [m.model_copy() for m in self.members]})
        other.record.proposed, other.record.valid = dict(record.proposed), dict(record.valid)
        other.behaviours, other._sums = dict(self.behaviours), self._sums.copy()
        return other

    @property
    def members(self) -> list[Member]:
        return self.record.members

    @property
    def round(self) -> int:
        """Returns how many rounds have ended."""
        return self.record.rounds[-1].round if self.record.rounds else 0

    @property
    def support_size(self) -> int:
        """Returns how many members have weight in a mixture."""
        return sum(member.weight > 0 for member in self.members)

    def rng(self, purpose: str) -> np.random.Generator:
        """Returns a generator that is the same when a round is replayed after a crash.

        `purpose` is part of the seed, so rewording it changes a run's results.
        """
        return np.random.default_rng([self.config.seed, self.round, zlib.crc32(purpose.encode())])

    def indices(self, side: int) -> list[int]:
        return [index for index, member in enumerate(self.members) if member.side == side]

    def members_of(self, side: int) -> list[Member]:
        return [member for member in self.members if member.side == side]

    def find(self, name: str) -> Member:
        for member in self.members:
            if member.name == name.removesuffix(".py"):
                return member
        raise BadInput(f"There is no policy {name!r}. `volley psro show RUN --all` lists them.")

    def add(self, member: Member, behaviour: Array) -> None:
        """Adds a member. In an exact game, this also computes its payoffs against all others."""
        self.members.append(member)
        self.behaviours[member.name] = behaviour
        self._sums = np.pad(self._sums, [(0, 0), (0, 1), (0, 1)])
        if tree := self.game.tree:
            plans = self._plans(self.members)
            payoffs = plans @ tree.payoff_vector(plans[-1])
            self._sums[:, :, -1] = np.ones_like(payoffs), payoffs, payoffs**2
            self._sums[:, -1, :] = np.ones_like(payoffs), -payoffs, payoffs**2

    def remove(self, names: Collection[str]) -> None:
        kept = [index for index, member in enumerate(self.members) if member.name not in names]
        self._sums = self._sums[:, kept][:, :, kept]
        self.record.members = [self.members[index] for index in kept]
        self.behaviours = {member.name: self.behaviours[member.name] for member in self.members}

    def refuse(self, proposal: Proposal, audit: Audit) -> None:
        refused = RefusedProgram(**vars(proposal), round=self.round + 1, audit=audit)
        self.record.refused = [*self.record.refused[1 - _MAX_REFUSED :], refused]

    def add_payoffs(self, own: int, other: int, payoffs: PayoffSums) -> None:
        self._sums[:, own, other] += payoffs

    @property
    def counts(self) -> Array:
        """Returns the number of matches that each pair has played."""
        return np.asarray(self._sums[0])

    @property
    def means(self) -> Array:
        return np.asarray(self._sums[1] / np.maximum(self.counts, 1))

    @property
    def errors(self) -> Array:
        """Returns the standard errors of `means`, which are 0 for exact payoffs."""
        variances = (self._sums[2] / np.maximum(self.counts, 1) - self.means**2).clip(0)
        return np.asarray(np.sqrt(variances / np.maximum(self.counts - 1, 1)) * (self.counts > 1))

    def block(self, matrix: Array, side: int) -> Array:
        """Returns the part of a matrix that has the side's rows and its opponent's columns."""
        rows, columns = self.indices(side), self.indices(self.game.opponent(side))
        return np.asarray(matrix[np.ix_(rows, columns)])

    def weights(self, side: int, *, explore: float = 0) -> Array:
        """Returns the side's mixture, with the share `explore` spread evenly over its members."""
        weights = np.array([member.weight for member in self.members_of(side)])
        return np.asarray((1 - explore) * weights + explore / len(weights))

    def scores(self, side: int) -> tuple[Array, Array]:
        """Returns each policy's payoff against the other side's mixture, and its standard error."""
        weights = self.weights(self.game.opponent(side))
        variances = self.block(self.errors, side) ** 2 @ weights**2
        return self.block(self.means, side) @ weights, np.sqrt(variances)

    def scored(self, side: int) -> Iterator[tuple[Member, float, float]]:
        """Yields each of the side's members with its score and that score's standard error."""
        means, errors = self.scores(side)
        return zip(self.members_of(side), means.tolist(), errors.tolist(), strict=True)

    def response_payoffs(self, side: int) -> Array:
        """Returns each policy's payoff against the opponents that oracles respond to."""
        weights = self.weights(self.game.opponent(side), explore=self.config.loop.explore)
        return np.asarray(self.block(self.means, side) @ weights)

    def baseline(self, side: int) -> float:
        """Returns the payoff of the side's own mixture against those opponents."""
        return float(self.weights(side) @ self.response_payoffs(side))

    def ranked(self, side: int) -> list[Member]:
        """Returns the side's members, best response first. Of equals, the newest comes first."""
        members = self.members_of(side)
        order = self.response_payoffs(side).round(9).argsort(kind="stable")
        return [members[index] for index in order[::-1]]

    def mixture_plan(self, *, explore: float = 0) -> Array:
        """Returns the mixture of an exact game as a realisation plan."""
        return np.asarray(self.weights(0, explore=explore) @ self._plans(self.members))

    def _plans(self, members: list[Member]) -> Array:
        assert self.game.tree
        return self.game.tree.plans(np.array([self.behaviours[each.name] for each in members]))

    def mixture(self, side: int, *, explore: float = 0) -> Mixture:
        if tree := self.game.tree:
            return Mixture(odds=tree.behaviour(self.mixture_plan(explore=explore)).tolist())
        sources = [member.source for member in self.members_of(side)]
        return Mixture(sources=sources, weights=self.weights(side, explore=explore).tolist())

    def opponents(self, side: int, rng: np.random.Generator, *, vary: bool = False) -> Mixture:
        """Returns the mixture that the side's oracle responds to, sampled down to fit in a job.

        With `vary`, the uniform share is drawn at random, and `loop.explore` is only its mean.
        """
        explore = self.config.loop.explore
        explore += vary * min(explore, 1 - explore) * rng.uniform(-1, 1)
        full = self.mixture(self.game.opponent(side), explore=explore)
        weights = np.array(full.weights)
        if np.count_nonzero(weights) > MAX_PROGRAMS:
            drawn = systematic_sample(weights, MAX_PROGRAMS, rng)
            weights = np.bincount(drawn, minlength=len(weights))
        sources = [full.sources[index] for index in weights.nonzero()[0]]
        return Mixture(sources=sources, weights=weights[weights > 0].tolist(), odds=full.odds)

    def solve(self) -> None:
        """Sets every member's weight with the meta-solver."""
        loop, sides, means = self.config.loop, range(len(self.game.sides)), self.means
        payoffs = [self.block(means, side) for side in sides]
        mixtures = meta_solvers.solve(self.config.meta_solver(), payoffs, slack=loop.slack)
        for side, mixture in enumerate(mixtures):
            for member, weight in zip(self.members_of(side), mixture.tolist(), strict=True):
                member.weight, member.used = weight, self.round + 1 if weight else member.used

    def nash_conv(self) -> float | None:
        """Returns the present mixture's exact `nash_conv`, or None in a sampled game."""
        return self.game.tree.nash_conv(self.mixture_plan()) if self.game.tree else None

    def revise_round(self) -> None:
        """Brings the last round's summary up to date, after a user has changed the population."""
        if rounds := self.record.rounds:
            last = rounds[-1]
            self.record.rounds = [
                *rounds[:-1],
                self._summary(self.round, last.exploitability, last.gain),
            ]

    def _summary(self, number: int, bound: float | None, gain: float | None) -> RoundSummary:
        value, size = bound if (exact := self.nash_conv()) is None else exact, len(self.members)
        return RoundSummary(round=number, policies=size, exploitability=value, gain=gain)

    def end_round(self, gains: list[float]) -> float | None:
        """Records the round, given the gain of each side that had a valid response.

        Returns the sum of the positive gains over both seats, or None if there is no gain to go by.
        """
        seats = 2 / len(self.game.sides)
        bound = seats * sum(max(0, gain) for gain in gains) if gains else None
        ended = self._summary(self.round + 1, bound, max(gains, default=None))
        rounds = self.record.rounds
        self.record.rounds = [*(rounds[::2] if len(rounds) >= _MAX_ROUNDS else rounds), ended]
        return bound
