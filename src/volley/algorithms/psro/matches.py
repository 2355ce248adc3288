"""Plays a batch of matches between two players. A player that fails loses the match."""

import threading
from dataclasses import dataclass
from functools import cache

import numpy as np

from volley.algorithms.psro.games.base import Game
from volley.algorithms.psro.programs.player import CRASHED, Decisions, Player, sample_actions
from volley.algorithms.psro.programs.rules import Choice, Rule, Table, TablePlayer, follows, uniform
from volley.algorithms.psro.spaces import SideSpec, Turn
from volley.errors import BadInput
from volley.plugin import Array

ERROR, ILLEGAL = 1, 2  # The bits of a fault.
_PROBE_COUNT = 256
_SCALE_MATCHES = 128

shutting_down = threading.Event()
"""Is set when the process exits, so that a thread that is playing matches gives up."""


class MatchCounter:
    """Counts the matches that this process has played, and has not yet reported."""

    matches = 0


@dataclass(frozen=True)
class Outcome:
    """Holds the results of matches as `[match, player]`, in which `play`'s `own` is player 0."""

    payoffs: Array
    faults: Array  # Each is 0, or has the bit `ERROR`, `ILLEGAL` or both.


def faults_in(decisions: Decisions) -> Array:
    """Returns the fault of each decision, which is 0 for a valid one."""
    kinds = np.where(decisions.rules == CRASHED, ERROR, ILLEGAL)
    return np.asarray(kinds * ~decisions.probs.any(1))


def choose_actions(
    side: SideSpec, player: Player, turn: Turn, faults: Array, rng: np.random.Generator
) -> Array:
    """Samples the player's actions for one turn.

    Where the player fails, its fault is added to `faults`, and the match goes on with a legal
    action.
    """
    decisions = player.decide(turn.obs, turn.matches, turn.agent)
    actions = sample_actions(decisions.probs, rng)
    if (failed := actions == len(side.actions)).any():
        faults[slice(None) if turn.matches is None else turn.matches] |= faults_in(decisions)
        actions[failed] = side.legal(turn.obs)[:, failed].argmax(0)
    player.record_actions(actions, turn.matches, turn.agent)
    return actions


def _payoffs(
    game: Game, players: list[Player], seeds: Array, faults: Array, rng: np.random.Generator
) -> Array:
    """Plays the matches to their end, and returns the payoffs `[match, seat]`."""
    first, second = players
    if isinstance(first, TablePlayer) and isinstance(second, TablePlayer):
        payoffs = game.play_tables(first, second, seeds)
        if payoffs is not None:
            return payoffs
    match = game.play(seeds)
    try:
        turn = next(match)
        while not shutting_down.is_set():
            seat = turn.seat
            actions = choose_actions(game.sides[-seat], players[seat], turn, faults[seat], rng)
            turn = match.send(actions)
        raise SystemExit
    except StopIteration as end:
        return np.asarray(end.value)


def play(
    game: Game, side: int, own: Player, other: Player, seeds: Array, rng: np.random.Generator
) -> Outcome:
    """Plays one match for each seed, with `own` as the side `side` and `other` as its opponent."""
    order, faults = [side, 1 - side], np.zeros((2, len(seeds)), int)
    players = [(own, other)[index] for index in order]
    payoffs = _payoffs(game, players, seeds, faults, rng).T.astype(float)
    for seat, failed in enumerate(faults > 0):
        payoffs[seat, failed] = game.sides[-seat].failure_payoff
        if game.zero_sum:
            payoffs[1 - seat, failed & (faults[1 - seat] == 0)] = -game.sides[-seat].failure_payoff
    MatchCounter.matches += len(seeds)
    return Outcome(payoffs[order].T, faults[order].T)


def draw_seeds(count: int, rng: np.random.Generator) -> Array:
    return rng.integers(1 << 62, size=count)


def mean_and_error(samples: Array) -> tuple[float, float]:
    """Returns the mean of the samples, and its standard error."""
    return float(samples.mean()), float(samples.std() / max(1, len(samples) - 1) ** 0.5)


class Recorder(Player):
    """Wraps a player, and records its observations and decisions in about `rows` rows a turn."""

    def __init__(self, player: Player, rows: int) -> None:
        self._player, self._rows = player, rows
        self._records: list[tuple[Array, ...]] = []

    def decide(self, obs: Array, matches: Array | None = None, agent: int = 0) -> Decisions:
        decisions = self._player.decide(obs, matches, agent)
        stride = -(-obs.shape[1] // self._rows)
        rows = slice(7 * len(self._records) % stride, None, stride)
        self._records.append(tuple(part[rows].copy() for part in (obs.T, *decisions)))
        return decisions

    def record_actions(self, actions: Array, matches: Array | None = None, agent: int = 0) -> None:
        self._player.record_actions(actions, matches, agent)

    def recorded(self) -> tuple[Array, Decisions]:
        """Returns the recorded observations `[column, row]`, and the decision on each."""
        if not self._records:
            raise BadInput("In the matches that were played, a side never had a decision to make.")
        obs, probs, rules = map(np.concatenate, zip(*self._records, strict=True))
        return obs.T, Decisions(probs, rules)


@cache
def payoff_scale(game: Game, side: int) -> float:
    """Returns the standard deviation of the side's payoff when both seats play at random."""
    specs, rng = (game.sides[side], game.sides[game.opponent(side)]), np.random.default_rng(0)
    own, other = (TablePlayer(spec, [uniform(spec)]) for spec in specs)
    return float(
        play(game, side, own, other, draw_seeds(_SCALE_MATCHES, rng), rng).payoffs[:, 0].std()
    )


@cache
def probes(game: Game, side: int) -> Array:
    """Returns the fixed observations `[column, row]` on which policies' behaviour is compared.

    In an exact game they are all of its information states. In any other they are a sample from
    matches between one-rule policies.
    """
    if game.tree:
        return game.tree.obs
    rng, players, count = np.random.default_rng(0), [], 64
    for spec in (game.sides[side], game.sides[game.opponent(side)]):
        choices: list[Choice] = [*map(spec.pure, spec.always_legal), *follows(spec)]
        tables: list[Table] = [(Rule((), choice),) for choice in choices]
        tables += [uniform(spec)] * (1 + len(tables) // 2)
        players.append(TablePlayer(spec, tables, rng.integers(len(tables), size=count)))
    recorder = Recorder(players[0], count // 4)
    play(game, side, recorder, players[1], draw_seeds(count, rng), rng)
    obs = recorder.recorded()[0]
    return obs[:, np.sort(np.resize(rng.permutation(obs.shape[1]), _PROBE_COUNT))]
