"""Formats a run's status: as JSON, as a table that redraws itself, or as progress lines."""

import io
import shlex
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self, TextIO, cast

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from volley.plugin import RunConfig
from volley.plugin.registry import find_algorithm
from volley.store.metrics import RATING_METRICS
from volley.telemetry.status import Status

_LINE_SECONDS = 10.0
_MAX_HOSTS = 8


def status_json(status: Status) -> dict[str, Any]:
    """Returns the public fields of a status, which `--json` prints."""
    internal = {"latencies", "worker_seconds", "actor_seconds", "busy_seconds", "services"}
    internal |= {"batch_sizes", "cpu_seconds", "steps_taken", "in_envs", "serves_clients"}
    services = [process.model_dump(include={"role", "pid", "host"}) for process in status.services]
    return status.model_dump(exclude=internal) | {"services": services}


def progress_line(status: Status, config: RunConfig) -> str:
    """Returns one line with the time, the algorithm's headline metrics, throughput and losses."""
    has_model, stub = bool(config.signatures()), " (stub)" * (status.device == "stub")
    work = f"{status.games:,} games"
    if status.in_envs:
        rate = f", {status.simulations_per_second:,.0f}/s" * status.live
        work = f"{status.rows:,} {_steps_name(status)}{rate}{stub}"
    elif has_model and status.live:
        work += f" | {status.evaluations_per_second:,.0f} evaluations/s{stub}"
        work += f" | mean batch {status.mean_batch:.0f}"
    elif has_model:
        work += stub
    parts = [
        _training_time(status),
        ", ".join(f"{label} {value}" for label, value in _headlines(status, config).items()),
        work,
        f"weights version {status.weights_version}" if has_model else "",
        f"loss: {_metric_list(status.losses)}" if status.losses else "",
        f"learning rate {status.learning_rate:.2g}" if status.learning_rate else "",
    ]
    return " | ".join(filter(None, parts))


def status_table(status: Status, config: RunConfig) -> Table:
    """Returns the whole status as a table, without the rows that do not apply to this run."""
    backend = f" ({status.backend})" if status.backend not in ("", status.device) else ""
    state = "paused" if status.paused else "live" if status.live else "stopped"
    games, has_model = "episodes" if status.in_envs else "games", bool(config.signatures())
    has_worker = has_model and not status.serves_clients
    steps = f"{status.rows:,} ({status.simulations_per_second:,.0f} a second)"
    evaluations = f"{status.evaluations:,} ({status.evaluations_per_second:,.0f} a second)"
    rate = f", at a learning rate of {status.learning_rate:.2g}" if status.learning_rate else ""
    used = sum(gauges.rss_mb for gauges in status.roles.values())
    headline = find_algorithm(config.algorithm).headline_metrics
    shown = {*headline, *(RATING_METRICS if "elo" in headline else ()), "env_steps"}
    rows = [
        ("run", f"{status.run}, {state}, on {status.device}{backend}"),
        ("time", _training_time(status)),
        *_headlines(status, config).items(),
        ("services", _role_counts(Counter(_role(status, p.role) for p in status.services))),
        ("elsewhere", _remote_services(status)),
        (games, f"{status.games:,} ({status.games_per_second:,.1f} a second)"),
        (_steps_name(status), steps if status.in_envs else ""),
        ("evaluations", evaluations if has_worker else ""),
        ("mean batch", f"{status.mean_batch:.0f}" if has_worker else ""),
        ("weights", f"version {status.weights_version}, after {status.train_steps:,} steps"),
        ("net", f"{size:,} parameters{rate}" if has_model and (size := status.parameters) else ""),
        ("losses", _metric_list(status.losses)),
        ("metrics", _metric_list({k: v for k, v in status.statistics.items() if k not in shown})),
        ("memory", f"{used:,.0f} MB, with a budget of {status.memory_budget_mb:,}" if used else ""),
        ("bottleneck", status.limit),
        ("halted", "" if status.live else status.halted),
    ]
    grid = Table.grid(padding=(0, 2))
    for label, text in rows:
        if text:
            grid.add_row(Text(label, style="bold"), Text(text))
    return grid


