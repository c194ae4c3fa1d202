"""`evaluate`: run a system on cases and grade its answers."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evalnb.metrics.judge import Judge
from evalnb.project.launch import current_launch
from evalnb.records import Case, Cases, EvalnbError
from evalnb.runs import starting
from evalnb.runs.evaluator import Evaluator
from evalnb.runs.identity import Identity
from evalnb.runs.lookup import RunLike
from evalnb.runs.record import WHOLE_DATASET
from evalnb.runs.resuming import Plan
from evalnb.runs.run import Run
from evalnb.runs.store import dataset_info
from evalnb.runs.system import System, system_info

MAX_TRIALS = 1000


def evaluate(
    system: System,
    cases: Cases | Iterable[Case],
    *,
    metrics: Sequence[Any] | None = None,
    judge: Judge | str | None = None,
    name: str | None = None,
    params: Mapping[str, Any] | None = None,
    trials: int = 1,
    concurrency: int | None = None,
    files: Iterable[str | os.PathLike[str]] = (),
    fresh: bool = False,
    resume: RunLike | None = None,
    cache: bool = True,
    max_cost: float | None = None,
    timeout: float | None = 600,
    progress: bool | None = None,
    client: Any = None,
) -> Run:
    """Ask the system each case, grade each answer as it arrives, and store both in a run's folder.

    The same call resumes its own interrupted run of the past day. A wrong key, a dead server or a spending cap
    raises `RunStopped`, with finished work saved; any other failure is one trial's error.

    Args:
        system: A function of a `Case` that returns text or a `Trace`, sync or async; or a `Model`.
        cases: From `load_cases`, or any iterable of `Case`.
        metrics: Names, metrics or functions. By default, those of `evalnb.yaml`.
        judge: For judged metrics. By default, that of `evalnb.yaml`.
        name: By default, the system's.
        params: What is being tried, such as the prompt. Comparisons show how these differ.
        trials: Answers a case.
        concurrency: Trials under way at once. By default 64, of which at most 16 are in a function of yours.
        files: Files and folders that the system loaded beforehand, such as its knowledge base.
        fresh: Start anew even if there is a run to resume.
        resume: Go on with this run, and retry its errors. Refused if anything changed since.
        cache: Reuse the judge's verdicts on identical answers.
        max_cost: US dollars at which the run stops. By default, that of `evalnb.yaml`.
        timeout: Seconds after which a call of the system counts as its error.
        progress: Show a bar. By default, in a terminal or notebook.
        client: A Dask client on whose workers to call the system.
    """
    starting.require_count("trials", trials, MAX_TRIALS)
    if timeout is not None and not timeout > 0:
        raise EvalnbError(f"timeout is {timeout!r}. Give seconds above 0, or None for no limit.")
    chosen = _as_cases(cases)
    grader, infos = starting.choose_metrics(metrics, judge)
    options = starting.options(concurrency, cache, max_cost, progress, timeout=timeout, client=client)
    identity = Identity(system, [files] if isinstance(files, str | os.PathLike) else files)
    described = system_info(system, identity.stale)
    if identity.stale:
        warnings.warn(
            f"{', '.join(identity.stale)} changed after it was loaded, so this run uses the old version and is marked "
            "stale. Reload it and build the system anew, or restart the kernel, and run again.",
            stacklevel=2,
        )
    launch = current_launch()
    plan = Plan(
        name=str(name or described.name),
        suite=chosen.suite or WHOLE_DATASET,
        params=starting.as_stored(launch.parameters | dict(params or {})),
        metrics=infos,
        dataset=dataset_info(chosen),
        trials=launch.trials or int(trials),
        changes_since=identity.changes_since,
    )
    fields = {"trials": plan.trials, "judge": grader.judge_name, "judge_url": grader.judge_url}
    with starting.started(plan, chosen, described, fields, fresh=fresh, resume=resume) as (run, is_new):
        evaluator = Evaluator(run, chosen, grader, identity, options)
        if is_new:
            evaluator.recorder.add_files(identity.files)
            identity.save(run)
        evaluator.complete()
    if not any(evaluator.recorder.answered.values()):
        warnings.warn(
            f"The system failed on every case. The first error: {next(run.read_answers()).error}", stacklevel=2
        )
    run.source = evaluator
    return run


def _as_cases(cases: Cases | Iterable[Case]) -> Cases:
    if isinstance(cases, Cases):
        return cases
    if isinstance(cases, str | os.PathLike) or hasattr(cases, "columns"):
        from evalnb.formats.datasets import load_cases

        return load_cases(cases)
    return Cases([cases] if isinstance(cases, Case) else cases)
