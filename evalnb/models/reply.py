"""A model's reply, and reading one from OpenAI's chat protocol."""

import json
from typing import Any

import msgspec

from evalnb.models.failures import Failure, Kind, excerpt, failure_of
from evalnb.records import ToolCall, Usage
from evalnb.records.trace import as_tool_calls

_FILTERED = "The provider's content filter withheld the reply."


class Reply(msgspec.Struct):
    """What one chat call gave."""

    text: str
    message: dict[str, Any]
    """As received. A tool loop sends it back unchanged, with any signature of the model's thoughts."""
    tool_calls: list[ToolCall] = []
    model: str | None = None
    usage: Usage | None = None
    cost: float | None = None
    finish_reason: str | None = None
    """`stop`, `tool_calls`, `length`, `refusal`, or a provider's own word."""
    refusal: str | None = None
    seconds: float | None = None
    """The model's own time, without retries and queues."""
    cache_write_tokens: int = 0


def decode_json(body: bytes) -> Any:
    """A response's JSON. Raises ValueError if it is none."""
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    try:
        # A reply that was cut off inside a character is still the reply.
        lenient = json.loads(body.decode(errors="replace"))
        return json.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def read_reply(body: bytes) -> Reply:
    """The reply in a successful response."""
    try:
        return read_completion(decode_json(body))
    except (ValueError, LookupError, TypeError, AttributeError):
        said = excerpt(body.decode(errors="replace"))
        raise Failure(f"the response is not a chat completion: {said or 'it is empty'}", Kind.TRANSIENT) from None


def read_completion(data: dict[str, Any]) -> Reply:
    """The reply in a chat completion's JSON."""
    choice = (data.get("choices") or [{}])[0]
    if error := data.get("error") or choice.get("error"):  # gateways report a provider's failure under status 200
        code = error.get("code") if isinstance(error, dict) else None
        raise failure_of(code if isinstance(code, int) and 400 <= code < 600 else 502, {}, json.dumps(error))
    finish_reason = choice.get("finish_reason")
    message = choice.get("message") or {}
    if not message and not finish_reason:
        raise ValueError("no message")
    reply = Reply(
        content_text(message.get("content")), message, model=data.get("model") or None, finish_reason=finish_reason
    )
    if calls := message.get("tool_calls"):
        reply.tool_calls = as_tool_calls(calls)
    if message.get("refusal") or str(finish_reason).startswith(("content_filter", "refusal")):
        reply.finish_reason, reply.refusal = "refusal", message.get("refusal") or reply.text or _FILTERED
    if (usage := data.get("usage")) and usage.get("prompt_tokens") is not None:
        _read_usage(reply, usage)
    if timings := data.get("timings"):  # llama.cpp tells its own time apart from the wait for a slot
        reply.seconds = (timings.get("prompt_ms", 0) + timings.get("predicted_ms", 0)) / 1000 or None
    return reply


def filtered_reply(failure: Failure) -> Reply:
    """A prompt that the provider would not pass to the model is a refusal, not an outage."""
    return Reply("", {"role": "assistant"}, usage=Usage(calls=1), cost=0, finish_reason="refusal", refusal=str(failure))


def content_text(content: Any) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part.get("type") == "text")


def _read_usage(reply: Reply, usage: dict[str, Any]) -> None:
    details = usage.get("prompt_tokens_details") or {}
    prompt = int(usage["prompt_tokens"])
    # Gemini counts thoughts only in the total.
    output = max(int(usage.get("completion_tokens") or 0), int(usage.get("total_tokens") or 0) - prompt)
    cached = min(prompt, int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0))
    reply.usage = Usage(prompt, output, cached, 1)
    reply.cache_write_tokens = min(prompt - cached, int(details.get("cache_write_tokens") or 0))
    if isinstance(billed := usage.get("cost"), int | float):
        reply.cost = billed
