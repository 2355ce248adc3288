"""`volley eval` for AlphaZero: the ratings that training made, or games played now."""

import sys
from typing import Any

from rich.console import Console
from rich.progress import track

from volley.alphazero.config import MODEL, Config
from volley.alphazero.native import native_net
from volley.alphazero.rating.book import Book, Entry, Pairing
from volley.alphazero.rating.games import GAMES, Outcome, RatingGames, rating_job
from volley.alphazero.rating.ladder import LADDERS, SIMULATIONS
from volley.errors import BadInput
from volley.fleet.status import last_written
from volley.plugin import YIELD, Evaluation
from volley.store.checkpoints import load_checkpoint
from volley.store.run import RunFolder
from volley.store.weights import WeightsShelf

_DEFAULT_GAMES = 96
_ROWS_SHOWN = 12
_PLAY = {"first_player_wins": "the first player wins", "distinct_openings": "distinct openings"}


def evaluate(run: RunFolder, version: int, *, named: bool, games: int, seed: int) -> Evaluation:
    config = run.config()
    assert isinstance(config, Config)
    if config.game not in LADDERS:
        raise BadInput(f"{run} plays {config.game}, which has no ladder to be rated against.")
    saved = load_checkpoint(run / "checkpoints")
    book = Book.model_validate(saved[0].values.get("ratings", {}) if saved else {})
    history = _rated(book, config)
    wanted = [row for row in history if not named or row["version"] == version]
    if games or not wanted:
        wanted = _rated(_play(run, config, version, games or _DEFAULT_GAMES, seed), config)
    play = {k: v for k, v in last_written(run).statistics.items() if k in _PLAY}
    ladder = {f"classical:{rung}": elo for rung, elo in LADDERS[config.game].items()}
    figures = wanted[-1] | play | {"simulations": SIMULATIONS, "ladder": ladder, "history": history}
    return Evaluation(figures, _text(figures))


def _rated(book: Book, config: Config) -> list[dict[str, Any]]:
    seconds = {entry.version: entry.seconds for entry in book.entries}
    return [
        {"version": version, "games": book.games_of(version), "seconds": seconds[version] or None}
        | {"elo": round(rating.elo), "elo_low": round(rating.low), "elo_high": round(rating.high)}
        for version, rating in book.ratings(LADDERS[config.game]).items()
    ]


def _play(run: RunFolder, config: Config, version: int, games: int, seed: int) -> Book:
    """Each round is against the rung nearest to the rating so far."""
    net, ladder = native_net(config, WeightsShelf(run).load(version)[MODEL]), LADDERS[config.game]
    book = Book(entries=[Entry(version=version, rows=0, seconds=0)])
    estimate = sum(ladder.values()) / len(ladder)
    screen = {"console": Console(stderr=True), "disable": not sys.stderr.isatty()}
    for first in track(range(0, games, GAMES), "games", transient=True, **screen):  # type: ignore[arg-type]
        pairing = Pairing(version, 0, min(ladder, key=lambda rung: abs(ladder[rung] - estimate)))
        match = RatingGames(config, rating_job((seed << 24) + first, **pairing._asdict()))
        while request := match.request():
            if request is not YIELD:
                match.deliver(net(request.rows), version)
        book.enter(pairing, Outcome.read(match.result()).wins)
        estimate = book.ratings(ladder)[version].elo
    return book


def _text(figures: dict[str, Any]) -> str:
    history, lines = figures["history"], []
    if history:
        lines.append("version  minutes  games   Elo  95% interval")
    for row in history[:: -(1 + len(history) // _ROWS_SHOWN)][::-1]:
        lines.append(
            f"{row['version']:7} {(row['seconds'] or 0) / 60:8.1f} {row['games']:6} {row['elo']:5}"
            f"  {row['elo_low']} to {row['elo_high']}"
        )
    lines.append(
        "Version {version} has Elo {elo} (95% interval: {elo_low} to {elo_high}), at {simulations} "
        "simulations a sub-move.".format(**figures)
    )
    lines.append("Ladder: " + ", ".join(f"{n} {elo:.0f}" for n, elo in figures["ladder"].items()))
    if play := [f"{text} {figures[name]:.0%}" for name, text in _PLAY.items() if name in figures]:
        lines.append("In recent self-play: " + ", ".join(play))
    return "\n".join(lines)
