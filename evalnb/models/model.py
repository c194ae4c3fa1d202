"""A chat model with a prompt and tools, as a system under test."""

from collections.abc import Callable, Iterable
from typing import Any

from evalnb.models.chat import Chat
from evalnb.models.dialect import Json
from evalnb.models.reply import Reply
from evalnb.models.session import Session
from evalnb.models.system import System
from evalnb.models.tools import Tool
from evalnb.records import Case, EvalnbError, ToolCall, Trace

DEFAULT_TOOL_ROUNDS = 10
_ENDED_NORMALLY = (None, "stop", "tool_calls", "function_call")


class Model(System):
    """A model by `provider:model`, with a system prompt and plain functions as tools.

    `cache=True` reuses its replies, a trial at a time. `headers`, `timeout` and `requests_per_minute` say how to
    call it. Other settings, such as `temperature`, are sent as given.
    """

    def __init__(
        self,
        name: str,
        *,
        system: str | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        base_url: str | None = None,
        api_key: str | None = None,
        cache: bool = False,
        max_tool_rounds: int = DEFAULT_TOOL_ROUNDS,
        **settings: Any,
    ) -> None:
        if not isinstance(system, str | None):
            raise EvalnbError(f"{name}: system is the prompt's text, not {type(system).__name__}.")
        if misnamed := settings.keys() & {"system_prompt", "instructions", "prompt"}:
            raise EvalnbError(f"{name}: give the prompt as system=..., not {misnamed.pop()}=...")
        self.chat = Chat(name, base_url=base_url, api_key=api_key, **settings)
        self.system = system
        self.tools = [tools] if callable(tools) else list(tools)
        self.cache = cache
        self.max_tool_rounds = max_tool_rounds
        if len(self._toolbox()) < len(self.tools):
            raise EvalnbError(f"{name}: two tools have the same name. Rename one.")

    def __repr__(self) -> str:
        return f"Model({self.chat.name!r})"

    def describe(self) -> dict[str, Any]:
        described: dict[str, Any] = {"model": self.chat.name}
        if self.system:
            described["system"] = self.system
        if self.tools:
            described["tools"] = list(self._toolbox())
        if self.max_tool_rounds != DEFAULT_TOOL_ROUNDS:
            described["max_tool_rounds"] = self.max_tool_rounds
        return described | self.chat.settings

    def _toolbox(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in map(Tool, self.tools)}

    async def _answer(self, session: Session, case: Case) -> Trace:
        toolbox = session.keep(self, self._toolbox) if self.tools else {}
        specs = [tool.spec for tool in toolbox.values()]
        messages: list[Json] = [{"role": "system", "content": self.system}] if self.system else []
        messages += [*case.history, {"role": "user", "content": case.input}]
        made: list[ToolCall] = []
        for _ in range(self.max_tool_rounds):
            reply = await self.chat.complete(messages, tools=specs, cache=self.cache)
            # The arguments of a call that was cut off cannot be trusted.
            if not reply.tool_calls or reply.finish_reason in ("length", "refusal"):
                return _trace(reply, made)
            done = [ToolCall(call.name, call.arguments, await _run(call, toolbox)) for call in reply.tool_calls]
            messages = [*messages, *_tool_turn(reply, done, len(made))]
            made += done
        return _trace(await self.chat.complete(messages, tools=specs, cache=self.cache), made)


async def _run(call: ToolCall, toolbox: dict[str, Tool]) -> str:
    if call.name not in toolbox:
        return f"Error: there is no tool {call.name!r}. The tools are: {', '.join(toolbox) or 'none'}."
    return await toolbox[call.name].run(call)


def _tool_turn(reply: Reply, done: list[ToolCall], earlier: int) -> list[Json]:
    """The model's message as it came, but for ids that a server left out, and a message for each result."""
    sent = [{**raw, "id": raw.get("id") or f"call_{n}"} for n, raw in enumerate(reply.message["tool_calls"], earlier)]
    results = [
        {"role": "tool", "tool_call_id": raw["id"], "content": call.result}
        for raw, call in zip(sent, done, strict=True)
    ]
    message = {field: value for field, value in reply.message.items() if value is not None or field == "content"}
    return [{**message, "role": "assistant", "tool_calls": sent}, *results]


def _trace(reply: Reply, made: list[ToolCall]) -> Trace:
    ending = reply.finish_reason if reply.finish_reason not in _ENDED_NORMALLY else None
    return Trace(
        reply.text or reply.refusal or "",
        tool_calls=[*made, *reply.tool_calls],
        model=reply.model,
        finish_reason=ending or ("max_tool_rounds" if reply.tool_calls else None),
    )
