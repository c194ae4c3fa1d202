"""One call to a chat model, at any provider."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from evalnb.models.calls import DEFAULT_TIMEOUT, Limits
from evalnb.models.dialect import Dialect, Json, Question, is_about_format
from evalnb.models.failures import CallFailed, Failure, Kind
from evalnb.models.meter import Call, current_meter
from evalnb.models.prices import PriceList
from evalnb.models.providers import Address, checked_url, public_url, split_name
from evalnb.models.reply import Reply, filtered_reply, read_reply
from evalnb.models.session import Session, in_session, open_session
from evalnb.project.secrets import register_secret
from evalnb.records import EvalnbError, RunStopped, fingerprint

if TYPE_CHECKING:
    from evalnb.models.cache import Cache

__all__ = ["CallFailed", "Chat", "Reply"]

_SET_BY_EVALNB = ("model", "messages", "stream", "tools")
# Other libraries' names. Sent as a setting, a mistaken base URL would take the cases to the provider's own server.
_OTHER_NAMES = {
    **dict.fromkeys(("api_base", "openai_api_base", "azure_endpoint", "endpoint", "baseurl", "url"), "base_url"),
    **dict.fromkeys(("apikey", "openai_api_key", "key", "token"), "api_key"),
    **dict.fromkeys(("default_headers", "extra_headers"), "headers"),
}


class Chat:
    """A model by `provider:model`. Settings such as `temperature` are sent as given, and no others."""

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        requests_per_minute: float | None = None,
        **settings: Any,
    ) -> None:
        provider, model = split_name(name, has_url=bool(base_url))
        if api_key:
            register_secret(api_key.strip())
        if misnamed := next((field for field in settings if field.lower() in _OTHER_NAMES), None):
            raise EvalnbError(f"{name}: write {_OTHER_NAMES[misnamed.lower()]}=..., not {misnamed}=...")
        settings = {**(settings.pop("extra_body", None) or {}), **settings}
        if taken := next((field for field in _SET_BY_EVALNB if settings.get(field)), None):
            raise EvalnbError(f"{name}: evalnb sets {taken!r} itself. Leave it out.")
        self.name = f"{provider}:{model}" if provider else model
        self.settings = {field: value for field, value in settings.items() if value is not None}
        self.limits = Limits(timeout, requests_per_minute)
        sent_headers = tuple((header.lower(), str(value)) for header, value in (headers or {}).items())
        self.address = Address(provider, model, checked_url(base_url) if base_url else None, api_key, sent_headers)

    def __repr__(self) -> str:
        return f"Chat({self.name!r})"

    @property
    def url(self) -> str:
        """The base URL, without credentials; empty where a cloud's own library chooses it."""
        return public_url(self.address.given_url() or self.address.provider.base_url or "").rstrip("/")

    @property
    def cache(self) -> "Cache | None":
        """The current session's, unless it is bypassed."""
        session = open_session()
        return session.cache if session else None

    async def complete(
        self, messages: list[Json], *, tools: list[Json] | None = None, schema: Json | None = None, cache: bool = False
    ) -> Reply:
        """The model's reply to OpenAI-style messages and tools, as JSON that fits `schema` if one is given.

        A refusal or a cut-off is a reply. Raises CallFailed when this call fails, RunStopped when all would.
        """
        question = Question(messages, tools, schema, self.settings)
        return await in_session(self._cached if cache else self._live, question)

    async def prepare(self) -> None:
        """Load what calls need, and raise RunStopped if a key is missing. It sends nothing.

        Loading holds up the event loop, so it is best done before anything is being timed.
        """
        if session := open_session():
            self._line(session)

    def _line(self, session: Session) -> "_Line":
        return session.keep((self.address, self.limits), lambda: _Line(self, session))

    async def _live(self, session: Session, question: Question) -> Reply:
        with Call() as call:
            line = self._line(session)
            await session.budget.admit(self.name)
            try:
                reply = call.reply = await line.ask(question)
            finally:
                session.budget.settle(self.name, call.reply)
            call.seconds = reply.seconds or 0
            if session.cache:
                session.cache.note_model(self, reply.model)
            return reply

    async def _cached(self, session: Session, question: Question) -> Reply:
        if session.cache is None:
            return await self._live(session, question)
        meter, asked = current_meter(), fingerprint((self.name, question))
        key = f"reply:{asked}:{meter.trial}:{meter.repeats(asked)}" if meter else f"reply:{asked}"
        with Call() as call:
            if entry := session.cache.get(key, self):
                call.reply, call.reused = msgspec.convert(entry.value, Reply), True
                return call.reply
        reply = await self._live(session, question)
        if reply.finish_reason != "refusal" and (reply.text or reply.tool_calls):
            session.cache.put(key, self, reply, reply.model)
        return reply


class _Line:
    """What a session has learned about calling one model."""

    def __init__(self, chat: Chat, session: Session) -> None:
        address = chat.address
        self._name, self._model, self._halt = chat.name, address.model, session.halt
        self._send = _sender(address, session)
        self._caller = session.caller(chat.name, chat.url or address.provider_name, chat.limits, address.key_to_check)
        self._prices = PriceList(address, session.prices)
        self._dialect = Dialect.of(address)
        self._gave_json = False

    async def ask(self, question: Question) -> Reply:
        dialect = first = self._dialect
        while True:
            try:
                reply, seconds = await self._caller.call(partial(self._attempt, dialect.request(self._model, question)))
                break
            except Failure as failure:
                if failure.kind is Kind.FILTERED:
                    return filtered_reply(failure)
                dialect = dialect.after(failure, question) or self._fail(failure, question)
        # One odd request must not change how a judge that has been working is asked.
        if dialect is not first and not (self._gave_json and dialect.json_mode != first.json_mode):
            self._dialect = dialect
        self._gave_json |= question.schema is not None
        reply.seconds = min(seconds, reply.seconds or seconds)
        reply.cost = self._prices.cost(reply)
        return reply

    async def _attempt(self, request: Json) -> Reply:
        try:
            return await self._send(request)
        except Failure as failure:
            if failure.kind is Kind.TRANSIENT and "response_format" in request and is_about_format(failure):
                failure.kind = Kind.REJECTED  # some servers say so with a 500
            raise

    def _fail(self, failure: Failure, question: Question) -> Any:
        said = str(failure)
        for setting in question.settings:
            named = failure.param == setting or any(f"{mark}{setting}{mark}" in said for mark in "'\"`")
            # An output limit may be too high for one long prompt only.
            if failure.kind is Kind.REJECTED and named and not setting.endswith("tokens"):
                self._halt.stop(f"{said.rstrip('.')}. Change or remove the setting {setting!r}.")
        raise CallFailed(said) from None


def _sender(address: Address, session: Session) -> Callable[[Json], Awaitable[Reply]]:
    if address.provider.native:
        try:
            from evalnb.models.native import NativeSender

            return NativeSender(address, session)
        except ImportError:
            raise RunStopped(f"{address.provider_name} needs an extra: pip install 'evalnb[providers]'") from None
    from evalnb.models.transport import Target

    client, target = session.client, Target(address.chat_url(), address.chat_headers())

    async def send(request: Json) -> Reply:
        return read_reply(await client.send(target, request))

    return send
