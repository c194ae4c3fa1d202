"""Scores, and what makes two of them comparable."""

from enum import Enum
from typing import Any, Final, Literal

import msgspec

from evalnb.records.trace import Usage

Status = Literal["scored", "not_applicable", "system_error", "judge_error"]


class NotApplicable(Enum):
    """The type of `NOT_APPLICABLE`."""

    NOT_APPLICABLE = "not_applicable"


NOT_APPLICABLE: Final = NotApplicable.NOT_APPLICABLE


class Score(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One metric for one trial of one case. `value` is a finite number when scored, and None otherwise."""

    case_id: str
    trial: int
    metric: str
    value: float | None
    status: Status
    reason: str = ""
    details: dict[str, Any] | None = None
    """Evidence for the views: `claims`, `contexts`, `missing`, a judge's `raw` reply, ..."""
    judge_model: str | None = None
    """The model that the provider says gave this verdict."""
    usage: Usage | None = None
    """What grading used. A call that metrics share is counted on one of them; a cached verdict on none."""
    cost: float | None = None
    """US dollars for `usage`; None when unknown."""
    cached: bool = False
    confirmation: bool = False


class Pin(msgspec.Struct, frozen=True, omit_defaults=True):
    """Everything besides the answer, the scale and the direction that a metric's scores depend on."""

    definition: str
    """A fingerprint of the prompt or code, with its options."""
    judge: str | None = None
    settings: dict[str, Any] = {}
    answered_by: list[str] = []
    """The models that the provider says answered, sorted."""


class MetricInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to read one metric of a run."""

    name: str
    scale: tuple[float, float] | None
    """None when unbounded or unknown."""
    higher_is_better: bool = True
    pin: Pin | None = None
    """None for scores that were graded elsewhere."""
    spec: str | dict[str, Any] | None = None
    """The metric as `evalnb.yaml` would name it, so that a command can regrade with it."""
    direction_assumed: bool = False
    """Neither the user, the imported file nor the name said whether higher is better."""


MEASURES: Final = {
    name: MetricInfo(name, None, higher_is_better=False, pin=Pin(unit), spec=name)
    for name, unit in (("latency", "seconds"), ("cost", "US dollars"))
}
"""Taken of every answer, whether or not they are among a run's metrics."""
