import pytest

from psro_runs import always, kuhn, with_policies
from volley.algorithms.psro.comparison import Comparison


def test_a_new_policy_is_scored_against_the_mixture_before_it_joined():
    # Against uniform play, always raising wins 1/2 as the first player and 1/4 as the second.
    _, (member,) = with_policies(kuhn(), always('{"raise": 1e12, "call": 1}'))
    assert (member.comparison.score, member.comparison.parent_score) == pytest.approx((3 / 8, 0))
    assert member.comparison.summary().startswith("It is better than the mixture")


@pytest.mark.parametrize(
    ("score", "error", "verdict"),
    [(0.5, 0, "worse than"), (1, 0, "as good as"), (1.5, 0.3, "not clearly different from")],
)
def test_a_difference_within_the_noise_is_not_called_one(score, error, verdict):
    comparison = Comparison(score=score, parent="p3", parent_score=1, error=error)
    assert comparison.summary().startswith(f"It is {verdict} p3")
