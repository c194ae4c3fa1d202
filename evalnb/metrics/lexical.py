"""The offline judge: word overlap in place of a model. It cannot see a negation or a paraphrase."""

from typing import Any

from evalnb.metrics.claims import NO_CLAIM, abstains, claims_of, evidence, precision_grade, states_nothing
from evalnb.metrics.metric import Grade
from evalnb.metrics.terms import terms
from evalnb.records import Case, Trace

_SUPPORTED = 0.7
_RELEVANT = 0.4


def _share(wanted: set[str], known: set[str]) -> float:
    return len(wanted & known) / len(wanted) if wanted else 0.0


def _held_against(texts: list[str], known: set[str]) -> tuple[float, list[dict[str, Any]]]:
    shares = [_share(terms(text), known) for text in texts]
    claims = [
        {"text": text, "verdict": "supported" if share >= _SUPPORTED else "unsupported"}
        for text, share in zip(texts, shares, strict=True)
    ]
    return sum(shares) / len(shares), claims


def faithfulness(case: Case, trace: Trace) -> Grade:
    texts = [text for text in claims_of(trace.output) if not states_nothing(text) and terms(text)]
    if not texts:
        return NO_CLAIM
    value, claims = _held_against(texts, terms("\n".join(evidence(trace))))
    return Grade(value, f"Lexical: {value:.0%} of the answer's words are in the contexts.", {"claims": claims})


def recall(case: Case, trace: Trace) -> Grade:
    known = terms("\n".join(evidence(trace)))
    value, found = max((_held_against(claims_of(text), known) for text in case.references), key=lambda pair: pair[0])
    return Grade(value, f"Lexical: {value:.0%} of the reference's words are in the contexts.", {"statements": found})


def precision(case: Case, trace: Trace) -> Grade:
    wanted = [terms(text) for reference in case.references or [case.input] for text in claims_of(reference)]
    judged = [{"relevant": any(_share(one, terms(text)) >= _RELEVANT for one in wanted)} for text in evidence(trace)]
    grade = precision_grade(trace, judged)
    return Grade(grade.value, f"Lexical: {grade.reason}", grade.details)


def relevancy(case: Case, trace: Trace) -> Grade:
    if any(map(abstains, claims_of(trace.output))):
        return Grade(0.0, "Lexical: the answer says that it does not know.")
    share = _share(terms(case.input), terms(trace.output))
    return Grade(min(1.0, 2 * share), f"Lexical: the answer takes up {share:.0%} of the question's words.")


def correctness(case: Case, trace: Trace) -> Grade:
    share = max(_share(terms(reference), terms(trace.output)) for reference in case.references)
    return Grade(share, f"Lexical: the answer has {share:.0%} of the reference's words.")
