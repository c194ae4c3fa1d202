"""The model that grades, and one question put to it."""

from typing import TYPE_CHECKING, Any

import msgspec

from evalnb.metrics.replies import UnreadableReply, read_reply
from evalnb.models.failures import CallFailed
from evalnb.project.config import JudgeConfig, load_config
from evalnb.records import EvalnbError, Usage, fingerprint

if TYPE_CHECKING:
    from evalnb.models.chat import Chat, Reply

OFFLINE = "offline"
ATTEMPTS = 3

_RAW_CHARACTERS = 10_000
_REMINDER = "\n\n(An earlier reply could not be used: {problem} Reply with the one JSON object only.)"


class Question(msgspec.Struct, frozen=True):
    """One call to a judge. The graded text is in `material` alone."""

    instructions: str
    material: str
    schema: dict[str, Any]


class Ruling(msgspec.Struct):
    """A judge's reply that fits the question's schema, or the error that took its place, and what it cost."""

    reply: dict[str, Any] | None = None
    repaired: bool = False
    error: str = ""
    raw: str | None = None
    model: str | None = None
    usage: Usage | None = None
    cost: float | None = None
    cached: bool = False

    def count(self, reply: "Reply") -> None:
        """Add what one more attempt used."""
        usage = reply.usage or Usage(calls=1)
        if self.usage is None:
            self.usage, self.cost = usage, reply.cost
        else:
            self.usage += usage
            self.cost = None if self.cost is None or reply.cost is None else self.cost + reply.cost
        self.model = reply.model


class Judge:
    """The model that grades, as `provider:model`. `Judge("offline")` compares words and needs no model.

    `settings`, such as `temperature=0`, go with every call and are part of the pin; none is sent unasked.
    """

    def __init__(self, name: str, *, base_url: str | None = None, api_key: str | None = None, **settings: Any) -> None:
        self._chat: Chat | None = None
        if not isinstance(name, str):
            raise EvalnbError(f"A judge is named like 'openai:gpt-4o' or 'offline', not {name!r}.")
        if name.strip().lower() == OFFLINE:
            if base_url or api_key or settings:
                raise EvalnbError("The offline judge calls no model, so it takes no base URL, key or settings.")
            self.name, self.settings = OFFLINE, {}
        else:
            from evalnb.models import chat

            self._chat = chat.Chat(name, base_url=base_url, api_key=api_key, **settings)
            self.name, self.settings = self._chat.name, dict(self._chat.settings)

    @property
    def offline(self) -> bool:
        """Whether this is the lexical judge."""
        return self._chat is None

    @property
    def base_url(self) -> str | None:
        """The one that was given, without credentials."""
        return self._chat.url if self._chat and self._chat.address.base_url else None

    def __repr__(self) -> str:
        return f"Judge({self.name!r})"

    async def prepare(self) -> None:
        """Load what calls need, and raise RunStopped if a key is missing. It sends nothing."""
        if self._chat:
            await self._chat.prepare()

    async def ask(self, question: Question, trial: int) -> Ruling:
        """The judge's ruling, from the cache if this trial has asked the same before. Errors are never cached."""
        chat = self._chat
        assert chat is not None
        if (cache := chat.cache) is None:
            return await _ask_live(chat, question)
        key = fingerprint((question, trial))  # the cache adds the model, its URL and its settings
        if entry := cache.get(key, chat):
            return Ruling(entry.value["reply"], entry.value["repaired"], model=entry.model, cached=True)
        ruling = await _ask_live(chat, question)
        if ruling.reply is not None:
            cache.put(key, chat, {"reply": ruling.reply, "repaired": ruling.repaired}, ruling.model)
        return ruling


async def _ask_live(chat: "Chat", question: Question) -> Ruling:
    ruling, reminder = Ruling(), ""
    for _ in range(ATTEMPTS):
        messages = [
            {"role": "system", "content": question.instructions},
            {"role": "user", "content": question.material + reminder},
        ]
        try:
            reply = await chat.complete(messages, schema=question.schema)
        except CallFailed as error:
            return msgspec.structs.replace(ruling, error=f"The judge's call failed: {error}")
        ruling.count(reply)
        if reply.refusal or reply.finish_reason == "refusal":
            ruling.raw = (reply.refusal or reply.text)[:_RAW_CHARACTERS]
            return msgspec.structs.replace(ruling, error="The judge refused to grade this answer.")
        cut_off = reply.finish_reason == "length"
        try:
            ruling.reply, ruling.repaired = read_reply(reply.text, question.schema, question.material, cut_off=cut_off)
            return ruling
        except UnreadableReply as problem:
            ruling.raw = reply.text[:_RAW_CHARACTERS]
            ruling.error = f"The judge gave no usable verdict in {ATTEMPTS} attempts: {problem}"
            reminder = _REMINDER.format(problem=problem)
    return ruling


def find_judge(given: "Judge | str | None") -> Judge | None:
    """The judge that was given, else the project's. Naming the project's judge brings its URL and settings too."""
    if isinstance(given, Judge):
        return given
    configured = load_config().judge
    if isinstance(configured, JudgeConfig) and given in (None, configured.model):
        return Judge(configured.model, base_url=configured.base_url, **configured.settings)
    name = configured if given is None else given
    return None if name is None else Judge(name)  # type: ignore[arg-type]
