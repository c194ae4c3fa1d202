"""Wording a chat request so that this server accepts it."""

import re
from functools import lru_cache
from typing import Any

import msgspec

from evalnb.models.failures import Failure, Kind
from evalnb.models.providers import Address, JsonMode
from evalnb.records.trace import as_text

Json = dict[str, Any]

_WEAKER: dict[JsonMode, JsonMode] = {"json_schema": "json_object", "json_object": "prompt"}
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_ABOUT_FORMAT = re.compile(r"response.?format|json.?(schema|object|mode)|grammar|structured.output", re.I)
_ABOUT_LENGTH = re.compile(r"context.(length|size|window)|too (long|large)", re.I)


class Question(msgspec.Struct, frozen=True):
    """One chat request, in no server's dialect."""

    messages: list[Json]
    tools: list[Json] | None
    schema: Json | None
    settings: Json


class Dialect(msgspec.Struct, frozen=True):
    """How a server is asked for JSON, and its name for the output limit (None: the one that the user wrote)."""

    json_mode: JsonMode
    limit_field: str | None

    @classmethod
    def of(cls, address: Address) -> "Dialect":
        """The dialect to try first. Several servers ignore the limit's newer name without a word."""
        as_written = address.provider_name in ("openai", "azure", "")
        return cls(address.provider.json_mode, None if as_written else "max_tokens")

    def request(self, model: str, question: Question) -> Json:
        body = {"model": model, "messages": question.messages, **question.settings}
        if self.limit_field:
            body = {self.limit_field if name in _LIMIT_FIELDS else name: value for name, value in body.items()}
        if question.tools:
            body["tools"] = question.tools
        if question.schema is not None:
            body.update(self._asking_for_json(question.messages, question.schema))
        return body

    def _asking_for_json(self, messages: list[Json], schema: Json) -> Json:
        if self.json_mode == "json_schema":
            wanted = {"name": "reply", "schema": schema, "strict": _is_strict_json(msgspec.json.encode(schema))}
            return {"response_format": {"type": "json_schema", "json_schema": wanted}}
        instruction = f"Reply with one JSON object and nothing else. It must fit this schema:\n{as_text(schema)}"
        first, *rest = messages
        if first.get("role") == "system" and isinstance(first.get("content"), str):
            told = [{**first, "content": f"{first['content']}\n\n{instruction}"}, *rest]
        else:
            told = [{"role": "system", "content": instruction}, *messages]
        return {"messages": told} | ({} if self.json_mode == "prompt" else {"response_format": {"type": "json_object"}})

    def after(self, failure: Failure, question: Question) -> "Dialect | None":
        """Another dialect that is worth a try, when this one may be why the request failed."""
        said = f"{failure.param} {failure}"
        if failure.kind is Kind.REJECTED and self.limit_field is None:
            written = next((name for name in _LIMIT_FIELDS if name in question.settings), None)
            if written and written in said and re.search(r"supported|unknown|unrecognized|permitted", said, re.I):
                return Dialect(self.json_mode, _LIMIT_FIELDS[written == "max_tokens"])
        unexplained = failure.status in (400, 422) and not failure.param and not _ABOUT_LENGTH.search(said)
        if question.schema is not None and self.json_mode in _WEAKER and (unexplained or is_about_format(failure)):
            return Dialect(_WEAKER[self.json_mode], self.limit_field)
        return None


def is_about_format(failure: Failure) -> bool:
    """Whether the server complains of how JSON was asked for."""
    return bool(failure.status and _ABOUT_FORMAT.search(f"{failure.param} {failure}"))


@lru_cache(maxsize=256)
def _is_strict_json(schema: bytes) -> bool:
    return _is_strict(msgspec.json.decode(schema))


def _is_strict(schema: Any) -> bool:
    """OpenAI enforces a schema only if each object is closed and requires all its properties, and rejects others."""
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or len(schema.get("required", ())) != len(schema.get("properties", ()))
    ):
        return False
    return all(_is_strict(part) for part in schema.values() if isinstance(part, dict | list))
