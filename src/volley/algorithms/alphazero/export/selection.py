"""Chooses the net of an exported bot: the run's own, or a smaller student that searches deeper."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from volley import engine, machine
from volley.algorithms.alphazero.config import Config, NetConfig
from volley.algorithms.alphazero.evaluator import Evaluator
from volley.algorithms.alphazero.native import native_net
from volley.algorithms.alphazero.player import TimedPlayer
from volley.games.botzone.hosted import PROTOCOLS
from volley.games.match import opened_game, play_match
from volley.games.players import Budget
from volley.plugin import ExportRequest, Tensors

# Largest first. Each costs two to three times as much as the next.
_STUDENTS = (
    NetConfig(blocks=6, channels=64, block="full"),
    NetConfig(blocks=4, channels=64, block="light"),
    NetConfig(blocks=3, channels=48, block="light"),
    NetConfig(blocks=2, channels=32, block="light"),
)
# A student loses accuracy, so one that is not at least this much faster has no chance.
_MIN_SPEED_UP = 2
# A net that needs more for each second of a move evaluates under about 1,500 positions in a move.
_MAX_MULTIPLICATIONS = 12_000_000
_MAX_TRIAL_SECONDS = 2.0  # With more for each move, a trial would take hours.


@dataclass(frozen=True)
class Candidate:
    """Holds a net that the bot could get. A student has its `Agreement` with the run's net."""

    config: Config
    weights: Tensors
    agreement: dict[str, Any] | None = None

    def __str__(self) -> str:
        return f"the {_shape(self.config.net)} {'student' if self.agreement else 'net'}"


class Trial(NamedTuple):
    """Records a match between a student and the strongest larger candidate.

    `wins` counts the student's wins, and a draw is worth half of one.
    """

    student: str
    opponent: str
    wins: int
    draws: int
    games: int
    seconds: float


def choose_net(
    request: ExportRequest, config: Config, weights: Tensors, fits: Callable[[NetConfig], bool]
) -> tuple[Candidate, list[Trial]]:
    """Returns the strongest net among the sizes that `fits` accepts, and the trials played.

    It goes down the sizes for as long as each beats the one before it.
    """
    sizes = _sizes(request, config, fits)
    candidates = _candidates(request, Candidate(config, weights), sizes)
    best, trials = next(candidates), []
    for student in candidates:
        trials.append(trial := _play(request, student, best))
        if 2 * trial.wins + trial.draws <= trial.games:
            break
        best = student
    if trials:
        request.log(f"The bot gets {best}.")
    return best, trials


def _multiplications(config: Config, net: NetConfig) -> int:
    """Counts the multiplications in a position's convolutions. The 3x3 ones use Winograd tiles."""
    shape = config.shape
    spatial, pointwise = engine.kernels().convolution_cost(shape.rows, shape.columns), shape.squares
    block = spatial + (spatial if net.block == "full" else pointwise)
    return int(net.channels * (shape.planes * spatial + net.blocks * net.channels * block))


def _sizes(
    request: ExportRequest, config: Config, fits: Callable[[NetConfig], bool]
) -> list[NetConfig]:
    """Returns the sizes to try, largest first. Without trials there is only one."""
    cost = partial(_multiplications, config)
    original = [config.net] if fits(config.net) and not config.net.factory else []
    if config.net.factory:
        request.log(f"A bot cannot run {config.net.factory}, so a built-in net learns from it.")
    elif not original:
        request.log("This net is too large for the source file. With --data it could stay whole.")
    limit = (
        math.inf if config.net.factory else cost(config.net) / (_MIN_SPEED_UP if original else 1)
    )
    sizes = original + [net for net in _STUDENTS if fits(net) and cost(net) <= limit]
    if request.trial_games:
        return sizes
    quick = (net for net in sizes if cost(net) <= _MAX_MULTIPLICATIONS * request.seconds)
    chosen = next(quick, sizes[-1])
    if original and chosen != config.net:
        request.log(f"This net is too slow for {request.seconds:g} s a move.")
    return [chosen]


def _candidates(
    request: ExportRequest, original: Candidate, sizes: list[NetConfig]
) -> Iterator[Candidate]:
    """Distils each student only when it is asked for."""
    for net in sizes:
        if net == original.config.net:
            yield original
            continue
        from volley.algorithms.alphazero.export.distil import TooFewPositions, distil

        try:
            config, weights, agreement = distil(request, original.config, original.weights, net)
        except TooFewPositions:
            if net == sizes[0]:
                raise
            request.log("The replay holds too few positions to try a smaller net.")
            return
        yield Candidate(config, weights, agreement._asdict())


def _play(request: ExportRequest, student: Candidate, opponent: Candidate) -> Trial:
    seconds, games = min(request.seconds, _MAX_TRIAL_SECONDS), request.trial_games
    rules, threads = student.config.rules, min(games, machine.cores())
    minutes = games * seconds * PROTOCOLS[rules.name].typical_moves / threads / 60
    request.log(
        f"Playing {student} against {opponent}: {games} games (--trial-games) at {seconds:g} s a "
        f"move, which takes about {max(minutes, 1):.0f} min."
    )

    def player(candidate: Candidate) -> TimedPlayer:
        net = Evaluator(native_net(candidate.config, candidate.weights))
        # A thread's own CPU time is the same on a busy machine as on the judge's idle core.
        return TimedPlayer(candidate.config, net, Budget(seconds=seconds), time.thread_time)

    players = partial(player, student), partial(player, opponent)
    new_game = partial(opened_game, rules, student.config.seed)
    wins, losses = play_match(players, new_game, games=games, threads=threads, batched=False)
    draws = games - wins - losses
    request.log(f"The smaller net won {wins} of {games}{f' and drew {draws}' if draws else ''}.")
    names = _shape(student.config.net), _shape(opponent.config.net)
    return Trial(*names, wins, draws, games, seconds)


def _shape(net: NetConfig) -> str:
    return f"{net.blocks}x{net.channels}"
