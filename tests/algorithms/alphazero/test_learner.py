"""Checks the learner's steps, its checkpoints and its metrics."""

import shutil

import numpy as np
import pytest
import torch

from harness import config_of
from sample_games import self_play
from volley.algorithms.alphazero.config import MODEL
from volley.algorithms.alphazero.learner import AlphaZeroLearner
from volley.algorithms.alphazero.model import PolicyValueModel
from volley.errors import Failure
from volley.plugin import Experience
from volley.store.checkpoints import load_checkpoint
from volley.store.replay_log import ReplayLog
from volley.store.run import RunFolder
from volley.store.weights import WeightStore
from volley.training.trainer import Trainer

CONFIG = config_of({"net.channels": 16, "train.batch_size": 16, "store.publish_seconds": 0.05})


@pytest.fixture
def experience():
    return self_play(CONFIG, 8)


@pytest.fixture
def run(tmp_path, experience):
    log = ReplayLog(tmp_path / "replay")
    log.append(1, 1, experience)
    log.close()
    return RunFolder(tmp_path)


def test_games_from_one_net_differ_and_the_metric_says_how_much():
    config = config_of({"search.random_moves": 0})
    learner = AlphaZeroLearner(config)
    games = self_play(
        config, 40, evaluate=PolicyValueModel(config).native(learner.weights()[MODEL])
    )
    learner.add_experience(games, games.rows)
    assert learner.statistics()["distinct_openings"] > 0.9
    learner.add_experience(games, 2 * games.rows)
    assert learner.statistics()["distinct_openings"] <= 0.5


def test_a_resumed_step_equals_the_uninterrupted_one(run):
    first = Trainer(run, CONFIG, lambda: 0)
    assert all(first.step() for _ in range(5))
    first.finish()
    resumed = Trainer(run, CONFIG, lambda: 0)
    before = resumed.learner.weights()[MODEL]
    assert first.step()
    assert resumed.step()
    assert resumed.progress.train_steps == 6
    assert (resumed.learner.weights()[MODEL]["stem.weight"] != before["stem.weight"]).any()
    np.testing.assert_equal(
        resumed.learner.save_state().tensors, first.learner.save_state().tensors
    )


def test_training_goes_on_after_the_replay_is_lost_or_holds_nonsense(run, experience):
    first = Trainer(run, CONFIG)
    while first.step():
        pass
    first.finish()
    shutil.rmtree(run / "replay")
    log = ReplayLog(run / "replay")
    log.append(1, 1, Experience(1, 1, [b"nonsense"]))
    log.close()
    resumed = Trainer(run, CONFIG)
    resumed.add_experience(experience, 1 + experience.rows)
    assert resumed.step()


def test_a_nan_gradient_is_skipped(run):
    trainer = Trainer(run, CONFIG)
    before = trainer.learner.save_state().tensors
    trainer.learner._net.policy.register_hook(lambda gradient: gradient * torch.nan)
    trainer.step()
    assert trainer.progress.train_steps == 0
    np.testing.assert_equal(trainer.learner.save_state().tensors, before)


def test_an_injected_nan_never_reaches_published_or_saved_weights(run):
    trainer = Trainer(run, CONFIG)
    trainer.finish()
    trainer.step()
    trainer.learner._average.stem.weight[0, 0, 0, 0] = torch.nan
    with pytest.raises(Failure, match="no longer finite"):
        trainer.finish()
    store = WeightStore(run)
    stored = [load_checkpoint(run / "checkpoints")[0].tensors]
    stored += [run.load_weights(version)[MODEL] for version in store.versions()]
    assert all(np.isfinite(array).all() for arrays in stored for array in arrays.values())


def test_a_batch_that_is_split_for_memory_gives_the_same_step(experience):
    whole, split = AlphaZeroLearner(CONFIG), AlphaZeroLearner(CONFIG)
    split._step._splitter._limit = 5
    for learner in (whole, split):
        learner.add_experience(experience, experience.rows)
    assert split.train_step(0) == pytest.approx(whole.train_step(0), rel=1e-4)
    for ours, theirs in zip(split._net.parameters(), whole._net.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-3)
