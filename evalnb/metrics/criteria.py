"""Metrics that have a judge weigh the whole answer: against a rubric, a reference or a user's own prompt."""

import re
from collections.abc import Callable
from string import Template
from typing import Any

from evalnb.metrics import lexical
from evalnb.metrics.judge import Question
from evalnb.metrics.judged import (
    JudgedMetric,
    Schema,
    as_json,
    calls_made,
    material,
    numbered,
    one_of,
    prompt,
    reasoned,
    record,
    verdicts,
)
from evalnb.metrics.metric import UNIT_SCALE, Grade, Metric, Scale, checked_scale, no_reference, spec_of
from evalnb.project.language import tr
from evalnb.records import Case, EvalnbError, Trace, did_you_mean

_CORRECTNESS = {"correct": 1.0, "partial": 0.5, "incorrect": 0.0}
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}|\{(\w+)\}")
_FIELDS: dict[str, Callable[[Case, Trace], str]] = {
    "input": lambda case, trace: case.input,
    "output": lambda case, trace: trace.output,
    "reference": lambda case, trace: "\n".join(case.references),
    "context": lambda case, trace: "\n\n".join(trace.contexts),
    "history": lambda case, trace: as_json(case.history),
    "tool_calls": lambda case, trace: as_json(calls_made(trace)),
    "agent_data": lambda case, trace: _exchange(case, trace),
}
_FIELDS |= {"prompt": _FIELDS["input"], "response": _FIELDS["output"], "contexts": _FIELDS["context"]}


def _exchange(case: Case, trace: Trace, **more: Any) -> str:
    shown = {"reference": case.references, "contexts": trace.contexts, "tool_calls": calls_made(trace)}
    return material(case, **shown, answer=trace.output, **more)


def _score_schema(scale: Scale | None) -> Schema:
    if scale is None:
        return reasoned(score={"type": "number"})
    low, high = (int(bound) if float(bound).is_integer() else bound for bound in scale)
    whole = isinstance(low, int) and isinstance(high, int) and high - low > 1
    return reasoned(score={"type": "integer" if whole else "number", "minimum": low, "maximum": high})


def _read_score(case: Case, trace: Trace, reply: dict[str, Any]) -> Grade:
    return Grade(reply["score"], reply["reason"])


def response_quality(*, name: str = "response_quality") -> Metric:
    """Accuracy, relevance and clarity, from 1 to 5. The judge sees the history, contexts and tool calls."""
    schema = _score_schema((1, 5))

    def ask(case: Case, trace: Trace) -> Question:
        return Question(prompt("response_quality"), _exchange(case, trace), schema)

    return JudgedMetric(name, spec_of("response_quality", name), ask=ask, read=_read_score, scale=(1, 5))


def rubric(name: str, criterion: str, *, scale: Scale = UNIT_SCALE, higher_is_better: bool = True) -> Metric:
    """How far a criterion in plain words, such as "Is polite.", holds for each answer."""
    if not isinstance(criterion, str) or not criterion.strip():
        raise EvalnbError(f"Rubric {name!r} needs its criterion as text, such as rubric('tone', 'Is polite.').")
    low, high = scale = checked_scale(name, scale)
    instructions = Template(prompt("rubric")).substitute(criterion=criterion.strip(), low=f"{low:g}", high=f"{high:g}")
    schema = _score_schema(scale)

    def ask(case: Case, trace: Trace) -> Question:
        return Question(instructions, _exchange(case, trace), schema)

    spec = spec_of("rubric", name, criterion=criterion, scale=scale, higher_is_better=higher_is_better)
    return JudgedMetric(name, spec, ask=ask, read=_read_score, scale=scale, higher_is_better=higher_is_better)


