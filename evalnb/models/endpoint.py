"""An application behind HTTP, as a system under test."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from evalnb.models.calls import DEFAULT_TIMEOUT, Limits
from evalnb.models.failures import CallFailed, Failure, Kind, excerpt
from evalnb.models.meter import Call
from evalnb.models.providers import checked_url, public_url
from evalnb.models.reply import decode_json
from evalnb.models.session import Session
from evalnb.models.system import System
from evalnb.records import Case, Trace

if TYPE_CHECKING:
    from evalnb.models.transport import Target

T = TypeVar("T")

_ANSWER_FIELDS = ("output", "answer", "response", "text")
_EVIDENCE_FIELDS = ("contexts", "tool_calls")
_PASSING = (0, 408, 502, 503, 504)
"""Statuses of the way to an application (0 is a dropped connection). Its own errors are results, and not retried."""


class HttpSystem(System):
    """An application at a URL, called within the session's limits."""

    def __init__(
        self, url: str, headers: Mapping[str, str] | None, timeout: float, requests_per_minute: float | None
    ) -> None:
        self.url = checked_url(url)
        self.headers = {name: str(value).strip() for name, value in (headers or {}).items()}
        self.limits = Limits(timeout, requests_per_minute)

    def _target(self, session: Session, path: str = "") -> "Target":
        from evalnb.models.transport import Target

        parts = urlsplit(self.url)
        url = parts._replace(path=parts.path.rstrip("/") + path).geturl() if path else self.url
        return session.keep((url, *self.headers.items()), lambda: Target(url, self.headers))

    async def _call(self, session: Session, work: Callable[[], Awaitable[T]]) -> T:
        async def attempt() -> T:
            try:
                return await work()
            except Failure as failure:
                if failure.kind is Kind.TRANSIENT and failure.status not in _PASSING:
                    failure.kind = Kind.REJECTED
                raise

        make = partial(session.caller, type(self).__name__, self.url, self.limits, "the headers")
        with Call() as call:
            self._target(session)  # loads the HTTP library, which is not the application's latency
            try:
                result, call.seconds = await session.keep((self.url, self.limits), make).call(attempt)
            except Failure as failure:
                raise CallFailed(str(failure)) from None
        return result


class Endpoint(HttpSystem):
    """An application that answers a JSON POST.

    `request(case)` makes the body, by default `{"input": ..., "history": [...]}`. `response(body)` turns the reply's
    JSON into text or a Trace; by default the answer is its `output`, `answer`, `response` or `text`.
    """

    def __init__(
        self,
        url: str,
        *,
        request: Callable[[Case], Any] | None = None,
        response: Callable[[Any], str | Trace] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        requests_per_minute: float | None = None,
    ) -> None:
        super().__init__(url, headers, timeout, requests_per_minute)
        self.request = request
        self.response = response

    def __repr__(self) -> str:
        return f"Endpoint({public_url(self.url)!r})"

    def describe(self) -> dict[str, Any]:
        return {"endpoint": urlsplit(self.url).path or "/"}

    async def _answer(self, session: Session, case: Case) -> Trace:
        payload = self.request(case) if self.request else {"input": case.input, "history": case.history}
        body = await self._call(session, lambda: session.client.send(self._target(session), payload))
        answer = (self.response or _usual_answer)(_parsed(body))
        return answer if isinstance(answer, Trace) else Trace(answer)


def _parsed(body: bytes) -> Any:
    """JSON, or else text. A bare number or `true` is the text of an answer."""
    try:
        found = decode_json(body)
    except ValueError:
        found = None
    return found if isinstance(found, dict | list | str) else body.decode(errors="replace")


def _usual_answer(body: Any) -> str | Trace:
    if isinstance(body, str):
        return body
    found = [field for field in _ANSWER_FIELDS if isinstance(body, dict) and isinstance(body.get(field), str)]
    if len(found) != 1:
        raise CallFailed(
            f"Cannot tell which part of the endpoint's reply is the answer: {excerpt(str(body))} "
            "Say so with Endpoint(url, response=lambda body: body[...])."
        )
    return Trace(body[found[0]], **{field: body[field] for field in _EVIDENCE_FIELDS if field in body})
