"""Reading a judge's reply without guessing: one JSON object that fits the schema, or an error."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec

_LANDMARK = re.compile(r"""</?think(?:ing)?>|\{(?=\s*(?:["']|\w+\s*:))""")
_LAYOUT = re.compile(r"""[\s"'\\]|\\[nrt]""")
_MAX_REPAIR_CHARACTERS = 20_000  # the lenient parser is slow


class UnreadableReply(Exception):
    """A reply holds no verdict; the message is a sentence that says why."""


def read_reply(text: str, schema: dict[str, Any], graded: str, *, cut_off: bool = False) -> tuple[dict[str, Any], bool]:
    """The verdict in a reply, and whether its JSON needed repair.

    `graded` is the text that the judge was shown, so that JSON quoted from it is not taken for the verdict.
    """
    try:
        whole = msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeEncodeError, RecursionError):
        whole = None
    if isinstance(whole, dict):
        return _conform(whole, schema, "the reply"), False
    if cut_off:
        raise UnreadableReply("the reply was truncated by the output limit; raise the judge's max_tokens.")
    if not text.strip():
        raise UnreadableReply("the reply was empty.")
    return _only_verdict(text, schema, graded)


def _only_verdict(text: str, schema: dict[str, Any], graded: str) -> tuple[dict[str, Any], bool]:
    found = _objects_after_thinking(text)
    if any(value is None for value, _, _ in found):
        raise UnreadableReply("its JSON is truncated or broken.")
    shown = _bare(graded)
    own = [
        (_conform(value, schema, "the reply"), repaired)
        for value, source, repaired in found
        if value.keys() & schema["properties"].keys() and (_bare(source) not in shown or _stands_alone(source, text))
    ]
    if not own:
        raise UnreadableReply("it holds no JSON verdict of the judge's own.")
    if any(verdict != own[0][0] for verdict, _ in own):
        raise UnreadableReply("it holds several different verdicts.")
    return own[0]


def _bare(text: str) -> str:
    return _LAYOUT.sub("", re.sub(r"\\[nrt]", "", text)).lower()


def _stands_alone(source: str, text: str) -> bool:
    return text.replace(source, "", 1).strip("` \n\r").lower() in ("", "json")


def _objects_after_thinking(text: str) -> list[tuple[Any, str, bool]]:
    """Each outermost object as (value, source, repaired), with None for a value that cannot be read."""
    found: list[tuple[Any, str, bool]] = []
    thinking = False
    for landmark, parsed in _landmarks(text):
        if parsed:
            found.append(parsed)
        elif landmark.group().startswith("</"):
            found, thinking = [], False
        elif not text[: landmark.start()].strip():
            thinking = True
    if thinking:
        raise UnreadableReply("it ends while the judge is still thinking.")
    return found


def _landmarks(text: str) -> Iterator[tuple[re.Match[str], tuple[Any, str, bool] | None]]:
    """Thinking tags and objects in order. A tag inside an object's strings is part of that object."""
    position, repairs_left = 0, 8
    while landmark := _LANDMARK.search(text, position):
        start, position = landmark.span()
        if landmark.group() != "{":
            yield landmark, None
            continue
        value, end, repaired = _parse_at(text, start, lenient=repairs_left > 0)
        repairs_left -= repaired
        position = max(position, end)
        yield landmark, (value, text[start:end], repaired)


def _parse_at(text: str, start: int, *, lenient: bool) -> tuple[Any, int, bool]:
    try:
        return *json.JSONDecoder().raw_decode(text, start), False
    except (ValueError, RecursionError):
        if not lenient:
            return None, start, False
    import json5  # allows \', single quotes and trailing commas, yet never completes or drops a value

    try:
        value, error, length = json5.parse(
            text[start : start + _MAX_REPAIR_CHARACTERS], consume_trailing=False, strict=False
        )
    except RecursionError:
        return None, start, True
    return (None, start, True) if error else (value, start + length, True)


def _conform(value: Any, schema: dict[str, Any], place: str) -> Any:
    """The value as the schema describes it. Only a reason may be missing; keys that it does not name are dropped."""
    kind = schema["type"]
    if "enum" in schema:
        label = value.strip().lower().replace(" ", "_") if isinstance(value, str) else None
        if label in schema["enum"]:
            return label
        wanted = f"one of {', '.join(schema['enum'])}"
    elif kind == "string":
        return "" if value is None else str(value).encode("utf-8", "replace").decode()
    elif kind == "object":
        if isinstance(value, dict):
            given = {"reason": value.get("explanation")} | value
            if missing := schema["properties"].keys() - given.keys():
                raise UnreadableReply(f"{place} lacks {', '.join(map(repr, sorted(missing)))}.")
            return {key: _conform(given[key], part, repr(key)) for key, part in schema["properties"].items()}
        wanted = "an object"
    elif kind == "array":
        if isinstance(value, list):
            if len(value) != schema["minItems"]:
                raise UnreadableReply(f"{place} has {len(value)} verdicts, where {schema['minItems']} were asked for.")
            return [_conform(item, schema["items"], f"an item of {place}") for item in value]
        wanted = "a list"
    else:
        low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
        if (number := _finite(value)) is not None and low <= number <= high:
            return number
        wanted = f"a number from {low:g} to {high:g}" if "minimum" in schema else "a number"
    raise UnreadableReply(f"{place} is {json.dumps(value):.80}, not {wanted}.")


def _finite(value: Any) -> float | None:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
