import numpy as np
import pytest

from harness import config_of
from psro_runs import always, duel
from volley.errors import BadInput

ENVS = """
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv


class Pennies(ParallelEnv):
    metadata, possible_agents, render_mode = {}, ["even", "odd"], None

    def observation_space(self, agent):
        return Box(0, 3, (1,))

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.round = list(self.possible_agents), 0
        return self.each([0]), self.each({})

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def step(self, actions):
        self.round += 1
        won, over = 1 if actions["even"] == actions["odd"] else -1, self.round == 3
        self.agents = [] if over else self.agents
        rewards = {"even": won, "odd": -won}
        return self.each([self.round]), rewards, self.each(over), self.each(False), self.each({})
"""


def test_an_openspiel_game_keeps_its_payoffs_and_hides_simultaneous_moves():
    config = config_of({"game": "openspiel:matrix_rps"}, "psro")
    outcome, rock = duel(config, always('"0"'), always('"1"'), 2, side=1, recorded=True)
    assert outcome.payoffs.tolist() == [[-1, 1]] * 2  # Rock loses to paper.
    _, again = duel(config, always('"0"'), always('"2"'), 2, side=1, recorded=True)
    assert np.array_equal(rock.recorded()[0], again.recorded()[0])


@pytest.mark.slow
def test_uniform_play_in_openspiels_kuhn_poker_has_its_known_value():
    config, uniform = (
        config_of({"game": "openspiel:kuhn_poker"}, "psro"),
        always('{"0": 1, "1": 1}'),
    )
    assert duel(config, uniform, uniform, 2000)[0].payoffs[:, 0].mean() == pytest.approx(
        1 / 8, abs=0.1
    )


def test_a_pettingzoo_env_sums_its_rewards_and_must_be_trusted(tmp_path, monkeypatch):
    (tmp_path / "penny_envs.py").write_text(ENVS)
    monkeypatch.chdir(tmp_path)
    config = config_of({"game": "penny_envs:Pennies"}, "psro")
    late = 'def act(obs):\n    if obs.observation[0] >= 1:\n        return "1"\n    return "0"\n'
    assert duel(config, late, always('"0"'), 3)[0].payoffs.tolist() == [[-1, 1]] * 3
    assert config.meta_solver() == "replicator"
    assert "penny_envs:Pennies" in config.user_code()[0]


def test_a_run_that_names_a_folder_to_import_from_must_be_trusted_whatever_its_game():
    config = config_of({"game": "kuhn"}, "psro").model_copy(update={"game_folder": "theirs"})
    assert "theirs" in config.user_code()[0]


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("", "it is not set"),
        ("openspiel:nothing", "no such game"),
        ("openspiel:kuhn_poker(players=3)", "needs two players"),
        ("openspiel:chess", "PSRO takes 2 to 32"),
        ("builtins:dict", "not a PettingZoo env"),
    ],
)
def test_a_game_that_does_not_fit_is_refused_with_the_cause(game, message):
    with pytest.raises(BadInput, match=message):
        config_of({"game": game}, "psro")
