"""Defines repeated rock-paper-scissors, whose history is observed as n-gram counts kept in C++."""

import numpy as np

from volley.algorithms.psro.games.base import Game
from volley.algorithms.psro.matches import shutting_down
from volley.algorithms.psro.programs.rules import TablePlayer
from volley.algorithms.psro.spaces import Field, Play, SideSpec, Turn
from volley.envs.native import bindings
from volley.plugin import Array

THROWS = 1000
_MATCHES_PER_CALL = 1024  # An exit has to wait for a call into C++, so calls are kept short.
_SHAPES = ("rock", "paper", "scissors")

# Each n-gram counts one player's throws, conditioned on so many last throws of mine and of theirs.
_NGRAMS = {
    "their_usual": ("their", 0, 0),
    "their_habit": ("their", 0, 1),
    "their_pattern": ("their", 0, 4),
    "their_reply": ("their", 1, 0),
    "their_sequel": ("their", 1, 1),
    "their_long_sequel": ("their", 2, 2),
    "my_usual": ("my", 0, 0),
    "my_habit": ("my", 1, 0),
    "my_sequel": ("my", 1, 1),
    "my_long_sequel": ("my", 2, 2),
}


def _ngram_fields(name: str, whose: str, mine: int, theirs: int) -> tuple[Field, Field]:
    """Returns an n-gram's two fields: the throw that it predicts, and how often that was right."""
    lasts = [f"{who} last {n}" for who, n in (("my", mine), ("their", theirs)) if n]
    after = f" after {' and '.join(lasts)}" if lasts else ""
    rate = "threw it" if whose == "their" else "threw what beats it"
    return (
        Field(name, f"{whose} most common throw of late{after}", _SHAPES),
        Field(f"{name}_rate", f"how often of late they then {rate}"),
    )


_BASIC_FIELDS = (
    Field("throw", "throws so far", high=THROWS - 1, whole=True),
    Field("my_last", "my last throw, and rock at the start", _SHAPES),
    Field("their_last", "their last throw, and rock at the start", _SHAPES),
    Field("score", "my wins less my losses", low=-THROWS, high=THROWS, whole=True),
    Field("form", "my mean result of late", low=-1),
)
_SIDE = SideSpec(
    "player",
    (
        *_BASIC_FIELDS,
        *(each for name, kind in _NGRAMS.items() for each in _ngram_fields(name, *kind)),
    ),
    _SHAPES,
    failure_payoff=-THROWS,
    maps={"BEATS": ("paper", "scissors", "rock"), "LOSES_TO": ("scissors", "rock", "paper")},
    history_fields=("their_last",),
)


class RockPaperScissors(Game):
    """Plays matches of `THROWS` throws. Two rule tables play each other entirely in C++."""

    name = "rps"
    rules = (
        f"Two players play {THROWS} throws of rock-paper-scissors. Paper beats rock, scissors beat "
        "paper, and rock beats scissors. A throw that wins scores 1, and one that loses scores -1."
    )
    sides = (_SIDE,)

    def __init__(self) -> None:
        kinds = [(whose == "my", mine, theirs) for whose, mine, theirs in _NGRAMS.values()]
        self._ngrams = bindings.RpsNgrams(kinds)

    def play(self, seeds: Array) -> Play:
        seats = [bindings.RpsPlayers(self._ngrams, len(seeds)) for _ in range(2)]
        score = _SIDE.columns["score"]
        for _ in range(THROWS):
            throws = []
            for seat, players in enumerate(seats):
                obs = players.observations()
                throws.append((yield Turn(seat, obs, earned=obs[score])))
            seats[0].update(*throws)
            seats[1].update(*throws[::-1])
        return np.outer(seats[0].observations()[score], [1, -1])

    def play_tables(self, first: TablePlayer, second: TablePlayer, seeds: Array) -> Array:
        layouts, scores = (first.layout(len(seeds)), second.layout(len(seeds))), []
        for start in range(0, len(seeds), _MATCHES_PER_CALL):
            if shutting_down.is_set():
                raise SystemExit
            part = slice(start, start + _MATCHES_PER_CALL)
            seats = [(*tables, policy_ids[part]) for *tables, policy_ids in layouts]
            scores.append(self._ngrams.play(*seats, THROWS, seeds[part].tolist()))
        return np.outer(np.concatenate(scores), [1, -1])
