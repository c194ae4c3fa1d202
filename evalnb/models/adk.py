"""An agent behind `adk api_server`, as a system under test."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from evalnb.models.calls import DEFAULT_TIMEOUT
from evalnb.models.dialect import Json
from evalnb.models.endpoint import HttpSystem
from evalnb.models.failures import CallFailed, Failure, excerpt
from evalnb.models.meter import Call
from evalnb.models.prices import PriceList
from evalnb.models.providers import Address
from evalnb.models.reply import Reply, content_text, decode_json
from evalnb.models.session import Session
from evalnb.records import Case, ToolCall, Trace, Usage
from evalnb.records.trace import as_tool_calls

_REFUSALS = ("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII")
_ENDINGS = {"STOP": None, "MAX_TOKENS": "length", "CONTINUATION": "length"} | dict.fromkeys(_REFUSALS, "refusal")


class AdkAgent(HttpSystem):
    """An app on an ADK server. Each answer gets a new ADK session, seeded with `state` and the case's history."""

    def __init__(
        self,
        url: str,
        app: str,
        *,
        user: str = "evalnb",
        state: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        requests_per_minute: float | None = None,
    ) -> None:
        super().__init__(url, headers, timeout, requests_per_minute)
        self.app = app
        self.user = user
        self.state = dict(state or {})

    def __repr__(self) -> str:
        return f"AdkAgent({self.app!r})"

    def describe(self) -> dict[str, Any]:
        return {"adk_app": self.app} | ({"state": self.state} if self.state else {})

    async def _answer(self, session: Session, case: Case) -> Trace:
        session.budget.check()
        events = await self._call(session, lambda: self._converse(session, case))
        for event in events:
            if tokens := event.get("usageMetadata"):
                with Call() as call:
                    call.reply = _priced(session, event.get("modelVersion"), tokens)
                session.budget.charge(call.reply.model or self.app, call.reply)
        return _trace(events)

    async def _converse(self, session: Session, case: Case) -> list[Json]:
        """A retry starts over, because a failed run leaves its question in the ADK session."""
        seed: Json = {"state": self.state}
        if case.history:
            seed["events"] = list(_earlier_events(case.history, await self._root_agent(session)))
        opened = await self._send(session, f"/apps/{quote(self.app)}/users/{quote(self.user)}/sessions", seed, dict)
        message = {"role": "user", "parts": [{"text": case.input}]}
        run = {"appName": self.app, "userId": self.user, "sessionId": opened.get("id"), "newMessage": message}
        return [event for event in await self._send(session, "/run", run, list) if not event.get("partial")]

    async def _root_agent(self, session: Session) -> str:
        """ADK shows an agent the turns of any other author as hearsay. Older servers do not tell the name."""
        info: Json = session.keep((self.url, self.app), dict)
        if not info:
            with suppress(Failure):
                info.update(await self._send(session, f"/apps/{quote(self.app)}/app-info", None, dict))
        return str(info.get("rootAgentName") or self.app)

    async def _send(self, session: Session, path: str, payload: Json | None, expected: type) -> Any:
        body = await session.client.send(self._target(session, path), payload)
        with suppress(ValueError):
            if isinstance(found := decode_json(body), expected):
                return found
        raise Failure(f"{path} did not answer as an ADK server does: {excerpt(body.decode(errors='replace'))}")


def _earlier_events(history: list[Json], agent: str) -> Iterator[Json]:
    tool_names: dict[str | None, str] = {}
    for number, message in enumerate(history):
        role, text = message.get("role"), content_text(message.get("content"))
        parts: list[Json] = [{"text": text}] if text else []
        raw_calls = message.get("tool_calls") or []
        for raw, call in zip(raw_calls, as_tool_calls(raw_calls), strict=True):
            tool_names[raw.get("id")] = call.name
            parts.append({"functionCall": {"id": raw.get("id"), "name": call.name, "args": call.arguments or {}}})
        if role == "tool":
            call_id = message.get("tool_call_id")
            parts = [
                {"functionResponse": {"id": call_id, "name": tool_names.get(call_id), "response": {"result": text}}}
            ]
        yield {
            "invocationId": f"history-{number}",
            "author": agent if role in ("assistant", "tool") else "user",
            "content": {"role": "model" if role == "assistant" else "user", "parts": parts},
        }


def _priced(session: Session, model: str | None, tokens: Json) -> Reply:
    def count(*kinds: str) -> int:
        return sum(tokens.get(f"{kind}TokenCount") or 0 for kind in kinds)

    usage = Usage(count("prompt", "toolUsePrompt"), count("candidates", "thoughts"), count("cachedContent"), 1)
    reply, address = Reply("", {}, model=model, usage=usage), Address("gemini", model or "", None, None, ())
    reply.cost = session.keep((PriceList, model), lambda: PriceList(address, session.prices)).cost(reply)
    return reply


def _parts(event: Json) -> list[Json]:
    return (event.get("content") or {}).get("parts") or []


def _trace(events: list[Json]) -> Trace:
    last = events[-1] if events else {}
    code = last.get("errorCode") or last.get("finishReason") or "STOP"
    if not events or (last.get("errorCode") and code not in _ENDINGS):
        raise CallFailed(
            f"The ADK agent failed: {excerpt(last.get('errorMessage') or last.get('errorCode') or 'no events')}"
        )
    texts = ["".join(part.get("text") or "" for part in _parts(event) if not part.get("thought")) for event in events]
    output = next(filter(None, reversed(texts)), "")
    return Trace(output, tool_calls=_tool_calls(events), finish_reason=_ENDINGS.get(code, code))


def _tool_calls(events: list[Json]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    unanswered: dict[tuple[str | None, str], list[int]] = {}
    for part in (part for event in events for part in _parts(event)):
        if call := part.get("functionCall"):
            unanswered.setdefault((call.get("id"), call["name"]), []).append(len(calls))
            calls.append(ToolCall(call["name"], call.get("args") or {}))
        elif (result := part.get("functionResponse")) and (asked := unanswered.get((result.get("id"), result["name"]))):
            index = asked.pop(0)
            calls[index] = ToolCall(calls[index].name, calls[index].arguments, result.get("response"))
    return calls
