"""Exports the mixture as one Python file that needs nothing but the standard library."""

from textwrap import fill

from volley.algorithms.psro.analysis.overview import made_by
from volley.algorithms.psro.population import Population
from volley.algorithms.psro.programs.blend import enclosed
from volley.algorithms.psro.programs.check import reads_history

_USAGE = """\
    policy = Policy({side!r})  # a new one for each match and each agent
    action = policy.act(observation)

An observation is a dict of the fields below, and of "legal", the list of legal actions, in
any order. To choose the action yourself, call policy.probabilities(observation), and then
policy.record(action), so that the match's history has it.
Importing this file runs its programs with no sandbox, so read any that a model wrote."""

_PLAYER = '''\
class Observation(dict):
    def __init__(self, fields):
        super().__init__(fields)
        self.__dict__.update(fields)


class Policy:
    """One program of the side's mixture, drawn by its weight unless it is named."""

    def __init__(self, side=next(iter(MIXTURES)), seed=None, name=None):
        self._random, self._actions = _random.Random(seed), ACTIONS[side]
        programs, weights = zip(*MIXTURES[side].items())
        (self._program,) = self._random.choices(programs, weights)
        if name:
            self._program = {program.__name__: program for program in programs}[name]
        self.name, self._act = self._program.__name__, self._program()
        self._step_type = STEPS.get(side) if self.name in READ_HISTORY else None
        self._history, self._last_action = [], None

    def probabilities(self, observation):
        fields = {key: _plain(value) for key, value in dict(observation).items()}
        # In training, the legal actions were always in the order of ACTIONS.
        legal = [action for action in self._actions if action in fields.get("legal", [action])]
        fields["legal"] = list(legal)
        if self._step_type:
            if self._last_action is not None:
                seen = [fields.get(name) for name in self._step_type._fields[1:]]
                self._history.append(self._step_type(self._last_action, *seen))
            fields["history"], self._last_action = self._history, None
        choice = (self._act if REMEMBERS else self._program())(Observation(fields))
        odds = choice if isinstance(choice, dict) else {choice: 1}
        total = sum(odds.get(action, 0) for action in legal)
        return {action: odds.get(action, 0) / total for action in legal}

    def record(self, action):
        self._last_action = action

    def act(self, observation):
        actions, weights = zip(*self.probabilities(observation).items())
        (action,) = self._random.choices(actions, weights)
        self.record(action)
        return action


def _plain(value):
    """Returns a tuple or an array as a new list, which is what the programs were trained on."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, (list, tuple)) else value
'''


def _comment(text: str) -> str:
    """Turns text into a comment, whatever a game's file or a model's name has put in it."""
    return "\n".join(f"# {line}".rstrip() for line in text.replace("\0", " ").splitlines())


def export_source(population: Population) -> str:
    """Returns the source of the exported file."""
    game, programs, mixtures, steps = population.game, [], [], []
    notes = [
        f"A mixture of policies from Volley, after {population.round} rounds of PSRO.",
        # Python would take "coding:" in either of the first two lines for the file's encoding.
        f"\nGame: {game.name}. Policies: {made_by(population)}.",
        f"\n{fill(game.rules, 96)}\n\n{_USAGE.format(side=game.sides[0].name)}",
    ]
    for side, spec in enumerate(game.sides):
        notes.append(f"\nThe fields of the {spec.name}:")
        notes += [f"    {line}" for line in spec.describe_fields()]
        if (names := game.step_fields(side)) is not None:
            steps.append(f"{spec.name!r}: _namedtuple('Step', {['action', *names]!r})")
        members = [member for member in population.members_of(side) if member.weight]
        members.sort(key=lambda member: -member.weight)
        programs += [enclosed(member.name, member.source) for member in members]
        weights = "".join(f"        {member.name}: {member.weight!r},\n" for member in members)
        mixtures.append(f"    {spec.name!r}: {{\n{weights}    }},\n")
    actions = {spec.name: list(spec.actions) for spec in game.sides}
    readers = [m.name for m in population.members if m.weight and reads_history(m.source)]
    opening = _comment("\n".join(notes)) + "\n\nimport random as _random\n"
    opening += "from collections import namedtuple as _namedtuple\n"
    tables = (
        f"REMEMBERS = {not game.tree}  # whether a program's variables last from call to call\n"
        f"STEPS = {{{', '.join(steps)}}}  # the steps of obs.history\n"
        f"READ_HISTORY = {readers!r}  # the programs that are given it\n"
        f"ACTIONS = {actions!r}\nMIXTURES = {{\n{''.join(mixtures)}}}\n"
    )
    return "\n\n".join([opening, *programs, tables, _PLAYER])
