"""What a system did for one case."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import force_setattr

from evalnb.records.errors import EvalnbError
from evalnb.records.hashing import plain_value


class ToolCall(msgspec.Struct, frozen=True, omit_defaults=True):
    """A call that was made or is expected. An expected call without `arguments` accepts any."""

    name: str
    arguments: dict[str, Any] | str | None = None
    """Text only where a model wrote something that is not a JSON object."""
    result: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.arguments, str):
            with suppress(msgspec.DecodeError, UnicodeEncodeError):
                force_setattr(self, "arguments", msgspec.json.decode(self.arguments or "{}", type=dict))
        elif self.arguments is not None and not isinstance(self.arguments, dict):
            force_setattr(self, "arguments", as_text(self.arguments))
        if self.result is not None:
            force_setattr(self, "result", as_text(self.result))


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=plain_value).decode()


def as_tool_calls(calls: Iterable[Any] | str) -> list[ToolCall]:
    """Tool calls from names, from `{name, arguments, result}` mappings, or in OpenAI's nested form."""
    return [_as_tool_call(call) for call in ([calls] if isinstance(calls, str | Mapping) else calls)]


def _as_tool_call(call: Any) -> ToolCall:
    if isinstance(call, ToolCall):
        return call
    if isinstance(call, str):
        return ToolCall(call)
    if isinstance(call, Mapping):
        inner = call["function"] if isinstance(call.get("function"), Mapping) else call
        if isinstance(inner.get("name"), str):
            return ToolCall(inner["name"], inner.get("arguments", inner.get("args")), call.get("result"))
    raise EvalnbError(f"{call!r} is not a tool call. Give a name, or {{'name': ..., 'arguments': {{...}}}}.")


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    """Tokens over one or more model calls. Input includes cached tokens, and output includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    calls: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.calls + other.calls,
        )


class Trace(msgspec.Struct, frozen=True, omit_defaults=True):
    """A system's answer with its evidence. `evaluate` fills in what it can measure of the rest."""

    output: str
    contexts: list[str] = []
    """Retrieved passages, best first."""
    tool_calls: list[ToolCall] = []
    usage: Usage | None = None
    cost: float | None = None
    """US dollars; None when unknown."""
    latency: float | None = None
    """Seconds, without time spent waiting out rate limits."""
    model: str | None = None
    """The model that the provider says answered."""
    finish_reason: str | None = None
    """Set when the answer did not end normally: `length`, `refusal`, ..."""
    metadata: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if not isinstance(self.output, str):
            raise EvalnbError(f"A Trace's output must be text, not {type(self.output).__name__}.")
        contexts: Any = [] if self.contexts is None else self.contexts
        force_setattr(self, "contexts", [contexts] if isinstance(contexts, str) else list(map(as_text, contexts)))
        force_setattr(self, "tool_calls", as_tool_calls(self.tool_calls or ()))
        force_setattr(self, "metadata", self.metadata or {})
        if isinstance(self.usage, Mapping):
            tokens = {
                key.replace("prompt", "input").replace("completion", "output"): n for key, n in self.usage.items()
            }
            force_setattr(self, "usage", msgspec.convert(tokens, Usage))
        for measure in ("cost", "latency"):
            if (amount := getattr(self, measure)) is not None:
                force_setattr(self, measure, float(amount))


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    """One trial of one case: a trace, or the error that took its place."""

    case_id: str
    trial: int
    trace: Trace | None = None
    error: str | None = None
    confirmation: bool = False
    """Drawn by the gate after the first pass."""
