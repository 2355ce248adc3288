"""The shapes of an env. A run records them, so that only its actors need the env itself."""

from itertools import zip_longest

from volley.config.schema import Section


class Kind(Section):
    """A type of agent. An action is one number for each of `choices`, then for each of `bounds`."""

    name: str
    observation: int
    choices: list[int] = []  # how many options each discrete part has
    bounds: list[list[float]] = []  # `[low, high]` of each continuous part, or `[]` if it has none


class Neighbours(Section):
    """The last `count * width` numbers of an observation, which are a set and have no order.

    Each neighbour's first number is 1 if it is there, and else 0. The rest are of about unit size.
    """

    count: int = 0
    width: int = 0


class Spec(Section):
    agents: list[str] = []  # the slots that agents can fill
    kinds: list[Kind] = []
    state: int = 0  # numbers that only the critic sees
    own_state: bool = False  # each agent has a state, instead of each env
    masked: bool = False
    rewards: list[str] = ["reward"]  # the layers, whose sum is the env's reward
    figures: list[str] = []  # what the env measures of each episode
    neighbours: Neighbours = Neighbours()

    # Rows are as wide as the widest kind needs, and another kind's part of them begins with its own.

    @property
    def observation(self) -> int:
        return max(kind.observation for kind in self.kinds)

    @property
    def choices(self) -> list[int]:
        parts = zip_longest(*(kind.choices for kind in self.kinds), fillvalue=1)
        return [max(options) for options in parts]

    @property
    def reals(self) -> int:
        return max(len(kind.bounds) for kind in self.kinds)

    @property
    def actions(self) -> int:
        return len(self.choices) + self.reals
