"""Stores every exchange with a language model, and keeps their cost within the run's budget."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from pydantic import BaseModel, ValidationError

from volley.algorithms.psro.jobs import Work
from volley.algorithms.psro.llm_config import LlmConfig
from volley.algorithms.psro.oracles.llm_client import ChatClient, Messages
from volley.algorithms.psro.oracles.llm_reply import Reply
from volley.errors import Halt
from volley.store.files import numbered_files, write_json

_POLL_SECONDS = 0.05


class Exchange(BaseModel):
    """Holds one prompt and its reply, as they are stored in the run's `exchanges/`."""

    side: int
    parent: str = ""
    summary_of: str = ""  # The digest of the program to describe, if it does not ask for a new one.
    model: str
    messages: Messages
    reply: Reply | None = None
    unanswered_tokens: int = 0  # The most that its attempts without a reply can have cost.


class ExchangeLog:
    """Fetches replies, and writes down each attempt's cost before it is sent.

    So a request that a timeout, a stop or a crash cuts short still counts, as it is still billed.

    Attributes:
        spent: The tokens counted so far, without those of the attempts in flight.
        summaries: The descriptions of programs that have been paid for, by digest.
        last_number: The number of the newest exchange.
    """

    def __init__(self, settings: LlmConfig, folder: Path) -> None:
        self.settings, self.client, self._folder = settings, ChatClient(settings), folder
        self.spent = self.in_flight = self.last_number = 0
        self.summaries: dict[str, str] = {}
        for number in sorted(numbered_files(folder, ".json")):
            stored, self.last_number = self._load(number), number
            self.spent += stored.unanswered_tokens + (stored.reply.tokens if stored.reply else 0)
            self._note_summary(stored)

    def _load(self, number: int) -> Exchange:
        path = self._folder / f"{number:06}.json"
        try:
            return Exchange.model_validate_json(path.read_bytes())
        except ValidationError:
            raise Halt(f"{path} is damaged. Delete it to go on.") from None

    def _note_summary(self, exchange: Exchange) -> None:
        if exchange.summary_of and (reply := exchange.reply):
            self.summaries[exchange.summary_of] = "" if reply.refusal else reply.answer.strip()

    def save(self, number: int, exchange: Exchange) -> None:
        self._folder.mkdir(exist_ok=True)
        write_json(self._folder / f"{number:06}.json", exchange.model_dump())
        self._note_summary(exchange)

    def programs_after(self, number: int) -> dict[int, Exchange]:
        """Returns the later exchanges that hold a program, which an unfinished round paid for."""
        later = [n for n in sorted(numbered_files(self._folder, ".json")) if n > number]
        stored = [(n, each) for n in later if not (each := self._load(n)).summary_of]
        return {n: each for n, each in stored if each.reply and not each.reply.program()[1]}

    def fetch(
        self, exchanges: Sequence[Exchange], on_reply: Callable[[Reply], None] | None = None
    ) -> Work[None]:
        """Fills in the missing replies that the budget can pay for, `llm.parallel` at a time.

        After an error, also one that `on_reply` raises, it only waits for the requests in flight.
        """
        pending, future = [each for each in exchanges if not each.reply], Future[None]()

        async def work(batch: _Batch) -> None:
            try:
                while pending:
                    account = _Account(self, exchange := pending.pop(0), batch)
                    reply = await self.client.complete(exchange.messages, account)
                    if reply and on_reply:
                        on_reply(reply)
            except Exception:
                batch.failed = True
                batch.changed.set()
                raise

        async def fetch_all() -> None:
            batch = _Batch()
            workers = (work(batch) for _ in range(self.settings.parallel))
            for error in filter(None, await asyncio.gather(*workers, return_exceptions=True)):
                raise error

        def run() -> None:
            try:
                future.set_result(asyncio.run(fetch_all()))
            except Exception as error:
                future.set_exception(error)

        if pending:
            threading.Thread(target=run, daemon=True).start()
            while not wait([future], _POLL_SECONDS).done:
                yield []
            future.result()


class _Batch:
    """Links the requests of one fetch. `changed` is set when an attempt ends or a request fails."""

    def __init__(self) -> None:
        self.changed, self.failed = asyncio.Event(), False


class _Account:
    """Charges one exchange's attempts to the log, and pays for none once its batch has failed."""

    def __init__(self, log: ExchangeLog, exchange: Exchange, batch: _Batch) -> None:
        self._log, self._exchange, self._batch = log, exchange, batch
        self._number = self._reserved = 0

    async def reserve(self, tokens: int) -> bool:
        log, batch = self._log, self._batch
        while not batch.failed and log.spent + log.in_flight + tokens > log.settings.budget_tokens:
            if not log.in_flight:
                return False
            batch.changed.clear()  # The attempts in flight will likely cost less than their most.
            await batch.changed.wait()
        if batch.failed:
            return False
        if not self._number:
            self._number = log.last_number = log.last_number + 1
        self._exchange.unanswered_tokens += tokens
        log.save(self._number, self._exchange)
        log.in_flight, self._reserved = log.in_flight + tokens, tokens
        return True

    def settle(self, reply: Reply | None, *, billed: bool) -> None:
        log, exchange = self._log, self._exchange
        lost = self._reserved if billed and not reply else 0
        exchange.reply = reply
        exchange.unanswered_tokens += lost - self._reserved
        log.in_flight -= self._reserved
        log.spent += reply.tokens if reply else lost
        self._batch.changed.set()
        log.save(self._number, exchange)
