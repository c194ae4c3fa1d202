"""Why a run got worse, from its traces and with no model call."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from statistics import median
from typing import TYPE_CHECKING

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.diagnosis_chance import Evidence, Pairs, standing_out, tally
from evalnb.analysis.diagnosis_phrase import asides, shared_new_text
from evalnb.analysis.diagnosis_signs import Sign, examples, length
from evalnb.analysis.diagnosis_spread import Spread, movers, spread_of
from evalnb.analysis.diagnosis_wording import WORDING, Kind, filled, quoted
from evalnb.analysis.evidence_listing import leading_metric
from evalnb.analysis.evidence_reader import RunReader
from evalnb.analysis.phrases import counted, listed
from evalnb.analysis.statistics import sign_test
from evalnb.records.wording import Text, joined

if TYPE_CHECKING:
    import pandas as pd

MOST_READ = 1000
"""Of the worse cases, of the better ones, and of the run as a whole."""
_MOST_LEVEL = 60
_MOST_FINDINGS = 5
_REPLACING: tuple[Kind, ...] = ("refusal", "empty", "cut_off", "language")
"""With one of these the whole answer is another, so its length and its wording say no more."""


class Finding(msgspec.Struct, frozen=True):
    """One change that some of the worse cases share."""

    kind: Kind
    label: Text
    sentence: Text
    case_ids: list[str]
    """Worst first."""
    advice: Text
    quote: Text | None = None
    """An example from the traces. It alone holds a model's words."""


