"""Requests chat completions through the `openai` package, from `llm.url` and nowhere else.

The package's own retries are off, since each attempt must first be charged to the budget.
"""

import asyncio
import ipaddress
import logging
import math
import os
import random
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Protocol
from urllib.parse import urlsplit

from pydantic import ValidationError

from volley import extras
from volley.algorithms.psro.llm_config import LlmConfig
from volley.algorithms.psro.oracles.llm_reply import Reply, parse_completion
from volley.errors import Halt

log = logging.getLogger(__name__)

Messages = list[dict[str, str]]

_RETRIED = (408, 409, 429)  # Every status from 500 up is retried too.
_TIMED_OUT = (408, 504, 524)  # The model may have gone on working, at the user's cost.
_UNAUTHORISED = (401, 403)
_CONNECT_SECONDS = 10.0
_MIN_REPLY_TOKENS = 1024
_LIMIT_TOO_HIGH = re.compile(r"max_(completion_)?tokens|maximum context length")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')  # Gemini has this in place of a header.
# The package adds headers from OPENAI_* variables, which may hold secrets meant for other servers.
_HEADERS = re.compile(r"host|accept(-encoding)?|content-(length|type)|user-agent|x-stainless-.*")
_MAX_BACKOFF_SECONDS = 60.0  # The server may ask for a longer pause than this.
_CHARS_PER_TOKEN = 3  # This is low, so that estimates err towards more tokens.


class Account(Protocol):
    """Pays for the attempts of one request."""

    async def reserve(self, tokens: int) -> bool:
        """Charges the most that an attempt can cost. Returns False if the budget cannot pay."""

    def settle(self, reply: Reply | None, *, billed: bool) -> None:
        """Replaces that charge by a reply's cost. With no reply, it stays only if `billed`."""


class _AttemptFailed(Exception):
    """Says what went wrong in one attempt, and whether the provider may have billed it."""

    def __init__(
        self, problem: str, *, billed: bool, status: int = 0, body: str = "", pause: str = ""
    ) -> None:
        super().__init__(problem)
        self.billed, self.status, self.body, self.pause = billed, status, body, _retry_after(pause)

    def is_final(self) -> bool:
        lasting = self.status not in _RETRIED or "insufficient_quota" in self.body
        return 0 < self.status < 500 and lasting


def estimate_tokens(messages: Messages) -> int:
    return sum(len(message["content"]) for message in messages) // _CHARS_PER_TOKEN


def _retry_after(header: str) -> float | None:
    """Returns the seconds that `Retry-After` asks for. It holds a number or a date."""
    with suppress(ValueError):
        return max(0, float(header)) if math.isfinite(float(header)) else None
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _is_confidential(url: str) -> bool:
    """Returns whether requests to this address are encrypted, or stay on this machine."""
    parts = urlsplit(url)
    if parts.scheme == "https" or parts.hostname == "localhost":
        return True
    try:
        return ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:  # Any other name resolves to whatever the DNS server chooses.
        return False


