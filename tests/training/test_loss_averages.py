"""The losses that a run reports."""

from volley.training.loss_averages import LossAverages


def test_a_loss_is_averaged_and_outlasts_a_short_gap_but_not_its_phase():
    averages = LossAverages(span=2)
    assert averages.update({"value": 4, "imitation": 1}) == {"value": 4, "imitation": 1}
    assert averages.update({"value": 2}) == {"value": 3, "imitation": 1}
    *_, last = (averages.update({"value": 3}) for _ in range(10))
    assert last == {"value": 3}
    assert averages.update({"imitation": 7})["imitation"] == 7
