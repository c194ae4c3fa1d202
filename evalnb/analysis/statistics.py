"""Intervals and tests over cases. They ask whether a change would hold on other cases like these."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

import msgspec

from evalnb.analysis.distributions import beta_cdf, first_where, normal_quantile, t_critical
from evalnb.records import EvalnbError
from evalnb.runs.table import mean

CONFIDENCE = 0.95


class Estimate(msgspec.Struct, frozen=True):
    """A mean of scores or differences. For a single unit `se` is None, and without a scale the interval too."""

    mean: float
    se: float | None
    low: float | None
    high: float | None
    units: int
    """Independent cases, or groups of them."""


def squares(values: Sequence[float]) -> float:
    """The sum of squared distances from the mean."""
    return math.dist(values, [mean(values)] * len(values)) ** 2 if len(values) > 1 else 0.0


def group_totals(values: Sequence[float], groups: Sequence[Hashable] | None) -> tuple[Sequence[float], list[int]]:
    """Each group's sum and size. A value whose group is None stands alone."""
    if groups is None:
        return values, [1] * len(values)
    members = defaultdict(list)
    for position, (value, group) in enumerate(zip(values, groups, strict=True)):
        members[(position,) if group is None else group].append(value)
    return [math.fsum(each) for each in members.values()], [len(each) for each in members.values()]


def room_to_move(scores: Sequence[float], scale: tuple[float, float]) -> float:
    """How far a typical score lies from the further end of its scale: for pass/fail, the whole scale."""
    low, high = scale
    return math.sqrt(mean([max(score - low, high - score) ** 2 for score in scores]))


def paired_estimate(
    deltas: Sequence[float],
    *,
    span: float | None,
    room: float | None = None,
    groups: Sequence[Hashable] | None = None,
    confidence: float = CONFIDENCE,
) -> Estimate:
    """The mean of paired differences of scores whose scale is `span` wide.

    A small sample often lacks the rare large moves that decide the true mean, and the t interval then misses it.
    So, as Bonett and Price do for pass/fail, two units are imagined: one that fell and one that rose, each by `room`,
    which is at most the whole scale. Without a scale this is the t interval.
    """
    totals, sizes = group_totals(deltas, groups)
    centre, units, tail = mean(deltas), len(totals), (1 - confidence) / 2
    se = _spread(totals, sizes, centre) * math.sqrt(units / (units - 1)) if units > 1 else None
    if span:
        size = len(deltas) / units
        middle = centre * units / (units + 2)
        imagined = (room or span) * size
        reach = normal_quantile(1 - tail) * _spread([*totals, imagined, -imagined], [*sizes, size, size], middle)
        return Estimate(
            centre, se, max(-span, min(centre, middle - reach)), min(span, max(centre, middle + reach)), units
        )
    if se is None:
        return Estimate(centre, None, None, None, units)
    reach = t_critical(tail, units - 1) * se
    return Estimate(centre, se, centre - reach, centre + reach, units)


def _spread(totals: Sequence[float], sizes: Sequence[float], centre: float) -> float:
    return math.dist(totals, [size * centre for size in sizes]) / sum(sizes)


def sign_test(worse: int, better: int) -> float:
    """The exact two-sided p-value of so uneven a split, were either direction as likely. Ties do not count."""
    fewer, more = sorted((worse, better))
    if fewer + more <= 1000:
        return min(1.0, sum(math.comb(fewer + more, k) for k in range(fewer + 1)) * 2 / (1 << (fewer + more)))
    return min(1.0, 2 * beta_cdf(0.5, more, fewer + 1))


def mean_estimate(
    values: Sequence[float],
    *,
    scale: tuple[float, float] | None,
    groups: Sequence[Hashable] | None = None,
    confidence: float = CONFIDENCE,
) -> Estimate:
    """The mean of one run's scores, with Wilson's interval, which keeps its width when every case passes.

    For graded or grouped scores their own spread stands in for that of a pass rate. Without a scale this is the t
    interval.
    """
    found = paired_estimate(values, span=None, groups=groups, confidence=confidence)
    if scale is None:
        return found
    (low, high), units, z = scale, found.units, normal_quantile((1 + confidence) / 2)
    scatter = (found.se or 0.0) ** 2 * units * (units - 1)
    middle = (units * found.mean + z * z * (low + high) / 2) / (units + z * z)
    reach = z * math.sqrt(scatter + (z * (high - low) / 2) ** 2) / (units + z * z)
    ends = max(low, min(found.mean, middle - reach)), min(high, max(found.mean, middle + reach))
    return Estimate(found.mean, found.se, *ends, units)


def pass_all(passes: int, trials: int, k: int) -> float:
    """pass^k of one case: the unbiased estimate that `k` fresh trials all pass."""
    return math.comb(passes, k) / math.comb(trials, k)


def pass_any(passes: int, trials: int, k: int) -> float:
    """pass@k of one case: the unbiased estimate that at least one of `k` fresh trials passes."""
    return 1 - pass_all(trials - passes, trials, k)


def cases_needed(effect: float, sd: float, *, room: float | None = None, power: float = 0.8) -> int:
    """How many paired cases give an interval clear of zero, for a true change of `effect` whose cases vary by `sd`."""
    if not effect or not math.isfinite(effect) or not 0.5 <= power < 1:
        raise EvalnbError("Give an effect other than 0, in the metric's own units, and a power from 0.5 to under 1.")
    z, margin = normal_quantile((1 + CONFIDENCE) / 2), normal_quantile(power)

    def enough(count: float) -> bool:
        reach = z * math.sqrt(count * sd**2 + 2 * (room or 0) ** 2 + 2 * effect**2 * count / (count + 2))
        return count * abs(effect) >= reach + margin * sd * math.sqrt(count)

    return max(2, math.ceil(first_where(lambda count: count >= 1 and enough(count))))
