import numpy as np

from harness import config_of
from psro_runs import kuhn, probs_of, with_policies
from volley.algorithms.psro.matches import play
from volley.algorithms.psro.policy_loader import PolicyLoader


def test_weights_of_actions_that_the_game_lacks_are_dropped(kind):
    config, source = kuhn(sandbox__kind=kind), "def act(obs):\n    return dict(check=1, call=1)\n"
    assert probs_of(config, source, config.load_game().tree.obs).tolist() == [[0, 1, 0]] * 12


def test_variables_last_for_one_match(kind):
    source = """throws = []
def act(obs):
    throws.append(obs.their_last)
    return "paper" if len(throws) <= 600 else "rock"
"""
    config, rng = config_of({"sandbox.kind": kind}, "psro-rps"), np.random.default_rng(0)
    with PolicyLoader(config, rng) as loader:
        rock = loader.player(0, 'def act(obs):\n    return "rock"\n')
        outcome = play(loader.game, 0, loader.player(0, source), rock, np.arange(2), rng)
    assert outcome.payoffs[:, 0].tolist() == [600, 600]


def test_the_history_has_my_actions_and_what_i_saw_next(kind):
    source = """def act(obs):
    assert len(obs.history) == obs.throw
    if obs.history and obs.history[-1] == ("scissors", "rock"):
        return "paper"
    return "scissors" if obs.throw < 300 else "rock"
"""
    config = config_of({"sandbox.kind": kind, "loop.screening": 2, "loop.episodes": 2}, "psro-rps")
    population, (_, member) = with_policies(config, 'def act(obs):\n    return "rock"\n', source)
    assert population.means[2, 1] == 0  # It loses and wins in turn, and then draws.
    assert (member.audit.error, member.audit.failures) == ("", 0)


def test_the_audit_flags_what_is_unrepeatable_or_fails_and_the_loop_goes_on(kind):
    config = config_of(
        {"sandbox.kind": kind, "loop.screening": 4, "loop.episodes": 2}, "psro-adversary"
    )
    seeded = "import random\ndef act(obs):\n    return random.choice(obs.legal)\n"
    population, (unseeded, failing, spinning, valid) = with_policies(
        config,
        seeded.replace("random.choice", "random.SystemRandom().choice"),
        "def act(obs):\n    return obs.legal[obs.step]\n",
        "def act(obs):\n    while True: pass\n",
        seeded,
    )
    assert (unseeded.flags, failing.flags, spinning.flags) == (
        ["unrepeatable"],
        ["fails"],
        ["fails"],
    )
    assert failing.error == "line 2: IndexError: list index out of range"
    assert (valid.audit.flags, population.members[-1]) == ([], valid)
