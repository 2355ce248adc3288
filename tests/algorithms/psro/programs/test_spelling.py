import pytest

from psro_runs import MINE, kuhn, with_policies
from volley.algorithms.psro.programs.blend import format_blend
from volley.algorithms.psro.programs.spelling import check_spelling


def problem_in(body):
    return check_spelling(kuhn().load_game().sides[0], f"def act(o):\n    {body}\n")


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("return o.legal[o.facng]", "line 2: 'facng' is not a field. The nearest is 'facing'"),
        ("return o['zzz']", "'zzz' is not a field. Choose from 'seat', 'card'"),
        ("return o.get('Card', 'call')", "'Card' is not a field"),
        ("return {'call': 1, 'rase': 1}", "'rase' is not an action. The nearest is 'raise'"),
        ("return 'call' if o.facing else 'bet'", "'bet' is not an action"),
        ("return o.legal['Raise' in o.legal]", "'Raise' is not an action"),
        ("return o.legal[o.card == 'k']", "'k' is not a value of card. The nearest is 'K'"),
        ("return o.legal[o.card in ('K', 'A')]", "'A' is not a value of card"),
    ],
)
def test_a_name_that_the_game_lacks_is_reported(body, problem):
    assert problem in problem_in(body)


@pytest.mark.parametrize(
    "body",
    [
        "return {'J': 'fold', 'Q': 'call', 'K': 'call'}[o.card]",
        "return o.legal[o.card in 'QK' and len(o.keys()) > 1]",
        "o.seen = 1; return o.legal[o.seen]",
        "def mood(): return 'bold'\n    return o.legal[mood() == 'bold']",
    ],
)
def test_a_right_program_is_not_mistaken_for_a_misspelt_one(body):
    assert problem_in(body) == ""


def test_a_blend_can_be_edited():
    assert check_spelling(kuhn().load_game().sides[0], format_blend([(0.5, MINE)] * 2)) == ""


@pytest.mark.slow
def test_an_action_that_is_misspelt_only_at_run_time_is_refused_too():
    source = "ODDS = {'call': 1, 'rase': 1}\ndef act(obs):\n    return ODDS\n"
    population, (audit,) = with_policies(kuhn(), source)
    assert "'rase' is not an action" in audit.error and len(population.members) == 1
