"""Defines the settings of the language-model oracle, and which key is meant for which server."""

from string import Template
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from volley.plugin import ConfigSection

_PROMPT_PARTS = ("rules", "contract", "example", "style", "opponents", "errors", "feedback")
_PROVIDER_KEYS = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
}


class LlmConfig(ConfigSection):
    """Configures the oracle `llm`, which asks a language model for programs."""

    url: str = ""
    model: str = ""
    key_variable: str = Field(default="", pattern=r"^([A-Z_][A-Z0-9_]*)?$")
    style: str = ""
    template: str = Field(default="", max_length=32_000)
    refinement: Literal["zero-shot", "linear", "evolutionary"] = "linear"
    refinement_steps: int = Field(default=2, ge=1, le=100)
    tries: int = Field(default=2, ge=1, le=256)
    patience: int = Field(default=4, ge=1)
    parallel: int = Field(default=4, ge=1, le=64)
    temperature: float = Field(default=1.0, ge=0, le=2)
    reasoning_effort: str = Field(default="", pattern=r"^[a-z]*$")
    reply_tokens: int = Field(default=32_768, ge=16)
    reply_parameter: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    budget_tokens: int = Field(default=500_000, ge=1)
    opponent_lines: int = Field(default=120, ge=0)
    timeout_seconds: float = Field(default=1200.0, gt=0)
    retries: int = Field(default=5, ge=0, le=100)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
            raise ValueError("it must be an address such as http://127.0.0.1:8080/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("the run records it, so a key goes in the variable llm.key_variable")
        return url

    @field_validator("template")
    @classmethod
    def _check_template(cls, text: str) -> str:
        template, names = Template(text), ", ".join(f"${name}" for name in _PROMPT_PARTS)
        advice = f"It is the prompt's text, with some of {names}, and $$ for a $"
        for found in template.pattern.finditer(text):
            if not found["escaped"] and (found["named"] or found["braced"]) not in _PROMPT_PARTS:
                line = text.count("\n", 0, found.start()) + 1
                raise ValueError(f"{found[0]} in its line {line} is not a placeholder. {advice}")
        if text and not template.get_identifiers():
            raise ValueError(f"it has no placeholder. {advice}")
        return text

    def key_destination(self) -> list[str]:
        """Returns the user's own variable and the host that gets its key, if both are set."""
        host = urlsplit(self.url).hostname
        own = self.key_variable and self.key_variable == self.key_source()
        return [self.key_variable, host] if own and host else []

    def key_source(self) -> str:
        """Returns the environment variable whose key is meant for `url`, if there is one.

        A provider's own variable is often set for other programs, so it goes only to that provider.
        """
        if self.key_variable and self.key_variable not in _PROVIDER_KEYS.values():
            return self.key_variable
        host = f".{urlsplit(self.url).hostname}"
        return next((key for own, key in _PROVIDER_KEYS.items() if host.endswith(f".{own}")), "")
