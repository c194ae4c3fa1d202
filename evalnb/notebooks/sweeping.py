"""Running a notebook once for each combination of a grid."""

import itertools
import math
import os
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from typing import Any

from msgspec.structs import replace

from evalnb.analysis.sweep import Sweep, SweepCell, label_of
from evalnb.notebooks.parameters import Notebook, read_notebook
from evalnb.notebooks.runner import Execution, Job, Outcomes, run_notebook
from evalnb.project.config import load_config
from evalnb.project.launch import Launch, current_launch
from evalnb.project.root import experiments_folder, ignored_folder
from evalnb.project.stamps import stamped
from evalnb.records import EvalnbError
from evalnb.runs.progress import progress_bar

SWEEPS = "sweeps"
MOST_CELLS = 1000
DEFAULT_JOBS = 4
PATIENCE = 10
"""Seconds that an interrupted kernel gets to close its run."""


def sweep(
    notebook: str | os.PathLike[str],
    grid: Mapping[str, Iterable[Any]],
    *,
    parameters: Mapping[str, Any] | None = None,
    metric: str | None = None,
    jobs: int | None = None,
    client: Any = None,
    max_cost: float | None = None,
    timeout: float | None = None,
    fresh: bool = False,
    cache: bool = True,
) -> Sweep:
    """Run a notebook for each combination of the grid's values, each in a kernel of its own.

    A combination that fails or is blocked does not stop the rest.

    Args:
        notebook: An experiment notebook.
        grid: The values to try, by parameter: `{"model": [...], "prompt": [...]}`.
        parameters: Values that all combinations share.
        metric: What to rank by. By default, the mean of all metrics, each scaled to 0-1.
        jobs: Kernels at once. By default four, or as many as the client has threads. They split the rate limits.
        client: A Dask client on whose workers to run the kernels.
        max_cost: US dollars for the whole grid, in equal parts. By default, that of `evalnb.yaml`.
        timeout: Seconds for each notebook.
        fresh: Start anew even where an interrupted run matches.
        cache: Reuse the judge's verdicts on identical answers.
    """
    source, shared, outer = read_notebook(notebook), dict(parameters or {}), current_launch()
    cells = _combinations(source, grid, shared)
    if jobs is not None and not (isinstance(jobs, int) and jobs > 0):
        raise EvalnbError(f"jobs is {jobs!r}. Give a whole number above 0.")
    if client is not None and not hasattr(client, "nthreads"):
        raise EvalnbError(f"client is a {type(client).__name__}. Give a distributed.Client.")
    at_once = min(len(cells), jobs or (max(1, sum(client.nthreads().values())) if client else DEFAULT_JOBS))
    cap, name = load_config().max_cost if max_cost is None else max_cost, stamped(source.path.stem)
    launch = Launch(
        fresh=fresh or outer.fresh,
        cache=cache and outer.cache,
        share=at_once * outer.share,
        max_cost=cap and cap / len(cells),
        labels={"sweep": name},
    )
    work = [_job(source, shared, cell, launch, timeout) for cell in cells]
    if client is None:
        outcomes = _run_here(work, at_once)
    else:
        from evalnb.notebooks.remote import run_on_cluster

        outcomes = run_on_cluster(client, work, at_once)
    result = Sweep(source.path.stem, _gather(outcomes, cells))
    report = ignored_folder(experiments_folder() / SWEEPS) / f"{name}.html"
    try:
        result = result.ranked_by(metric) if metric else result
    finally:  # a mistyped metric shows only now, and must not cost the view of paid work
        result.report = result.save(report)
    return result


def _combinations(
    source: Notebook, grid: Mapping[str, Iterable[Any]], shared: Mapping[str, Any]
) -> list[dict[str, Any]]:
    source.check(shared)
    if not grid:
        raise EvalnbError('The grid is empty. Give the values to try, such as {"model": [...], "prompt": [...]}.')
    axes = {}
    for name, given in grid.items():
        values = [] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
        if not values:
            raise EvalnbError(f"The grid has no list of values for {name}. Give at least one, in a list.")
        if name in shared:
            raise EvalnbError(f"{name} is both in the grid and among the fixed parameters. Leave one out.")
        checked = (source.check({name: value.item() if hasattr(value, "item") else value})[name] for value in values)
        axes[name] = list({repr(value): value for value in checked}.values())
    if (count := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise EvalnbError(f"The grid has {count:,} combinations, and the limit is {MOST_CELLS:,}. Try fewer values.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _job(
    source: Notebook, shared: Mapping[str, Any], cell: dict[str, Any], launch: Launch, timeout: float | None
) -> Job:
    values = source.check({**shared, **cell})
    if "name" in (source.declared or ()) and "name" not in cell:
        values["name"] = ": ".join(filter(None, [values.get("name"), label_of(cell)]))
    return Job(source.path, values, replace(launch, labels=launch.labels | {"cell": label_of(cell)}), timeout)


def _gather(outcomes: Outcomes, cells: list[dict[str, Any]]) -> list[SweepCell]:
    """The cells in the grid's order, from outcomes as they finish. An outcome that is text is an error."""
    done: dict[int, SweepCell] = {}

    def counts() -> tuple[int, int]:
        return len(done), sum(bool(cell.error) for cell in done.values())

    with closing(outcomes), progress_bar("Sweep", len(cells), counts, None) as redraw:
        redraw()
        for n, outcome in outcomes:
            if isinstance(outcome, str):
                done[n] = SweepCell(cells[n], None, error=outcome)
            else:
                nothing = None if outcome.run else "The notebook made no run. It must call evalnb.evaluate."
                status = None if outcome.first_run else outcome.status
                done[n] = SweepCell(cells[n], outcome.run, status, outcome.error or nothing)
            redraw()
    return [done[n] for n in range(len(cells))]


def _run_here(work: list[Job], at_once: int) -> Outcomes:
    """A thread only waits on its kernel, which is a process; so papermill is imported once, not once a cell."""
    import evalnb.notebooks.execution  # noqa: F401 (threads that import it together can deadlock)
    from evalnb.notebooks.kernel import interrupt_all

    with ThreadPoolExecutor(at_once) as pool:
        futures = {pool.submit(_attempt, job): n for n, job in enumerate(work)}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BaseException:
            unfinished, since = [future for future in futures if not future.cancel()], time.monotonic()
            while wait(unfinished, timeout=0).not_done:
                interrupt_all(kill=time.monotonic() - since > PATIENCE)
                wait(unfinished, timeout=2)
            raise


def _attempt(job: Job) -> Execution | str:
    try:
        return run_notebook(job.path, job.parameters, launch=job.launch, timeout=job.timeout)
    except EvalnbError as error:
        return str(error)
