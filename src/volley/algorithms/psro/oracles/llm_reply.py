"""Reads a chat completion, in any of the forms that compatible servers give it."""

import re
from textwrap import dedent
from typing import Any

from pydantic import AliasPath, BaseModel, Field

_FENCE = re.compile(r"^[ \t]*```[^\n`]*$", re.MULTILINE)
_ACT = re.compile(r"^[ \t]*def act\b", re.MULTILINE)


class Reply(BaseModel):
    """Holds a model's reply. It is stored in the run's `exchanges/`."""

    text: str
    cut_off: bool  # Whether it ran into the limit on a reply's tokens.
    tokens: int  # For the prompt, the reasoning and the reply together. 0 if none were reported.
    refusal: str = ""  # Why the model or a filter declined to answer.

    @property
    def answer(self) -> str:
        """Returns the text without the reasoning that some servers leave in it."""
        answer = self.text.rpartition("</think>")[2].partition("<think>")[0]
        return answer.replace("\r\n", "\n")

    def program(self) -> tuple[str, str]:
        """Returns the last complete code block that defines `act`, and a problem if there is none.

        The block's opening or closing fence may be missing.
        """
        text = self.answer
        complete = _FENCE.split(text)[: -1 if self.cut_off or self.refusal else None]
        if blocks := list(filter(_ACT.search, complete)):
            return dedent(blocks[-1]).strip("\n") + "\n", ""
        if self.refusal:
            return text, f"the model refused: {self.refusal}"
        if self.cut_off:
            where = "before its program ended" if text.strip() else "while the model was reasoning"
            return text, f"the reply was cut off {where}"
        return text, "the reply held no `def act(obs)`"


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None

    def parts(self, kind: str) -> str:
        """Joins the parts of one kind, where the content is a list."""
        parts = self.content if isinstance(self.content, list) else []
        return "".join(str(part.get(kind, "")) for part in parts if part.get("type") == kind)


class _Choice(BaseModel):
    message: _Message | None = None  # Gemini leaves it out of a filtered reply.
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(default=None, ge=0)
    completion_tokens: int | None = Field(default=None, ge=0)
    total_tokens: int | None = Field(default=None, ge=0)


class _Completion(BaseModel):
    choice: _Choice = Field(validation_alias=AliasPath("choices", 0))
    usage: _Usage | None = None


def parse_completion(body: str) -> Reply:
    """Parses the body of a response. Raises `ValidationError` if it is not a chat completion."""
    completion = _Completion.model_validate_json(body)
    message, usage = completion.choice.message or _Message(), completion.usage or _Usage()
    finish = completion.choice.finish_reason or ""
    filtered = finish if finish.startswith(("content_filter", "refusal")) else ""
    refusal = message.refusal or message.parts("refusal") or filtered
    # Gemini counts reasoning only in the total, and OpenAI in the completion too.
    summed = (usage.prompt_tokens or 0) + usage.completion_tokens if usage.completion_tokens else 0
    return Reply(
        text=message.content if isinstance(message.content, str) else message.parts("text"),
        cut_off=finish == "length",
        tokens=max(usage.total_tokens or 0, summed),
        refusal=" ".join(refusal.split())[:200],
    )
