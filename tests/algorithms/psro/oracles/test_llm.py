"""A scripted endpoint tests the oracle's bookkeeping. It says nothing about any model."""

import json
import shutil

import pytest

import llm_providers
from harness import config_of
from psro_runs import (
    API_KEY,
    FOLD_JACKS,
    KUHN,
    PASSIVE,
    RAISE_KINGS,
    always,
    completion,
    drive,
    trained,
    with_policies,
)
from volley.algorithms.psro import loop
from volley.algorithms.psro.analysis.overview import load_population, overview
from volley.algorithms.psro.commands.formatting import overview_text
from volley.algorithms.psro.oracles import llm
from volley.algorithms.psro.population import Population
from volley.errors import BadInput, Finished, Halt


@pytest.fixture
def settings(endpoint, monkeypatch):
    """For a run whose scripted programs are all tables, which need no sandbox."""
    monkeypatch.setattr(llm, "_NEEDS_A_SANDBOX", always('"call"'))
    own = {"url": endpoint.url, "model": "scripted", "key_variable": "MOCK_KEY", "tries": 1}
    own |= {"parallel": 1, "reply_tokens": 2048}
    return KUHN | {"oracle": "llm"} | {f"llm.{key}": value for key, value in own.items()}


@pytest.fixture
def play_round(settings, tmp_path):
    """Plays a round with a new oracle, as after a restart. Returns the population and oracle."""

    def play(population=None, game="kuhn", **changes):
        changes = {f"llm.{key}": value for key, value in changes.items()} | {"game": game}
        config = config_of(
            settings | changes | {"loop.episodes": 4, "loop.screening": 2}, "psro-leduc"
        )
        population = population or Population(config)
        population.config, oracle = config, llm.LlmOracle(config, tmp_path / "exchanges")
        drive(config, loop.play_round(population, oracle))
        return population, oracle

    return play


def prompts(endpoint):
    return [body["messages"][-1]["content"] for *_, body in endpoint.asked]


def test_the_budget_stops_the_run_and_a_resumed_one_pays_for_nothing_twice(
    endpoint, settings, tmp_path
):
    endpoint.provider = lambda _: completion(FOLD_JACKS, tokens=5000)
    run = trained(tmp_path / "run", settings | {"llm.budget_tokens": 20_000})
    assert len(endpoint.asked) == 4
    assert not any(API_KEY.encode() in p.read_bytes() for p in run.path.rglob("*") if p.is_file())

    for path in run.path.glob("*/*.safetensors"):  # as after a crash in the first round
        path.unlink()
    for name in "status.json", "metrics.jsonl":
        (run / name).unlink()
    trained(run.path, settings | {"llm.budget_tokens": 25_000})
    assert len(endpoint.asked) == 5
    assert load_population(run).record.valid == {"language model scripted": 5}


@pytest.mark.parametrize("meanwhile", ["nothing", "no record", "no address"])
def test_a_resumed_run_does_not_take_its_key_to_another_host(
    endpoint, settings, tmp_path, meanwhile
):
    run = trained(tmp_path / "run", settings | {"llm.budget_tokens": 1})
    if meanwhile == "no record":  # An earlier release kept none.
        manifest = json.loads((run / "run.json").read_text())
        del manifest["config"]["key_sent_to"]
        (run / "run.json").write_text(json.dumps(manifest))
    if meanwhile == "no address":
        trained(run.path, KUHN | {"oracle": "search", "llm.url": "", "loop.rounds": 1})
    elsewhere = {"llm.url": endpoint.url.replace("127.0.0.1", "localhost")}
    with pytest.raises(BadInput, match=r"MOCK_KEY was given for 127\.0\.0\.1"):
        trained(tmp_path / "run", KUHN | elsewhere)
    assert endpoint.asked == []


def test_attempts_that_time_out_use_up_the_budget_for_good(endpoint, play_round):
    endpoint.provider = lambda _: (504, {"Retry-After": "0"}, {})
    for _ in range(2):
        with pytest.raises(Finished, match="of 7,000 tokens"):
            play_round(budget_tokens=7000, retries=50)
        assert len(endpoint.asked) == 2  # Each is charged 2,048 tokens and its prompt.


def test_a_request_waits_for_the_budget_that_others_have_reserved(endpoint, play_round):
    _, oracle = play_round(refinement="zero-shot", tries=3, parallel=3, budget_tokens=5000)
    assert oracle.statistics() == {"tokens": 3000}


def test_requests_that_wait_for_the_budget_are_not_sent_after_a_failure(endpoint, play_round):
    endpoint.script.append((401, {}, {}))
    with pytest.raises(Halt, match="answered 401"):
        play_round(refinement="zero-shot", tries=3, parallel=3, budget_tokens=5000)
    assert len(endpoint.asked) == 1


