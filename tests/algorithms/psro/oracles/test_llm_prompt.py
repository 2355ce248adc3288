import pytest

from psro_runs import FOLD_JACKS, kuhn, with_policies
from volley.algorithms.psro.oracles import llm_prompt
from volley.algorithms.psro.oracles.llm_reply import Reply
from volley.errors import BadInput


@pytest.mark.parametrize(
    ("text", "cut_off", "problem"),
    [
        (f"Here:\n```python\n{FOLD_JACKS}```\nUse it so:\n```\nact(x)\n```", False, ""),
        (f"<think>```\ndef act(): 1\n```</think>{FOLD_JACKS}", False, ""),
        (f"```py\n{FOLD_JACKS}```\nThis works because", True, ""),
        (f"{FOLD_JACKS}```\nThis `def act` folds jacks.", False, ""),
        (f"Here:\n```python\n{FOLD_JACKS}", False, ""),
        (f"```python\n{FOLD_JACKS}", True, "cut off"),
        (f"<think>```\n{FOLD_JACKS}```\nOr else", True, "while the model was reasoning"),
        ("I cannot.", False, "no `def act"),
    ],
)
def test_the_program_is_found_in_a_reply(text, cut_off, problem):
    source, found = Reply(text=text, cut_off=cut_off, tokens=1).program()
    assert problem in found if problem else (source, found) == (FOLD_JACKS, "")


def test_the_prompt_holds_rules_contract_style_opponents_and_errors():
    config = kuhn(llm__style="risk-averse")
    population, _ = with_policies(config, FOLD_JACKS, 'def act(obs):\n    return "fold"\n')
    text = llm_prompt.build_prompt(population, 0, {})[1]["content"]
    for part in ("Kuhn poker", "obs.card: my card", "risk-averse", "no legal action", FOLD_JACKS):
        assert part in text
    population.config = kuhn(llm__opponent_lines=0)
    assert "of matches: plays call" in llm_prompt.build_prompt(population, 0, {})[1]["content"]


def test_a_users_template_replaces_the_prompt_and_still_gets_the_feedback():
    population, _ = with_policies(
        kuhn(llm__template="Win $$5. $style", llm__style="$rules"), FOLD_JACKS
    )
    text = llm_prompt.build_prompt(population, 0, {}, "It lost.")[1]["content"]
    assert text == "Win $5. Play in this style: $rules\n\nIt lost."


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("${rules}\n$rulez", r"\$rulez in its line 2"),
        ("$rules cost $5", r"\$ in its line 1"),
        ("prompt.txt", "no placeholder"),
    ],
)
def test_a_template_that_cannot_be_filled_is_refused(template, cause):
    with pytest.raises(BadInput, match=rf"llm\.template.*{cause}.*\$opponents"):
        kuhn(llm__template=template)