class ChatClient:
    """Sends chat requests, and keeps the API key off plain HTTP and out of messages."""

    def __init__(
        self, settings: LlmConfig, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    ) -> None:
        self._settings, self._sleep, self._openai = settings, sleep, extras.openai()
        self._key = os.environ.get(settings.key_source(), "").strip()
        self._url = settings.url.rstrip("/").removesuffix("/chat/completions")
        self.sends_key = bool(self._key) and _is_confidential(self._url)
        self.reply_tokens = settings.reply_tokens
        self._limit_name: str = settings.reply_parameter
        self._options: dict[str, Any] = {"temperature": settings.temperature}
        if settings.reasoning_effort:
            self._options["reasoning_effort"] = settings.reasoning_effort

    async def complete(self, messages: Messages, account: Account) -> Reply | None:
        """Returns the model's reply, or None if the budget cannot pay for another attempt.

        Raises `Halt` once trying again is of no use.
        """
        failures = 0
        while True:
            limit = self.reply_tokens
            options = self._options | {self._limit_name: limit}
            if not await account.reserve(most := estimate_tokens(messages) + limit):
                return None
            try:
                reply = await self._attempt(messages, options)
            except _AttemptFailed as failure:
                account.settle(None, billed=failure.billed)
                if failure.status == 400 and self._adapt(failure.body, options, limit):
                    continue
                if failure.is_final() or failures == self._settings.retries:
                    raise self._halt(failure) from None
                backoff = min(2.0**failures, _MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)
                pause, failures = backoff if failure.pause is None else failure.pause, failures + 1
                log.warning("%s %s. Trying again in %.0f seconds", self._url, failure, pause)
                await self._sleep(pause)
                continue
            if not reply.tokens:  # Hidden reasoning may have taken any number up to the limit.
                log.warning("%s reported no usage, so %d tokens are counted", self._url, most)
                reply.tokens = most
            account.settle(reply, billed=True)
            return reply

    def _adapt(self, complaint: str, sent: dict[str, Any], limit: int) -> bool:
        """Changes an option that the server has refused. Returns whether there was one."""
        renamed = "max_completion_tokens" in complaint and "unsupported" in complaint.lower()
        if renamed and "max_tokens" in sent:
            self._limit_name = "max_completion_tokens"
        elif "temperature" in complaint and sent.get("temperature") == LlmConfig().temperature:
            self._options.pop("temperature", None)
        elif _LIMIT_TOO_HIGH.search(complaint) and limit // 2 >= _MIN_REPLY_TOKENS:
            self.reply_tokens = min(self.reply_tokens, limit // 2)
            log.warning("%s refuses replies of %d tokens. Asking for half", self._url, limit)
        else:
            return False
        return True

    async def _attempt(self, messages: Messages, options: dict[str, Any]) -> Reply:
        """Sends one request, and returns its reply or raises `_AttemptFailed`."""
        openai, seconds, connected = self._openai, self._settings.timeout_seconds, False

        async def on_event(name: str, _: object) -> None:
            nonlocal connected
            connected |= "send_request" in name

        async def before_sending(request: Any) -> None:
            for name in {name for name in request.headers if not _HEADERS.fullmatch(name)}:
                del request.headers[name]
            if self.sends_key:
                request.headers["Authorization"] = f"Bearer {self._key}"
            request.extensions["trace"] = on_event

        # A proxy from the environment, or a redirect, could take the key to another address.
        http = openai.DefaultAsyncHttpxClient(
            trust_env=False, follow_redirects=False, event_hooks={"request": [before_sending]}
        )
        client = openai.AsyncOpenAI(
            base_url=self._url,
            api_key="unused",
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=http,
        )
        create = client.chat.completions.with_raw_response.create
        request = {"model": self._settings.model, "messages": messages, **options}
        try:
            async with client, asyncio.timeout(seconds):
                return parse_completion(self._redact((await create(**request)).text))
        except openai.APIStatusError as error:
            status, body = error.status_code, self._redact(error.response.text)
            delay = _RETRY_DELAY.search(body)
            raise _AttemptFailed(
                f"answered {status}: {' '.join(body.split())[:400]}",
                billed=status in _TIMED_OUT,
                status=status,
                body=body,
                pause=error.response.headers.get("Retry-After", delay[1] if delay else ""),
            ) from None
        except TimeoutError:
            problem = f"did not answer in {seconds:g} seconds"
        except ValidationError:
            problem = "answered with something other than a chat completion"
        except (openai.APIError, ValueError) as error:
            cause = self._redact(str(error.__cause__ or error) or type(error).__name__)
            problem = f"{'broke off' if connected else 'cannot be reached'}: {cause}"
        raise _AttemptFailed(problem, billed=connected)

    def _halt(self, failure: _AttemptFailed) -> Halt:
        variable, hint = self._settings.key_source(), ""
        if variable and not self._key:
            hint = f" The variable {variable} holds no key."
        elif failure.status in _UNAUTHORISED and not variable:
            hint = (
                " No key was sent. Put this server's key in a variable of its own, and name that "
                "in llm.key_variable. A provider's variable, such as OPENAI_API_KEY, goes only to "
                "that provider."
            )
        elif failure.status in _UNAUTHORISED and not self.sends_key:
            hint = (
                f" The key in {variable} was not sent, because plain HTTP would show it to the "
                "network. Give llm.url an https address, or a tunnel's on 127.0.0.1."
            )
        cause = f"{self._url} {str(failure).rstrip('.')}"
        return Halt(f"The run is saved and stopped, because {cause}.{hint}")

    def _redact(self, text: str) -> str:
        """Removes the API key from a text.

        A key as short as a word is left in. It is a local server's placeholder, and may occur in a
        program.
        """
        return text.replace(self._key, "[the key]") if len(self._key) >= 8 else text
