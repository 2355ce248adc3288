"""Defines `volley match` and `volley tournament`, which compare players by playing games."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from volley.errors import BadInput
from volley.flags import Force, Json
from volley.games.botzone.referee import ExternalBot
from volley.games.catalog import default_game, load_checked_game
from volley.games.match import Game, opened_game
from volley.games.match_report import match_result, match_summary
from volley.games.player_spec import EXTERNAL_PREFIX, PlayerSpec, parse_player
from volley.games.progress import progress_bar
from volley.games.rules import Rules
from volley.games.sprt import SequentialMatch, Sprt
from volley.games.tournament import Lineup, play_round_robin, standings_table
from volley.games.trained import RunReader
from volley.plugin.user_output import user_output
from volley.store.output import check_output, write_outputs

_GAMES, _MAX_SPRT_GAMES = 100, 10_000
_ELO0, _ELO1, _MAX_HYPOTHESIS_ELO = 0.0, 30.0, 1000
_PLAYER_HELP = (
    "RUN:N, mcts:N, random or cmd:PATH (a Botzone bot), and for Amazons also greedy, classical:N "
    "or openspiel:N. N may be a time, such as 1s."
)
_MAX_BOT_SECONDS = 3600

GameName = Annotated[
    str | None,
    Option(metavar="NAME", help="As the setting game. Default: a run's own, or else Amazons."),
]
Size = Annotated[
    int | None,
    Option(help="For Amazons: 6, 8 or 10. Default: a run's own, 8 with a cmd: bot, or else 10."),
]
BotSeconds = Annotated[
    float, Option(help="A cmd: bot's time for a move. Its first move gets twice this.")
]
OpeningMoves = Annotated[
    int | None,
    Option(metavar="N", help="Random moves that open each game, or 0. Default: the game's own."),
]


def match(
    runs: RunReader,
    first: Annotated[str, Argument(metavar="A", help=_PLAYER_HELP)],
    second: Annotated[str, Argument(metavar="B")],
    game: GameName = None,
    size: Size = None,
    games: Annotated[
        int | None, Option(help=f"Default: {_GAMES}. With --sprt, the limit: {_MAX_SPRT_GAMES:,}.")
    ] = None,
    sprt: Annotated[
        bool, Option("--sprt", help="Play until a sequential test says whether A is stronger.")
    ] = False,
    elo0: Annotated[
        float | None, Option(help=f"A's lead under the test's H0. Default: {_ELO0:g}.")
    ] = None,
    elo1: Annotated[
        float | None, Option(help=f"A's lead under the test's H1. Default: {_ELO1:g}.")
    ] = None,
    seed: int = 0,
    save: Annotated[
        Path | None, Option(metavar="PATH", help="Write the games here: Amazons as SGF.")
    ] = None,
    bot_seconds: BotSeconds = 1,
    opening_moves: OpeningMoves = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Play two players from random openings, each with both colours."""
    if games is None:
        games = _MAX_SPRT_GAMES if sprt else _GAMES
    _check_games(games)
    if not sprt and (elo0, elo1) != (None, None):
        raise BadInput("--elo0 and --elo1 are the hypotheses of a sequential test. Add --sprt.")
    sequential = SequentialMatch(_sequential_test(elo0, elo1)) if sprt else None
    if save:
        check_output(save, force=force)
    lineup = _line_up(runs, (first, second), game, size, seed, bot_seconds, opening_moves)
    played: list[Game] = []
    try:
        with user_output, progress_bar(games) as advance:

            def on_finished(finished: Game) -> None:
                played.append(finished)
                if sequential:
                    sequential.add(finished)
                advance(str(sequential.test) if sequential else "games")

            lineup.play((0, 1), games, on_finished, lambda: bool(sequential and sequential.decided))
    finally:  # An interrupted match keeps the games that it finished.
        played.sort(key=lambda game: game.number)
        if sequential and sequential.decided:
            del played[sequential.test.games :]
        if save and played:
            with user_output:
                records = "".join(_record(finished, lineup) for finished in played)
            write_outputs({save: records.encode(errors="replace")}, force=force)

    rules = lineup.rules
    result = {"players": lineup.names, "game": rules.name, "size": rules.size} | match_result(
        played
    )
    lines = match_summary(result, rules.where)
    if sequential:
        test = sequential.test
        outcome = {"llr": test.llr(), "bounds": test.bounds, "decision": test.decision()}
        result["sprt"] = vars(test) | outcome
        lines.append(test.verdict(first))
    print(json.dumps(result) if as_json else "\n".join(lines))


