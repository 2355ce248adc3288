"""Turn-based envs, opposing teams, and play against earlier versions or a random player."""

import numpy as np
import pytest

from harness import config_of
from user_envs import make, step, untrained_run
from volley.algorithms.mappo.actor import make_collector
from volley.algorithms.mappo.learner import MappoLearner
from volley.algorithms.ppo.opponents import OpponentPool
from volley.algorithms.ppo.rollout import Rollout
from volley.envs.vector import ABSENT, ACTING, TERMINATED, WAITING
from volley.errors import BadInput

HIGH_CARD = {"env.name": "awkward_envs:HighCard", "net.width": 8, "net.critic_width": 8}
TEAMS = {"env.teams": [["player_0"], ["player_1"]], "net.shared": False}


def test_players_of_tictactoe_take_turns_and_the_one_who_waits_gets_its_loss():
    envs, statuses = make("pettingzoo.classic.tictactoe_v3:env"), []
    for square in 0, 3, 1, 4:
        statuses.append(envs.timestep.status[0].tolist())
        step(envs, square)
    assert statuses == [[ACTING, ABSENT], [WAITING, ACTING], [ACTING, WAITING], [WAITING, ACTING]]
    assert np.flatnonzero(envs.timestep.masks[0, 0]).tolist() == [2, 5, 6, 7, 8]
    step(envs, 2)
    assert envs.timestep.status.tolist() == [[TERMINATED, TERMINATED]]
    assert envs.timestep.rewards.ravel().tolist() == [1, -1]


def test_an_earlier_version_plays_the_other_team_and_its_actions_are_not_trained_on():
    config = config_of(HIGH_CARD | {"self_play.past_share": 1.0}, "self-play")
    group = make_collector(config, 0)
    group.set_workload(8, b"")
    while request := group.request():  # The newest version shows 1, and the earlier one 0.
        logits = [0, 99] if request.model == "policy" else [99, 0]
        group.deliver(np.tile(np.float32(logits), (len(request.rows), 1)), 1)
    rollout, _ = Rollout.unpack(config.policy(), 32, group.collect())
    assert rollout.acting.any((0, 1)).all()
    assert rollout.acting[:30].sum() == 8 * 10  # An episode takes three steps, with its reset.
    assert rollout.env_steps == 8 * 22  # Ten of the 32 steps are resets.
    assert (rollout.actions[rollout.acting] == 1).all()
    assert np.abs(rollout.rewards[:30]).sum() == 2 * 8 * 10


def test_the_pool_of_earlier_versions_is_bounded_spans_the_run_and_is_saved():
    pool, met = OpponentPool({"w": np.array([0])}), []
    for update in range(1, 1000):
        pool.add({"w": np.array([update])})
        met.append(int(pool.current()["w"][0]))
    saved = pool.state_dict()
    assert len(saved) <= 17
    assert min(met[-200:]) == 0 and max(met) > 750 and len({*met[-200:]}) > 8
    (resumed := OpponentPool({"w": np.array([-1])})).load_state_dict(saved)
    np.testing.assert_equal(resumed.state_dict(), saved)


def test_separate_policies_have_no_weight_in_common():
    config = config_of(HIGH_CARD | TEAMS, "custom")
    net, policy = MappoLearner(config).trainer.net, config.policy()
    moved = []
    for team in range(2):
        rows = policy.rows(np.float32([[1, 0]]), np.array([team]), np.array([team]))
        net.zero_grad()
        net(net.heads.bias.new_tensor(rows)).sum().backward()
        moved.append([p.grad != 0 for p in net.policy_parameters().values()])
    assert all(any(each.any() for each in team) for team in moved)
    assert not any((first & second).any() for first, second in zip(*moved, strict=True))


def test_eval_plays_each_side_against_a_random_player(tmp_path, evaluate):
    def show_one(weights):
        weights["heads.bias"][1] = 1e6

    run = untrained_run(tmp_path, "awkward_envs:HighCard", change=show_one)
    found = evaluate(run, "--episodes", 400, "--set", "opponent=random")
    assert (found["episodes"], found["loss_rate"]) == (400, 0)
    assert found["return"] == found["win_rate"] == pytest.approx(0.5, abs=0.08)
    assert evaluate(run, "--episodes", 4)["return"] == 0


@pytest.mark.parametrize(
    ("teams", "message"),
    [([["player_0"]], "each agent in one team"), ([["player_0", "player_1"]], "has one team")],
)
def test_teams_that_cannot_oppose_each_other_are_refused(teams, message):
    with pytest.raises(BadInput, match=message):
        config_of(HIGH_CARD | {"env.teams": teams}, "self-play")
