"""Whether a limit is held, crossed for certain, or in doubt: a group-sequential test on stored trials.

These are pure functions of numbers. docs/gate.md gives the reasoning.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import msgspec

from evalnb.analysis.distributions import normal_quantile
from evalnb.gating.noise import CaseTrials, Noise, across_runs, of_sum, pooled, squares, within_runs
from evalnb.runs.table import mean

FALSE_BLOCKS = 0.01
"""The chance that a gate blocks an unchanged system, over all its rules, cases and looks."""
EARLY_SHARE = 0.1
"""The part of a rule's chance that the looks before the last may use."""
AMPLE_BASELINE = 5
"""Trials a case, below which a baseline may be called too thin."""
_UNLIKELY_DOUBLE = normal_quantile(0.99)
_UNLIKELY_BLOCK = normal_quantile(0.95)
_USUALLY = normal_quantile(0.9)

State = Literal["held", "clear", "noise", "thin", "errors", "open"]
"""The limit is held, or crossed and `clear` of noise, or crossed within `noise`. Or it is unsettled: for a `thin`
baseline, for `errors` in the fresh trials, or `open` to more trials."""


class Plan(msgspec.Struct, frozen=True):
    """What one rule may spend."""

    chance: float
    """Its share of `FALSE_BLOCKS`."""
    max_trials: int | None
    """None where no more can be drawn: the stored trials are the last look, and a single one is taken literally."""
    searches: bool = True
    """Whether to draw for a limit that is not crossed, but that a lucky trial may have kept from being so."""

    @property
    def last_chance(self) -> float:
        """The chance of a false block at the last look."""
        return self.chance * (1 - EARLY_SHARE)

    @property
    def early_chance(self) -> float:
        """And at each look before it."""
        looks, trials = 0, 2
        while trials < (self.max_trials or 0):
            looks, trials = looks + 1, self.next_look(trials)
        return self.chance * EARLY_SHARE / max(looks, 1)

    def next_look(self, trials: int) -> int:
        """The trials a case at the next look. Each has about √2 times the last: 1, 2, 3, 4, 6, 8, 11, 15."""
        look = 1
        while look <= trials:
            look = max(look + 1, round(look * math.sqrt(2)))
        return min(look, self.max_trials or look)

    def is_last(self, trials: int) -> bool:
        """Whether the budget ends here."""
        return self.max_trials is None or trials >= self.max_trials


class Finding(msgspec.Struct, frozen=True):
    """What the trials say of one limit."""

    state: State
    visible_drop: float | None = None
    """The drop that would have been blocked about nine times in ten."""


def rule_chance(rivals: int) -> float:
    """Half of `FALSE_BLOCKS` goes to the rules on means and half to those on cases, shared among their `rivals`."""
    return FALSE_BLOCKS / 2 / max(rivals, 1)