def tournament(
    runs: RunReader,
    names: Annotated[list[str], Argument(metavar="PLAYER...", help=_PLAYER_HELP)],
    game: GameName = None,
    size: Size = None,
    games: Annotated[int, Option(help="The games between each two players.")] = _GAMES,
    seed: int = 0,
    bot_seconds: BotSeconds = 1,
    opening_moves: OpeningMoves = None,
    as_json: Json = False,
) -> None:
    """Play every player against every other, and rank them by Elo."""
    if len(names) < 2:
        raise BadInput("A tournament needs at least two players.")
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"{repeated} is named twice. Name each player once.")
    _check_games(games)
    lineup = _line_up(runs, names, game, size, seed, bot_seconds, opening_moves)
    with user_output:
        result = play_round_robin(lineup, games)
    if as_json:
        print(json.dumps(result))
    else:
        print(standings_table(result["players"]))
        print(f"The games were {lineup.rules.where}, and the players' mean Elo is 0.")


def _check_games(games: int) -> None:
    if games < 1:
        raise BadInput(f"--games {games}: play at least one.")


def _line_up(
    runs: RunReader,
    names: Sequence[str],
    game: str | None,
    size: int | None,
    seed: int,
    seconds: float,
    opening: int | None,
) -> Lineup:
    """Loads the game and the named players, and checks `--bot-seconds` and `--opening-moves`."""
    if not 0 < seconds <= _MAX_BOT_SECONDS:
        raise BadInput(f"--bot-seconds {seconds:g}: give a time above 0, up to an hour.")
    players = [None if n.startswith(EXTERNAL_PREFIX) else parse_player(n, runs) for n in names]
    rules = _choose_game(players, game, size)
    if opening is not None and not 0 <= opening <= rules.max_opening_moves:
        raise BadInput(
            f"--opening-moves {opening}: give a number from 0 to {rules.max_opening_moves} for "
            f"games {rules.where}."
        )
    factories = [
        player.factory(rules) if player else ExternalBot(name, seconds, rules).factory()
        for name, player in zip(names, players, strict=True)
    ]
    timed = [not player or bool(player.budget.seconds) for player in players]
    return Lineup(
        names, factories, timed, rules, partial(opened_game, rules, seed, opening_moves=opening)
    )


def _choose_game(players: Sequence[PlayerSpec | None], game: str | None, size: int | None) -> Rules:
    """Returns the game that a flag or a run names. A player that is None is an external bot."""
    if game and size is not None:
        raise BadInput("Give --game or --size, and not both. A game's name holds its size.")
    of_runs = [player.rules for player in players if player and player.rules]
    if game:  # A run knows where its game's module lies.
        return next((rules for rules in of_runs if rules.name == game), None) or load_checked_game(
            game
        )
    return of_runs[0] if of_runs and size is None else default_game(size, refereed=None in players)


def _sequential_test(elo0: float | None, elo1: float | None) -> Sprt:
    test = Sprt(_ELO0 if elo0 is None else elo0, _ELO1 if elo1 is None else elo1)
    if not -_MAX_HYPOTHESIS_ELO <= test.elo0 < test.elo1 <= _MAX_HYPOTHESIS_ELO:
        raise BadInput(
            f"--elo0 {test.elo0:g} and --elo1 {test.elo1:g}: the first must be the lower, and both "
            f"must lie within {_MAX_HYPOTHESIS_ELO} of 0."
        )
    return test


def _record(game: Game, lineup: Lineup) -> str:
    names = lineup.names[game.first], lineup.names[1 - game.first]
    winner = None if game.winner is None else game.winner ^ game.first
    comment = f"{lineup.names[game.to_move]} forfeited: {game.forfeit}" if game.forfeit else ""
    return lineup.rules.write_game(game.history, names, winner, comment)
