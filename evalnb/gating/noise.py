"""How far a rerun alone would move a case, or a mean over cases. Scores are signed so that higher is better."""

import math
from collections.abc import Sequence

import msgspec

from evalnb.analysis.distributions import t_critical, t_tail
from evalnb.analysis.statistics import squares


class CaseTrials(msgspec.Struct, frozen=True, gc=False):
    """One case's scores in both runs."""

    before: Sequence[float]
    """Empty where the baseline has none."""
    after: Sequence[float]
    attempts: int
    """The candidate's trials, those without a score included."""


class Noise(msgspec.Struct, frozen=True, gc=False):
    """A variance, and the degrees of freedom that it was measured with."""

    variance: float
    freedom: float

    def reach(self, chance: float, weight: float = 1.0) -> float:
        """How far noise goes in one direction with this chance, in a quantity of `weight` times its variance."""
        if not self.variance:
            return 0.0
        return t_critical(chance, max(1, math.floor(self.freedom + 1e-9))) * math.sqrt(self.variance * weight)

    def chance_beyond(self, distance: float) -> float:
        """The chance that noise goes further than this in one direction."""
        return t_tail(distance / math.sqrt(self.variance), max(1, self.freedom)) if self.variance else 0.0


def mostly_errors(cases: Sequence[CaseTrials]) -> bool:
    """Whether half or more of the candidate's trials have no score."""
    return 2 * sum(len(case.after) for case in cases) <= sum(case.attempts for case in cases)


def within_runs(case: CaseTrials) -> Noise:
    """One trial's noise, from the repeats inside each run. A change between the runs does not enter it."""
    freedom = max(len(case.before) - 1, 0) + len(case.after) - 1
    return Noise((squares(case.before) + squares(case.after)) / freedom if freedom else 0.0, freedom)


def across_runs(case: CaseTrials) -> Noise:
    """One trial's noise if nothing changed. It is all that a single candidate trial can say about its own."""
    values = [*case.before, *case.after]
    return Noise(squares(values) / (len(values) - 1) if len(values) > 1 else 0.0, len(values) - 1)


def pooled(noises: Sequence[Noise]) -> Noise:
    """The noise of a typical case."""
    freedom = sum(noise.freedom for noise in noises)
    return Noise(sum(noise.variance * noise.freedom for noise in noises) / freedom if freedom else 0.0, freedom)


def of_sum(noises: Sequence[Noise], weights: Sequence[float]) -> Noise:
    """The noise of a sum over cases, where each case's own counts, so that uneven noise is not averaged away.

    A case without repeats takes the typical noise. The freedom is Satterthwaite's: low if few cases hold the noise.
    """
    typical = pooled(noises)
    variance = unsteadiness = borrowed = 0.0
    for noise, weight in zip(noises, weights, strict=True):
        if noise.freedom:
            variance += noise.variance * weight
            unsteadiness += (noise.variance * weight) ** 2 / (noise.freedom + 2)
        else:
            borrowed += typical.variance * weight
    if not unsteadiness:
        return Noise(0.0, typical.freedom)
    unsteadiness += borrowed**2 / (typical.freedom + 2)
    return Noise(variance + borrowed, min(typical.freedom, (variance + borrowed) ** 2 / unsteadiness - 2))
