"""Defines the JSON that the modules in `static/` read. Side 0 starts a game, and 1 is the other."""

from dataclasses import dataclass
from typing import Any, Literal

from volley.games.mistakes import MARKS, Mark
from volley.games.players import Actions

Strength = Literal["Gentle", "Casual", "Strong", "Full"]


@dataclass(frozen=True)
class Baseline:
    """Describes the player without a net that a page offers beside the run's own nets.

    Attributes:
        kind: Its name as a player, such as `mcts`.
        title: What a page calls it.
        unit: What its budget counts.
        budgets: Its budget as an opponent, at each strength.
        analysis_budget: Its budget for a hint, or for a position of a review.
    """

    kind: str
    title: str
    unit: str
    budgets: dict[Strength, str]
    analysis_budget: str


@dataclass(frozen=True)
class Setup:
    """Tells a page who can play in a run, and on what board.

    Attributes:
        sides: The names of the two sides.
        layout: The shape of the board, as the game's `board.js` reads it.
        versions: The versions of the net that can play.
        net_budgets: A net's budget at each strength.
        baseline: The player that needs no net.
        marks: The marks that a review gives to moves, the mildest first.
    """

    sides: tuple[str, str]
    layout: Any
    versions: list[int]
    net_budgets: dict[Strength, str]
    baseline: Baseline
    marks: tuple[Mark, ...] = MARKS


@dataclass(frozen=True)
class ListedGame:
    """Describes a game that the Review tab offers in its list. `names` are its players'."""

    label: str
    moves: list[Actions]
    note: str
    start: str | None = None
    names: tuple[str, str] = ("", "")
    winner: int | None = None


@dataclass(frozen=True)
class Download:
    """Holds a game's record, and the suffix of a file for it."""

    text: str
    suffix: str


@dataclass(frozen=True)
class GameView:
    """Gives a page all that it needs to draw a game.

    Attributes:
        boards: The position before each move and after the last, as the game's board reads it.
        movers: The side to move in each of those positions.
        texts: Each move as a person reads it.
        legal: The legal moves at the end, as the game's board reads them.
        over: Whether the game has ended.
        winner: The side that has won, if one has.
        fits_net: Whether the run's nets can judge it, which they cannot on another size of board.
    """

    boards: list[Any]
    movers: list[int]
    texts: list[str]
    legal: Any
    over: bool
    winner: int | None
    fits_net: bool


@dataclass(frozen=True)
class MoveView:
    """Presents a legal move, with the square that stands for it if there is one."""

    move: Actions
    text: str
    square: int | None = None


@dataclass(frozen=True)
class AnalysisView:
    """Presents an `Analysis` with side 0's win chance. Each best move is also a `MoveView`."""

    first_wins: float
    proven: bool
    best: list[dict[str, Any]]
    territory: list[float]


@dataclass(frozen=True)
class JudgementView:
    """Presents a `Judgement`. Its `mark` is empty if the deeper search has cleared the move."""

    mark: str
    cost: float
    before: AnalysisView
