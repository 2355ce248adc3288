"""Works out from a game's actions how its grid is labelled and clicked."""

import re
from dataclasses import dataclass, field
from statistics import fmean

from volley.games.rules import Rules


@dataclass(frozen=True)
class GridLayout:
    """Describes a board of squares to `static/grid_board.js`.

    Attributes:
        rows: How many rows it has.
        columns: How many columns it has.
        by_column: Whether an action is a column, so that any of the column's squares plays it.
        files: The label of each column, if the notation has any.
        ranks: The label of each row from the top, if the notation has any.
        bottom_side: The side that starts at the bottom, if the sides start at different ends.
    """

    rows: int
    columns: int
    by_column: bool = False
    files: list[str] = field(default_factory=list)
    ranks: list[str] = field(default_factory=list)
    bottom_side: int | None = None


def grid_layout(rules: Rules) -> GridLayout | None:
    """Returns the layout of a game's grid, or None if it has no grid."""
    if (grid := rules.grid(rules.start())) is None:
        return None
    rows, columns, actions = len(grid), len(grid[0]), rules.engine.shape.actions
    names = [rules.write_move((action,)) for action in range(min(actions, rows * columns))]
    if actions == columns:
        return GridLayout(rows, columns, by_column=True, files=names)
    files = [re.sub(r"\d+$", "", name) for name in names[:columns]]
    ranks = [name.removeprefix(files[0]) for name in names[::columns]]
    if names == [file + rank for rank in ranks for file in files]:
        return GridLayout(rows, columns, files=files, ranks=ranks, bottom_side=_bottom_side(grid))
    return GridLayout(rows, columns, bottom_side=_bottom_side(grid))


def _bottom_side(grid: list[list[int]]) -> int | None:
    first, second = ([y for y, row in enumerate(grid) for c in row if c == side] for side in (1, 2))
    if not first or not second or fmean(first) == fmean(second):
        return None
    return int(fmean(second) > fmean(first))