class MeanTest:
    """A drop in the mean, from the baseline or from a fixed floor.

    Every case must bring the same first trials. Those drawn later for cases that looked bad would bias the mean.
    """

    def __init__(self, cases: Sequence[CaseTrials], *, span: float, floor: float | None = None) -> None:
        self.span, self.floor, self.look = span, floor, max(case.attempts for case in cases)
        self.cases = cases
        self.single = all(len(case.after) == 1 for case in cases)
        self.references = [mean(case.before) if floor is None else floor for case in cases]
        self.drops = [start - mean(case.after) for start, case in zip(self.references, cases, strict=True)]
        if self.single:
            self.noises = [across_runs(case) for case in cases] if floor is None else self._noises_at_most()
        else:
            own = cases if floor is None else [CaseTrials((), case.after, case.attempts) for case in cases]
            self.noises = [within_runs(case) for case in own]

    def _noises_at_most(self) -> list[Noise]:
        """With one trial and a floor: the spread between cases, which includes their noise, or the baseline's."""
        count = len(self.cases)
        between = squares([case.after[0] for case in self.cases]) / (count - 1) if count > 1 else self.span**2 / 4
        known = pooled([across_runs(case) for case in self.cases])
        return [Noise(min(between, known.variance) if known.freedom >= count else between, 1)] * count

    def assess(self, plan: Plan, *, limit: float, crossed: bool, fixed: Collection[float] = ()) -> Finding:
        """`crossed` says whether the mean that users see is past the limit. `fixed` are drops assumed for gaps."""
        count = len(self.cases) + len(fixed)
        drop = (math.fsum(self.drops) + sum(fixed)) / count
        now, last = self._noise(count), self._noise(count, after=plan.max_trials)
        outlook = _Outlook(limit, max(limit, last.reach(plan.last_chance)), now.variance, last.variance)
        first = self._noise(count, after=1).variance if plan.max_trials else now.variance
        visible = msgspec.structs.replace(outlook, variance=first).visible_drop()
        if crossed:
            return Finding(self._crossed(plan, drop, now, count, limit, sum(fixed)), visible)
        if not plan.searches or not outlook.in_doubt(drop):
            return Finding("held", visible)
        if plan.is_last(self.look):
            return Finding("errors" if plan.max_trials and self._mostly_errors() else "held", visible)
        return Finding("open", visible)

    def _crossed(self, plan: Plan, drop: float, now: Noise, count: int, limit: float, fixed: float) -> State:
        if self.look > 1 and self._is_overwhelming(plan, drop, now, count) and self._recurs(count, limit, fixed):
            return "clear"
        if not plan.is_last(self.look):
            return "open"
        if plan.max_trials and self._mostly_errors():
            return "errors"
        if not now.variance or drop > now.reach(plan.last_chance):
            return "clear"
        thin = self.floor is None and mean([len(case.before) for case in self.cases]) < AMPLE_BASELINE - 0.5
        ample = self._noise(count, before=max(self.look, AMPLE_BASELINE))
        return "thin" if thin and drop > ample.reach(plan.last_chance) else "noise"

    def _noise(self, count: int, *, before: int | None = None, after: int | None = None) -> Noise:
        """Of the drop, with the stored trials or with so many a case."""
        return of_sum(self.noises, [weight / count**2 for weight in self._weights(before, after)])

    def _weights(self, before: int | None = None, after: int | None = None) -> list[float]:
        if self.floor is not None:
            return [1 / max(after or 0, len(case.after)) for case in self.cases]
        return [1 / (before or len(case.before)) + 1 / (after or len(case.after)) for case in self.cases]

    def _is_overwhelming(self, plan: Plan, drop: float, now: Noise, count: int) -> bool:
        """Clear even if a few repeats had hidden rare lapses: two are imagined, each across the whole scale."""
        repeats = pooled(self.noises).freedom
        if self.single or not repeats:
            return False
        lapses = 2 * self.span**2 / repeats * sum(self._weights()) / count**2
        return drop > Noise(now.variance + lapses, now.freedom).reach(plan.early_chance)

    def _recurs(self, count: int, limit: float, fixed: float) -> bool:
        """Past the limit without the first trial too, which a passing outage may have spoilt for all cases at once."""
        later = (
            start - mean(case.after[1:] or case.after) for start, case in zip(self.references, self.cases, strict=True)
        )
        return (math.fsum(later) + fixed) / count > limit

    def _mostly_errors(self) -> bool:
        """Whether the cases that fell have too few scores for a last look."""
        fallen = [case for case, drop in zip(self.cases, self.drops, strict=True) if drop > 0] or self.cases
        return _mostly_errors(fallen)


