"""How one metric moved between two runs: over all cases, by category and case by case."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

import msgspec

from evalnb.analysis.pairing import Pairing, case_groups
from evalnb.analysis.phrases import counted, number, signed_ends
from evalnb.analysis.statistics import (
    CONFIDENCE,
    Estimate,
    cases_needed,
    group_totals,
    paired_estimate,
    room_to_move,
    sign_test,
)
from evalnb.analysis.trials import is_flaky
from evalnb.records import EvalnbError, MetricInfo, Status
from evalnb.records.wording import Text
from evalnb.runs.table import CaseKey, ScoreTable, mean, p95

Direction = Literal["better", "worse", "same", "unknown"]
CaseState = Literal["regressed", "unscored", "improved", "unchanged", "edited", "new", "missing", "retired"]
SLIGHT = 0.02
"""Of a scale. A smaller change, with zero inside its interval, is not called better or worse."""
_MANY = 200
"""From so many cases on, an interval around zero speaks of a small change rather than of a small sample."""


class CaseDelta(msgspec.Struct, frozen=True, gc=False):
    """One case on one metric. Its values are means over its scored trials."""

    case_id: str
    metric: str
    baseline: float | None
    candidate: float | None
    delta: float | None
    """Candidate less baseline; None unless the case pairs and both runs scored it."""
    gain: float | None
    """The delta signed by the metric's direction: below zero is worse."""
    state: CaseState
    """`unscored`: the case pairs, but a run has no score for it."""
    category: str | None
    baseline_status: Status | None
    candidate_status: Status | None
    """None where the run lacks the case or never graded it."""
    baseline_trials: int
    candidate_trials: int
    flaky: bool
    """Its trials in one run span half the scale or more."""


class MetricDelta(msgspec.Struct, frozen=True):
    """One metric over the cases that both runs scored. The numbers are None where there is no such case."""

    metric: str
    baseline: float | None
    candidate: float | None
    delta: float | None
    se: float | None
    paired: int
    low: float | None
    high: float | None
    """The 95% interval of the delta on other cases like these."""
    direction: Direction
    """Of the delta on these cases, by the metric's own direction."""
    general: bool
    """The interval excludes zero, so the direction should hold on other cases."""
    regressed: int
    improved: int
    unchanged: int
    p_value: float | None
    """Of the exact two-sided sign test."""
    units: int
    """Independent units behind the interval: `paired`, or fewer where cases are grouped."""
    unpaired: int
    """All other cases of either run: new, edited, missing, retired, or without a score."""
    lost: int
    """Of those, the cases that only the baseline scored, though the candidate has them."""
    baseline_gaps: int
    """And those that pair but that the baseline failed to score."""
    worst_case: str | None
    worst_delta: float | None
    """Of the case that worsened most; None where none did."""
    higher_is_better: bool
    scale: tuple[float, float] | None
    conclusion: Text


class CategoryDelta(msgspec.Struct, frozen=True):
    """One metric in one category. A metric's intervals are widened so that 95% holds for all of them at once."""

    metric: str
    category: str
    baseline: float
    candidate: float
    delta: float
    paired: int
    low: float | None
    high: float | None
    direction: Direction
    general: bool


class MeasureDelta(msgspec.Struct, frozen=True):
    """Dollars a case, or p95 latency in seconds, over the cases where both runs know it. Lower is better."""

    name: Literal["cost", "latency"]
    baseline: float
    candidate: float
    delta: float
    paired: int
    direction: Direction


def difference(before: float, after: float) -> float:
    """`after - before`, where what only rounding made is zero."""
    return 0.0 if math.isclose(before, after, rel_tol=1e-12, abs_tol=1e-15) else after - before


def level(table: ScoreTable, cases: Iterable[str], assumed: Sequence[float] = ()) -> float:
    """What a rule limits: the 95th percentile of latency, or the mean of anything else. `assumed` adds cases."""
    if table.info.name == "latency":
        return p95([*map(table.values, cases), *([value] for value in assumed)])
    return mean([*map(table.means.__getitem__, cases), *assumed])


