"""The response to an unannounced change, within training."""

import json

from continual_runs import LEVERS, TrainingLoop, tiny_config
from volley.algorithms.continual.learner import ContinualLearner
from volley.algorithms.ppo.model import policy_weights
from volley.plugin import LearnerState

PLAIN = LEVERS | {"ewc.enabled": False, "ppo.epochs": 4, "ppo.rollout_steps": 16}
PLAIN |= {"ppo.learning_rate": 0.005, "evaluation.enabled": False, "exploration.method": "none"}


def stages(*rights_and_ids):
    """Returns levers that look alike within a task, whichever of them pays."""
    tasks = [{"arguments": {"right": r, "task_id": t, "cue": t - 1}} for r, t in rights_and_ids]
    return {"tasks": tasks, "schedule.order": list(range(len(tasks)))}


def chance_of(loop, lever, cue):
    rows = loop.learner.trainer.to_device([[float(cue == 0), float(cue == 1)]])
    return loop.learner.trainer.net(rows).softmax(1)[0, lever].item()


def test_a_rule_that_returns_gets_its_policy_back_at_once_even_after_a_resume():
    loop = TrainingLoop(tiny_config(PLAIN | stages((0, 1), (1, 1), (0, 1)))).train(12, 0, 0.3)
    assert chance_of(loop, 0, cue=0) > 0.9
    assert 0.3 < chance_of(loop.train(1, 0.4), 0, cue=0) < 0.7
    assert chance_of(loop.train(12, 0.4, 0.6), 1, cue=0) > 0.9

    saved, loop.learner = loop.learner.save_state(), ContinualLearner(loop.config)
    loop.learner.load_state(LearnerState(saved.tensors, json.loads(json.dumps(saved.values))))
    assert chance_of(loop.train(1, 0.7), 0, cue=0) > 0.9
    responses = [text.partition(": ")[2] for text in loop.events("drift")]
    assert responses == ["context 1 is new", "context 0 recalled"]


def test_steps_that_were_played_before_a_switch_are_not_trained_on():
    loop = TrainingLoop(tiny_config(PLAIN | stages((0, 1), (1, 1)))).train(12, 0, 0.4)
    loop.learner.train_step(0.6)
    late = loop.rollout()
    loop.update(0.6)
    loop.learner.add_experience(late, 0)
    assert loop.events("drift") and loop.learner.train_step(0.6) is None


def test_a_switch_in_one_task_leaves_the_other_its_policy():
    loop = TrainingLoop(tiny_config(PLAIN | stages((0, 1), (1, 2), (0, 1), (1, 1))))
    loop.train(36, 0, 0.74).train(1, 0.8)
    assert len(loop.events("drift")) == 1
    assert 0.3 < chance_of(loop, 0, cue=0) < 0.7 and chance_of(loop, 1, cue=1) > 0.9


def test_contexts_outlast_a_start_that_has_drift_detection_off():
    settings = PLAIN | stages((0, 1), (1, 1), (0, 1))
    loop = TrainingLoop(tiny_config(settings)).train(8, 0, 0.3).train(8, 0.4, 0.6)
    for enabled in False, True:
        saved = loop.learner.save_state()
        loop.learner = ContinualLearner(tiny_config(settings | {"drift.enabled": enabled}))
        loop.learner.load_state(saved)
    assert loop.train(1, 0.7).events("drift")[-1].endswith("context 0 recalled")


def test_a_given_policy_is_anchored_instead_of_dithered_until_the_next_task_even_if_resumed():
    loop = TrainingLoop(tiny_config(PLAIN | stages((0, 1), (1, 2))))
    loop.learner.warm_start({"policy": policy_weights(loop.learner.trainer.weights())})
    saved = loop.train(10, 0, 0).learner.save_state()
    loop.learner = ContinualLearner(loop.config)
    loop.learner.load_state(saved)
    first, second = loop.update(0), loop.update(0.6)
    assert first["anchor"] > 0 == first["dither"]
    assert "anchor" not in second and second["dither"] > 0


def test_the_reported_return_is_of_the_task_that_is_being_trained_on():
    tasks = {"tasks": [{"name": "continual_runs:Dial", "arguments": {"aim": a}} for a in (0, 100)]}
    loop = TrainingLoop(tiny_config(PLAIN | tasks | {"schedule.order": [1, 0]}))
    assert loop.train(1, 0).learner.statistics()["return"] < -90
    assert loop.train(2, 0.6).learner.statistics()["return"] > -1
