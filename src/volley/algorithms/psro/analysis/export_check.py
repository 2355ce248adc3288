"""Checks that an exported file decides as the run does, before it is written.

The file is given the legal actions in reverse, since a user's game may list them in any order.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from volley.algorithms.psro.analysis.export import export_source
from volley.algorithms.psro.matches import probes
from volley.algorithms.psro.policy_loader import PolicyLoader, interpret
from volley.algorithms.psro.population import Member, Population
from volley.algorithms.psro.programs.player import legal_probs
from volley.algorithms.psro.sandbox import pool, runner
from volley.algorithms.psro.sandbox.player import SandboxPlayer
from volley.algorithms.psro.spaces import LEGAL, SideSpec
from volley.algorithms.psro.traces import Tracer
from volley.errors import Failure
from volley.plugin import Array

_MATCHES = 8
_TOLERANCE = 1e-6

_SANDBOXED_ACT = """
_policy = Policy({side!r}, seed=0, name={name!r})


def act(obs):
    fields = dict(obs, legal=obs.legal[::-1])
    if {side!r} in STEPS and (history := fields.pop("history")):
        _policy.record(history[-1].action)
    return _policy.probabilities(fields)
"""


def checked_export(population: Population) -> str:
    """Returns the exported file. Raises `Failure` if one of its programs differs from the run's."""
    members = [member for member in population.members if member.weight]
    if not all(member.name.isidentifier() for member in members):  # Names become code.
        raise Failure("Nothing was written, because the name of one of the policies is damaged.")
    source, names = export_source(population), dict[str, Any]()
    exec(export_source(_without_sandboxed_code(population)), names)
    for member in members:
        spec = population.game.sides[member.side]
        if interpret(spec, member.source):
            policy = names["Policy"](spec.name, name=member.name)
            _check_interpreted(
                population, member.side, member.source, policy.probabilities, member.name
            )
        else:
            _check_in_sandbox(population, member, source)
    return source


def _without_sandboxed_code(population: Population) -> Population:
    """Returns a copy with only the tables, nets and blends, whose export is safe to run here."""
    harmless = population.copy()
    for member in harmless.members:
        if not interpret(population.game.sides[member.side], member.source):
            member.source = "def act(obs):\n    pass\n"
    return harmless


def check_table(population: Population, side: int, source: str) -> None:
    """Checks that Python runs a rule table as the run interprets it."""
    names: dict[str, Any] = {}
    exec(source, names)
    _check_interpreted(population, side, source, names["act"], "the distilled program")


def _check_interpreted(
    population: Population, side: int, source: str, act: Callable[[Any], Any], name: str
) -> None:
    """Compares a table, net or blend on the probes. Its form is fixed, so it needs no sandbox."""
    spec, obs = population.game.sides[side], probes(population.game, side)
    player = interpret(spec, source)
    assert player
    weights = np.zeros((obs.shape[1], len(spec.actions)))
    for row, fields in zip(weights, map(spec.decode, obs.T.tolist()), strict=True):
        with suppress(ZeroDivisionError):  # It gave no weight to any legal action.
            choice = act(runner.Observation(fields | {LEGAL: fields[LEGAL][::-1]}))
            odds = choice if isinstance(choice, dict) else {choice: 1}
            row[:] = [odds.get(action, 0) for action in spec.actions]
    _compare(spec, name, obs, player.decide(obs).probs, legal_probs(weights, spec.legal(obs).T))


def _check_in_sandbox(population: Population, member: Member, exported: str) -> None:
    """Plays the run's program against the mixture, and replays those matches to the file.

    Both use one process and one seed, so that they share random numbers and the order of sets.
    """
    config, game, side = population.config, population.game, member.side
    spec, rng = game.sides[side], np.random.default_rng(0)
    exported += _SANDBOXED_ACT.format(side=spec.name, name=member.name)
    with PolicyLoader(config, rng) as loader, pool.acquire(config.sandbox, exported) as process:
        own = SandboxPlayer(process, game, side, member.source, seed=0, trace=False)
        file = SandboxPlayer(process, game, side, exported, seed=0, trace=False)
        if game.tree:
            obs = game.tree.obs
            _compare(spec, member.name, obs, own.decide(obs).probs, file.decide(obs).probs)
            return
        tracer = Tracer(own)
        loader.play_against(side, tracer, population.mixture(game.opponent(side)), _MATCHES)
        for turn in tracer.turns:
            probs = file.decide(turn.obs, turn.matches, turn.agent).probs
            file.record_actions(turn.actions, turn.matches, turn.agent)
            _compare(spec, member.name, turn.obs, turn.probs, probs)


def _compare(side: SideSpec, name: str, obs: Array, expected: Array, found: Array) -> None:
    for row in np.flatnonzero(abs(expected - found).max(1) > _TOLERANCE):
        run, file = (
            {a: round(p, 4) for a, p in zip(side.actions, probs[row].tolist(), strict=True) if p}
            for probs in (expected, found)
        )
        raise Failure(
            f"Nothing was written, because {name} would decide differently once exported. At "
            f"{side.decode(obs[:, row].tolist())} it gives {run or 'an error'} in the run, and "
            f"{file or 'an error'} in the file."
        )