class PairedScores:
    """One metric's two tables, and the cases that both scored."""

    def __init__(
        self, info: MetricInfo, before: ScoreTable, after: ScoreTable, pairing: Pairing, keys: Mapping[str, CaseKey]
    ) -> None:
        self.info, self.before, self.after, self.pairing, self.keys = info, before, after, pairing, keys
        self.sign = 1 if info.higher_is_better else -1
        cases = pairing.paired
        pairs = zip(cases, map(before.means.get, cases), map(after.means.get, cases), strict=True)
        self.deltas = {case: difference(old, new) for case, old, new in pairs if old is not None and new is not None}

    @cached_property
    def span(self) -> float | None:
        """The width of the scale or, without one, of the scores seen."""
        seen = self.info.scale or [*self.before.means.values(), *self.after.means.values()]
        return max(seen, default=0) - min(seen, default=0) or None

    @cached_property
    def lost(self) -> list[str]:
        """Paired cases that only the baseline scored."""
        return [case for case in self._unscored if case in self.before.means]

    @cached_property
    def baseline_gaps(self) -> list[str]:
        """Paired cases that the baseline failed to score."""
        old, gap = self.before.means, self.before.gap
        return [case for case in self._unscored if case not in old and gap(case) != "not_applicable"]

    @cached_property
    def _unscored(self) -> list[str]:
        paired = self.pairing.paired
        return [case for case in paired if case not in self.deltas] if len(self.deltas) < len(paired) else []

    @cached_property
    def overall(self) -> MetricDelta:
        """The metric over all paired cases."""
        cases, deltas, pairing = list(self.deltas), list(self.deltas.values()), self.pairing
        groups = case_groups(self.keys, cases)
        estimate = self._estimate(deltas, groups, CONFIDENCE) if cases else None
        moves = Counter(map(self._direction, deltas))
        worst = cases[deltas.index(min(deltas) if self.sign > 0 else max(deltas))] if moves["worse"] else None
        totals, _ = group_totals(deltas, groups)
        found = MetricDelta(
            metric=self.info.name,
            baseline=mean(self._sides[0]) if cases else None,
            candidate=mean(self._sides[1]) if cases else None,
            delta=estimate.mean if estimate else None,
            se=estimate.se if estimate else None,
            paired=len(cases),
            low=estimate.low if estimate else None,
            high=estimate.high if estimate else None,
            direction=self._direction(estimate.mean) if estimate else "unknown",
            general=estimate is not None and _excludes_zero(estimate),
            regressed=moves["worse"],
            improved=moves["better"],
            unchanged=moves["same"],
            p_value=sign_test(sum(t < 0 for t in totals), sum(t > 0 for t in totals)) if cases else None,
            units=len(totals),
            unpaired=len(self.keys) + len(pairing.missing) + len(pairing.retired) - len(cases),
            lost=len(self.lost),
            baseline_gaps=len(self.baseline_gaps),
            worst_case=worst,
            worst_delta=None if worst is None else self.deltas[worst],
            higher_is_better=self.info.higher_is_better,
            scale=self.info.scale,
            conclusion=Text("", ""),
        )
        return msgspec.structs.replace(found, conclusion=_conclusion(found))

    @cached_property
    def categories(self) -> list[CategoryDelta]:
        """The metric by category, worst first."""
        members = defaultdict(list)
        for case in self.deltas:
            if (category := self.keys[case].category) is not None:
                members[category].append(case)
        found = [
            CategoryDelta(
                self.info.name,
                category,
                _mean_of(self.before, cases),
                _mean_of(self.after, cases),
                estimate.mean,
                len(cases),
                estimate.low,
                estimate.high,
                self._direction(estimate.mean),
                _excludes_zero(estimate),
            )
            for category, cases in members.items()
            for deltas in [[self.deltas[case] for case in cases]]
            for estimate in [self._estimate(deltas, case_groups(self.keys, cases), 1 - (1 - CONFIDENCE) / len(members))]
        ]
        return sorted(found, key=lambda each: self.sign * each.delta)

    def measure(self, name: Literal["cost", "latency"]) -> MeasureDelta:
        """Mean cost or p95 latency. There must be a paired case."""
        before, after = (level(table, self.deltas) for table in (self.before, self.after))
        delta = difference(before, after)
        return MeasureDelta(name, before, after, delta, len(self.deltas), self._direction(delta))

    def case_deltas(self, baseline_keys: Mapping[str, CaseKey]) -> Iterator[CaseDelta]:
        """Every case of either run."""
        pairing, old, new, span = self.pairing, self.before.means, self.after.means, self.info.scale and self.span
        states: dict[Direction, CaseState] = {"worse": "regressed", "better": "improved", "same": "unchanged"}
        kinds: dict[CaseState, Sequence[str]] = {
            "unscored": pairing.paired,
            "edited": pairing.edited,
            "new": pairing.new,
            "missing": pairing.missing,
            "retired": list(pairing.retired),
        }
        for state, cases in kinds.items():
            for case in cases:
                delta = self.deltas.get(case)
                (was, earlier), (now, later) = _trials(self.before, case), _trials(self.after, case)
                yield CaseDelta(
                    case,
                    self.info.name,
                    old.get(case),
                    new.get(case),
                    delta,
                    delta and self.sign * delta,
                    state if delta is None else states[self._direction(delta)],
                    (self.keys.get(case) or baseline_keys[case]).category,
                    was,
                    now,
                    len(earlier),
                    len(later),
                    is_flaky(earlier, span) or is_flaky(later, span),
                )

    def cases_needed(self, effect: float, power: float) -> int:
        """How many cases like these would show a true change of `effect`."""
        found = self.overall
        if found.low is None or found.high is None:
            raise EvalnbError(f"Too few cases pair on {found.metric} to tell how much they vary. Run more cases.")
        return cases_needed(effect, (found.se or 0) * math.sqrt(found.paired), room=self._room, power=power)

    @cached_property
    def _sides(self) -> list[list[float]]:
        """The baseline's and the candidate's means of the cases in `deltas`."""
        return [list(map(table.means.__getitem__, self.deltas)) for table in (self.before, self.after)]

    @cached_property
    def _room(self) -> float | None:
        return room_to_move(self._sides[0] + self._sides[1], self.info.scale) if self.info.scale else self.span

    def _estimate(self, deltas: Sequence[float], groups: Sequence[str | None] | None, confidence: float) -> Estimate:
        found = paired_estimate(deltas, span=self.span, room=self._room, groups=groups, confidence=confidence)
        only_rounding = abs(found.mean) < 1e-12 * max(map(abs, deltas))
        return msgspec.structs.replace(found, mean=0.0) if only_rounding else found

    def _direction(self, delta: float) -> Direction:
        return "same" if not delta else "better" if self.sign * delta > 0 else "worse"


