"""JSON, as leniently as Python writes it and no more."""

import json
import sys
from collections import Counter
from typing import Any

from evalnb.project.reading import MAX_DEPTH, too_deep
from evalnb.records import EvalnbError


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {sys.intern(key): value for key, value in pairs}  # else each line of a file has keys of its own
    if len(mapping) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} appears twice")
    return mapping


# Unlike msgspec, this takes the NaN that other tools write for a failed score, and can see a repeated key.
_decode = json.JSONDecoder(object_pairs_hook=_distinct, strict=False).decode


def parse_json(text: str, where: str) -> Any:
    """Plain data from JSON; `where` names the source in errors."""
    try:
        data = _decode(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text[:-1] else ""
        near = text[max(error.pos - 20, 0) : error.pos + 20].strip()
        raise EvalnbError(
            f"{where} is not valid JSON: {error.msg} ({line}column {error.colno}, near {near!r}). "
            "Look there for a comment, a stray comma or quote, or a cut-off end."
        ) from None
    except ValueError as error:
        raise EvalnbError(f"{where}: {error}. Correct that.") from None
    except RecursionError:
        raise too_deep(where) from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        _refuse_depth(data, where)
    return data


def _refuse_depth(data: Any, where: str) -> None:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MAX_DEPTH):
        inner = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        if not (level := [item for item in inner if isinstance(item, dict | list)]):
            return
    raise too_deep(where)
