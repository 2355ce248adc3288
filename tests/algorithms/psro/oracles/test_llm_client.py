"""A scripted endpoint tests the client. It says nothing about any model."""

import asyncio
import socket
import sys
import time
from email.utils import formatdate

import pytest

from harness import PATIENCE, free_address
from llm_providers import (
    ANSWER,
    PROMPT,
    PROVIDERS,
    RATE_LIMITS,
    REFUSALS,
    THINKING,
    WRITING,
    response,
)
from psro_runs import API_KEY, FOLD_JACKS, kuhn
from volley.algorithms.psro.llm_config import LlmConfig
from volley.algorithms.psro.oracles.llm_client import ChatClient
from volley.errors import BadInput, Halt

HELLO = [{"role": "user", "content": "Hello"}]


class Account:
    """Pays for everything, and lists what each attempt was charged in the end."""

    def __init__(self):
        self.charges = []

    async def reserve(self, tokens):
        self.charges.append(tokens)
        return True

    def settle(self, reply, *, billed):
        self.charges[-1] = reply.tokens if reply else self.charges[-1] * billed


def complete(url, pauses=None, account=None, **settings):
    async def sleep(seconds):
        pauses.append(seconds)

    config = LlmConfig(url=url, model="m", **{"key_variable": "MOCK_KEY"} | settings)
    return asyncio.run(ChatClient(config, sleep).complete(HELLO, account or Account()))


def test_a_request_is_a_chat_completion_with_the_key(endpoint):
    assert complete(endpoint.url + "/", reasoning_effort="low").tokens == 1000
    body = {"model": "m", "messages": HELLO, "temperature": 1.0, "max_tokens": 32_768}
    body["reasoning_effort"] = "low"
    assert endpoint.asked == [("/v1/chat/completions", f"Bearer {API_KEY}", body)]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_providers_reasoning_model_works_with_the_defaults(endpoint, provider):
    endpoint.provider = provider
    assert complete(endpoint.url, account=(account := Account())).program() == (FOLD_JACKS, "")
    assert sum(account.charges) == PROMPT + THINKING + WRITING
    short = complete(endpoint.url, reply_tokens=2048)
    assert short.tokens == PROMPT + 2048
    assert "cut off while the model was reasoning" in short.program()[1]


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_named_as_one(endpoint, name):
    endpoint.script.append(REFUSALS[name])
    assert complete(endpoint.url).program()[1].startswith("the model refused")


@pytest.mark.parametrize("name", RATE_LIMITS)
def test_a_rate_limit_is_waited_out_and_costs_nothing(endpoint, name):
    endpoint.script.append(RATE_LIMITS[name])
    complete(endpoint.url, pauses := [], account := Account())
    assert (pauses, account.charges, len(endpoint.asked)) == ([41], [0, 1000], 2)


def test_a_list_of_parts_is_read_and_missing_usage_counts_as_the_most(endpoint):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": ANSWER}]
    endpoint.script.append(response({"content": parts}))
    reply = complete(endpoint.url, reply_tokens=500)
    assert (reply.text, reply.tokens) == (ANSWER, 501)


def test_a_limit_that_no_halving_mends_ends_the_run(endpoint):
    endpoint.provider = lambda _: (400, {}, {"message": "Over the maximum context length."})
    with pytest.raises(Halt, match="maximum context length"):
        complete(endpoint.url, reply_tokens=4096)
    assert [body["max_tokens"] for *_, body in endpoint.asked] == [4096, 2048, 1024]


@pytest.mark.parametrize("variable", ["", "OPENAI_API_KEY"])
def test_what_the_environment_holds_for_openai_goes_to_no_other_server(
    endpoint, monkeypatch, variable
):
    for name in "API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID":
        monkeypatch.setenv(f"OPENAI_{name}", "secret-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: secret-value")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{endpoint.url}/elsewhere")
    endpoint.script.append((401, {}, {}))
    with pytest.raises(Halt, match=r"No key was sent.*llm\.key_variable"):
        complete(endpoint.url, key_variable=variable)
    assert [request[:2] for request in endpoint.asked] == [("/v1/chat/completions", None)]
    assert "secret-value" not in endpoint.headers[0]


