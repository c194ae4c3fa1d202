"""What repeated trials of the same cases say."""

from collections.abc import Sequence


def is_flaky(values: Sequence[float], span: float | None) -> bool:
    """Whether one case's trials lie half the scale apart or more, as a pass and a failure do."""
    return len(values) > 1 and span is not None and max(values) - min(values) >= span / 2