def test_a_response_that_repeats_a_member_reports_that_members_gain(endpoint, play_round):
    population, _ = with_policies(config_of(KUHN, "psro-leduc"), RAISE_KINGS, PASSIVE)
    for member, weight in zip(population.members, [1, 0, 0], strict=True):
        member.weight = weight
    endpoint.script.append(completion(PASSIVE))
    play_round(population, refinement="zero-shot")
    # It loses its ante to any bet, which uniform play makes half of the time. Showdowns are even.
    assert population.record.rounds[-1].gain == pytest.approx(-0.5)


def test_replies_that_are_all_reasoning_stop_the_run_until_the_limit_is_raised(
    endpoint, play_round
):
    endpoint.provider = llm_providers.gemini
    with pytest.raises(Halt, match=r"4 replies.*while the model was reasoning.*llm\.reply_tokens"):
        play_round(tries=50)
    assert len(endpoint.asked) == 4
    population, _ = play_round(refinement="zero-shot", reply_tokens=8000)
    assert population.members[-1].source == FOLD_JACKS


def test_a_round_with_no_valid_program_reports_no_exploitability(endpoint, play_round, monkeypatch):
    monkeypatch.setattr(llm, "_NEEDS_A_SANDBOX", always('"rock"'))
    endpoint.script.append(completion("I cannot."))
    population, _ = play_round(game="rps", refinement="zero-shot")
    assert population.record.rounds[0].exploitability is None
    assert overview_text(overview(population), max_listed=None).endswith("not measured")


@pytest.mark.slow
def test_a_model_whose_programs_are_all_refused_stops_the_run(endpoint, settings, tmp_path):
    endpoint.provider = lambda _: completion("def act(obs):\n    return (\n")
    with pytest.raises(Halt, match=r"6 programs in a row were refused.*line 2"):
        trained(tmp_path / "run", settings | {"llm.patience": 1})


def test_linear_refinement_shows_errors_scores_and_lost_matches_of_the_best_draft(
    endpoint, play_round
):
    endpoint.script += map(completion, [always('"raise"'), RAISE_KINGS, PASSIVE])
    play_round(refinement_steps=3)
    first, second, third, fourth = prompts(endpoint)
    assert "Improve" not in first
    assert "It was refused: it returned no legal action" in second
    assert "against p0" in third and "card='J'" in third and "payoff -2" in third
    assert RAISE_KINGS in fourth and PASSIVE not in fourth


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_program_that_reads_the_history_is_traced_in_the_sandbox(endpoint, play_round):
    source = "def act(obs):\n    return obs.history[-1].action if obs.history else 'rock'\n"
    endpoint.provider = lambda _: completion(source)
    population, _ = with_policies(config_of({"loop.screening": 2}, "psro-rps"), always('"paper"'))
    population.members[0].weight, population.members[1].weight = 0, 1
    play_round(population, game="rps", refinement_steps=1)
    assert "step.their_last" in prompts(endpoint)[0]
    for part in "-1000 against p1", "their_last='paper' -> rock", "(980 more decisions)":
        assert part in prompts(endpoint)[1]


def test_evolution_starts_from_the_population_and_shows_a_second_program(endpoint, play_round):
    population, _ = with_policies(config_of(KUHN, "psro-leduc"), RAISE_KINGS, PASSIVE)
    play_round(population, refinement="evolutionary", tries=2, refinement_steps=1)
    advice = prompts(endpoint)[0].partition("Improve on")[2]
    assert RAISE_KINGS in advice and PASSIVE in advice
    assert population.members[-1].parent in ("p1", "p2")


def test_a_long_opponent_is_summarised_by_the_model_once(endpoint, play_round):
    endpoint.script.append(completion("It tosses a coin."))
    population, _ = play_round(refinement="zero-shot", opponent_lines=0)
    play_round(population, refinement="zero-shot", opponent_lines=0)
    assert sum("Describe this program" in text for text in prompts(endpoint)) == 2  # p0 and p1
    assert "of matches: It tosses a coin." in prompts(endpoint)[-1]


@pytest.mark.usefixtures("no_sandbox")
def test_with_no_sandbox_nothing_is_asked_of_the_model(endpoint, tmp_path):
    with pytest.raises(BadInput, match=r"Install bubblewrap .* or Docker"):
        trained(
            tmp_path / "run", KUHN | {"oracle": "llm", "llm.url": endpoint.url, "llm.model": "m"}
        )
    assert endpoint.asked == []
