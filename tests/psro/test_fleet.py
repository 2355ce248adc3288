import os
import signal

import numpy as np
import pytest

from harness import config_of, volley_json
from populations import KUHN, trained
from volley.envs.frame import ACTING
from volley.ppo.rollout import Rollout
from volley.psro import jobs
from volley.psro.cast import Mixture
from volley.psro.oracles.rollouts import Rollouts, Task
from volley.psro.reading.overview import population_of

CALLER = 'def act(obs):\n    return "call"\n'


def test_a_ppo_rollout_holds_each_agents_whole_match_with_its_rewards():
    config = config_of({"oracle": "ppo", "ppo.rollout_steps": 32}, "psro-rps")
    rock = Mixture(sources=['def act(obs):\n    return "rock"\n'], weights=[1])
    group = Rollouts(config, 0)
    group.steer(2, jobs.pack(Task(number=7, side=0, opponents=rock)))
    while request := group.request():
        group.deliver(np.zeros((len(request.rows), 3), np.float32), 1)
    experience = group.collect()
    assert config.fits(experience.games, experience.rows, [*map(len, experience.parts)])
    rollout, _ = Rollout.unpack(config.neural().policy(), 32, experience)
    throws = rollout.actions[rollout.acting][:, 0].astype(int)
    assert (experience.games, len(throws)) == (2, 2000)
    assert rollout.rewards[rollout.acting][:, 0].tolist() == np.array([0, 1, -1])[throws].tolist()
    assert (rollout.acting & (rollout.status[1:] != ACTING)).sum() == 2


@pytest.mark.slow
def test_ppo_finds_a_response_to_uniform_play(tmp_path):
    run = trained(tmp_path / "run", KUHN | {"oracle": "ppo", "loop.rounds": 1})
    population = population_of(run)
    assert population.members[1].origin == "PPO"
    assert 0.3 < population.means[1, 0] <= 11 / 24  # half of uniform play's nash_conv


@pytest.mark.slow
def test_a_live_fleet_outlasts_a_killed_actor_and_takes_in_a_users_policy(launch, tmp_path):
    flags = ["--set", "game=kuhn", "--actors", 2]
    fleet = launch("train", "psro-leduc", "--run", tmp_path / "run", *flags)
    rounds = fleet.status_when(lambda s: s.statistics.get("rounds") and s.games).statistics[
        "rounds"
    ]
    os.kill(fleet.pids("actor")[0], signal.SIGKILL)
    (tmp_path / "mine.py").write_text(CALLER)
    added = volley_json("psro", "add", fleet.run, tmp_path / "mine.py")
    assert (added["origin"], added["flags"]) == ("by hand", ["idle"])
    fleet.status_when(lambda status: status.statistics["rounds"] > rounds + 2)
    fleet.process.terminate()
    assert fleet.exit_code() == 0
    assert population_of(fleet.run).find(added["name"]).source == CALLER
