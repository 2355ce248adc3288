"""Plugs AlphaZero into the fleet.

Each method imports the part that it needs, so that an actor stays small and free of torch, and so
that `volley bot`, which is timed from its start, starts quickly.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from volley.algorithms.alphazero.actor import SelfPlay
from volley.algorithms.alphazero.config import MODEL, Config
from volley.plugin import (
    Algorithm,
    Download,
    EvalRequest,
    Evaluation,
    Export,
    ExportRequest,
    Job,
    JobTask,
    Learner,
    LearnerContext,
    Model,
    RolloutGroup,
    Tensors,
    Views,
)
from volley.presets import PRESETS

if TYPE_CHECKING:
    from typer import Typer

    from volley.games.api import RunPlayer
    from volley.store.run import RunFolder


class AlphaZero(Algorithm[Config]):
    presets = PRESETS / "alphazero"
    headline_metrics = ("elo",)

    def config_class(self) -> type[Config]:
        return Config

    def make_rollout_group(self, config: Config, seed: int) -> RolloutGroup:
        return SelfPlay(config, seed)

    def make_learner(self, config: Config, context: LearnerContext) -> Learner:
        from volley.algorithms.alphazero.learner import AlphaZeroLearner

        return AlphaZeroLearner(config)

    def make_models(self, config: Config) -> Mapping[str, Model]:
        from volley.algorithms.alphazero.model import PolicyValueModel

        return {MODEL: PolicyValueModel(config)}

    def make_job(self, config: Config, job: Job) -> JobTask:
        from volley.algorithms.alphazero.rating.jobs import RatingGames

        return RatingGames(config, job)

    def evaluate(self, request: EvalRequest) -> Evaluation:
        from volley.algorithms.alphazero.rating.evaluation import evaluate

        return evaluate(request)

    def export(self, request: ExportRequest) -> Export:
        from volley.algorithms.alphazero.export import export

        return export(request)

    def load_player(
        self,
        run: RunFolder,
        version: int,
        budget: int | str,
        *,
        threads: int | None,
        device: str,
        seed: int | None,
    ) -> RunPlayer:
        from volley.algorithms.alphazero.trained import RUNS
        from volley.games.api import RunPlayer
        from volley.games.player_spec import parse_player

        player = parse_player(f"{run}@{version}:{budget}", RUNS)
        return RunPlayer(player, threads=threads, device=device, seed=seed)

    def downloads(self, config: Config) -> tuple[Download, ...]:
        from volley.games.botzone.hosted import PROTOCOLS

        onnx = Download("onnx", ".onnx", "ONNX")
        takes = (
            "It takes about a minute, and up to half an hour for each smaller net that it tries."
        )
        bot = Download("botzone", ".cpp", "a Botzone bot", takes)
        return (onnx, bot) if config.game in PROTOCOLS else (onnx,)

    def views(self, config: Config) -> Views:
        from volley.algorithms.alphazero.trained import RUNS
        from volley.games.amazons.views import amazons_views
        from volley.games.catalog import is_amazons
        from volley.games.views import board_views

        return amazons_views(RUNS) if is_amazons(config.game) else board_views(RUNS)

    def commands(self) -> Typer:
        from volley.algorithms.alphazero.trained import RUNS
        from volley.games.commands import game_commands

        return game_commands(RUNS)

    def saved_rating(self, run: RunFolder, config: Config) -> Mapping[str, float]:
        from volley.algorithms.alphazero.rating.evaluation import saved_rating

        return saved_rating(run, config)

    def baseline_rate(
        self, config: Config, weights: Mapping[str, Tensors], seconds: float
    ) -> float | None:
        from volley.algorithms.alphazero.openspiel_baseline import openspiel_rate

        return openspiel_rate(config, weights[MODEL], seconds)
