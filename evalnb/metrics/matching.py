"""Regular expressions and JSON schemas from users' files, run so that they can neither hang nor reach out."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn

import msgspec

from evalnb.metrics.metric import Ungradable
from evalnb.project.language import tr
from evalnb.records.trace import as_text

REGEX_SECONDS = 1.0
MAX_REPEATS = 100_000

_FENCED = r"\s*```(?:json|JSON)?\s*\n(.*)\n\s*```\s*"


@lru_cache(maxsize=256)
def compiled_pattern(pattern: str) -> Any:
    """A regular expression that can be given a time limit. Raises Ungradable for a faulty one."""
    import regex

    if _copies(pattern) > MAX_REPEATS:
        raise Ungradable(f"The pattern {pattern!r:.200} repeats a part over {MAX_REPEATS:,} times. Simplify it.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise Ungradable(f"The pattern {pattern!r:.200} is not a regular expression: {error}.") from None


def _copies(pattern: str) -> int:
    """At most how many copies of one part compiling makes: it writes out a minimum count, and nested ones multiply."""
    counts = [(bool(group), int(count)) for group, count in re.findall(r"(\)\s*)?\{\s*(\d{1,30})[\d,\s]*\}", pattern)]
    of_groups = math.prod(max(count, 1) for group, count in counts if group)
    return of_groups * max((count for group, count in counts if not group), default=1)


def pattern_found(pattern: str, text: str) -> bool:
    """Whether the pattern matches anywhere in the text."""
    try:
        return compiled_pattern(pattern).search(text, timeout=REGEX_SECONDS, concurrent=True) is not None
    except TimeoutError:
        raise Ungradable(f"The pattern {pattern!r:.200} took over {REGEX_SECONDS:g} s. Simplify it.") from None


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise ValueError("evalnb fetches no references; put that part under $defs")


@lru_cache(maxsize=256)
def schema_errors(schema: str) -> Callable[[Any], Any]:
    """A function that lists a value's faults under a schema, given as JSON. Raises Ungradable for a faulty schema."""
    import jsonschema_rs  # limits backtracking in a schema's patterns, which `jsonschema` cannot

    try:
        return jsonschema_rs.validator_for(msgspec.json.decode(schema), retriever=_refuse_to_fetch).iter_errors
    except (ValueError, RecursionError, msgspec.DecodeError, jsonschema_rs.ReferencingError) as error:
        raise Ungradable(f"The JSON schema cannot be used: {str(error).splitlines()[0]:.300}") from None


def json_fault(text: str, schema: Any = None) -> str | None:
    """Why a text, fenced or not, is not JSON that fits the schema; None if it is."""
    errors = None if schema is None else schema_errors(as_text(schema))
    fenced = re.fullmatch(_FENCED, text, re.DOTALL) if "```" in text[:20] else None
    try:
        value = msgspec.json.decode(fenced[1] if fenced else text)
    except (msgspec.DecodeError, UnicodeEncodeError, RecursionError):
        return tr("The answer is not JSON.")
    if errors is None or (error := next(errors(value), None)) is None:
        return None
    return f"At /{'/'.join(map(str, error.instance_path))}: {error.message:.300}."
