"""Choosing the run that a call goes on with."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

import msgspec

from evalnb.project.root import experiments_folder
from evalnb.project.stamps import stamp
from evalnb.records import EvalnbError, MetricInfo
from evalnb.runs.baselines import is_promoted
from evalnb.runs.lookup import run_ids
from evalnb.runs.record import DatasetInfo
from evalnb.runs.run import Run

RESUMABLE_FOR = timedelta(days=1)
_NOT_OF_THE_EXPERIMENT = {"concurrency", "max_cost"}
"""Parameters that one changes in order to resume."""

_seen_complete: set[str] = set()


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a call asks for."""

    name: str
    suite: str
    params: Mapping[str, Any]
    metrics: Mapping[str, MetricInfo]
    dataset: DatasetInfo
    changes_since: Callable[[Run], list[str]]
    """How the system, or the answers to regrade, differ from a run's."""
    kind: str = "evaluated"
    trials: int | None = None
    source: str | None = None


def mismatches(plan: Plan, run: Run) -> list[str]:
    """Why a run cannot take this call's work, in words; nothing when it can."""
    record, found = run.record, []
    if (record.kind, record.source) != (plan.kind, plan.source):
        return [f"its answers came from {record.source or 'a system'}"]
    if (record.dataset.fingerprint, record.suite) != (plan.dataset.fingerprint, plan.suite):
        found.append("the dataset")
    if plan.trials not in (None, record.trials):
        found.append(f"trials: {record.trials}, now {plan.trials}")
    if names := [name for name in _differing(record.params, plan.params) if name not in _NOT_OF_THE_EXPERIMENT]:
        found.append(f"parameters: {', '.join(names)}")
    if names := _differing(_judges(record.metrics), _judges(plan.metrics), shared=True):
        found.append(f"the judge of {', '.join(names)}")
    if names := _differing(_definitions(record.metrics), _definitions(plan.metrics)):
        found.append(f"metrics: {', '.join(names)}")
    return found + plan.changes_since(run)


def _differing(stored: Mapping[str, Any], asked: Mapping[str, Any], *, shared: bool = False) -> list[str]:
    names = stored.keys() & asked.keys() if shared else stored.keys() | asked.keys()
    return sorted(name for name in names if stored.get(name, ...) != asked.get(name, ...))


def _judges(metrics: Mapping[str, MetricInfo]) -> dict[str, Any]:
    return {
        name: (info.pin.judge, msgspec.json.encode(info.pin.settings, order="deterministic"))
        for name, info in metrics.items()
        if info.pin
    }


def _definitions(metrics: Mapping[str, MetricInfo]) -> dict[str, Any]:
    return {
        name: (info.pin and info.pin.definition, tuple(info.scale or ()), info.higher_is_better)
        for name, info in metrics.items()
    }


def require_resumable(plan: Plan, run: Run) -> None:
    """Refuse to resume a run that this call would mix with something else."""
    if is_promoted(run):
        raise EvalnbError(f"Run {run.id} is a baseline, and a baseline never changes. Start a new run.")
    if changed := mismatches(plan, run):
        raise EvalnbError(f"Cannot resume run {run.id}. Changed since: {'; '.join(changed)}. Start a new run.")


def interrupted_runs(plan: Plan) -> Iterator[Run]:
    """The past day's unfinished runs of this very call, newest first."""
    store, earliest = experiments_folder(), stamp(datetime.now(UTC) - RESUMABLE_FOR)
    for run_id in takewhile(earliest.__le__, run_ids(store)):
        if run_id in _seen_complete:
            continue
        try:
            run = Run(store / run_id)
        except EvalnbError:  # not a run, or one that is just being made
            continue
        if run.record.status == "complete":
            _seen_complete.add(run_id)
            continue
        is_recent = datetime.now(UTC) - run.record.created < RESUMABLE_FOR
        if is_recent and run.name == plan.name and not mismatches(plan, run) and not is_promoted(run):
            yield run
