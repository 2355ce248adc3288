"""Records and reads a run's metrics over time, as JSON Lines and as TensorBoard events."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from volley.store.files import write_atomically
from volley.store.metric_lines import RESTARTS, Line, encode_line, scan_lines, thin_lines
from volley.store.run import RunFolder
from volley.store.tensorboard_log import TensorBoardLog

RATING_METRICS = ("elo", "elo_low", "elo_high", "rated_version")
"""A rating, its interval and its version. One that is only a bound lacks `elo` and the far end."""
_MAX_MEASURED_ELO_WIDTH = 800


def read_metrics(path: Path, *, limit: int | None = None) -> Iterator[dict[str, float]]:
    """Reads the lines of `metrics.jsonl` that stand: all, or about `limit` evenly spaced ones."""
    lines, _ = scan_lines(path.read_bytes())
    return map(Line.metrics, thin_lines(lines, limit) if limit else lines)


def read_history(run: RunFolder, *, limit: int | None = None) -> list[dict[str, float]]:
    """Returns a run's lines of metrics for a chart, without ratings that were not measured."""
    path = run / "metrics.jsonl"
    lines = list(read_metrics(path, limit=limit)) if path.exists() else []
    for line in lines:
        # Earlier releases recorded the fit's prior for a version that had lost every game. Such a
        # line names no version, and its interval is wider than one win would leave it.
        width = line.get("elo_high", 0) - line.get("elo_low", 0)
        if "elo" not in line or ("rated_version" not in line and width > _MAX_MEASURED_ELO_WIDTH):
            for name in RATING_METRICS:
                line.pop(name, None)
        # They also gave PSRO's bound another name, and a resumed run's curve must not break there.
        if "exploitability" in line and "policies_in_mixture" in line:
            line["exploitability_lower_bound"] = line.pop("exploitability")
    return lines


class _Totals(BaseModel):
    """Validates the fields of a status that other files are checked against."""

    model_config = ConfigDict(extra="allow")

    games: NonNegativeInt
    rows: NonNegativeInt
    train_steps: NonNegativeInt
    weights_version: NonNegativeInt
    seconds: float


def read_status_fields(run: RunFolder) -> dict[str, Any]:
    """Returns the learner's last status: `status.json`, or else the last line of metrics."""
    with suppress(OSError, ValueError):
        return _Totals.model_validate(json.loads((run / "status.json").read_bytes())).model_dump()
    with suppress(OSError, ValueError):
        *_, line = read_metrics(run / "metrics.jsonl", limit=1)
        return _Totals.model_validate(line).model_dump()
    return {}


class MetricsLog:
    """Appends metrics to `metrics.jsonl` and to TensorBoard's event files, within a disk budget.

    Each format gets half of the budget. Beyond that, the JSON Lines are thinned to half as many,
    and the oldest event files are deleted.

    Args:
        run: The run, whose lock the caller holds.
        budget_bytes: The disk budget.
    """

    def __init__(self, run: RunFolder, budget_bytes: int) -> None:
        self._path, self._budget, self._restarts = run / "metrics.jsonl", budget_bytes // 2, 0
        self._tensorboard = TensorBoardLog(run / "tensorboard", self._budget)

    def resume(self, seconds: float) -> None:
        """Begins a start from the checkpoint at `seconds` of training, and drops all that is newer.

        A torn last line goes too, since it would spoil the next one.
        """
        if not self._path.exists():
            return
        lines, undone = scan_lines(self._path.read_bytes())
        self._restarts = lines[-1].restarts + 1 if lines else 0
        kept = [line for line in lines if line.seconds <= seconds]
        if undone := undone + lines[len(kept) :]:
            self._tensorboard.remove_steps({n.games for n in undone} - {n.games for n in kept})
        self._rewrite(kept)

    def record(self, metrics: Mapping[str, float]) -> None:
        """Appends one line of metrics, whose `games` is the step for TensorBoard."""
        metrics = {**metrics, RESTARTS: self._restarts}
        with self._path.open("ab") as file:
            file.write(encode_line(metrics))
        self._tensorboard.record(metrics, step=int(metrics["games"]))
        if self._path.stat().st_size > self._budget:
            lines, _ = scan_lines(self._path.read_bytes())
            self._rewrite(thin_lines(lines, len(lines) // 2))

    def close(self) -> None:
        self._tensorboard.close()

    def _rewrite(self, lines: Sequence[Line]) -> None:
        write_atomically(self._path, b"".join(line.text + b"\n" for line in lines))
