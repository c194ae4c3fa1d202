"""The mean that labels would give to every answer, from labels on a random few: prediction-powered inference.

The judge's mean over all answers is known exactly. The sample measures how far the labels lie from the judge, and
that gap varies far less than the labels do, as long as the judge is any good. A useless judge gets no weight.
"""

import math
from collections.abc import Sequence

import numpy as np

from evalnb.analysis.distributions import normal_quantile, t_critical
from evalnb.analysis.resampling import Interval
from evalnb.analysis.statistics import CONFIDENCE, paired_estimate

_MOST_WEIGHT = 2.0
"""Above 1 for a judge that uses only the middle of its scale."""


def corrected_mean(labels: Sequence[float], judged: Sequence[float], judge_mean: float, population: int) -> Interval:
    """`labels` and `judged` grade the same random sample of `population` answers, and all scores lie from 0 to 1."""
    label, judge = np.array(labels), np.array(judged) - judge_mean
    count = len(label)
    weight = _weights(count, judge.sum(), label.sum(), judge @ judge, judge @ label)
    value = min(1.0, max(0.0, float(label.mean() - weight * judge.mean())))
    # Each answer's residual uses the weight that the others give, so that a lucky fit cannot narrow the interval.
    others = _weights(
        count - 1, judge.sum() - judge, label.sum() - label, judge @ judge - judge**2, judge @ label - judge * label
    )
    residuals = label - others * judge
    spread = paired_estimate((residuals - residuals.mean()).tolist(), span=1.0)
    tail = (1 - CONFIDENCE) / 2
    reach = (spread.high or 0) * t_critical(tail, count - 1) / normal_quantile(1 - tail)
    reach *= math.sqrt(max(0.0, 1 - count / population))
    return Interval(value, max(0.0, value - reach), min(1.0, value + reach))


def labels_alone(labels: Sequence[float], population: int) -> Interval:
    """The same mean without the judge's help."""
    return corrected_mean(labels, [0.0] * len(labels), 0.0, population)


def _weights(count: int, judge: np.ndarray, label: np.ndarray, squares: np.ndarray, products: np.ndarray) -> np.ndarray:
    """The slope of the labels on the judge, from sums."""
    variation = squares - judge**2 / count
    slope = (products - judge * label / count) / np.maximum(variation, 1e-9)
    return np.where(variation > 1e-9, np.clip(slope, 0, _MOST_WEIGHT), 0.0)
