"""The few tail probabilities that the gate needs. Importing SciPy for them would take longer than gating."""

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist

_NORMAL = NormalDist()


def normal_quantile(probability: float) -> float:
    """The value below which a standard normal variable falls with this probability."""
    return _NORMAL.inv_cdf(probability)


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularized incomplete beta function, by its continued fraction."""
    if not 0 < x < 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_cdf(1 - x, b, a)
    log_front = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) + a * math.log(x) + b * math.log1p(-x)
    upper, lower = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    fraction = lower
    for m in range(1, 10_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            upper, lower = 1 + term / upper, 1 / (1 + term * lower)
            fraction *= upper * lower
        if abs(upper * lower - 1) < 1e-14:
            break
    return math.exp(log_front) * fraction / a


def t_tail(t: float, freedom: float) -> float:
    """The chance that Student's t with these degrees of freedom exceeds `t`."""
    half = beta_cdf(freedom / (freedom + t * t), freedom / 2, 0.5) / 2
    return half if t >= 0 else 1 - half


@lru_cache(maxsize=4096)
def t_critical(tail: float, freedom: float) -> float:
    """The value that Student's t exceeds with probability `tail`, for a tail of at most a half."""
    return first_where(lambda t: t_tail(t, freedom) <= tail)


def first_where(holds: Callable[[float], bool]) -> float:
    """The least positive number from which on something holds."""
    low, high = 0.0, 1.0
    while not holds(high):
        low, high = high, high * 2
    for _ in range(44):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
