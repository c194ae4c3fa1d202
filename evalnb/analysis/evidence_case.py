"""All that there is to read about one case: each run's trials, with what changed marked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec

from evalnb.analysis.diagnosis_signs import missing_from, unsupported_claims, verdicts_in
from evalnb.analysis.evidence_diff import Diff, Piece, Span, pieces, word_diff
from evalnb.analysis.evidence_listing import Listing
from evalnb.analysis.evidence_reader import Material
from evalnb.metrics.tools import Step, align, describe_call
from evalnb.records import MEASURES, Answer, Case, Score, Trace
from evalnb.runs.run import Run


class Passage(msgspec.Struct, frozen=True, gc=False):
    """A retrieved context. `change` is against the baseline; `relevant` is the judge's view, if it gave one."""

    text: str
    change: Literal["kept", "gained", "lost"] = "kept"
    relevant: bool | None = None


class Point(msgspec.Struct, frozen=True, gc=False):
    """A claim, a statement of the reference or a rubric that the judge held against an answer."""

    kind: str
    """`claims`, `statements` or `rubrics`."""
    text: str
    reason: str


class Mark(msgspec.Struct, frozen=True, gc=False):
    """A score with the points that lowered it, and the judge's reply where that could not be read."""

    score: Score
    failed: list[Point]
    raw: str


class Call(msgspec.Struct, frozen=True, gc=False):
    """A tool call beside the one that it is held against. Where they differ, both are marked."""

    status: str
    """`match`, `wrong`, `missing` or `extra`."""
    text: list[Piece]
    expected: list[Piece]
    result: str | None


class Trial(msgspec.Struct, frozen=True, gc=False):
    """One answer. Its `calls` stand against the expected ones or, without any, the baseline's."""

    answer: Answer
    repeats: list[Answer]
    """The other trials that gave the very same answer and got the very same scores and reasons."""
    pieces: list[Piece]
    calls: list[Call]
    passages: list[Passage]
    marks: list[Mark]


class Side(msgspec.Struct, frozen=True, gc=False):
    """One run's trials of a case. The one nearest to the case's mean leads."""

    case: Case | None
    trials: list[Trial]


class Evidence(msgspec.Struct, frozen=True, gc=False):
    """A case as the newest run has it, and a side for each run."""

    case: Case
    sides: list[Side]


def case_evidence(listing: Listing, case_id: str, materials: Sequence[Material]) -> Evidence:
    """Each candidate's trials are held against the baseline's leading one, and that against the gravest candidate's."""
    gravest = listing.gravest(case_id)
    groups = [
        _alike(material, _typical_trial(listing, run, case_id) if len(material.answers) > 1 else 0)
        for run, material in zip(listing.runs, materials, strict=True)
    ]
    base = groups[0][0][0].trace if groups[0] else None
    diffs = [[_diff(base, alike[0].trace) if n else None for alike in of_run] for n, of_run in enumerate(groups)]
    opposite = diffs[listing.runs.index(gravest.run) if gravest else -1]
    sides = []
    for n, (run, material) in enumerate(zip(listing.runs, materials, strict=True)):
        changed = [diff.added if diff else [] for diff in diffs[n]]
        if n == 0 and opposite and opposite[0]:
            changed[0] = opposite[0].removed
        trials = [
            _trial(run, material, alike, spans, base if n else None)
            for alike, spans in zip(groups[n], changed, strict=True)
        ]
        sides.append(Side(material.case, trials))
    return Evidence(latest_case(case_id, materials), sides)


def latest_case(case_id: str, materials: Sequence[Material]) -> Case:
    """A case as the last run that has it words it."""
    return next((material.case for material in reversed(materials) if material.case), None) or Case(case_id, "")


def _typical_trial(listing: Listing, run: Run, case_id: str) -> int:
    own = [column for column in listing.columns if column.run is run]
    column = listing.gravest(case_id, own or listing.columns)
    return column.typical_trial(case_id, before=not own) if column else 0


def _alike(material: Material, leading: int) -> list[list[Answer]]:
    """The answers in groups that a reader could not tell apart, with the leading trial first."""
    if len(material.answers) == 1:
        return [material.answers]
    groups = defaultdict(list)
    for answer in sorted(material.answers, key=lambda answer: answer.trial != leading):
        said = answer.trace and (answer.trace.output, answer.trace.contexts, answer.trace.tool_calls)
        graded = [(score.value, score.status, score.reason, score.details) for score in _scores(material, answer)]
        groups[msgspec.json.encode([answer.error, said, graded])].append(answer)
    return list(groups.values())


def _scores(material: Material, answer: Answer) -> list[Score]:
    return [score for score in material.scores if score.trial == answer.trial and score.metric not in MEASURES]


def _diff(base: Trace | None, trace: Trace | None) -> Diff | None:
    return word_diff(base.output, trace.output) if base and trace and base.output else None


def _trial(run: Run, material: Material, alike: list[Answer], changed: list[Span], base: Trace | None) -> Trial:
    answer, *repeats = alike
    if (trace := answer.trace) is None:
        return Trial(answer, repeats, [], [], [], [])
    scores = _scores(material, answer)
    unsupported = [
        (start, start + len(claim))
        for claim in unsupported_claims(scores)
        if claim and (start := trace.output.find(claim)) >= 0
    ]
    return Trial(
        answer,
        repeats,
        pieces(trace.output, changed, unsupported),
        list(map(_call, _steps(run, material.case, trace, base))),
        _passages(trace, scores, base),
        [Mark(score, list(_failed(score)), str((score.details or {}).get("raw") or "")) for score in scores],
    )


def _steps(run: Run, case: Case | None, trace: Trace, base: Trace | None) -> list[Step]:
    if case and case.expected_tools is not None:
        return align(case.expected_tools, trace.tool_calls, **_alignment_options(run))
    if base:
        return align(base.tool_calls, trace.tool_calls)
    return [Step("match", None, call) for call in trace.tool_calls]


def _call(step: Step) -> Call:
    made, expected = (describe_call(call) if call else "" for call in (step.actual, step.expected))
    result = step.actual.result if step.actual else None
    if step.status != "wrong":
        return Call(step.status, [Piece(made or expected)], [], result)
    diff = word_diff(expected, made) or Diff([], [])
    return Call(step.status, pieces(made, diff.added), pieces(expected, diff.removed), result)


def _alignment_options(run: Run) -> dict[str, Any]:
    """Those that the run was graded with, so that the marks agree with the score."""
    for info in run.metrics.values():
        if isinstance(info.spec, dict) and info.spec.get("metric") == "tool_correctness":
            return {key: info.spec[key] for key in ("order", "arguments", "ignore") if key in info.spec}
    return {}


def _passages(trace: Trace, scores: Sequence[Score], base: Trace | None) -> list[Passage]:
    judged = next((found for score in scores if (found := verdicts_in(score, "contexts"))), [])
    relevant = [bool(each.get("relevant")) for each in judged] if len(judged) == len(trace.contexts) else []
    gained = missing_from(trace.contexts, base.contexts) if base else []
    lost = missing_from(base.contexts, trace.contexts) if base else []
    return [Passage(text, "lost") for text in lost] + [
        Passage(text, "gained" if text in gained else "kept", relevant[n] if relevant else None)
        for n, text in enumerate(trace.contexts)
    ]


def _failed(score: Score) -> Iterator[Point]:
    for kind in ("claims", "statements", "rubrics") if score.details else ():
        for each in verdicts_in(score, kind):
            if not (each.get("met") or each.get("verdict") == "supported"):
                yield Point(kind, str(each.get("text", "")), str(each.get("reason") or ""))
