"""What `evaluate` and `grade` both do before the loop: check the call, and take hold of a run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

import msgspec

from evalnb.metrics.grader import Grader
from evalnb.metrics.judge import Judge
from evalnb.project.config import load_config
from evalnb.project.launch import current_launch
from evalnb.project.secrets import Masker, refuse_credential
from evalnb.records import MEASURES, Cases, EvalnbError, MetricInfo
from evalnb.runs.evaluator import Options
from evalnb.runs.locking import FolderBusy, holding
from evalnb.runs.lookup import RunLike, load_run
from evalnb.runs.record import SystemInfo
from evalnb.runs.resuming import Plan, interrupted_runs, require_resumable
from evalnb.runs.run import Run
from evalnb.runs.store import create_run

MAX_CONCURRENCY = 4096

_resumed_for_launch: set[str] = set()


def require_count(name: str, value: Any, most: int) -> None:
    """Refuse anything but a whole number from 1 to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise EvalnbError(f"{name} is {value!r}. Give a whole number from 1 to {most}.")


def as_stored(params: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as `run.json` will have them."""
    for name, value in params.items():
        refuse_credential(str(name), value)
    return msgspec.json.decode(Masker().json(params), type=dict[str, Any])


def choose_metrics(metrics: Sequence[Any] | None, judge: Judge | str | None) -> tuple[Grader, dict[str, MetricInfo]]:
    """The grader of these metrics, or of the project's, and how to read each."""
    given: Any = load_config().metrics if metrics is None else metrics
    asked = [given] if isinstance(given, str | Mapping) or not hasattr(given, "__iter__") else list(given)
    if not asked:
        raise EvalnbError("There are no metrics. Pass metrics=[...], or list them in evalnb.yaml.")
    measures = [metric for metric in asked if isinstance(metric, str) and metric in MEASURES]
    grader = Grader([metric for metric in asked if not (isinstance(metric, str) and metric in MEASURES)], judge)
    return grader, grader.infos | {measure: MEASURES[measure] for measure in measures}


def options(
    concurrency: int | None, cache: bool, max_cost: float | None, progress: bool | None, **more: Any
) -> Options:
    """A call's options, with the project's and the command's where it has none."""
    if concurrency is not None:
        require_count("concurrency", concurrency, MAX_CONCURRENCY)
    if max_cost is not None and not max_cost >= 0:
        raise EvalnbError(f"max_cost is {max_cost!r}. Give US dollars, or None for no cap.")
    config, launch = load_config(), current_launch()
    caps = (config.max_cost if max_cost is None else max_cost, launch.max_cost)
    return Options(
        concurrency=concurrency and int(concurrency),
        cache=cache and launch.cache,
        max_cost=min((cap for cap in caps if cap is not None), default=None),
        prices=config.prices,
        progress=progress,
        **more,
    )


@contextmanager
def started(
    plan: Plan, cases: Cases, system: SystemInfo, fields: Mapping[str, Any], *, fresh: bool, resume: RunLike | None
) -> Iterator[tuple[Run, bool]]:
    """Hold the run that this call fills, and say whether it is new."""
    launch = current_launch()
    if resume is None and launch.resume and launch.resume not in _resumed_for_launch:
        resume = launch.resume
        _resumed_for_launch.add(launch.resume)  # it means a notebook's first run only
    if resume is not None and fresh:
        raise EvalnbError("fresh and resume contradict each other. Give one of them.")
    with ExitStack() as held:
        if resume is not None:
            folder = load_run(resume).folder
            held.enter_context(holding(folder))
            run = Run(folder)
            require_resumable(plan, run)
            yield run, False
        elif not (fresh or launch.fresh) and (interrupted := _take_interrupted(plan, held)):
            yield interrupted, False
        else:
            fields = {"params": plan.params, "kind": plan.kind, "source": plan.source, "suite": plan.suite, **fields}
            yield create_run(plan.name, cases, plan.metrics, system, held, dataset=plan.dataset, **fields), True


def _take_interrupted(plan: Plan, held: ExitStack) -> Run | None:
    for run in interrupted_runs(plan):
        with ExitStack() as attempt:
            try:
                attempt.enter_context(holding(run.folder, wait=0.05))
            except FolderBusy:
                continue
            current = Run(run.folder)  # its process may have finished it meanwhile
            if current.record.status == "incomplete":
                held.push(attempt.pop_all())
                return current
    return None
