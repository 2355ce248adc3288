"""Asks a language model for responses, and has it refine them within the round.

The three kinds of refinement follow Code-Space Response Oracles (arXiv:2603.10098).
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from volley.algorithms.psro.config import PsroConfig
from volley.algorithms.psro.jobs import ScreenJob, Work
from volley.algorithms.psro.oracles import llm_prompt
from volley.algorithms.psro.oracles.base import Oracle, sample_parent
from volley.algorithms.psro.oracles.llm_exchanges import Exchange, ExchangeLog
from volley.algorithms.psro.oracles.llm_feedback import Draft, feedback, play_drafts
from volley.algorithms.psro.oracles.llm_reply import Reply
from volley.algorithms.psro.population import Population, Proposal
from volley.errors import Finished, Halt

ORIGIN = "language model"
_MAX_PARENT_LENGTH = 16_000  # In characters.
_NEEDS_A_SANDBOX = "def act(obs):\n    return obs.legal[0]\n"
_PATIENCE_WITH_BUGS = 4  # A model can mend a program, so bugs get this many times `llm.patience`.


class LlmOracle(Oracle):
    """Prompts a model for programs, within the run's budget of tokens.

    A round has `llm.tries` lines of drafts for each side, and each step adds a draft to every line.
    A round that is replayed after a crash first uses the programs that it has already paid for.
    """

    def __init__(self, config: PsroConfig, folder: Path) -> None:
        self._settings, self._log = config.llm, ExchangeLog(config.llm, folder)
        self._sandbox_checked, self._paid_for = False, dict[int, Exchange]()
        self._useless_replies = self._proposed_since_valid = self._valid = 0

    def propose(self, population: Population) -> Work[list[Proposal]]:
        settings, log = self._settings, self._log
        rng, record = population.rng("llm"), population.record
        self._check_validity(population)
        log.spent = max(log.spent, record.tokens)
        log.last_number = max(log.last_number, record.exchanges)
        self._paid_for = log.programs_after(record.exchanges)
        sides = range(len(population.game.sides))
        mixtures = [population.opponents(side, rng) for side in sides]
        if not self._sandbox_checked:  # No tokens are spent on code that no actor could run.
            yield [ScreenJob(side=0, sources=[_NEEDS_A_SANDBOX], opponents=mixtures[0])]
            self._sandbox_checked = True
        yield from self._summarise_opponents(population)

        drafts: list[Draft] = []
        if settings.refinement == "evolutionary":
            drafts = yield from play_drafts(population, self._best_members(population), mixtures)
        lines = [(side, list[Draft]()) for side in sides for _ in range(settings.tries)]
        proposals = []
        steps = 0 if settings.refinement == "zero-shot" else settings.refinement_steps
        for step in range(steps + 1):
            asked = [self._exchange(population, side, line, drafts, rng) for side, line in lines]
            yield from log.fetch(asked, self._check_reply)
            new = [_proposal(each, each.reply) for each in asked if each.reply]
            proposals += new
            if step == steps or len(new) < len(asked):  # In the second case, the budget is spent.
                break
            played = yield from play_drafts(population, new, mixtures)
            drafts += played
            for (_, line), draft in zip(lines, played, strict=True):
                line.append(draft)
        if not proposals:
            raise Finished(
                f"The run has spent {log.spent:,} of {settings.budget_tokens:,} tokens, and a "
                f"reply of {log.client.reply_tokens:,} might not fit. Raise llm.budget_tokens."
            )
        # Stored programs that this round had no room for are left to the next.
        record.exchanges = min(self._paid_for) - 1 if self._paid_for else log.last_number
        record.tokens = log.spent
        self._proposed_since_valid += len(proposals)
        return proposals

    def _summarise_opponents(self, population: Population) -> Work[None]:
        """Has the model describe, once each, the opponents whose code is too long for a prompt."""
        game, model, asked = population.game, self._settings.model, []
        for side in range(len(game.sides)):
            for member in llm_prompt.too_long_to_show(population, side):
                digest, messages = (
                    llm_prompt.digest(member),
                    llm_prompt.summary_prompt(game, member),
                )
                if messages and digest not in self._log.summaries:
                    asked.append(
                        Exchange(side=side, summary_of=digest, model=model, messages=messages)
                    )
        yield from self._log.fetch(asked)

    def _best_members(self, population: Population) -> list[Proposal]:
        """Returns each side's best members, which evolution starts from."""
        best = []
        for side in range(len(population.game.sides)):
            first = population.members_of(side)[0]
            short = [m for m in population.ranked(side) if len(m.source) < _MAX_PARENT_LENGTH]
            best += [member for member in short if member is not first][: self._settings.tries]
        return [
            Proposal(side=m.side, source=m.source, origin=m.origin, parent=m.name) for m in best
        ]

    def _exchange(
        self,
        population: Population,
        side: int,
        line: Sequence[Draft],
        drafts: Sequence[Draft],
        rng: np.random.Generator,
    ) -> Exchange:
        """Returns the request for a line's next draft, or a reply that is already paid for."""
        for number, stored in self._paid_for.items():
            if stored.side == side:
                return self._paid_for.pop(number)
        # Of equals the latest is refined, so a line with no valid draft sees its last error.
        parent, mate = max(reversed(line), key=lambda draft: draft.merit, default=None), None
        valid = [
            draft for draft in drafts if draft.proposal.side == side and draft.score is not None
        ]
        if self._settings.refinement == "evolutionary" and valid:
            ranked = sorted(valid, key=lambda draft: -draft.merit)
            parent = sample_parent(ranked, rng)
            others = [d for d in ranked if d.proposal.source != parent.proposal.source]
            mate = others[rng.integers(len(others))] if others else None
        advice = feedback(parent, mate) if parent else ""
        return Exchange(
            side=side,
            parent=parent.proposal.parent if parent else "",
            model=self._settings.model,
            messages=llm_prompt.build_prompt(population, side, self._log.summaries, advice),
        )

    def _check_reply(self, reply: Reply) -> None:
        """Stops the run once `llm.patience` replies in a row have held no program."""
        problem = reply.program()[1]
        self._useless_replies = self._useless_replies + 1 if problem else 0
        if self._useless_replies >= self._settings.patience:
            advice = "Choose another llm.model, or reword the prompt with llm.template."
            if reply.cut_off:
                advice = (
                    f"Replies were limited to {self._log.client.reply_tokens:,} tokens. Raise "
                    "llm.reply_tokens or the server's context, or lower llm.reasoning_effort."
                )
            raise _stopped(
                f"{self._useless_replies} replies in a row held no program", problem, advice
            )

    def _check_validity(self, population: Population) -> None:
        """Stops the run once the audit has refused every program for some rounds."""
        record = population.record
        if (valid := sum(record.valid.values())) != self._valid:
            self._valid, self._proposed_since_valid = valid, 0
        if self._proposed_since_valid >= _PATIENCE_WITH_BUGS * self._settings.patience:
            cause = f"{self._proposed_since_valid} programs in a row were refused"
            advice = "`volley psro audit RUN` lists the errors. Choose a stronger llm.model."
            raise _stopped(cause, record.refused[-1].audit.error, advice)

    def statistics(self) -> dict[str, float]:
        return {"tokens": self._log.spent}


def _stopped(cause: str, last: str, advice: str) -> Halt:
    last = "".join(filter(str.isprintable, last)).rstrip(".")
    return Halt(f"The run is saved and stopped, because {cause}. For the last, {last}. {advice}")


def _proposal(exchange: Exchange, reply: Reply) -> Proposal:
    (source, problem), origin = reply.program(), f"{ORIGIN} {exchange.model}"
    side, parent = exchange.side, exchange.parent
    return Proposal(side=side, source=source, origin=origin, parent=parent, problem=problem)
