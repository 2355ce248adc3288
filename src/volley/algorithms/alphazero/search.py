"""Sets up the engine's searches, which are in `engine_cpp/include/volley/mcts/`, for a run."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from volley import engine
from volley.algorithms.alphazero.config import Config, SearchConfig
from volley.games.players import Actions
from volley.plugin import Array

_ENDGAME_EFFORT = 100  # A leaf that takes more positions to prove is left to the net.
_FIRST_PLAY_URGENCY = 0.2
_MAX_GRAPH_BYTES = 400 << 20
# Matches of a fixed count search in one way, however a run searched in self-play.
_MATCH = SearchConfig(candidates=12, q_scale=1.0, puct=0.4, reuse_tree=True)


def search_settings(config: Config, simulations: int, search: SearchConfig = _MATCH) -> Any:
    """Returns the engine's `SearchSettings` for a Gumbel search, by default that of a match."""
    return engine.native.SearchSettings(
        simulations=simulations,
        candidates=search.candidates,
        q_scale=search.q_scale,
        puct=search.puct,
        fpu=_FIRST_PLAY_URGENCY,
        reuse_tree=search.reuse_tree,
        endgame_effort=endgame_effort(config),
    )


def self_play_settings(config: Config, search: SearchConfig) -> tuple[Any, Any]:
    """Returns the engine's `SearchSettings` and `SelfPlaySettings`."""
    games = engine.native.SelfPlaySettings(
        full_share=search.full_share,
        fast_simulations=search.fast_simulations,
        random_moves=search.random_moves,
        varied_moves=search.varied_moves,
        opening_temperature=search.opening_temperature,
        lookahead=config.train.lookahead,
    )
    return search_settings(config, search.simulations, search), games


def endgame_effort(config: Config) -> int:
    """Returns how many positions the search may spend on proving one leaf."""
    return _ENDGAME_EFFORT if config.search.exact_endgame else 0


def solved_move(config: Config, board: Any) -> Actions | None:
    """Returns the endgame solver's move, or None if the position is for the search."""
    return config.rules.solved_move(board) if config.search.exact_endgame else None


def timed_search(config: Config, batch: int, **overrides: float) -> Any:
    """Returns the engine's `TimedSearch`. `overrides` replaces tuned fields of `TimedSettings`."""
    settings = engine.native.TimedSettings()
    for name, value in {"endgame_effort": endgame_effort(config), **overrides}.items():
        setattr(settings, name, value)
    game = config.rules.engine
    # A Python game's nodes also hold its objects, which the graph does not count.
    return game.TimedSearch(
        game, settings, batch, _MAX_GRAPH_BYTES // (1 if game.shape.binary else 4)
    )


class BatchedSearch:
    """Chooses a move in each of several positions, with a fixed count of simulations a sub-move.

    Its caller evaluates the leaves, so it serves a net in this process as well as one in a worker.
    """

    def __init__(self, config: Config, simulations: int) -> None:
        self._config, game = config, config.rules.engine
        self._search = game.MctsPlayer(game, search_settings(config, simulations))
        self.moves: list[Actions] = []

    def batches(self, boards: Sequence[Any]) -> Iterator[Array]:
        """Yields input rows, each of which must be given to `deliver`, and then sets `moves`."""
        solved = [solved_move(self._config, board) for board in boards]
        self._search.begin([board for board, move in zip(boards, solved, strict=True) if not move])
        while len(rows := self._search.gather()):
            yield rows
        searched = map(self._search.actions, count())
        self.moves = [move or tuple(next(searched)) for move in solved]

    def deliver(self, outputs: Array) -> None:
        """Takes the net's outputs for the last batch, and backs their values up the trees."""
        self._search.absorb(outputs)
