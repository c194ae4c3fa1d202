"""Whether any one case has dropped. Pure functions of the trials."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from evalnb.gating.noise import CaseTrials, across_runs, mostly_errors, pooled, within_runs
from evalnb.gating.sequential import AMPLE_BASELINE, EARLY_SHARE, Outlook, Plan, State
from evalnb.runs.table import mean

_COUNTERWEIGHT_TRIALS = 4
"""Enough to take most of the luck out of a first trial, and little to waste on a case that truly improved."""


class CaseTest:
    """Each case is held against its own noise and the typical one, whichever reaches further."""

    def __init__(self, cases: Mapping[str, CaseTrials], plan: Plan, *, limit: float) -> None:
        self.cases, self.plan, self.limit = cases, plan, limit
        self.chance = plan.last_chance / len(cases)
        self.drops = {name: mean(case.before) - mean(case.after) for name, case in cases.items()}
        self.own = {name: within_runs(case) for name, case in cases.items()}
        self.typical = self.expected = pooled(list(self.own.values()))
        if self.typical.freedom < len(cases):  # a one-trial baseline: only the differences hint at the noise
            self.expected = pooled([own if own.freedom else across_runs(cases[name]) for name, own in self.own.items()])
        self.swings = sorted(max(_swing(case.before), _swing(case.after)) for case in cases.values())
        self._harmless: dict[tuple[int, int], float] = {}

    def assess(self, name: str, *, crossed: bool) -> State:
        """What the trials say of one case."""
        case = self.cases[name]
        is_settled = len(case.after) > 1 and self.plan.has_warned_enough(
            self.drops[name] - self.limit, self.own[name], 1 / len(case.after)
        )
        if not (self.plan.is_last(case.attempts) or is_settled):
            return "open" if crossed or self._is_doubtful(case, self.drops[name]) else "held"
        if not crossed:
            return "held"
        if self.plan.max_trials and mostly_errors([case]):
            return "errors"
        if len(case.after) == 1 or self._is_clear(name, len(case.before)):
            return "clear"
        is_thin = len(case.before) < AMPLE_BASELINE
        return "thin" if is_thin and self._is_clear(name, max(len(case.after), AMPLE_BASELINE)) else "noise"

    def counterweights(self) -> Iterator[str]:
        """The cases that look as lucky as the doubtful ones look unlucky.

        Drawing only for the unlucky ones would lift the candidate's mean, and show an unchanged system as better.
        """
        centre = mean([mean(case.before) - case.after[0] for case in self.cases.values()])
        for name, case in self.cases.items():
            mirrored = 2 * centre - self.drops[name]
            if case.attempts < _COUNTERWEIGHT_TRIALS and self.drops[name] < 0 and self._is_doubtful(case, mirrored):
                yield name

    def visible_drop(self) -> float:
        """The drop in one case that would have been blocked about nine times in ten."""
        sides = zip(*((len(case.before), len(case.after)) for case in self.cases.values()), strict=True)
        before, after = (round(mean(side)) for side in sides)
        return self.plan.visible_drop(self._outlook(before, 1 if self.plan.max_trials else after), of_case=True)

    def _is_doubtful(self, case: CaseTrials, drop: float) -> bool:
        if not (self.plan.blocks and self.expected.variance):
            return False
        if (trials := (len(case.before), len(case.after))) not in self._harmless:
            self._harmless[trials] = min(self.limit, self.plan.harmless(self._outlook(*trials), 1, of_case=True))
        return drop > self._harmless[trials]

    def _outlook(self, before: int, after: int) -> Outlook:
        noise, last = self.expected, 1 / before + 1 / (self.plan.max_trials or after)
        bar = max(self.limit, noise.reach(self.chance, last))
        return Outlook(self.limit, bar, noise.variance * (1 / before + 1 / after), noise.variance * last)

    def _is_clear(self, name: str, before: int) -> bool:
        """Whether a drop would be clear of noise with so many trials in the baseline."""
        case, drop, after = self.cases[name], self.drops[name], len(self.cases[name].after)
        # At its likeliest, the chance that a case which flips is good throughout one run and bad throughout the other.
        clean_split = (before / (before + after)) ** before * (after / (before + after)) ** after
        if clean_split * self._swinging(drop) > self.plan.last_chance:
            return False
        is_split = min(case.before) - max(case.after) > self.limit
        if is_split and clean_split * max(self._swinging(self.limit), 1) <= self.plan.chance * EARLY_SHARE:
            return True
        weight = 1 / before + 1 / after
        return drop > max(self.own[name].reach(self.chance, weight), self.typical.reach(self.chance, weight))

    def _swinging(self, distance: float) -> int:
        """How many cases have moved so far within one run."""
        return len(self.swings) - bisect_left(self.swings, distance)


def _swing(values: Sequence[float]) -> float:
    return max(values) - min(values)
