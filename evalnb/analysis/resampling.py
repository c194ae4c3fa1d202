"""Agreement statistics with their intervals, by a Bayesian bootstrap over independent units.

Each draw gives every unit (a group, or a case) a random weight. Two things keep small samples honest: the spread is
widened as Student's t would widen it, and the interval also covers the one that results when half an answer is
imagined in each corner of the confusion matrix, so that perfect agreement on a few labels is no certainty.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from evalnb.analysis.distributions import normal_quantile, t_critical
from evalnb.analysis.statistics import CONFIDENCE

if TYPE_CHECKING:
    from evalnb.analysis.agreement import Pair

Array = NDArray[Any]
STATISTICS = ("accuracy", "kappa", "auroc", "rank_correlation")

_DRAWS = 1000
_CELLS_AT_ONCE = 1_000_000
_CORNERS = [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)]
_LOWEST = {"accuracy": 0.0, "auroc": 0.0}


class Interval(msgspec.Struct, frozen=True):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        """Whether the sign is settled."""
        return not self.low <= 0 <= self.high


class Resampled:
    """Pairs under random weights. The weights depend on the units alone, so two judges of one sample share them."""

    def __init__(self, pairs: Sequence["Pair"], pass_above: float, longer: Sequence[bool] | None = None) -> None:
        """`longer` marks the longer half of the answers, for `length_bias`."""
        self._judge, self._label = np.array([*((pair.judge, pair.label) for pair in pairs), *_CORNERS]).T.round(12)
        self._judge_passes, self._label_passes = self._judge > pass_above, self._label > pass_above
        self._longer = np.array([*(longer or [False] * len(pairs)), *[0.5] * len(_CORNERS)], dtype=float)
        names, self._unit = np.unique([pair.unit for pair in pairs], return_inverse=True)
        self._units = len(names)
        sizes = np.bincount(self._unit)
        self._effective_units = float(sizes.sum() ** 2 / (sizes**2).sum())
        self._drawn: dict[str, tuple[float, Array]] = {}

    def intervals(self, *names: str) -> dict[str, Interval]:
        """The named statistics, without those that these pairs leave undefined."""
        found = {name: self._interval(*self._draws(name), _LOWEST.get(name, -1.0), 1.0) for name in names}
        return {name: interval for name, interval in found.items() if interval}

    def lead_over(self, other: "Resampled", name: str) -> Interval | None:
        """This judge's statistic less that of another judge of the same answers."""
        (own, own_draws), (theirs, their_draws) = self._draws(name), other._draws(name)
        # The imagined answers have no second verdict, so one judge's are paired with the other's next draw.
        their_draws = np.stack([their_draws[0], their_draws[0] + np.roll(their_draws[1] - their_draws[0], 1)])
        reach = 1 - _LOWEST.get(name, -1.0)
        return self._interval(own - theirs, own_draws - their_draws, -reach, reach)

    def _interval(self, value: float, draws: Array, lowest: float, highest: float) -> Interval | None:
        if not math.isfinite(value):
            return None
        units, tail = self._effective_units, (1 - CONFIDENCE) / 2
        if units < 1.5:
            return Interval(value, lowest, highest)
        stretch = t_critical(tail, units - 1) / normal_quantile(1 - tail) * math.sqrt((units + 1) / (units - 1))
        low, middle, high = np.nanquantile(draws, [tail, 0.5, 1 - tail], axis=1)
        ends = [value, *(middle + stretch * (low - middle)), *(middle + stretch * (high - middle))]
        return Interval(value, float(max(lowest, min(ends))), float(min(highest, max(ends))))

    def _draws(self, name: str) -> tuple[float, Array]:
        """A statistic, and two rows of draws of it: without the imagined answers, and with them."""
        if name not in self._drawn:
            statistic: Callable[[Array], Array] = getattr(self, f"_{name}")
            real = np.arange(len(self._judge)) < len(self._unit)
            with np.errstate(invalid="ignore", divide="ignore"):
                draws = np.hstack([[statistic(each * real), statistic(each)] for each in self._weights()])
                self._drawn[name] = float(statistic(real[np.newaxis] * 1.0)[0]), draws
        return self._drawn[name]

    def _weights(self) -> Iterator[Array]:
        random, batch = np.random.default_rng(0), max(1, _CELLS_AT_ONCE // len(self._judge))
        for start in range(0, _DRAWS, batch):
            count = min(batch, _DRAWS - start)
            of_units = random.exponential(size=(count, self._units))
            yield np.hstack([of_units[:, self._unit], random.gamma(0.5, size=(count, len(_CORNERS)))])

    def _accuracy(self, weights: Array) -> Array:
        return _mean(weights, self._judge_passes == self._label_passes)

    def _kappa(self, weights: Array) -> Array:
        judge, label = _mean(weights, self._judge_passes), _mean(weights, self._label_passes)
        by_chance = judge * (1 - label) + label * (1 - judge)
        return np.asarray(1 - _mean(weights, self._judge_passes != self._label_passes) / by_chance)

    def _auroc(self, weights: Array) -> Array:
        """The share of failing answers that the judge ranks below a passing one."""
        return _mean(weights * self._label_passes, _ranks(weights * ~self._label_passes, self._judge))

    def _rank_correlation(self, weights: Array) -> Array:
        judge, label = (_ranks(weights, values) - 0.5 for values in (self._judge, self._label))
        return np.asarray(_mean(weights, judge * label) / np.sqrt(_mean(weights, judge**2) * _mean(weights, label**2)))

    def _length_bias(self, weights: Array) -> Array:
        """How much more generous the judge is to longer answers than to shorter ones with a like label."""
        grades = np.round(self._label * 4)
        longer = np.zeros_like(weights)
        for grade in np.unique(grades):
            alike = grades == grade
            longer[:, alike] = self._longer[alike] - np.nan_to_num(_mean(weights * alike, self._longer))[:, np.newaxis]
        return np.asarray(_mean(weights, longer * (self._judge - self._label)) / _mean(weights, longer**2))


def _mean(weights: Array, values: Array) -> Array:
    return np.asarray((weights * values).sum(axis=1) / weights.sum(axis=1))


def _ranks(weights: Array, values: Array) -> Array:
    """For each value, the share of the weight that lies below it, with ties counted half."""
    order = np.argsort(values)
    _, starts = np.unique(values[order], return_index=True)
    tied = np.add.reduceat(weights[:, order], starts, axis=1)
    below = tied.cumsum(axis=1)
    return np.asarray(((below - tied / 2) / below[:, -1:])[:, np.searchsorted(values[order][starts], values)])
