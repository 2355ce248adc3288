"""Describes two-player OpenSpiel games and PettingZoo envs by the names of a game's file."""

import random
from collections.abc import Generator
from typing import Any

import numpy as np

from volley.algorithms.psro.games.user_game import MAX_ACTIONS, MAX_MOVES, MAX_VALUES
from volley.algorithms.psro.spaces import LEGAL, Observation
from volley.extras import openspiel
from volley.plugin.factory import Factory, user_errors

_Match = Generator[tuple[int, Observation], str, tuple[float, ...]]

_SIDES = ["first", "second"]
_TRIAL_MATCHES = 16


def _action_names(count: int) -> list[str]:
    if not 2 <= count <= MAX_ACTIONS:
        raise ValueError(f"it has {count:,} actions, and PSRO takes 2 to {MAX_ACTIONS}")
    return [str(action) for action in range(count)]


def _check_players(count: int) -> None:
    if count != 2:
        raise ValueError(f"PSRO needs two players, and it has {count}")


def openspiel_names(name: str) -> dict[str, Any]:
    """Describes an OpenSpiel game. Simultaneous moves are made in turn, and stay hidden."""
    spiel = openspiel()
    if name.partition("(")[0] not in spiel.registered_names():
        raise ValueError("OpenSpiel has no such game")
    game = spiel.load_game(name)
    _check_players(game.num_players())
    kind, actions = game.get_type(), _action_names(game.num_distinct_actions())
    if kind.chance_mode == spiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
        raise ValueError("it draws its own chance events, so a seed would not repeat a match")
    # The information state recalls the whole match, so it is preferred where it fits.
    offered = ["information_state"] * kind.provides_information_state_tensor
    offered += ["observation"] * kind.provides_observation_tensor
    if not offered:
        raise ValueError("it gives no tensor for a policy to observe")
    sizes = {each: getattr(game, f"{each}_tensor_size")() for each in offered}
    tensor = next((each for each in offered if sizes[each] <= MAX_VALUES), offered[-1])

    def play(rng: random.Random) -> _Match:
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, probs = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(rng.choices(outcomes, probs)[0])
                continue
            together, chosen = state.is_simultaneous_node(), []
            for seat in (0, 1) if together else (state.current_player(),):
                legal = [actions[action] for action in state.legal_actions(seat)]
                seen = {"tensor": getattr(state, f"{tensor}_tensor")(seat), LEGAL: legal}
                chosen.append(int((yield seat, seen)) if legal else spiel.INVALID_ACTION)
            if together:
                state.apply_actions(chosen)
            else:
                state.apply_action(chosen[0])
        return tuple(state.returns())

    shape = getattr(game, f"{tensor}_tensor_shape")()
    meaning = f"OpenSpiel's {tensor.replace('_', ' ')} tensor of shape {shape}, flattened"
    return {
        "RULES": f"OpenSpiel's game {name}: {kind.long_name}. An action is OpenSpiel's number.",
        "ACTIONS": actions,
        "SOMETIMES_ILLEGAL": actions,
        "OBSERVATION": {"tensor": (meaning, (0.0, 1.0), sizes[tensor])},
        "LOSS": game.min_utility(),
        "ZERO_SUM": kind.utility == spiel.GameType.Utility.ZERO_SUM,
        "SIDES": _SIDES,
        "play": play,
    }


