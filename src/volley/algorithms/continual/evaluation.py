"""Implements `volley eval` for continual RL: adds a new evaluation to the run's history."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from volley.algorithms.continual.config import ContinualConfig
from volley.algorithms.continual.eval_job import EvalJob, EvalSpec, Play
from volley.algorithms.continual.heatmap import heatmap_png, heatmap_text
from volley.algorithms.continual.history import TaskHistory
from volley.algorithms.continual.saved_run import load_history, render_task, seen_tasks
from volley.algorithms.continual.scores import TaskResult, score_all
from volley.algorithms.ppo.trained import TrainedPolicy
from volley.envs import render
from volley.errors import BadInput
from volley.plugin import EvalRequest, Evaluation

_NATIVE_EPISODES = 1000  # Each task gets this many, but a Python env gets `evaluation.episodes`.
_MAX_EPISODES = 1_000_000
_MAX_TIMELINE_LINES = 40
_RELATIVE = (
    "A task with an untrained return scores 0 at that, and 1 at its best return so far, however\n"
    "poor that is. To count successes instead, set evaluation.success_return."
)

_Metrics = dict[str, float | None]


def evaluate(request: EvalRequest) -> Evaluation:
    """Plays `request.games` episodes of each task. A named version gets the history up to it."""
    run, version, games, seed = request.run, request.version, request.games, request.seed
    if games > _MAX_EPISODES:
        raise BadInput(f"--games {games}: play at most {_MAX_EPISODES:,} in each task.")
    trained, history = TrainedPolicy.load(run, version), load_history(run)
    config = trained.config
    assert isinstance(config, ContinualConfig)
    if request.named:
        history = history.until(version)
    stages = seen_tasks(run, config, history)
    clips = (render_task(trained, stages, task, seed) for task in stages)
    animation = render.encode_gif(clips) if request.gif else None

    native = not any(":" in stage.env.name for stage in config.stages())
    episodes = games or (_NATIVE_EPISODES if native else config.evaluation.episodes)

    def play(how: Play, tasks: Iterable[int]) -> dict[int, TaskResult]:
        spec = EvalSpec(stages={task: stages[task] for task in tasks}, episodes=episodes, play=how)
        job = EvalJob(config, spec, version, seed)
        while batch := job.request():
            job.deliver(trained.policy.evaluate(trained.weights, batch.rows), version)
        return job.results()

    greedy, acting = play("greedy", stages), play("acting", stages)
    if lacking := history.lacking_baselines(greedy):
        history.add_baselines(play("untrained", lacking))
    result = {"version": version, "stages": stages, "results": greedy}
    history.columns.append(history.new_column().model_copy(update=result))
    history.rescore()

    tasks = _task_metrics(history, acting)
    scores = [score for task in tasks if (score := task["acting"]) is not None]
    summary = history.metrics() | {"acting_success": fmean(scores) if scores else None}
    metrics = {"version": version, "episodes": episodes, "seed": seed, **summary}
    details = {"tasks": tasks, "matrix": history.matrix().model_dump()}
    timeline = {"timeline": [event.model_dump() for event in history.events]}
    heading = (
        f"Version {version} played {episodes:,} new episodes of each task greedily, "
        "and as many as it acts in training."
    )
    parts = _summary(summary), _table(tasks), heatmap_text(history), _timeline(history)
    text = "\n\n".join([heading, *parts])
    plots = {"matrix.png": heatmap_png(history)}
    return Evaluation({**metrics, **details, **timeline}, text.rstrip(), plots, animation)


def _task_metrics(history: TaskHistory, acting: Mapping[int, TaskResult]) -> list[_Metrics]:
    last, best = history.columns[-1], history.best()
    columns = {
        "final": last.scores,
        "best": best,
        "on_arrival": history.on_arrival,
        "untrained": history.untrained,
        "return": {task: each.mean_return for task, each in last.results.items()},
        "acting": score_all(acting, history.scales()),
        "acting_return": {task: each.mean_return for task, each in acting.items()},
        "untrained_return": {task: each.mean_return for task, each in history.baselines.items()},
        "best_return": history.best_returns(),
    }
    return [
        {"task": task, **{name: column.get(task) for name, column in columns.items()}}
        for task in history.tasks()
    ]


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"


def _summary(metrics: _Metrics) -> str:
    return "\n".join(f"{n.replace('_', ' '):16}  {_number(v):>6}" for n, v in metrics.items())


def _table(tasks: list[_Metrics]) -> str:
    titles = {"final": "greedy score", "return": "greedy return"}
    titles |= {"acting": "acting score", "acting_return": "acting return"}
    if relative := any(task["untrained_return"] is not None for task in tasks):
        titles |= {"untrained_return": "untrained", "best_return": "best return"}
    rows = [["task", *titles.values()]]
    rows += [[str(task["task"]), *(_number(task[key]) for key in titles)] for task in tasks]
    lines = [f"{name:>4}" + "".join(f"{cell:>15}" for cell in row) for name, *row in rows]
    return "\n".join(lines + [_RELATIVE] * relative)


def _timeline(history: TaskHistory) -> str:
    lines = [f"{event.seconds:7.1f} s  {event.text}" for event in history.events]
    if (hidden := len(lines) - _MAX_TIMELINE_LINES) > 0:
        lines[:hidden] = [f"({hidden:,} earlier entries are in --json and on the dashboard)"]
    return "\n".join(lines)