def _trials(table: ScoreTable, case: str) -> tuple[Status | None, list[float]]:
    if case not in table.outcomes:
        return None, []
    values = table.values(case)
    return "scored" if values else table.gap(case), values


def _mean_of(table: ScoreTable, cases: Sequence[str]) -> float:
    means = table.means
    return mean([means[case] for case in cases])


def _excludes_zero(estimate: Estimate) -> bool:
    return estimate.low is not None and estimate.high is not None and not estimate.low <= 0 <= estimate.high


def _interval(low: float, high: float) -> Text:
    start, end = signed_ends(low, high)
    return Text(f"95% interval {start} to {end}", f"95% 区间 {start} 至 {end}")


def _conclusion(found: MetricDelta) -> Text:
    """What an analyst can repeat: first about these cases, then about others like them."""
    name, count = found.metric, found.paired
    if found.delta is None or found.baseline is None or found.candidate is None:
        return Text(f"{name} has no case that both runs scored.", f"{name} 没有两次运行都已评分的用例。")
    these = "this one case" if count == 1 else f"these {counted(count)}"
    before, after = (
        number(found.baseline, apart_from=found.candidate),
        number(found.candidate, apart_from=found.baseline),
    )
    is_slight = found.scale and abs(found.delta) < SLIGHT * (found.scale[1] - found.scale[0]) and not found.general
    if found.direction == "same" or is_slight:
        en, zh = f"{name} is unchanged on {these} ({after})", f"{name} 在这 {count} 个用例上没有变化（{after}）"
        if found.direction != "same":
            en = f"{name} is about the same on {these} ({before} to {after})"
            zh = f"{name} 在这 {count} 个用例上基本持平（{before} → {after}）"
        if found.regressed:
            en += f", though {found.regressed:,} got worse and {found.improved:,} better"
            zh += f"，但其中 {found.regressed} 个变差、{found.improved} 个变好"
    else:
        word = "变好" if found.direction == "better" else "变差"
        en = f"{name} is {found.direction} on {these} ({before} to {after})"
        zh = f"{name} 在这 {count} 个用例上{word}（{before} → {after}）"
        if found.general and found.low is not None and found.high is not None:
            en += f", and likely on others like them ({_interval(found.low, found.high).en})"
            zh += f"，在同类用例上很可能也是如此（{_interval(found.low, found.high).zh}）"
        elif found.units >= _MANY and found.low is not None and found.high is not None:
            en += f"; on others like them it could go either way ({_interval(found.low, found.high).en})"
            zh += f"；在同类用例上则可能变好也可能变差（{_interval(found.low, found.high).zh}）"
        else:
            en += "; too few to say it holds in general"
            zh += "；用例太少，不能断定普遍如此"
    if found.lost:
        return Text(
            f"{en}. That leaves out {counted(found.lost)} that only the baseline scored.",
            f"{zh}。另有 {found.lost} 个用例只有基线有分数，未计入。",
        )
    return Text(f"{en}.", f"{zh}。")