def rubrics(*, name: str = "rubrics") -> Metric:
    """The share of a case's own `rubrics` that its answer meets."""

    def settle(case: Case, trace: Trace) -> Grade | None:
        return None if case.rubrics else Grade(None, tr("The case has no rubrics."))

    def ask(case: Case, trace: Trace) -> Question:
        schema = record(rubrics=verdicts(len(case.rubrics), "met", "unmet"))
        return Question(prompt("rubrics"), _exchange(case, trace, rubrics=numbered(case.rubrics)), schema)

    def read(case: Case, trace: Trace, reply: dict[str, Any]) -> Grade:
        found = [
            {"text": text, "met": ruled["verdict"] == "met", "reason": ruled["reason"]}
            for text, ruled in zip(case.rubrics, reply["rubrics"], strict=True)
        ]
        unmet = [tr("Not met: “{text}” {reason}", **item).rstrip() for item in found if not item["met"]]
        met = len(found) - len(unmet)
        summary = tr("{n} of {total} rubrics met.", n=met, total=len(found))
        return Grade(met / len(found), " ".join([summary, *unmet]), {"rubrics": found})

    return JudgedMetric(name, spec_of("rubrics", name), ask=ask, read=read, settle=settle)


def answer_correctness(*, name: str = "answer_correctness") -> Metric:
    """1 if the answer gives what any one reference gives, 0.5 for part of it, else 0."""
    schema = reasoned(label=one_of(*_CORRECTNESS))

    def settle(case: Case, trace: Trace) -> Grade | None:
        if not case.references:
            return no_reference()
        return None if trace.output.strip() else Grade(0.0, tr("The answer is empty."))

    def ask(case: Case, trace: Trace) -> Question:
        return Question(prompt("correctness"), material(case, references=case.references, answer=trace.output), schema)

    def read(case: Case, trace: Trace, reply: dict[str, Any]) -> Grade:
        return Grade(_CORRECTNESS[reply["label"]], reply["reason"])

    spec = spec_of("answer_correctness", name)
    return JudgedMetric(name, spec, ask=ask, read=read, settle=settle, offline=lexical.correctness)


def prompt_metric(
    name: str,
    template: str,
    *,
    scale: Scale | None = UNIT_SCALE,
    higher_is_better: bool = True,
    system: str | None = None,
) -> Metric:
    """A judge prompt of your own. `system` goes before evalnb's request for a reason and a score.

    `{input}`, `{output}`, `{reference}`, `{context}`, `{history}`, `{tool_calls}` and `{agent_data}` (all of them as
    JSON) are filled in, as are `{prompt}` and `{response}`. Other braces stay as they are.
    """
    used = _placeholders(name, template)
    scale = None if scale is None else checked_scale(name, scale)
    request = Template(prompt("template")).substitute(range="{:g} to {:g}".format(*scale) if scale else "a number")
    instructions, schema = f"{system}\n\n{request}" if system else request, _score_schema(scale)

    def settle(case: Case, trace: Trace) -> Grade | None:
        return no_reference() if "reference" in used and not case.references else None

    def ask(case: Case, trace: Trace) -> Question:
        values = {field: _FIELDS[field](case, trace) for field in used}
        filled = _PLACEHOLDER.sub(lambda match: values.get(match[1] or match[2], match[0]), template)
        return Question(instructions, filled.encode("utf-8", "replace").decode(), schema)

    options: dict[str, Any] = {"scale": scale, "higher_is_better": higher_is_better}
    spec = spec_of("prompt_metric", name, template=template, system=system, **options)
    return JudgedMetric(name, spec, ask=ask, read=_read_score, settle=settle, options=template, **options)


def _placeholders(name: str, template: str) -> set[str]:
    if not isinstance(template, str):
        raise EvalnbError(f"Metric {name!r}: the prompt must be text, not {type(template).__name__}.")
    named = {doubled or single for doubled, single in _PLACEHOLDER.findall(template)}
    for word in sorted(named - _FIELDS.keys()):
        if (hint := did_you_mean(word, _FIELDS)).endswith("?") and _is_slip(word):
            raise EvalnbError(f"Metric {name!r}: the prompt's {{{word}}} would not be filled in.{hint}")
    if not named & {"output", "response", "agent_data", "tool_calls", "context", "contexts"}:
        raise EvalnbError(f"Metric {name!r}: the prompt never shows the answer. Put {{output}} where it belongs.")
    return named & _FIELDS.keys()


def _is_slip(word: str) -> bool:
    from difflib import get_close_matches

    return bool(get_close_matches(word.lower(), _FIELDS, cutoff=0.82))
