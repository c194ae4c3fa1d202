"""One rule held against the stored trials of a candidate and its baseline."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.deltas import difference, level
from evalnb.analysis.verdicts import FailingCase, Rule
from evalnb.gating.case_test import CaseTest
from evalnb.gating.mean_test import MeanTest
from evalnb.gating.noise import CaseTrials
from evalnb.gating.sequential import AMPLE_BASELINE, Finding, Plan, State
from evalnb.records import MEASURES
from evalnb.runs.run import Run
from evalnb.runs.table import SLOWEST

Obstacle = Literal["absent", "no_cases", "not_applicable", "no_baseline", "dropped", "added", "unpaired", "unscored"]
"""Why a rule has nothing to check."""


class Check(msgspec.Struct, frozen=True):
    """What was found for one rule, before it is put into words."""

    rule: Rule
    state: State | Obstacle | Literal["gaps"]
    """`gaps`: the cases without a score could tip it either way."""
    observed: float | None = None
    levels: tuple[float | None, float | None] = (None, None)
    """The baseline's and the candidate's mean, or 95th percentile."""
    scored: int = 0
    gaps: Sequence[str] = ()
    bounds: tuple[float, float] | None = None
    """The least and the most that `observed` could be, had the gaps been scored."""
    crossed: bool = False
    cases: list[FailingCase] = []
    wanted: dict[str, int] = {}
    """The trials that each case should have at the next look."""
    visible_drop: float | None = None
    higher_is_better: bool = True
    risk: float = 0.0
    """The chance of a false block that a rule on a mean has used."""


def check(rule: Rule, run: Run, comparison: Comparison | None, plan: Plan) -> Check:
    """Hold a candidate to one rule."""
    if obstacle := _lacking(rule, run, comparison.baseline if comparison else None):
        return Check(rule, obstacle)
    scope = _Scope(rule, run, comparison, plan)
    if not scope.scored:
        found = Check(rule, scope.obstacle(), gaps=scope.gaps)
    else:
        found = scope.check_cases() if rule.kind == "max_case_delta" else scope.check_level()
    if found.state in ("gaps", "open", "unscored"):
        return msgspec.structs.replace(found, wanted=scope.second_chances(found.gaps) | found.wanted)
    return found


def _lacking(rule: Rule, run: Run, baseline: Run | None) -> Obstacle | None:
    in_baseline = baseline is not None and _has(baseline, rule.metric)
    if not _has(run, rule.metric):
        return "dropped" if baseline and in_baseline and not _never_applies(baseline, rule.metric) else "absent"
    if not in_baseline and _never_applies(run, rule.metric):
        return "not_applicable"
    if rule.kind == "threshold" or in_baseline:
        return None
    return "added" if baseline else "no_baseline"


def _never_applies(run: Run, metric: str) -> bool:
    found = run.summary_of(metric)
    return found.not_applicable == found.total


def _has(run: Run, metric: str) -> bool:
    return metric in run.metrics or (metric in MEASURES and run.summary_of(metric).scored > 0)


class _Scope:
    """The cases that a rule covers. Inside, a `drop` is signed so that above zero is worse."""

    def __init__(self, rule: Rule, run: Run, comparison: Comparison | None, plan: Plan) -> None:
        self.rule, self.run, self.comparison, self.plan = rule, run, comparison, plan
        self.table = run.table(rule.metric)
        self.pair = comparison.scores(rule.metric) if comparison and _has(comparison.baseline, rule.metric) else None
        self.info = self.pair.info if self.pair else self.table.info
        self.sign = 1 if self.info.higher_is_better else -1
        self.is_floor = rule.kind == "threshold"
        self.limit = 0.0 if self.is_floor else abs(rule.limit)
        self.after, self.before = self.table.means, self.pair.before.means if self.pair else {}
        self.deltas = self.pair.deltas if self.pair else {}
        self.scored = self._covered(self.after if self.is_floor else self.deltas)
        self.gaps = self._gaps()
        low, high = self.info.scale or (0.0 if rule.metric in MEASURES else -math.inf, math.inf)
        self.best, self.worst = (high, low) if self.info.higher_is_better else (low, high)

    def _covered(self, cases: Iterable[str]) -> list[str]:
        """Those that either run has in the rule's category, so that moving a case does not free it."""
        if (category := self.rule.category) is None:
            return list(cases)
        sides = [self.run.keys, *([self.comparison.baseline.keys] if self.comparison else [])]
        return [case for case in cases if any(case in keys and keys[case].category == category for keys in sides)]

    def _gaps(self) -> list[str]:
        """The cases that should have a score and have none."""
        lost = self.pair.lost if self.pair else []
        if self.is_floor and len(self.after) < len(self.table.outcomes):
            unscored = (case for case in self.table.outcomes if case not in self.after)
            if self.rule.metric not in MEASURES:  # those always apply, though they may be unknown
                unscored = (case for case in unscored if self.table.gap(case) != "not_applicable")
            lost = [*dict.fromkeys([*lost, *unscored])]
        if not self.comparison:
            return self._covered(lost)
        missing = (case for case in self.comparison.pairing.missing if case in self.before)
        return self._covered([*lost, *missing])

    def second_chances(self, gaps: Iterable[str]) -> dict[str, int]:
        """One more trial for each case that was not applicable this time, until it has had a baseline's worth."""
        most, outcomes = min(AMPLE_BASELINE, self.plan.max_trials or 0), self.table.outcomes
        if self.rule.metric in MEASURES:
            return {}
        lapsed = (case for case in gaps if case in outcomes and self.table.gap(case) == "not_applicable")
        return {case: len(outcomes[case]) + 1 for case in lapsed if len(outcomes[case]) < most}

    def obstacle(self) -> Obstacle:
        """Why no case is scored."""
        if self.gaps:
            return "unscored"
        if not (cases := self._covered(self.run.keys)):
            return "no_cases"
        if self._covered(self.after):
            return "unpaired"
        never_applies = all(self.table.gap(case) == "not_applicable" for case in cases)
        return "not_applicable" if never_applies else "unscored"

    def _is_past(self, start: float, end: float) -> bool:
        """Landing on the limit passes, whatever rounding does."""
        if not math.isfinite(end):
            return self.sign * end < 0
        return self.sign * (start - end) - self.limit > 1e-12 * max(abs(start), abs(end), self.limit)

    def _levels(self, fill: float | None = None) -> tuple[float, float]:
        """The floor or the baseline's level, and the candidate's, with `fill` for each gap."""
        gaps = [] if fill is None else self.gaps
        after = level(self.table, self.scored, [fill or 0.0] * len(gaps))
        return level(
            self.pair.before, self.scored + gaps
        ) if self.pair and not self.is_floor else self.rule.limit, after

    def check_level(self) -> Check:
        """A threshold, or a limit on how far the mean may move."""
        start, end = self._levels()
        crossed, bounds = self._is_past(start, end), None
        if self.gaps:
            best, worst = self._levels(self.best), self._levels(self.worst)
            low, high = sorted(found if self.is_floor else found - origin for origin, found in (best, worst))
            bounds, finding = (low, high), self._despite_gaps() or self._between(best, worst)
        else:
            finding = self._assess(start, crossed)
        state: State | Literal["gaps"] = finding.state if finding else "gaps"
        return Check(
            self.rule,
            state,
            observed=end if self.is_floor else difference(start, end),
            levels=(None if self.is_floor else start, end),
            scored=len(self.scored),
            gaps=self.gaps,
            bounds=bounds,
            crossed=crossed,
            cases=self._failing(self.gaps if state == "gaps" else [] if state == "held" else self._pulling_down()),
            wanted=dict.fromkeys(self.scored, self.plan.next_look(self._look)) if state == "open" else {},
            visible_drop=finding.visible_drop if finding else None,
            risk=finding.risk if finding else self.plan.chance,
            higher_is_better=self.info.higher_is_better,
        )

    def _despite_gaps(self) -> Finding | None:
        """Without a scale: a drop that stands even if each gap hides the best score of either run."""
        if math.isfinite(self.best) or not self.before:
            return None
        best = self.sign * max(self.sign * value for value in (*self.after.values(), *self.before.values()))
        start, end = self._levels(best)
        found = self._assess(start, True, best) if self._is_past(start, end) else None
        return found if found and found.state in ("clear", "open") else None

    def _between(self, best: tuple[float, float], worst: tuple[float, float]) -> Finding | None:
        """The finding, where it is the same whether the gaps hide the best scores or the worst."""
        hopeful = self._assess(best[0], self._is_past(*best), self.best)
        if hopeful.state in ("clear", "open"):
            return hopeful
        if self._is_past(*best) != self._is_past(*worst):
            return None
        fearful = self._assess(worst[0], self._is_past(*worst), self.worst)
        return fearful if fearful.state in (hopeful.state, "open") else None

    def _assess(self, start: float, crossed: bool, fill: float | None = None) -> Finding:
        if self.plan.is_last(self._look) and self._look == 1:
            return Finding("clear" if crossed else "held")
        gaps = [] if fill is None else self.gaps
        if self.rule.metric == "latency":
            return self._assess_slowest(start + self.limit, crossed, [(case, fill or 0.0) for case in gaps])
        assumed = [self.sign * ((start if self.is_floor else self.before[case]) - (fill or 0.0)) for case in gaps]
        seen = self.info.scale or [*self.after.values(), *self.before.values(), start]
        span, floor = max(seen) - min(seen), self.sign * start if self.is_floor else None
        test = MeanTest(self._shared_trials, self.plan, span=span, limit=self.limit, floor=floor, assumed=assumed)
        return test.assess(crossed=crossed)

    def _assess_slowest(self, bar: float, crossed: bool, fills: Sequence[tuple[str, float]]) -> Finding:
        """A percentile is past a bar when too many answers are, so that share is what gets tested."""
        if not crossed:
            return Finding("held", risk=self.plan.chance)

        def in_time(side: Sequence[float]) -> list[float]:
            return [-float(-value > bar) for value in side]

        cases = [CaseTrials(in_time(case.before), in_time(case.after), case.attempts) for case in self._shared_trials]
        assumed = [(fill > bar) - (SLOWEST if self.is_floor else self.before[case] > bar) for case, fill in fills]
        test = MeanTest(cases, self.plan, span=1.0, floor=-SLOWEST if self.is_floor else None, assumed=assumed)
        return Finding(test.assess(crossed=True).state, risk=self.plan.chance)

    @cached_property
    def _look(self) -> int:
        """The trials that every covered case has had."""
        outcomes = self.table.outcomes
        covered = outcomes.values() if len(self.scored) == len(outcomes) else map(outcomes.__getitem__, self.scored)
        attempts = map(len, covered)
        return min(attempts) if self.run.record.confirmation else max(attempts)

    @cached_property
    def _shared_trials(self) -> list[CaseTrials]:
        return [self._trials(case, self._look) for case in self.scored]

    def _trials(self, case: str, first: int | None = None) -> CaseTrials:
        outcomes = self.table.outcomes[case][:first]
        after = [outcome for outcome in outcomes if isinstance(outcome, float)] or self.table.values(case)[:1]
        before = self.pair.before.values(case) if self.pair and case in self.deltas else []
        if self.sign < 0:
            before, after = [-value for value in before], [-value for value in after]
        return CaseTrials(before, after, len(outcomes))

    def _pulling_down(self) -> list[str]:
        values, held_to = (self.after, self.rule.limit) if self.is_floor else (self.deltas, 0.0)
        drops = {case: drop for case, value in values.items() if (drop := self.sign * (held_to - value)) > 0}
        return sorted(self._covered(drops), key=drops.__getitem__, reverse=True)

    def check_cases(self) -> Check:
        """A limit on how far any one case may move."""
        crossed = dict.fromkeys(c for c in self._pulling_down() if self._is_past(self.before[c], self.after[c]))
        states, wanted, visible = self._case_states(crossed)
        unknown = [case for case in self.gaps if self._is_past(self.before[case], self.worst)]
        found = {*states.values(), *["gaps"] * bool(unknown)}
        order: tuple[State | Literal["gaps"], ...] = ("clear", "open", "gaps", "errors", "thin", "noise")
        state: State | Literal["gaps"] = next((each for each in order if each in found), "held")
        cases = unknown if state == "gaps" else [case for case in crossed if states[case] == state]
        outcomes = self.table.outcomes
        return Check(
            self.rule,
            state,
            observed=self.sign * min(self.sign * self.deltas[case] for case in self.scored),
            scored=len(self.scored),
            gaps=unknown if state == "gaps" else self.gaps,
            crossed=bool(crossed),
            cases=self._failing(cases),
            wanted={case: self.plan.next_look(len(outcomes[case])) for case in wanted},
            visible_drop=visible,
            higher_is_better=self.info.higher_is_better,
        )

    def _case_states(self, crossed: dict[str, None]) -> tuple[dict[str, State], list[str], float | None]:
        """Each case's state, the cases to draw for, and the smallest drop that would have shown."""
        if self.plan.is_last(1) and all(len(self.table.outcomes[case]) == 1 for case in self.scored):
            return dict.fromkeys(crossed, "clear"), [], None
        test = CaseTest({case: self._trials(case) for case in self.scored}, self.plan, limit=self.limit)
        states = {case: test.assess(case, crossed=case in crossed) for case in self.scored}
        doubtful = [case for case, state in states.items() if state == "open"]
        return states, doubtful and [*doubtful, *test.counterweights()], test.visible_drop()

    def _failing(self, cases: Iterable[str]) -> list[FailingCase]:
        return [FailingCase(case, self.before.get(case), self.after.get(case), self.deltas.get(case)) for case in cases]
