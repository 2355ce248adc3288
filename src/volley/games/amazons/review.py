"""Reviews a game move by move, for `volley analyze`."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Self

from volley.games.amazons.notation import SIDES, write_move
from volley.games.amazons.records import Record
from volley.games.analysis import Analysis, Analyzer
from volley.games.mistakes import Judgement, confirm, first_judgement

_ROW = "{:>4}  {:<5}  {:<11}  {:>10}  {:<11}  {:>4} {}"


@dataclass(frozen=True)
class Review:
    """Pairs a game with the judgement of each of its moves, and the analysis of its end."""

    record: Record
    judgements: list[Judgement]
    final: Analysis

    @classmethod
    def of(
        cls, record: Record, analyzer: Analyzer, pool: Executor, advance: Callable[[], object]
    ) -> Self:
        """Analyses each position and calls `advance`, and then confirms the marks."""
        positions, analyses = record.positions(), []
        for analysis in pool.map(analyzer.analyze, positions):
            analyses.append(analysis)
            advance()

        def judge(index: int) -> Judgement:
            position, move = positions[index], record.moves[index]
            first = first_judgement(position, move, *analyses[index : index + 2])
            return confirm(analyzer, position, move) if first.mark else first

        return cls(record, list(pool.map(judge, range(len(record.moves)))), analyses[-1])

    def report(self) -> dict[str, Any]:
        """Returns what `--json` prints. Each win chance is that of the side to move."""
        moves = [
            {"move": write_move(move, self.record.size), **self._position(index, judged.before)}
            | {"cost": round(judged.cost, 4), "mark": judged.mark}
            for index, (move, judged) in enumerate(
                zip(self.record.moves, self.judgements, strict=True)
            )
        ]
        return {"moves": moves, "final": self._position(len(moves), self.final)}

    def table(self) -> str:
        """Formats the review as a table, with the win chances as White sees them."""
        report = self.report()
        lines = [_ROW.format("move", "side", "played", "White wins", "best", "cost", "")]
        for row in (*report["moves"], report["final"]):
            white = row["win_chance"] if row["side"] == "white" else 1 - row["win_chance"]
            chance = ("won" if white else "lost") if row["proven"] else f"{white:.0%}"
            cost = row.get("cost", 0)
            move = row["number"], row["side"].title(), row.get("move", "")
            cost_text = f"{cost:.0%}" if cost >= 0.01 else ""
            flag = row.get("mark", "")
            lines.append(_ROW.format(*move, chance, row["best_move"] or "no move", cost_text, flag))
        return "\n".join(line.rstrip() for line in lines)

    def _position(self, index: int, analysis: Analysis) -> dict[str, Any]:
        best = [
            {"move": write_move(c.move, self.record.size), "win_chance": round(c.win_chance, 4)}
            for c in analysis.best
        ]
        return {
            "number": index + 1,
            "side": SIDES[(self.record.start.mover + index) % 2].lower(),
            "win_chance": round(analysis.win_chance, 4),
            "proven": analysis.proven,
            "best_move": best[0]["move"] if best else None,
            "best_moves": best,
        }
