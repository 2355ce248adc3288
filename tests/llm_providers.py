"""Imitates five OpenAI-compatible servers, for the mock endpoint. No real service is involved.

Each takes the body of a request, and answers as a model that reasons for `THINKING` tokens would.
The wording of every reply is made up. What each server does is taken from:

- OpenAI's API reference: reasoning counts in `completion_tokens`, a reasoning model refuses
  `max_tokens`, and a refusal is in `message.refusal`.
- Anthropic's page on OpenAI SDK compatibility: both limits work, and usage has no details.
- Reports from users of Gemini's endpoint: reasoning counts only in `total_tokens`, a filtered reply
  has no message, and an error comes in a list.
- Ollama's issue 7125: it ignores `max_completion_tokens`.
- vLLM's page on reasoning outputs, and its error for a limit beyond the model's context.
"""

from psro_runs import FOLD_JACKS

PROMPT, THINKING, WRITING = 700, 6000, 300
ANSWER = f"Fold the worst card.\n```python\n{FOLD_JACKS}```"


def response(message, finish="stop", **usage):
    choice = {"index": 0, "finish_reason": finish}
    if message is not None:
        choice["message"] = {"role": "assistant", **message}
    return (
        200,
        {},
        {"object": "chat.completion", "choices": [choice]} | ({"usage": usage} if usage else {}),
    )


def _generate(limit, nothing):
    """Returns the text, the finish reason and the usage. A cut-off text is `nothing`."""
    used = min(limit, THINKING + WRITING)
    usage = {"prompt_tokens": PROMPT, "completion_tokens": used, "total_tokens": PROMPT + used}
    return (ANSWER, "stop", usage) if used < limit else (nothing, "length", usage)


def _bad_request(message, **more):
    return 400, {}, {"error": {"message": message, "type": "invalid_request_error", **more}}


def openai(request):
    if "max_tokens" in request:
        message = "This model takes 'max_completion_tokens' in place of 'max_tokens'."
        return _bad_request(message, param="max_tokens", code="unsupported_parameter")
    text, finish, usage = _generate(request["max_completion_tokens"], "")
    details = {"reasoning_tokens": min(THINKING, usage["completion_tokens"])}
    return response(
        {"content": text, "refusal": None}, finish, **usage, completion_tokens_details=details
    )


def anthropic(request):
    limit = request.get("max_completion_tokens") or request["max_tokens"]
    if limit > 32_000:
        return _bad_request(f"max_tokens: {limit} > 32000, the most that this model writes")
    text, finish, usage = _generate(limit, "")
    return response({"content": text}, finish, **usage)


def gemini(request):
    text, finish, usage = _generate(
        request.get("max_completion_tokens") or request["max_tokens"], None
    )
    usage["completion_tokens"] = WRITING if text else 0
    return response({"content": text} if text else {}, finish, **usage)


def ollama(request):
    text, finish, usage = _generate(request.get("max_tokens", 1 << 30), "")
    return response({"content": text, "reasoning": "def act(obs): maybe"}, finish, **usage)


def vllm(request):
    limit = request.get("max_completion_tokens") or request["max_tokens"]
    if PROMPT + limit > 16_384:
        message = f"'max_tokens' or 'max_completion_tokens' is too large: {limit}."
        return 400, {}, {"object": "error", "message": message, "type": "BadRequestError"}
    text, finish, usage = _generate(limit, None)
    return response({"content": text, "reasoning_content": "def act(obs): maybe"}, finish, **usage)


PROVIDERS = [openai, anthropic, gemini, ollama, vllm]
REFUSALS = {
    "openai": response({"content": None, "refusal": "I will not help with gambling."}),
    "openai's filter": response({"content": ANSWER[:-20]}, "content_filter"),
    "gemini's filter": response(None, "content_filter: PROHIBITED_CONTENT"),
}
_RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}
RATE_LIMITS = {  # Each asks for a pause of 41 seconds.
    "openai": (429, {"retry-after": "41"}, {"error": {"code": "rate_limit_exceeded"}}),
    "anthropic": (429, {"retry-after": "41"}, {"error": {"type": "rate_limit_error"}}),
    "gemini": (429, {}, [{"error": {"status": "RESOURCE_EXHAUSTED", "details": [_RETRY_INFO]}}]),
}
