"""promptfoo's assertions, as a case's checks, rubrics and reference. None is ever run as code."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from evalnb.formats import cells
from evalnb.formats.table import Row
from evalnb.records import Check

_CHECKS = ("equals", "contains", "icontains", "contains-any", "contains-all", "starts-with", "regex", "is-json")
_LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
_RUBRICS = ("llm-rubric", "model-graded-closedqa", "g-eval")
_REFERENCES = ("factuality", "model-graded-factuality", "similar", "context-recall")
_OTHERS = (
    r"javascript|python|ruby|webhook|latency|cost|levenshtein|perplexity(?:-score)?|rouge-n|bleu|gleu|meteor|"
    r"classifier|moderation|guardrails|select-best|max-score|finish-reason|word-count|answer-relevance|"
    r"(?:is|contains|context|trace|tool-call|conversation|search)-[a-z0-9-]+"
)
_TYPES = "|".join((*_CHECKS, *_LISTS, *_RUBRICS, *_REFERENCES, "grade", "fn", "eval", _OTHERS))
_CELL = re.compile(rf"((?:not-)?(?:{_TYPES}))(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)
_VARIABLE = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")


def of_cell(cell: str) -> Row:
    """The assertion in an `__expected` cell. Text that starts with no known type must be the whole answer."""
    if not (found := _CELL.fullmatch(cell.strip())):
        return {"type": "equals", "value": cell.strip()}
    kind = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}.get(found[1], found[1])
    return {"type": kind, "value": found[2] and found[2].strip()}


def filled(template: Any, variables: Row) -> Any:
    """A value with its `{{variables}}` filled in. LookupError where that takes a template engine or a file."""
    if isinstance(template, list):
        return [filled(item, variables) for item in template]
    if not isinstance(template, str):
        return template
    if template.startswith(("file://", "package:")) or re.search(r"\{[{%]", _VARIABLE.sub("", template)):
        raise LookupError(template)
    return _VARIABLE.sub(lambda found: cells.text(variables[found[1]]), template)


def carry(assertions: Iterable[Row], variables: Row) -> tuple[Row, list[str]]:
    """The fields of a case that assertions amount to, and the types of those that have no place."""
    fields: Row = {"checks": [], "rubrics": [], "reference": [], "expected_tools": []}
    left_out = []
    for assertion in _flat(assertions):
        kind = str(assertion.get("type") or "$ref")
        try:
            field, values = _carried(kind, filled(assertion.get("value"), variables), assertion)
            fields[field] += values
        except LookupError:
            left_out.append(kind)
    return fields, left_out


def _flat(assertions: Iterable[Row]) -> Iterator[Row]:
    for assertion in assertions:
        if assertion.get("type") == "assert-set" and "threshold" not in assertion:
            yield from _flat(assertion["assert"])
        else:
            yield assertion


def _carried(kind: str, value: Any, assertion: Row) -> tuple[str, list[Any]]:
    negate, kind = kind.startswith("not-"), kind.removeprefix("not-")
    if assertion.get("transform") or assertion.get("weight") == 0 or (value is None and kind != "is-json"):
        raise LookupError(kind)
    if kind in _LISTS:
        value = list(map(cells.text, cells.items(value, ",")))
    if kind in ("icontains-any", "icontains-all"):
        either = (
            "|".join(map(re.escape, value))
            if kind.endswith("any")
            else "^" + "".join(f"(?=.*{re.escape(v)})" for v in value)
        )
        return "checks", [Check("regex", f"(?is){either}", negate)]
    if kind == "is-json":
        return "checks", [Check("json", cells.structure(value) or None, negate)]
    if kind == "equals" and isinstance(value, dict | list):
        return "checks", [Check("json", {"const": value}, negate)]
    if kind in _CHECKS:
        return "checks", [Check(kind.replace("-", "_"), value if kind in _LISTS else cells.text(value), negate)]
    texts = list(map(cells.text, value if isinstance(value, list) else [value]))
    if kind == "tool-call-f1" and not negate:
        return "expected_tools", cells.items(value, ",")
    if kind in _RUBRICS:
        return "rubrics", [f"This does not hold: {text}" if negate else text for text in texts]
    if kind in _REFERENCES and not negate:
        return "reference", texts
    raise LookupError(kind)