class CaseTest:
    """A drop in any one case. Each is held against its own noise and the typical one, whichever is larger."""

    def __init__(self, cases: Mapping[str, CaseTrials], plan: Plan, *, limit: float) -> None:
        self.cases, self.plan, self.limit = cases, plan, limit
        self.chance = plan.last_chance / len(cases)
        self.own = {name: within_runs(case) for name, case in cases.items()}
        self.typical = pooled(list(self.own.values()))
        if self.typical.freedom < len(cases):
            self.expected = pooled(
                [across_runs(case) if case.attempts == 1 else self.own[name] for name, case in cases.items()]
            )
        else:
            self.expected = self.typical
        self.swings = sorted(max(_swing(case.before), _swing(case.after)) for case in cases.values())

    def assess(self, name: str, *, crossed: bool) -> State:
        """What the trials say of one case."""
        case, plan = self.cases[name], self.plan
        drop = mean(case.before) - mean(case.after)
        if not plan.is_last(case.attempts):
            doubtful = crossed or (plan.searches and self._outlook(len(case.before), len(case.after)).in_doubt(drop))
            return "open" if doubtful else "held"
        if not crossed:
            return "held"
        if plan.max_trials and _mostly_errors([case]):
            return "errors"
        if len(case.after) == 1 or self._is_clear(name, drop, len(case.before)):
            return "clear"
        ample = max(len(case.after), AMPLE_BASELINE)
        return "thin" if len(case.before) < AMPLE_BASELINE and self._is_clear(name, drop, ample) else "noise"

    def visible_drop(self) -> float:
        """The drop in one case that would have been blocked about nine times in ten."""
        sides = zip(*((len(case.before), len(case.after)) for case in self.cases.values()), strict=True)
        before, after = (round(mean(side)) for side in sides)
        return self._outlook(before, 1 if self.plan.max_trials else after).visible_drop()

    def _outlook(self, before: int, after: int) -> "_Outlook":
        noise, last = self.expected, 1 / before + 1 / (self.plan.max_trials or after)
        bar = max(self.limit, noise.reach(self.chance, last))
        return _Outlook(self.limit, bar, noise.variance * (1 / before + 1 / after), noise.variance * last)

    def _is_clear(self, name: str, drop: float, before: int) -> bool:
        case, after = self.cases[name], len(self.cases[name].after)
        # The most often that a case which flips between two scores is good on all of one side and bad on the other.
        by_luck = (before / (before + after)) ** before * (after / (before + after)) ** after
        could_flip = len(self.swings) - bisect_left(self.swings, drop)
        if by_luck * could_flip > self.plan.last_chance:
            return False
        varied = len(self.swings) - bisect_left(self.swings, self.limit)
        if (
            min(case.before) - max(case.after) > self.limit
            and by_luck * max(varied, 1) <= self.plan.chance * EARLY_SHARE
        ):
            return True
        weight = 1 / before + 1 / after
        return drop > max(self.own[name].reach(self.chance, weight), self.typical.reach(self.chance, weight))


class _Outlook(msgspec.Struct, frozen=True):
    """Whether more trials could turn a held limit into a block."""

    limit: float
    bar: float
    """The drop that would block at the last look."""
    variance: float
    last_variance: float

    @property
    def harmless(self) -> float:
        """The drop up to which twice the limit is excluded, or a block is no longer plausible."""
        still_to_move = math.sqrt(max(self.variance - self.last_variance, 0.0))
        return max(
            2 * self.limit - _UNLIKELY_DOUBLE * math.sqrt(self.variance), self.bar - _UNLIKELY_BLOCK * still_to_move
        )

    def in_doubt(self, drop: float) -> bool:
        return self.variance > 0 and drop > self.harmless

    def visible_drop(self) -> float:
        """Large enough both to be drawn for after the first pass and to block at the last look."""
        drawn_for = min(self.limit, self.harmless) + _USUALLY * math.sqrt(self.variance)
        return max(drawn_for, self.bar + _USUALLY * math.sqrt(self.last_variance))


def _swing(values: Sequence[float]) -> float:
    return max(values) - min(values)


def _mostly_errors(cases: Sequence[CaseTrials]) -> bool:
    return 2 * sum(len(case.after) for case in cases) <= sum(case.attempts for case in cases)