class Diagnosis(msgspec.Struct, frozen=True):
    """What changed in the cases that got worse. It is false, and says nothing, where none did."""

    findings: list[Finding] = []
    spread: Text | None = None
    """Whether the drop is broad, or sits in a few cases or one category."""
    advice: Text | None = None
    """Where to look next."""

    def sentences(self, *, answers: bool = True) -> list[Text]:
        """Everything in the order to read it. `answers=False` leaves out what a model wrote."""
        found = [
            joined([each.sentence, each.quote]) if answers and each.quote else each.sentence for each in self.findings
        ]
        return [*found, *filter(None, (self.spread, self.advice))]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each finding and case: `kind, finding, case_id`."""
        import pandas as pd

        rows = [(each.kind, each.label.en, case) for each in self.findings for case in each.case_ids]
        return pd.DataFrame(rows, columns=["kind", "finding", "case_id"])

    def __bool__(self) -> bool:
        return bool(self.findings or self.spread)

    def __str__(self) -> str:
        return "\n".join(map(str, self.sentences()))

    def _repr_html_(self) -> str:
        from evalnb.views.fragments import diagnosis_html

        return diagnosis_html(self)


def diagnose(comparison: Comparison) -> Diagnosis:
    """Group the worse cases by what changed in them. Reads no answer unless a case got worse."""
    every_worse, every_better, every_mixed = movers(comparison)
    if not every_worse or (metric := leading_metric(comparison)) is None:
        return Diagnosis()
    # The same share of each side, so that their counts stay comparable.
    share = min(1, MOST_READ / max(len(every_worse), len(every_better)))
    worse, better = (side[: math.ceil(len(side) * share)] for side in (every_worse, every_better))
    mixed = every_mixed[: MOST_READ - len(worse)] if share == 1 else []
    worse += mixed
    paired, moved = comparison.pairing.paired, {*every_worse, *every_better, *every_mixed}
    level = _evenly([case for case in paired if case not in moved], _MOST_LEVEL)
    read = partial(_read, RunReader(comparison.baseline), RunReader(comparison.candidate))
    lead = comparison.metrics[metric]
    evidence = Evidence(
        read([*worse, *better, *level]),
        worse,
        better,
        level,
        frozenset(mixed),
        clear=(lead.direction == "worse" and lead.general)
        or (len(every_worse) > len(every_better) and sign_test(len(every_worse), len(every_better)) < 0.01),
        changed=any(
            each.kind in ("prompt", "model", "parameter", "setting", "file") for each in comparison.differences
        ),
    )

    def whole_run() -> Pairs:
        sample = _evenly(paired, MOST_READ)
        unread = read([case for case in sample if case not in evidence.pairs])
        return {case: unread.get(case) or evidence.pairs[case] for case in sample}

    findings = _findings(evidence, whole_run, _Where(len(worse), len(every_worse) + len(every_mixed)))
    spread = spread_of(comparison.scores(metric))
    thin = max(run.record.trials for run in comparison.runs) == 1 and not comparison.candidate.record.confirmation
    return Diagnosis(
        findings, spread and spread.sentence, _advice(findings, spread, worse, thin and not evidence.clear)
    )


def _evenly(cases: Sequence[str], most: int) -> Sequence[str]:
    return cases[:: math.ceil(len(cases) / most) or 1]


def _read(baseline: RunReader, candidate: RunReader, cases: Collection[str]) -> Pairs:
    before, after = baseline.read(cases), candidate.read(cases)
    return {case: (before[case], after[case]) for case in cases}


class _Where(msgspec.Struct, frozen=True):
    """Words for some of the worse cases, of which only the `read` worst may have been looked at."""

    read: int
    worse: int

    def __call__(self, cases: Sequence[str]) -> Text:
        count, names = len(cases), listed(cases)
        if self.read < self.worse:
            return Text(
                f"{'all' if count == self.read else f'{count:,} of the'} {self.read:,} cases that fell most",
                f"降幅最大的 {self.read} 个用例中有 {count} 个",
            )
        en, zh = (f" ({names.en})", f"（{names.zh}）") if count <= 4 else ("", "")
        if self.worse == 1:
            return Text(f"the one worse case{en}", f"唯一变差的用例{zh}")
        if count == self.worse:
            return Text(
                f"{'both' if count == 2 else f'all {count:,}'} worse cases{en}", f"全部 {count} 个变差的用例{zh}"
            )
        return Text(f"{count:,} of the {self.worse:,} worse cases{en}", f"{self.worse} 个变差的用例中有 {count} 个{zh}")


def _findings(evidence: Evidence, whole_run: Callable[[], Pairs], where: _Where) -> list[Finding]:
    grouped, least = standing_out(evidence), len(evidence.worse) / 10
    in_level = tally(evidence.pairs, evidence.level) if grouped else {}
    found = [
        _also_in(
            _finding(sign, cases, where, _quotes(examples(sign, *evidence.pairs[cases[0]])[:1])),
            [case for case, share in in_level.get(sign, {}).items() if share >= 0.5],
            len(evidence.level),
        )
        for sign, cases in grouped.items()
        if sign.kind not in ("shorter", "longer", "aside")
        and (len(cases) >= least or sign.kind in ("error", "refusal"))
    ]
    found += list(_text_findings(evidence, grouped.get(Sign("aside"), []), _cases_of(found, _REPLACING), where))
    explained = _cases_of(found, (*_REPLACING, "new_text", "lost_text"))
    if whole := _run_length_finding(evidence, whole_run, explained, where):
        found.append(whole)
    else:
        explained |= _cases_of(found, ("aside",))
        found += [
            _finding(sign, grouped[sign], where)
            for sign in (Sign("shorter"), Sign("longer"))
            if len(set(grouped.get(sign, ())) - explained) >= max(3, len(evidence.worse) / 3)
        ]
    most = sorted(found, key=lambda each: len(each.case_ids), reverse=True)[:_MOST_FINDINGS]
    return sorted(
        most, key=lambda each: (len(each.case_ids) < len(most[0].case_ids) / 3, list(WORDING).index(each.kind))
    )


def _cases_of(findings: Sequence[Finding], kinds: Sequence[Kind]) -> set[str]:
    return {case for each in findings if each.kind in kinds for case in each.case_ids}


def _finding(sign: Sign, cases: list[str], where: _Where, quote: Text | None = None) -> Finding:
    error = Text(f" with {sign.subject}", f"（{sign.subject}）") if sign.subject else ""
    label, sentence, advice = (
        filled(template, tool=sign.subject, error=error, cases=where(cases)) for template in WORDING[sign.kind]
    )
    return Finding(sign.kind, label, sentence, cases, advice, quote)


def _also_in(finding: Finding, cases: Sequence[str], read: int) -> Finding:
    """The same change in cases whose scores held: either it is harmless there, or the metrics cannot see it."""
    if not cases or finding.kind == "regraded":
        return finding
    names = listed(cases)
    also = Text(f"It also shows in {names.en}, with no change of score.", f"{names.zh} 也是如此，但分数未变。")
    if len(cases) > 3:
        also = Text(
            f"In a check of {read} cases whose scores did not move, {len(cases)} have this change too.",
            f"另检查了 {read} 个分数未变的用例，其中 {len(cases)} 个也有同样的变化。",
        )
    return msgspec.structs.replace(finding, sentence=joined([finding.sentence, also]))


def _quotes(texts: Sequence[str]) -> Text | None:
    return joined(quoted(text, min(140, 240 // len(texts))) for text in texts) if texts else None


def _text_findings(evidence: Evidence, with_asides: list[str], replaced: set[str], where: _Where) -> Iterator[Finding]:
    """The same text gained, or failing that different texts gained; and the same text lost."""
    pairs = {case: pair for case, pair in evidence.pairs.items() if case not in replaced}
    worse = [case for case in evidence.worse if case not in replaced]
    gained = shared_new_text(pairs, worse)
    if gained and evidence.outweighs_chance(gained.case_ids):
        yield _finding(Sign("new_text"), gained.case_ids, where, gained.quote)
    elif len(with_asides) >= max(2, len(evidence.worse) / 2):
        texts = [text for case in with_asides[:3] for text in asides(*evidence.pairs[case])[-1:]]
        yield _finding(Sign("aside"), with_asides, where, _quotes(texts))
    lost = shared_new_text({case: (after, before) for case, (before, after) in pairs.items()}, worse)
    if lost and len(lost.case_ids) >= max(4, len(worse) / 2) and evidence.outweighs_chance(lost.case_ids):
        yield _finding(Sign("lost_text"), lost.case_ids, where, lost.quote)


def _run_length_finding(
    evidence: Evidence, whole_run: Callable[[], Pairs], explained: set[str], where: _Where
) -> Finding | None:
    """A change of length across the run, which is read only if the worse cases hint at one."""
    own = _lengths({case: evidence.pairs[case] for case in evidence.worse})
    if not own or 0.9 < median((new + 1) / (old + 1) for old, new in own.values()) < 1.1:
        return None
    if (whole := _across_the_run(list(_lengths(whole_run()).values()))) is None:
        return None
    kind, sentence = whole
    cases = [case for case, (old, new) in own.items() if (new > old if kind == "longer" else new < old)]
    if len(set(cases) - explained) <= len(cases) / 2:
        return None
    return msgspec.structs.replace(_finding(Sign(kind), cases, where), sentence=sentence)


def _lengths(pairs: Pairs) -> dict[str, tuple[float, float]]:
    return {
        case: (length(old.traces), length(new.traces))
        for case, (old, new) in pairs.items()
        if old.traces and new.traces
    }


def _across_the_run(lengths: Sequence[tuple[float, float]]) -> tuple[Kind, Text] | None:
    moves = Counter("shorter" if new < old else "longer" for old, new in lengths if new != old)
    if not moves or sign_test(moves["shorter"], moves["longer"]) > 0.005:
        return None
    kind: Kind = "shorter" if moves["shorter"] > moves["longer"] else "longer"
    old, new = (median(side) for side in zip(*lengths, strict=True))
    small, large = (new, old) if kind == "shorter" else (old, new)
    if moves[kind] < 2 / 3 * len(lengths) or small > 0.8 * large:
        return None
    return kind, Text(
        f"Answers are {kind} across the whole run: in {moves[kind]:,} of {counted(len(lengths))} read, "
        f"and the median went from {old:,.0f} to {new:,.0f} characters.",
        f"整个运行的回答普遍{'变短' if kind == 'shorter' else '变长'}："
        f"读取的 {len(lengths)} 个用例中有 {moves[kind]} 个如此，"
        f"中位长度从 {old:.0f} 个字符变为 {new:.0f} 个。",
    )


def _advice(findings: Sequence[Finding], spread: Spread | None, worse: Sequence[str], unrepeated: bool) -> Text | None:
    two_way = spread is not None and spread.shape == "both_ways"
    if findings:
        template = Text("Next: open {case}, and {advice}.", "下一步：打开 {case}，{advice}。")
        return filled(template, case=findings[0].case_ids[0], advice=findings[0].advice)
    if two_way and unrepeated:
        return Text(
            "No one change sets the worse cases apart. More trials would show whether this is noise.",
            "变差的用例没有共同的变化。增加试验次数可以判断这是否只是噪声。",
        )
    if spread is None or two_way:
        return None
    return filled(Text("Next: read {case}, which fell most.", "下一步：查看降幅最大的 {case}。"), case=worse[0])
