"""Measures a run against its budget of `--steps`, or else against its horizon."""

from volley.plugin import RunConfig


def steps_unit(config: RunConfig) -> str:
    """Returns the name of what `--steps` counts in that run."""
    return "env steps" if config.IN_ENVS else "games"


def steps_done(config: RunConfig, *, games: int, rows: int) -> int:
    """Returns whichever of a run's two totals `--steps` counts."""
    return rows if config.IN_ENVS else games


def budget_share(config: RunConfig, *, games: int, rows: int) -> float:
    """Returns the share of the step budget that these totals have spent, or 0 if there is none."""
    return config.step_budget and steps_done(config, games=games, rows=rows) / config.step_budget
