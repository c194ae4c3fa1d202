"""Which runs hold the same answers: a regraded run has those of its source."""

import re
from collections.abc import Mapping

from evalnb.records import MetricInfo
from evalnb.runs.record import RunHeader

_RUN_ID = re.compile(r"\d{8}-\d{6}-[^/.]+")


class Kin(RunHeader, frozen=True, kw_only=True):
    """What `run.json` says of where a run's answers came from and how they were graded."""

    kind: str = "evaluated"
    source: str | None = None
    metrics: dict[str, MetricInfo]

    @property
    def regrades(self) -> str | None:
        """The id of the run whose answers this one graded anew. That run may since have been pruned."""
        return self.source if self.kind == "regraded" and _RUN_ID.fullmatch(self.source or "") else None


def first_run(run_id: str, runs: Mapping[str, Kin]) -> str:
    """The run that first held a run's answers."""
    seen = set()
    while run_id not in seen and (run := runs.get(run_id)) and (source := run.regrades):
        seen.add(run_id)
        run_id = source
    return run_id


def first_source(run_id: str, runs: Mapping[str, Kin]) -> str:
    """That run, or the file of traces that it graded. Such a file may have changed between two gradings."""
    run = runs.get(first := first_run(run_id, runs))
    return run.source if run and run.kind == "regraded" and run.source else first