def _headlines(status: Status, config: RunConfig) -> dict[str, str]:
    """Returns the formatted `Algorithm.headline_metrics` that the status has, by label."""
    headlines, metrics = {}, status.statistics
    for name in find_algorithm(config.algorithm).headline_metrics:
        if name == "elo" and status.rated_version:
            headlines["Elo"] = f"{_rating(metrics)} for version {status.rated_version}"
        elif name != "elo" and name in metrics:
            headlines[name.replace("_", " ")] = _number(metrics[name])
    return headlines


def _rating(metrics: Mapping[str, float]) -> str:
    """Formats a rating with its interval, or the one bound that is known of it."""
    if "elo" in metrics:
        return "{elo:.0f} ({elo_low:.0f} to {elo_high:.0f})".format_map(metrics)
    bound = "above {elo_low:.0f}" if "elo_low" in metrics else "below {elo_high:.0f}"
    return bound.format_map(metrics)


def _number(value: float) -> str:
    return f"{value:,.{0 if abs(value) >= 100 or value % 1 == 0 else 3}f}"


def _metric_list(metrics: Mapping[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {_number(v)}" for name, v in metrics.items())


def _duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _training_time(status: Status) -> str:
    left = "" if status.seconds_left is None else f", {_duration(status.seconds_left)} left"
    return f"{_duration(status.seconds)} trained{left}{', paused' * status.paused}"


def _steps_name(status: Status) -> str:
    return "decisions" if status.serves_clients else "env steps"


def _role(status: Status, role: str) -> str:
    return "client" if status.serves_clients and role == "actor" else role


def _role_counts(roles: Counter[str]) -> str:
    return ", ".join(f"{count} {role}" for role, count in roles.items())


def _remote_services(status: Status) -> str:
    """Lists the services that are not on the learner's machine, by host."""
    hosts: dict[str, Counter[str]] = defaultdict(Counter)
    for process in status.services:
        if process.remote:
            hosts["".join(filter(str.isprintable, process.host))][_role(status, process.role)] += 1
    named = [f"{_role_counts(roles)} on {host}" for host, roles in hosts.items()]
    more = [f"and {len(named) - _MAX_HOSTS} more hosts"] if len(named) > _MAX_HOSTS else []
    return "; ".join(named[:_MAX_HOSTS] + more)


class _SafeStderr(io.TextIOBase):
    """Writes to stderr and ignores errors, so that a run survives a closed terminal or pipe."""

    encoding = sys.stderr.encoding

    def isatty(self) -> bool:
        return sys.stderr.isatty()

    def write(self, text: str) -> int:
        with suppress(OSError):
            sys.stderr.write(text)
            sys.stderr.flush()
        return len(text)


class LiveView:
    """Shows a live run's status on stderr: a table in a terminal, and otherwise progress lines."""

    def __init__(self, config: RunConfig) -> None:
        # With `--actors 0`, a table that redraws itself would take the terminal from a debugger.
        interactive = None if config.fleet.actors else False
        self._console = Console(file=cast(TextIO, _SafeStderr()), force_interactive=interactive)
        self._live = Live(console=self._console, auto_refresh=False, redirect_stderr=False)
        self._config, self._line_at = config, time.monotonic() + _LINE_SECONDS / 2

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, status: Status, *, last: bool = False) -> None:
        if self._console.is_interactive:
            self._live.update(status_table(status, self._config), refresh=True)
        elif last or time.monotonic() >= self._line_at:
            self._line_at = time.monotonic() + _LINE_SECONDS
            self.say(progress_line(status, self._config))

    def say(self, *lines: str) -> None:
        for text in lines:
            self._console.print(Text(text), soft_wrap=True)

    def resume_command(self, moved_to: str | None) -> str:
        """Returns this command line. A new folder takes the place of any --run in it."""
        program = "volley" if sys.argv[0].endswith("__main__.py") else sys.argv[0]
        words = sys.argv[1:]
        if moved_to is not None and words[:1] == ["resume"]:
            words = ["resume", moved_to]
        elif moved_to is not None:
            words = [word for word in words if not word.startswith("--run=")]
            with suppress(ValueError):
                at = words.index("--run")
                del words[at : at + 2]
            words += ["--run", moved_to]
        return shlex.join([program, *words])
