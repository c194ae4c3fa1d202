"""Scores as shares of their scale, so that metrics and labels of any scale and direction can stand together."""

from typing import Any, NamedTuple, TypeVar

from evalnb.records import MetricInfo
from evalnb.runs.run import Run

Scores = TypeVar("Scores", bound=Any)
"""A number, or an array of them."""


class Scale(NamedTuple):
    """The two ends of a scale."""

    worst: float
    best: float

    @classmethod
    def between(cls, low: float, high: float, info: MetricInfo) -> "Scale":
        """A range, in a metric's direction."""
        return cls(low, high) if info.higher_is_better else cls(high, low)

    @property
    def ends(self) -> tuple[float, float]:
        """The lowest and the highest value."""
        return min(self), max(self)

    def share(self, scores: Scores) -> Scores:
        """From 0 at the worst to 1 at the best."""
        shares: Scores = (scores - self.worst) / (self.best - self.worst)
        return shares

    def score(self, share: float) -> float:
        """Back in the metric's units."""
        return round(self.worst + share * (self.best - self.worst), 12)


def working_scale(info: MetricInfo, seen: list[float]) -> Scale:
    """A metric's scale. An unknown one is 0 to 1 if the scores lie there, and else as wide as they are."""
    low, high = info.scale or (min(seen, default=0), max(seen, default=1))
    if not info.scale and low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    elif low == high:
        low, high = min(low, 0), max(high, 0)
    return Scale.between(float(low), float(high), info)


def scale_of(run: Run, metric: str) -> Scale:
    """The scale on which a run's answers are labelled."""
    table = run.table(metric)
    return working_scale(table.info, [] if table.info.scale else [x for c in table.outcomes for x in table.values(c)])
