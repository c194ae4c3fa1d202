"""Numbers and lists as the sentences of comparisons and verdicts spell them."""

import math
from collections.abc import Collection
from itertools import islice

from evalnb.records.wording import Text

_NAMED = 5


def number(value: float, *, apart_from: float | None = None) -> str:
    """Two decimals, or more where a small value needs them or where it would look the same as `apart_from`."""
    decimals = _decimals(value)
    while apart_from is not None and decimals < 9 and 1e-9 < abs(value - apart_from) < 10**-decimals:
        decimals += 1
    whole, _, fraction = f"{round(value, decimals) + 0.0:.{decimals}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def _decimals(value: float) -> int:
    return min(10, max(2, 2 - math.ceil(math.log10(abs(value))))) if abs(value) > 1e-10 else 2


def signed_ends(low: float, high: float) -> tuple[str, str]:
    """An interval's ends with the same decimals, enough for neither to look like zero."""
    decimals = max(_decimals(max(abs(low), abs(high))), *(_decimals(end) - 1 for end in (low, high)))
    return f"{low + 0.0:+.{decimals}f}", f"{high + 0.0:+.{decimals}f}"


def signed(value: float) -> str:
    """A change, with its sign."""
    return f"{'+' if value > 1e-10 else ''}{number(value)}"


def counted(count: int, noun: str = "case") -> str:
    """`1 case`, `2 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Collection[str], *, of: int = 0) -> Text:
    """The first few names, and a count of the rest. `of` is the whole count where `names` are only the first."""
    first, rest = list(islice(names, _NAMED)), (of or len(names)) - _NAMED
    if rest <= 0:
        return Text(", ".join(first), "、".join(first))
    return Text(f"{', '.join(first)} and {rest:,} more", f"{'、'.join(first)} 等 {rest + _NAMED:,} 个")
