"""Metrics that compare text and need no judge."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from evalnb.metrics.matching import compiled_pattern, json_fault, pattern_found, schema_errors
from evalnb.metrics.metric import Grade, Metric, PlainMetric, Ungradable, no_reference
from evalnb.metrics.text import normalized, words
from evalnb.project.language import tr
from evalnb.records import Case, Check, EvalnbError, Trace, did_you_mean
from evalnb.records.trace import as_text

_FINAL_STOP = ".。!！ "


def _best_of_references(
    kind: str, name: str, compare: Callable[[str, str], float], reason: Callable[[], str] = str
) -> Metric:
    def grade(case: Case, trace: Trace) -> Grade:
        if not (references := case.references):
            return no_reference()
        value = float(max(compare(trace.output, reference) for reference in references))
        return Grade(value, "" if value else reason())

    return PlainMetric(kind, name, grade)


def _same(answer: str, reference: str) -> bool:
    given, wanted = normalized(answer), normalized(reference)
    return (given.rstrip(_FINAL_STOP) or given) == (wanted.rstrip(_FINAL_STOP) or wanted)


def exact_match(*, name: str = "exact_match") -> Metric:
    """1 if the answer is a reference, apart from letter case, character width, spacing and a final stop."""
    return _best_of_references("exact_match", name, _same, lambda: tr("The answer equals no reference."))


def _holds(answer: str, part: str) -> bool:
    return normalized(part) in normalized(answer)


def contains(text: str | Sequence[str] | None = None, *, name: str = "contains") -> Metric:
    """The share of the given texts that the answer contains, in any letter case; with none, any one reference."""
    if text is None:
        return _best_of_references("contains", name, _holds, lambda: tr("The answer contains no reference."))
    wanted = _texts(text)
    if not wanted or not all(part.strip() for part in wanted):
        raise EvalnbError(f"Metric {name!r}: every answer contains an empty text. Give the text to look for.")

    def grade(case: Case, trace: Trace) -> Grade:
        absent = [part for part in wanted if not _holds(trace.output, part)]
        reason = tr("Not in the answer: {texts}.", texts=", ".join(absent)) if absent else ""
        return Grade(1 - len(absent) / len(wanted), reason)

    return PlainMetric("contains", name, grade, text=wanted)


def _refuse_if_faulty(name: str, build: Callable[[str], object], source: str) -> None:
    try:
        build(source)
    except Ungradable as error:
        raise EvalnbError(f"Metric {name!r}: {error}") from None


def regex(pattern: str, *, name: str = "regex") -> Metric:
    """1 if the pattern matches anywhere in the answer. A search that takes over a second is an error."""
    _refuse_if_faulty(name, compiled_pattern, pattern := as_text(pattern))

    def grade(case: Case, trace: Trace) -> Grade:
        if pattern_found(pattern, trace.output):
            return Grade(1.0)
        return Grade(0.0, tr("Nothing matches {pattern}.", pattern=pattern))

    return PlainMetric("regex", name, grade, blocks=True, pattern=pattern)


def json_schema(schema: dict[str, Any] | None = None, *, name: str = "json_schema") -> Metric:
    """1 if the answer is JSON, fenced or not, that fits the schema. References to other documents are refused."""
    if schema is not None:
        _refuse_if_faulty(name, schema_errors, as_text(schema))

    def grade(case: Case, trace: Trace) -> Grade:
        fault = json_fault(trace.output, schema)
        return Grade(0.0, fault) if fault else Grade(1.0)

    return PlainMetric("json_schema", name, grade, schema=schema)


def _f1(answer: str, reference: str, shared: Callable[[list[str], list[str]], int]) -> float:
    given, wanted = words(answer), words(reference)
    return 2 * shared(given, wanted) / (len(given) + len(wanted)) if wanted else _same(answer, reference)


def _in_common(given: list[str], wanted: list[str]) -> int:
    return (Counter(given) & Counter(wanted)).total()


def _in_sequence(given: list[str], wanted: list[str]) -> int:
    from rapidfuzz.distance import LCSseq

    return LCSseq.similarity(given, wanted)


def token_f1(*, name: str = "token_f1") -> Metric:
    """The F1 of the words that answer and reference share; the best of several references."""
    return _best_of_references("token_f1", name, lambda answer, reference: _f1(answer, reference, _in_common))


def rouge_l(*, name: str = "rouge_l") -> Metric:
    """The F1 of the longest sequence of words that answer and reference share; the best of several references."""
    return _best_of_references("rouge_l", name, lambda answer, reference: _f1(answer, reference, _in_sequence))


def _texts(value: Any) -> list[str]:
    return list(map(as_text, value)) if isinstance(value, list | tuple) else [as_text(value)]


_CHECKS: dict[str, Callable[[str, Any], bool]] = {
    "equals": lambda answer, value: answer.strip() == as_text(value).strip(),
    "contains": lambda answer, value: all(part in answer for part in _texts(value)),
    "icontains": lambda answer, value: all(_holds(answer, part) for part in _texts(value)),
    "contains_any": lambda answer, value: any(part in answer for part in _texts(value)),
    "contains_all": lambda answer, value: all(part in answer for part in _texts(value)),
    "starts_with": lambda answer, value: answer.lstrip().startswith(as_text(value)),
    "regex": lambda answer, value: pattern_found(as_text(value), answer),
    "json": lambda answer, value: json_fault(answer, None if value == "" else value) is None,
}


def _passes(check: Check, answer: str) -> bool:
    if check.kind not in _CHECKS:
        raise Ungradable(f"The case has an unknown check {check.kind!r}.{did_you_mean(check.kind, _CHECKS)}")
    if check.kind != "json" and (check.value is None or (check.kind != "equals" and check.value in ("", []))):
        raise Ungradable(f"The case's {check.kind} check has no value. Give it one in the dataset.")
    return _CHECKS[check.kind](answer, check.value) != check.negate


def _describe(check: Check) -> str:
    value = "" if check.value is None else f" “{as_text(check.value):.200}”"
    return f"{'not ' if check.negate else ''}{check.kind}{value}"


def checks(*, name: str = "checks") -> Metric:
    """The share of a case's own `checks` that its answer passes."""

    def grade(case: Case, trace: Trace) -> Grade:
        if not case.checks:
            return Grade(None, tr("The case has no checks."))
        failed = [_describe(check) for check in case.checks if not _passes(check, trace.output)]
        passed = len(case.checks) - len(failed)
        summary = tr("{n} of {total} checks passed.", n=passed, total=len(case.checks))
        which = tr("Failed: {checks}.", checks="; ".join(failed)) if failed else ""
        return Grade(passed / len(case.checks), f"{summary} {which}".rstrip())

    return PlainMetric("checks", name, grade, blocks=True)