class _PettingZooGame:
    """Plays each match in an env of its own, and reuses the envs of matches that have ended."""

    def __init__(self, factory: Factory) -> None:
        self._factory = factory
        env = self._make()
        self._idle, self._agents = [env], list(env.possible_agents)
        _check_players(len(self._agents))
        spaces = [env.observation_space(agent) for agent in self._agents]
        self._masked = ["action_mask" in _parts(space) for space in spaces]
        self._spaces = [
            _parts(space).get("observation", space) if masked else space
            for space, masked in zip(spaces, self._masked, strict=True)
        ]
        self._action_spaces = [env.action_space(agent) for agent in self._agents]

    def _make(self) -> Any:
        from pettingzoo import AECEnv, ParallelEnv  # type: ignore[import-untyped]
        from pettingzoo.utils.conversions import parallel_to_aec  # type: ignore[import-untyped]

        env = self._factory.call(arguments={}, given_in="no arguments")
        if not isinstance(env, AECEnv | ParallelEnv):
            raise ValueError(f"it returned {type(env).__name__}, which is not a PettingZoo env")
        return parallel_to_aec(env) if isinstance(env, ParallelEnv) else env

    def actions(self, seat: int) -> list[str]:
        from gymnasium.spaces import Discrete

        if not isinstance(space := self._action_spaces[seat], Discrete) or space.start:
            raise ValueError(f"its actions are {space}, and PSRO needs Discrete ones from 0")
        return _action_names(int(space.n))

    def fields(self, seat: int) -> dict[str, Any]:
        from gymnasium.spaces import flatten_space

        box: Any = flatten_space(self._spaces[seat])
        low, high = float(box.low.min()), float(box.high.max())
        usual = (low, high) if 0 < high - low < 1e9 else (-1.0, 1.0)
        meaning = f"the env's observation, flattened from {self._spaces[seat]}"
        return {"observation": (" ".join(meaning.split()), usual, box.shape[0])}

    def _observe(self, seat: int, seen: Any, info: dict[str, Any]) -> Observation:
        from gymnasium.spaces import flatten

        mask = seen["action_mask"] if self._masked[seat] else info.get("action_mask")
        seen = seen.get("observation", seen) if self._masked[seat] else seen
        numbers = np.asarray(flatten(self._spaces[seat], seen), float).tolist()
        legal = range(self._action_spaces[seat].n) if mask is None else np.flatnonzero(mask)
        return {"observation": numbers, LEGAL: [str(action) for action in legal]}

    def play(self, rng: random.Random) -> _Match:
        env, returns = self._idle.pop() if self._idle else self._make(), [0.0, 0.0]
        calling = self._factory.name, lambda: "while playing"
        with user_errors(*calling):
            env.reset(seed=rng.getrandbits(31))
        while env.agents:
            with user_errors(*calling):
                seen, reward, terminated, truncated, info = env.last()
            seat, action = self._agents.index(env.agent_selection), None
            returns[seat] += float(reward)
            if not (terminated or truncated):
                action = int((yield seat, self._observe(seat, seen, info)))
            with user_errors(*calling):
                env.step(action)
        self._idle.append(env)
        return tuple(returns)

    def failure_payoff(self) -> float:
        """Returns a payoff well below any in some random matches, since an env states no worst."""
        rng, payoffs = random.Random(0), list[float]()
        for _ in range(_TRIAL_MATCHES):
            match = self.play(rng)
            try:
                step = next(match)
                for _ in range(MAX_MOVES):
                    step = match.send(rng.choice(step[1][LEGAL]))
                raise ValueError(f"a match has not ended after {MAX_MOVES:,} moves")
            except StopIteration as end:
                payoffs += end.value
        return min(payoffs) - (max(payoffs) - min(payoffs) or 1)


def _parts(space: Any) -> dict[str, Any]:
    """Returns the parts of a `Dict` space by name, and none for any other space."""
    parts = getattr(space, "spaces", None)
    return parts if isinstance(parts, dict) else {}


def pettingzoo_names(name: str, folder: str) -> dict[str, Any]:
    """Describes the AEC or parallel env that `module:factory` makes, as a general-sum game."""
    game = _PettingZooGame(Factory(name, folder, setting="game", makes="env"))
    actions = {side: game.actions(seat) for seat, side in enumerate(_SIDES)}
    return {
        "RULES": f"The PettingZoo env {name}. An action is the env's number for it, and a payoff "
        "is the sum of an agent's rewards.",
        "ACTIONS": actions,
        "SOMETIMES_ILLEGAL": max(actions.values(), key=len),
        "OBSERVATION": {side: game.fields(seat) for seat, side in enumerate(_SIDES)},
        "LOSS": game.failure_payoff(),
        "ZERO_SUM": False,
        "SIDES": _SIDES,
        "play": game.play,
    }
