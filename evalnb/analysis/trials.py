"""What repeated trials of the same cases say."""

from collections.abc import Sequence

from evalnb.runs.table import ScoreTable


def is_flaky(values: Sequence[float], span: float | None) -> bool:
    """Whether one case's trials lie half the scale apart or more, as a pass and a failure do."""
    return len(values) > 1 and span is not None and max(values) - min(values) >= span / 2


def flaky_cases(table: ScoreTable) -> list[str]:
    """The flaky cases of one run. A metric without a scale has none."""
    span = table.info.scale[1] - table.info.scale[0] if table.info.scale else None
    return [case for case, trials in table.outcomes.items() if len(trials) > 1 and is_flaky(table.values(case), span)]
