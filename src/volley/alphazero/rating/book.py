"""A run's rating games so far, and which to play next."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from pydantic import BaseModel

from volley.alphazero.rating.elo import Rating, Score, fit
from volley.alphazero.rating.games import GAMES
from volley.plugin import LATEST

_SPACING = 1.05  # in rows, between rated versions; so a week's run has some hundreds
_MOST_GAMES = 320  # for one version
_OUT_OF_REACH = 200  # Elo above the top rung, beyond which earlier versions say more


class Entry(BaseModel):
    """A version that is rated, and how far the run had come by then."""

    version: int
    rows: int
    seconds: float


class Pairing(NamedTuple):
    version: int
    opponent: int
    rung: int


class Book(BaseModel):
    """Part of a checkpoint."""

    entries: list[Entry] = []
    scores: list[Score] = []

    def ratings(self, ladder: Mapping[int, float]) -> dict[int, Rating]:
        """Of the versions that have played, oldest first."""
        played = {score.version for score in self.scores}
        rows = {entry.version: entry.rows for entry in self.entries if entry.version in played}
        return fit(rows, self.scores, ladder) if rows else {}

    def games_of(self, version: int) -> int:
        return sum(score.games for score in self.scores if score.version == version)

    def references(self) -> list[Entry]:
        """The versions that stay as opponents: one each time that the rows have doubled."""
        kept: list[Entry] = []
        for entry in self.entries:
            if not kept or entry.rows >= 2 * kept[-1].rows:
                kept.append(entry)
        return kept

    def pair(
        self, newest: Entry, estimate: float, ladder: Mapping[int, float], *, lost: Container[int]
    ) -> Pairing | None:
        """Enters `newest` if it is far enough on.

        `estimate` is the Elo of the last rated version, and `lost` has those that cannot be played.
        """
        last = self.entries[-1] if self.entries else None
        if last and not self.games_of(last.version):
            self.entries[-1] = last = newest  # its job was lost, and its weights may be too
        elif not last or (newest.version != last.version and newest.rows >= _SPACING * last.rows):
            self.entries.append(last := newest)
        if self.games_of(last.version) >= _MOST_GAMES or last.version in lost:
            return None
        turn = sum(score.games for score in self.scores) // GAMES
        earlier = [
            e for e in self.references() if e.version != last.version and e.version not in lost
        ]
        beyond = estimate > max(ladder.values()) + _OUT_OF_REACH
        if earlier and (turn % 4 == 3) != beyond:
            # The newest reference may be too like this version to say anything.
            distant = [entry for entry in earlier if 1.5 * entry.rows <= last.rows]
            return Pairing(last.version, (distant or earlier)[-1].version, 0)
        return Pairing(last.version, 0, min(ladder, key=lambda rung: abs(ladder[rung] - estimate)))

    def enter(self, pairing: Pairing, wins: int) -> None:
        score = Score(*pairing, wins, GAMES)
        if old := next((old for old in self.scores if old[:3] == pairing), None):
            self.scores.remove(old)
            score = Score(*pairing, old.wins + wins, old.games + GAMES)
        self.scores.append(score)


def best_version(ratings: Mapping[int, Rating]) -> int:
    """The latest weights, which are newer than any rated, unless the run has clearly got worse."""
    if not ratings:
        return LATEST
    best = max(ratings, key=lambda version: ratings[version].low)
    return best if ratings[best].low > ratings[max(ratings)].high else LATEST
