"""Plugs MAPPO into the fleet as an `Algorithm`. Each method imports only what it needs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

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
    Study,
    Views,
)
from volley.presets import PRESETS

if TYPE_CHECKING:
    from volley.algorithms.mappo.config import MappoConfig
    from volley.algorithms.ppo.trained import EnvPolicy
    from volley.store.run import RunFolder


class Mappo(Algorithm["MappoConfig"]):
    """Trains the agents of one env with multi-agent PPO (Yu et al., 2022)."""

    presets = PRESETS / "mappo"
    headline_metrics = (
        "return",
        "eval_return",
        "reward_per_step",
        "coverage",
        "collision_rate",
        "success",
        "episode_cost",
        "cost_multiplier",
    )
    eval_flags = ("--set", "--gif")
    eval_plots = ("channel.png",)

    def config_class(self) -> type[MappoConfig]:
        from volley.algorithms.mappo.config import MappoConfig

        return MappoConfig

    def make_rollout_group(self, config: MappoConfig, seed: int) -> RolloutGroup:
        from volley.algorithms.mappo.actor import make_collector

        return make_collector(config, seed)

    def make_learner(self, config: MappoConfig, context: LearnerContext) -> Learner:
        from volley.algorithms.mappo.learner import MappoLearner

        return MappoLearner(config)

    def make_models(self, config: MappoConfig) -> Mapping[str, Model]:
        from volley.algorithms.ppo.model import policy_models

        return policy_models(config)

    def make_job(self, config: MappoConfig, job: Job) -> JobTask:
        from volley.algorithms.mappo.eval_job import EvalJob

        return EvalJob(config, job)

    def evaluate(self, request: EvalRequest) -> Evaluation:
        from volley.algorithms.mappo.evaluation import evaluate

        return evaluate(request)

    def study(self, config: MappoConfig) -> Study | None:
        from volley.algorithms.mappo.study import study

        return study(config)

    def export(self, request: ExportRequest) -> Export:
        from volley.algorithms.mappo.config import MappoConfig
        from volley.algorithms.ppo.onnx_export import export
        from volley.algorithms.ppo.trained import TrainedPolicy
        from volley.envs import catalog

        trained = TrainedPolicy.load(request.run, request.version, with_env=False)
        assert isinstance(trained.config, MappoConfig)
        env = trained.config.env_at(1)
        hook = getattr(catalog.env_module(env), "export_notes", None)
        return export(request, trained, hook(env) if hook else [])

    def load_policy(self, run: RunFolder, version: int, seed: int | None) -> EnvPolicy:
        from volley.algorithms.mappo.evaluation import load_policy

        return load_policy(run, version, seed)

    def downloads(self, config: MappoConfig) -> tuple[Download, ...]:
        return (Download("onnx", ".onnx", "ONNX"),)

    def views(self, config: MappoConfig) -> Views:
        from volley.algorithms.mappo.evaluation import render_episode
        from volley.algorithms.ppo.views import replay_views

        return replay_views(render_episode)
