"""Plays a program in a sandbox, which is sent its own observations and nothing else."""

import time
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from volley.algorithms.psro.games.base import Game
from volley.algorithms.psro.programs.check import reads_history
from volley.algorithms.psro.programs.outline import outline
from volley.algorithms.psro.programs.player import CRASHED, Decisions, Player, legal_probs
from volley.algorithms.psro.programs.spelling import not_one_of
from volley.algorithms.psro.sandbox.pool import SandboxProcess, Stopped
from volley.plugin import Array

_ANSWERS = TypeAdapter(list[tuple[str | dict[str, float], int] | tuple[None, str]])
_ROW_BYTES = 4096
_OVERHEAD_MS = 0.5  # The runner's own work for each move, such as parsing the observation.
# The runner limits its own CPU time. In case a program cheats or sleeps, the host also limits the
# wall time, with room for a busy machine.
_GRACE_SECONDS, _SLOWDOWN = 5.0, 10


def _scopes(count: int, matches: Array | None, agent: int) -> list[int]:
    """Returns a number for each row, which names the variables of its match and agent."""
    return list(((np.arange(count) if matches is None else matches) + (agent << 32)).tolist())


class SandboxPlayer(Player):
    """Runs a program in `process`, and treats everything that comes back as untrusted."""

    def __init__(
        self, process: SandboxProcess, game: Game, side: int, source: str, *, seed: int, trace: bool
    ) -> None:
        self._process, self._side, self._trace = process, game.sides[side], trace
        # Variables last for a match, except in an exact game, where they last for one call.
        self._stateful = game.tree is None
        # A history takes memory for every match of a batch, so it is kept only where it is read.
        steps = game.step_fields(side) if reads_history(source) else None
        self.reads_history, self._last_actions = steps is not None, dict[int, str]()
        self._setup: dict[str, Any] = {"source": source, "seed": seed, "step_fields": steps}
        clauses = outline(source) if trace else []
        self._rules = {line: n for n, clause in enumerate(clauses) for line in clause.lines}
        self._time_left = self._reserve = _GRACE_SECONDS + _SLOWDOWN * process.settings.seconds

    def decide(self, obs: Array, matches: Array | None = None, agent: int = 0) -> Decisions:
        side, count = self._side, obs.shape[1]
        weights, rules = np.zeros((count, len(side.actions))), np.full(count, CRASHED)
        if not self._process.alive:
            return Decisions(weights, rules)
        observations = [side.decode(row) for row in obs.T.tolist()]
        ids = _scopes(count, matches, agent) if self._stateful else [None] * count
        try:
            answers = self._ask(ids, observations)
        except Stopped as reason:
            self.error = str(reason)
            return Decisions(weights, rules)
        for row, (choice, note) in enumerate(answers):
            if choice is None:
                self._record_error(note)
                continue
            rules[row] = self._rules.get(note, len(self._rules))
            probs = {choice: 1} if isinstance(choice, str) else choice
            if not self.misspelt and (unknown := probs.keys() - side.actions):
                self.misspelt = not_one_of(min(unknown)[:80], side.actions, "an action")
            legal = observations[row]["legal"]
            valid = all(0 <= share < 1e100 for share in probs.values())
            if valid and any(probs.get(action) for action in legal):
                weights[row] = [probs.get(action, 0) for action in side.actions]
            else:
                self._record_error(f"it returned {choice!r} when the legal actions were {legal}")
        return Decisions(legal_probs(weights, side.legal(obs).T), rules)

    def record_actions(self, actions: Array, matches: Array | None = None, agent: int = 0) -> None:
        if self.reads_history:
            names = (self._side.actions[action] for action in actions.tolist())
            self._last_actions.update(
                zip(_scopes(len(actions), matches, agent), names, strict=True)
            )

    def _record_error(self, text: str) -> None:
        """Keeps the first error, cut short and without control characters."""
        self.error = self.error or "".join(c if c.isprintable() else " " for c in text[:300])

    def _ask(self, scopes: list[Any], observations: list[Any]) -> list[Any]:
        """Returns the runner's answer for each observation. The first request has the source."""
        setup, self._setup = self._setup, {}
        seconds = len(scopes) * (self._process.settings.move_ms + _OVERHEAD_MS) / 1000
        actions = [self._last_actions.pop(scope, None) for scope in scopes]
        rows = list(zip(scopes, observations, actions, strict=True))
        times = {"seconds": seconds, "spare": self._process.settings.seconds}
        request = setup | times | {"rows": rows, "trace": self._trace}
        self._time_left = min(self._time_left, self._reserve) + _SLOWDOWN * seconds
        started = time.monotonic()
        line = self._process.ask(request, seconds=self._time_left, max_bytes=_ROW_BYTES * len(rows))
        self._time_left -= time.monotonic() - started
        try:
            if len(answers := _ANSWERS.validate_json(line)) == len(rows):
                return answers
        except ValidationError:
            pass
        raise self._process.stop("it wrote something other than its answers")
