"""The offline judge: word overlap in place of a model. It cannot see a negation or a paraphrase."""

from collections.abc import Set
from typing import Any

from evalnb.metrics.claims import abstains, claims_of, evidence, no_claim, precision_grade, states_nothing
from evalnb.metrics.metric import Grade
from evalnb.metrics.terms import terms
from evalnb.metrics.text import normalized, words
from evalnb.project.language import tr
from evalnb.records import Case, Trace

# Shares of a text's terms that must be found.
_SUPPORTED = 0.7
_RELEVANT = 0.4
_CORRECT = 0.8
_ON_TOPIC = 0.5


def _overlap(wanted: Set[str], known: Set[str]) -> float:
    """The share of `wanted` that is known. A wrong figure changes few words, so missing numbers cost up to half."""
    if not wanted:
        return 0.0
    numbers = {term for term in wanted if term[0].isdigit()}
    lost = len(numbers - known) / len(numbers) if numbers else 0
    return len(wanted & known) / len(wanted) * (1 - lost / 2)


def _known(trace: Trace) -> Set[str]:
    return frozenset().union(*map(terms, evidence(trace)))


def _support(texts: list[str], known: Set[str]) -> tuple[float, list[dict[str, Any]]]:
    """The mean overlap of some claims, weighted by their lengths, and a verdict on each."""
    overlaps = [_overlap(terms(text), known) for text in texts]
    weights = [len(terms(text)) for text in texts]
    value = sum(overlap * weight for overlap, weight in zip(overlaps, weights, strict=True)) / sum(weights)
    return value, [_claim(text, overlap, known) for text, overlap in zip(texts, overlaps, strict=True)]


def _claim(text: str, overlap: float, known: Set[str]) -> dict[str, Any]:
    if absent := sorted(term for term in terms(text) - known if term[0].isdigit()):
        reason = tr("Lexical: no context has {numbers}.", numbers=", ".join(absent[:5]))
        return {"text": text, "verdict": "unsupported", "reason": reason}
    if overlap < _SUPPORTED:
        return {"text": text, "verdict": "unsupported", "reason": _overlapping(overlap)}
    return {"text": text, "verdict": "supported"}


def _overlapping(share: float) -> str:
    return tr("Lexical: word overlap of {share:.0%}.", share=share)


def faithfulness(case: Case, trace: Trace) -> Grade:
    """How much of the answer's wording is in the evidence."""
    texts = [text for text in claims_of(trace.output) if terms(text) and not states_nothing(text)]
    if not texts:
        return no_claim()
    value, claims = _support(texts, _known(trace))
    reason = tr("Lexical: the answer's words overlap the contexts by {share:.0%}.", share=value)
    return Grade(value, reason, {"claims": claims})


def recall(case: Case, trace: Trace) -> Grade:
    """How much of a reference's wording is in the evidence."""
    known = _known(trace)
    worded = [texts for reference in case.references if (texts := list(filter(terms, claims_of(reference))))]
    if not worded:
        return Grade(None, tr("Lexical: the reference has no words to look for."))
    value, found = max((_support(texts, known) for texts in worded), key=lambda support: support[0])
    reason = tr("Lexical: the reference's words overlap the contexts by {share:.0%}.", share=value)
    return Grade(value, reason, {"statements": found})


def precision(case: Case, trace: Trace) -> Grade:
    """A context is relevant if it has much of one statement of the reference, or without one, of the question."""
    wanted = [terms(text) for source in case.references or [case.input] for text in claims_of(source)]
    if not any(wanted):
        return Grade(None, tr("Lexical: neither a reference nor the question has words to look for."))
    best = [max(_overlap(statement, terms(context)) for statement in wanted) for context in evidence(trace)]
    judged = [{"relevant": share >= _RELEVANT, "reason": _overlapping(share)} for share in best]
    grade = precision_grade(trace, judged)
    return Grade(grade.value, tr("Lexical: {reason}", reason=grade.reason), grade.details)


def relevancy(case: Case, trace: Trace) -> Grade:
    """How much of the question the answer takes up. Good answers repeat only some of it."""
    said = claims_of(trace.output)
    if any(map(abstains, said)) and all(map(states_nothing, said)):
        return Grade(0.0, tr("Lexical: the answer only says that it does not know."))
    # A question's figures, such as an order's price, need not come back in its answer.
    asked = [{term for term in terms(text) if not term[0].isdigit()} for text in (case.input, *claims_of(case.input))]
    if not asked[0] or states_nothing(case.input):
        return Grade(None, tr("Lexical: the question has no words to look for."))
    share = max(_overlap(part, terms(trace.output)) for part in asked if part)
    reason = tr("Lexical: the answer takes up {share:.0%} of the question's words.", share=share)
    return Grade(min(1.0, share / _ON_TOPIC), reason)


def correctness(case: Case, trace: Trace) -> Grade:
    """How much of the nearest reference the answer has."""
    share = max(_reference_overlap(reference, trace.output) for reference in case.references)
    reason = tr("Lexical: the reference's words overlap the answer by {share:.0%}.", share=share)
    return Grade(min(1.0, share / _CORRECT), reason)


def _reference_overlap(reference: str, answer: str) -> float:
    if wanted := terms(reference):
        return _overlap(wanted, terms(answer))
    spoken = words(reference)  # all filler, such as "Yes" or "The Who"
    return float(set(spoken) <= set(words(answer)) if spoken else normalized(reference) in normalized(answer))
