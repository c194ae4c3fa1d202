"""Whether a mean has dropped, from the baseline or from a fixed floor. Pure functions of the trials."""

import math
from collections.abc import Collection, Sequence

from evalnb.analysis.statistics import squares
from evalnb.gating.noise import CaseTrials, Noise, across_runs, mostly_errors, of_sum, pooled, within_runs
from evalnb.gating.sequential import AMPLE_BASELINE, Finding, Outlook, Plan, State
from evalnb.runs.table import mean


class MeanTest:
    """Every case must bring the same first trials. Those drawn later for cases that stood out would bias the mean."""

    def __init__(
        self,
        cases: Sequence[CaseTrials],
        plan: Plan,
        *,
        span: float,
        limit: float = 0.0,
        floor: float | None = None,
        assumed: Collection[float] = (),
    ) -> None:
        """`span` is the width of the scale; `assumed` holds a drop for each case without a score."""
        self.cases, self.plan, self.span, self.limit, self.floor = cases, plan, span, limit, floor
        self.count, self.assumed = len(cases) + len(assumed), sum(assumed)
        self.look = max(case.attempts for case in cases)
        self.starts = [mean(case.before) if floor is None else floor for case in cases]
        self.drops = [start - mean(case.after) for start, case in zip(self.starts, cases, strict=True)]
        self.drop = (math.fsum(self.drops) + self.assumed) / self.count
        self.is_repeated = any(len(case.after) > 1 for case in cases)
        self.noises = self._noises()
        self.noise = self._noise()

    def assess(self, *, crossed: bool) -> Finding:
        """`crossed` says whether the mean that users see, over all trials, is past the limit."""
        plan = self.plan
        last = self._noise(after=plan.max_trials) if plan.max_trials else self.noise
        first = self._noise(after=1) if plan.max_trials and self.is_repeated else self.noise
        bar = max(self.limit, last.reach(plan.last_chance))
        visible = plan.visible_drop(Outlook(self.limit, bar, first.variance, last.variance))
        harmless = plan.harmless(Outlook(self.limit, bar, self.noise.variance, last.variance), self.look)
        risk = plan.chance - plan.last_chance + min(plan.last_chance, last.chance_beyond(self.limit))
        return Finding(self._past_the_limit() if crossed else self._within_the_limit(harmless), visible, risk)

    def _within_the_limit(self, harmless: float) -> State:
        if not self.plan.blocks or not self.noise.variance or self.drop <= harmless:
            return "held"
        if not self.plan.is_last(self.look):
            return "open"
        return "errors" if self._is_spoilt() else "held"

    def _past_the_limit(self) -> State:
        if self.is_repeated and self._is_overwhelming() and self._recurs():
            return "clear"
        is_settled = self.is_repeated and self.plan.has_warned_enough(self.drop - self.limit, self.noise)
        if not (self.plan.is_last(self.look) or (is_settled and self._recurs())):
            return "open"
        if self._is_spoilt():
            return "errors"
        if not self.noise.variance or self.drop > self.noise.reach(self.plan.last_chance):
            return "clear"
        is_thin = self.floor is None and round(mean([len(case.before) for case in self.cases])) < AMPLE_BASELINE
        ample = self._noise(before=max(self.look, AMPLE_BASELINE))
        return "thin" if is_thin and self.drop > ample.reach(self.plan.last_chance) else "noise"

    def _noises(self) -> list[Noise]:
        """Of one trial of each case."""
        if self.floor is None:
            return list(map(within_runs if self.is_repeated else across_runs, self.cases))
        if self.is_repeated:
            return [within_runs(CaseTrials((), case.after, case.attempts)) for case in self.cases]
        # The spread between cases includes their noise, so it is a bound on it. The baseline may give a better one.
        count, known = len(self.cases), pooled(list(map(across_runs, self.cases)))
        between = squares([case.after[0] for case in self.cases]) / (count - 1) if count > 1 else self.span**2 / 4
        return [Noise(min(between, known.variance) if known.freedom >= count else between, 1)] * count

    def _noise(self, *, before: int | None = None, after: int | None = None) -> Noise:
        """Of the drop, with the stored trials or with so many a case."""
        return of_sum(self.noises, self._weights(before, after))

    def _weights(self, before: int | None = None, after: int | None = None) -> list[float]:
        of_baseline, share = self.floor is None, 1 / self.count**2
        return [
            share * (1 / (after or len(case.after)) + (1 / (before or len(case.before)) if of_baseline else 0))
            for case in self.cases
        ]

    def _is_overwhelming(self) -> bool:
        """Clear even if so few repeats had hidden rare lapses: two are imagined, each across the whole scale."""
        lapses = 2 * self.span**2 / pooled(self.noises).freedom * sum(self._weights())
        return self.drop > Noise(self.noise.variance + lapses, self.noise.freedom).reach(self.plan.early_chance)

    def _recurs(self) -> bool:
        """Past the limit without the first trial too, which a passing outage may have spoilt for all cases at once."""
        later = (mean(case.after[1:] or case.after) for case in self.cases)
        return (math.fsum(self.starts) - math.fsum(later) + self.assumed) / self.count > self.limit

    def _is_spoilt(self) -> bool:
        """Whether the cases that fell were drawn for, yet have too few scores for a last look."""
        fallen = [case for case, drop in zip(self.cases, self.drops, strict=True) if drop > 0]
        return self.plan.max_trials is not None and mostly_errors(fallen or self.cases)