@pytest.mark.parametrize(
    ("host", "variable"),
    [
        ("api.openai.com", "OPENAI_API_KEY"),
        ("api.anthropic.com", "ANTHROPIC_API_KEY"),
        ("generativelanguage.googleapis.com", "GEMINI_API_KEY"),
        ("api.openai.com.invalid", ""),
    ],
)
def test_a_providers_variable_is_for_that_provider_alone(host, variable):
    assert LlmConfig(url=f"https://{host}/v1").key_source() == variable  # Nothing is sent.


def test_a_missing_package_is_named_before_a_run_is_made(monkeypatch, endpoint):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(BadInput, match=r"pip install -e '\.\[llm\]'"):
        kuhn(oracle="llm", llm__url=endpoint.url, llm__model="m")


@pytest.fixture
def lan_url(endpoint, monkeypatch):
    """The endpoint's address under the name of another machine."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve("127.0.0.1", *a, **k))
    return endpoint.url.replace("127.0.0.1", "localhost.lan.invalid")


def test_a_plain_http_server_on_another_machine_works_but_gets_no_key(endpoint, lan_url):
    assert complete(lan_url).tokens == 1000
    endpoint.script.append((401, {}, {}))
    with pytest.raises(Halt, match=r"MOCK_KEY was not sent.*https"):
        complete(lan_url)
    assert [authorization for _, authorization, _ in endpoint.asked] == [None, None]


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://models.invalid/v1", True),
        ("http://localhost:8080/v1", True),
        ("http://[::1]:8080/v1", True),
        ("http://192.0.2.1:8080/v1", False),
        ("http://127.0.0.1.invalid/v1", False),
        ("HTTP://models.invalid:443/v1", False),
    ],
)
@pytest.mark.usefixtures("endpoint")
def test_the_key_goes_only_over_https_or_to_loopback(url, sent):
    assert ChatClient(LlmConfig(url=url, key_variable="MOCK_KEY")).sends_key == sent  # Not asked.


def test_a_proxy_in_the_environment_is_not_given_the_request(endpoint, monkeypatch):
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", endpoint.url.removesuffix("/v1"))
    with pytest.raises(Halt, match="cannot be reached"):
        complete(f"http://{free_address()}", retries=0)
    assert endpoint.asked == []


def test_retries_wait_as_long_as_the_server_asks(endpoint):
    date = formatdate(time.time() + 1000, usegmt=True)
    endpoint.script += [(429, {"Retry-After": "70"}, {}), (503, {"Retry-After": date}, {})]
    endpoint.script += [(500, {"Retry-After": "inf"}, {}), (200, {}, {"choices": []})]
    assert "def act" in complete(endpoint.url, pauses := []).text
    assert pauses[0] == 70
    assert 1000 - PATIENCE < pauses[1] <= 1000
    assert 2 <= pauses[2] <= 4 <= pauses[3] <= 8


def test_a_silent_server_is_paid_for_and_an_absent_one_is_not(endpoint):
    complete(endpoint.url)  # The package's imports would otherwise use up the short time limit.
    endpoint.script += [(504, {}, {}), "hang"]
    settings = {"timeout_seconds": 0.5, "retries": 1, "reply_tokens": 99}
    with pytest.raises(Halt, match=r"did not answer in 0\.5 seconds"):
        complete(endpoint.url, [], account := Account(), **settings)
    assert (account.charges, len(endpoint.asked)) == ([100, 100], 3)
    with pytest.raises(Halt, match="cannot be reached"):
        complete(f"http://{free_address()}", [], account := Account(), retries=0)
    assert account.charges == [0]


@pytest.mark.parametrize(
    ("status", "code"), [(401, "invalid_api_key"), (429, "insufficient_quota"), (307, "")]
)
def test_a_refusal_is_not_tried_again_and_does_not_repeat_the_key(endpoint, status, code):
    error = {"error": {"message": f"Bad key {API_KEY}", "code": code}}
    endpoint.script.append((status, {"Location": endpoint.url}, error))
    with pytest.raises(Halt, match=f"answered {status}") as halt:
        complete(endpoint.url)
    assert API_KEY not in str(halt.value)
    assert len(endpoint.asked) == 1


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8080", "http://me:secret@127.0.0.1/v1", "http://127.0.0.1:x"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(BadInput, match=r"llm\.url"):
        kuhn(llm__url=url)
