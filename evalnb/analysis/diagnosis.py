"""Why a run got worse, from its traces and with no model call.

A noisy system drops a tool here and picks it up there. So a change counts only where the worse cases show it far more
than the better cases show its reverse.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.diagnosis_phrase import shared_new_text
from evalnb.analysis.diagnosis_signs import Kind, Sign, is_refusal, length, missing_from, signs, unsupported_claims
from evalnb.analysis.diagnosis_spread import Spread, movers, spread_of
from evalnb.analysis.diagnosis_wording import WORDING, filled, quoted
from evalnb.analysis.evidence_listing import leading_metric
from evalnb.analysis.evidence_reader import Material, RunReader
from evalnb.analysis.phrases import counted, listed
from evalnb.analysis.statistics import sign_test
from evalnb.records.wording import Text, joined

Pairs = Mapping[str, tuple[Material, Material]]

MOST_READ = 1000
"""Of the worse cases, of the better ones, and of the run as a whole."""
_MOST_FINDINGS = 5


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

    def __bool__(self) -> bool:
        return bool(self.findings or self.spread)

    def __str__(self) -> str:
        return "\n".join(map(str, self.sentences()))

    def _repr_html_(self) -> str:
        from evalnb.views.fragments import diagnosis_html

        return diagnosis_html(self)


def diagnose(comparison: Comparison) -> Diagnosis:
    """Group the worse cases by what changed in them. Reads no answer unless a case got worse."""
    every_worse, every_better = movers(comparison)
    if not every_worse or (metric := leading_metric(comparison)) is None:
        return Diagnosis()
    spread = spread_of(comparison.scores(metric))
    # The same share of each side, so that their counts stay comparable.
    share = min(1, MOST_READ / max(len(every_worse), len(every_better)))
    worse, better = (side[: math.ceil(len(side) * share)] for side in (every_worse, every_better))
    sample = comparison.pairing.paired[:: math.ceil(len(comparison.pairing.paired) / MOST_READ)]
    wanted = dict.fromkeys([*worse, *better, *sample])
    before, after = (RunReader(run).read(wanted) for run in (comparison.baseline, comparison.candidate))
    pairs = {case: (before[case], after[case]) for case in wanted}
    clear = comparison.metrics[metric].direction == "worse" and comparison.metrics[metric].general
    clear = clear or (len(worse) > len(better) and sign_test(len(every_worse), len(every_better)) < 0.01)
    changed = any(each.kind in ("parameter", "file") for each in comparison.differences)
    where = _Where(len(worse), len(every_worse))
    findings = _findings(pairs, worse, _standing_out(pairs, worse, better, clear, changed), sample, where)
    thin = max(run.record.trials for run in comparison.runs) == 1 and not comparison.candidate.record.confirmation
    return Diagnosis(findings, spread and spread.sentence, _advice(findings, spread, worse, thin and not clear))


def _standing_out(
    pairs: Pairs, worse: Sequence[str], better: Sequence[str], clear: bool, changed: bool
) -> dict[Sign, list[str]]:
    """The signs that noise does not explain, each with the cases where most trials have it."""
    weights: dict[Sign, dict[str, float]] = defaultdict(dict)
    for case in worse:
        for sign, weight in signs(*pairs[case]).items():
            weights[sign][case] = weight
    reverse: dict[Sign, list[float]] = defaultdict(list)
    churn: dict[Kind, float] = defaultdict(float)
    for case in better:
        for sign, weight in signs(*reversed(pairs[case])).items():
            reverse[sign].append(weight)
            churn[_family(sign.kind)] += weight

    def stands_out(sign: Sign) -> bool:
        forward = sum(weights[sign].values())
        # Retrieval seldom varies by chance, so after a change of settings or files it takes less to be believed.
        factor = 2 if clear or (changed and sign.kind == "context_lost") else 5
        beyond_chance = forward - sum(reverse[sign]) >= 3 * math.hypot(*weights[sign].values(), *reverse[sign])
        return sign.kind == "regraded" or beyond_chance or forward >= factor * churn[_family(sign.kind)]

    found = {
        sign: [case for case, weight in weights[sign].items() if weight >= 0.5] for sign in weights if stands_out(sign)
    }
    return {sign: cases for sign, cases in found.items() if cases}


def _family(kind: Kind) -> Kind:
    """Kinds that one source of noise produces together."""
    return "tool_dropped" if kind.startswith("tool") else "shorter" if kind == "longer" else kind


class _Where(msgspec.Struct, frozen=True):
    """Words for some of the worse cases, of which only the `read` worst may have been looked at."""

    read: int
    worse: int

    def __call__(self, cases: Sequence[str]) -> Text:
        count, names = len(cases), listed(cases)
        if self.read < self.worse:
            return Text(f"{count:,} of the {self.read:,} worst cases", f"最差的 {self.read} 个用例中有 {count} 个")
        en, zh = (f" ({names.en})", f"（{names.zh}）") if count <= 4 else ("", "")
        if self.worse == 1:
            return Text(f"the one worse case{en}", f"唯一变差的用例{zh}")
        if count == self.worse:
            return Text(
                f"{'both' if count == 2 else f'all {count:,}'} worse cases{en}", f"全部 {count} 个变差的用例{zh}"
            )
        return Text(f"{count:,} of the {self.worse:,} worse cases{en}", f"{self.worse} 个变差的用例中有 {count} 个{zh}")


def _findings(
    pairs: Pairs, worse: Sequence[str], grouped: dict[Sign, list[str]], sample: Sequence[str], where: _Where
) -> list[Finding]:
    found = [
        _finding(sign, cases, where, _quote(sign.kind, *pairs[cases[0]]))
        for sign, cases in grouped.items()
        if sign.kind not in ("shorter", "longer")
        and (len(cases) >= len(worse) / 10 or sign.kind in ("error", "refusal"))
    ]
    silenced = {case for each in found if each.kind in ("refusal", "empty", "cut_off") for case in each.case_ids}
    if phrase := shared_new_text(
        {c: pair for c, pair in pairs.items() if c not in silenced}, [c for c in worse if c not in silenced]
    ):
        longer = len(phrase.example) > len(phrase.text) + 3
        template = Text("{text}, as in {example}", "{text}，例如{example}") if longer else Text("{text}", "{text}")
        quote = filled(template, text=quoted(phrase.text), example=quoted(phrase.example))
        found.append(_finding(Sign("new_text"), phrase.case_ids, where, quote))
    found += _length_findings(pairs, worse, grouped, sample, where, found)
    most = sorted(found, key=lambda each: len(each.case_ids), reverse=True)[:_MOST_FINDINGS]
    return sorted(
        most, key=lambda each: (len(each.case_ids) < len(most[0].case_ids) / 2, list(WORDING).index(each.kind))
    )


def _finding(sign: Sign, cases: list[str], where: _Where, quote: Text | None = None) -> Finding:
    error = Text(f" with {sign.subject}", f"（{sign.subject}）") if sign.subject else ""
    label, sentence, advice = (
        filled(template, tool=sign.subject, error=error, cases=where(cases)) for template in WORDING[sign.kind]
    )
    return Finding(sign.kind, label, sentence, cases, advice, quote)


def _quote(kind: Kind, before: Material, after: Material) -> Text | None:
    examples: list[str] = []
    if kind == "error":
        examples = [answer.error for answer in after.answers if answer.error]
    elif kind == "refusal":
        examples = [trace.output for trace in after.traces if is_refusal(trace) and trace.output]
    elif kind == "unsupported":
        examples = unsupported_claims(after.scores)
    elif kind == "context_lost":
        examples = [text for trace in after.traces for text in missing_from(before.traces[0].contexts, trace.contexts)]
    return quoted(examples[0]) if examples else None


def _length_findings(
    pairs: Pairs,
    worse: Sequence[str],
    grouped: dict[Sign, list[str]],
    sample: Sequence[str],
    where: _Where,
    others: Sequence[Finding],
) -> Iterator[Finding]:
    """A change of length across the run, or else in enough worse cases that nothing else explains."""
    lengths = {
        case: (length(old.traces), length(new.traces))
        for case, (old, new) in pairs.items()
        if old.traces and new.traces
    }
    explained = {
        case for each in others if each.kind in ("new_text", "refusal", "empty", "cut_off") for case in each.case_ids
    }
    if whole := _across_the_run([lengths[case] for case in sample if case in lengths]):
        kind, sentence = whole
        cases = [
            c for c in worse if c in lengths and (lengths[c][1] - lengths[c][0]) * (1 if kind == "longer" else -1) > 0
        ]
        if len(set(cases) - explained) > len(cases) / 2:
            yield msgspec.structs.replace(_finding(Sign(kind), cases, where), sentence=sentence)
        return
    for sign in (Sign("shorter"), Sign("longer")):
        if len(set(grouped.get(sign, ())) - explained) >= max(3, len(worse) / 3):
            yield _finding(sign, grouped[sign], where)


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
