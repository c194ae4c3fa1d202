"""The four retrieval metrics, in two judge calls.

One call sees the answer and never the reference. The other sees the reference and never the answer, so its cached
verdict still holds after a change of prompt or model. Code cuts both texts into claims, and so knows how many
verdicts are due.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any

from evalnb.metrics import lexical
from evalnb.metrics.claims import (
    claims_of,
    evidence,
    no_claim,
    precision_grade,
    states_nothing,
    support_summary,
)
from evalnb.metrics.judge import Question
from evalnb.metrics.judged import (
    JudgedMetric,
    calls_made,
    material,
    numbered,
    one_of,
    prompt,
    reasoned,
    record,
    verdicts,
)
from evalnb.metrics.metric import Grade, Metric, no_reference, spec_of
from evalnb.project.language import tr
from evalnb.records import Case, Trace

_SUPPORT = ("supported", "unsupported", "unsure")
_RELEVANCY = {"full": 1.0, "mostly": 0.75, "partly": 0.4, "none": 0.0}


def _ask_grounding(case: Case, trace: Trace) -> Question:
    claims = claims_of(trace.output)
    shown = material(case, contexts=trace.contexts, tool_calls=calls_made(trace), answer=numbered(claims))
    schema = record(
        claims=verdicts(len(claims), *_SUPPORT, "no_claim"), relevancy=reasoned(verdict=one_of(*_RELEVANCY))
    )
    return Question(prompt("grounding"), shown, schema)


def _ask_retrieval(case: Case, trace: Trace) -> Question:
    statements = [statement for reference in case.references for statement in claims_of(reference)]
    contexts = evidence(trace)
    shown = material(case, reference=numbered(statements), contexts=numbered(contexts))
    relevance = verdicts(len(contexts), "relevant", "irrelevant")
    if not statements:
        return Question(prompt("retrieval_without_reference"), shown, record(contexts=relevance))
    schema = record(statements=verdicts(len(statements), *_SUPPORT), contexts=relevance)
    return Question(prompt("retrieval"), shown, schema)


def _share_supported(claims: list[dict[str, Any]]) -> float:
    return sum(claim["verdict"] == "supported" for claim in claims) / len(claims)


def _rag_metric(kind: str, name: str, ask: Callable[[Case, Trace], Question], **parts: Any) -> Metric:
    other_prompt = prompt("retrieval_without_reference") if kind == "context_precision" else None
    return JudgedMetric(name, spec_of(kind, name), ask=ask, options=(kind, other_prompt), **parts)


def faithfulness(*, name: str = "faithfulness") -> Metric:
    """The share of the answer's claims that its contexts and tool results support. Unsure is not supported."""

    def settle(case: Case, trace: Trace) -> Grade | None:
        return no_claim() if all(map(states_nothing, claims_of(trace.output))) else None

    def read(case: Case, trace: Trace, reply: dict[str, Any]) -> Grade:
        ruled = zip(claims_of(trace.output), reply["claims"], strict=True)
        claims = [{"text": text} | it for text, it in ruled if it["verdict"] != "no_claim" and not states_nothing(text)]
        if not claims:
            return no_claim()
        if not (case.history or evidence(trace)):
            claims = [claim | {"verdict": "unsupported", "reason": tr("There is no context.")} for claim in claims]
        reason = support_summary(claims, tr("{n} of {total} claims supported."))
        return Grade(_share_supported(claims), reason, {"claims": claims})

    return _rag_metric("faithfulness", name, _ask_grounding, settle=settle, read=read, offline=lexical.faithfulness)


def answer_relevancy(*, name: str = "answer_relevancy") -> Metric:
    """How well the answer addresses the question, true or not: 1, 0.75, 0.4 or 0."""

    def settle(case: Case, trace: Trace) -> Grade | None:
        return None if claims_of(trace.output) else Grade(0.0, tr("The answer is empty."))

    def read(case: Case, trace: Trace, reply: dict[str, Any]) -> Grade:
        return Grade(_RELEVANCY[reply["relevancy"]["verdict"]], reply["relevancy"]["reason"])

    return _rag_metric("answer_relevancy", name, _ask_grounding, settle=settle, read=read, offline=lexical.relevancy)


def context_recall(*, name: str = "context_recall") -> Metric:
    """The share of the reference's statements found in the contexts and tool results; the best of several."""

    def settle(case: Case, trace: Trace) -> Grade | None:
        if not any(map(claims_of, case.references)):
            return no_reference()
        if evidence(trace):
            return None
        statements = [{"text": text, "verdict": "unsupported"} for text in claims_of(case.references[0])]
        return Grade(0.0, tr("Nothing was retrieved."), {"statements": statements})

    def read(case: Case, trace: Trace, reply: dict[str, Any]) -> Grade:
        ruled = iter(reply["statements"])
        by_reference = [
            [{"text": text} | verdict for text, verdict in zip(texts, islice(ruled, len(texts)), strict=True)]
            for texts in map(claims_of, case.references)
        ]
        best = max(filter(None, by_reference), key=_share_supported)
        reason = support_summary(best, tr("{n} of {total} reference statements supported."))
        return Grade(_share_supported(best), reason, {"statements": best})

    return _rag_metric("context_recall", name, _ask_retrieval, settle=settle, read=read, offline=lexical.recall)


def context_precision(*, name: str = "context_precision") -> Metric:
    """Average precision over the ranked contexts: 1 when every relevant one comes before every irrelevant one."""

    def settle(case: Case, trace: Trace) -> Grade | None:
        return None if evidence(trace) else Grade(None, tr("Nothing was retrieved, so there is no ranking."))

    def read(case: Case, trace: Trace, reply: dict[str, Any]) -> Grade:
        judged = [{"relevant": it["verdict"] == "relevant", "reason": it["reason"]} for it in reply["contexts"]]
        return precision_grade(trace, judged)

    return _rag_metric("context_precision", name, _ask_retrieval, settle=settle, read=read, offline=lexical.precision)
