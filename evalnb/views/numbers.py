"""Numbers as every view writes them."""

import math
from datetime import UTC, datetime
from functools import lru_cache

NONE = "–"
MOST_DECIMALS = 6
_FINEST = 12


def decimals(*values: float | None) -> int:
    """The places that numbers shown together need: three digits of the largest, and none rounded to zero."""
    sizes = [abs(value) for value in values if value and abs(value) > 1e-9]
    if not sizes:
        return 2
    largest, smallest = max(sizes), min(sizes)
    places = 0 if largest >= 1000 else max(2, 2 - math.floor(math.log10(largest)))
    places = min(MOST_DECIMALS, max(places, -math.floor(math.log10(smallest * 2))))
    while places > 2 and all(abs(round(size, places - 1) - size) < 1e-12 for size in sizes):
        places -= 1
    return places


def number(value: float | None, places: int | None = None, *, metric: str = "", signed: bool = False) -> str:
    """A mean or a change. `latency` and `cost` get their units."""
    if value is None or not math.isfinite(value):
        return NONE
    places = decimals(value) if places is None else places
    unit = " s" if metric == "latency" else ""
    if unit and places > 3:
        value, places, unit = value * 1000, places - 3, " ms"
    digits = f"{abs(value):,.{places}f}"
    sign = "" if not round(value, places) else "-" if value < 0 else "+" if signed else ""
    return f"{sign}{'$' if metric == 'cost' else ''}{digits}{unit}"


@lru_cache(maxsize=4096)
def short(value: float | None, *, signed: bool = False) -> str:
    """One case's score, without trailing zeros."""
    if value is None:
        return NONE
    digits = _trimmed(value, _short_places(abs(value)))
    return f"+{digits}" if signed and float(digits) > 0 else digits


@lru_cache(maxsize=4096)
def both(before: float, after: float) -> tuple[str, str]:
    """A case's two scores to the places that the larger needs, or to as many as tell them apart."""
    places = _short_places(max(abs(before), abs(after)))
    while places < _FINEST and f"{before:.{places}f}" == f"{after:.{places}f}":
        places += 1
    return _trimmed(before, places), _trimmed(after, places)


def _short_places(size: float) -> int:
    return 2 if size >= 0.1 else 3 if size >= 0.01 else 4 if size >= 0.001 else MOST_DECIMALS


def _trimmed(value: float, places: int) -> str:
    """`1` is exactly one, where `1.00` was rounded."""
    digits = f"{round(value, places) + 0.0:.{places}f}"
    return digits.rstrip("0").rstrip(".") if abs(float(digits) - value) < 1e-12 else digits


def interval(low: float | None, high: float | None, places: int | None = None, *, metric: str = "") -> str:
    """The two ends of an interval of a change."""
    if low is None or high is None:
        return NONE
    places = decimals(low, high) if places is None else places
    return "[{}, {}]".format(*(number(end, places, metric=metric, signed=True) for end in (low, high)))


def money(dollars: float | None) -> str:
    """An amount spent; an unknown price is never shown as zero."""
    return "?" if dollars is None else number(dollars, metric="cost")


def duration(seconds: float) -> str:
    """How long something took."""
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(time: datetime) -> str:
    """A time that reads the same wherever a report is opened."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
