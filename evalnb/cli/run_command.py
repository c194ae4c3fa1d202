"""`evalnb run`."""

import argparse
import os
import signal
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from evalnb.cli.output import say, say_json
from evalnb.notebooks.parameters import Notebook, read_notebook
from evalnb.notebooks.runner import Execution, quick_start, run_notebook
from evalnb.project.launch import Launch
from evalnb.project.root import is_project, project_root, shown
from evalnb.records import EvalnbError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("notebook", help="an .ipynb file")
    parser.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a variable of the notebook's parameters cell; the value takes that variable's type",
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--fresh", action="store_true", help="start anew, even if an interrupted run matches")
    start.add_argument("--resume", metavar="RUN", help="continue this run, and retry its errors")
    parser.add_argument("--no-cache", action="store_true", help="ask the judge again, whatever is cached")
    parser.add_argument("--timeout", type=_positive, metavar="SECONDS", help="stop a notebook that takes longer")
    parser.add_argument(
        "--max-cost", type=_positive, metavar="DOLLARS", help="stop a run, or a whole grid, at this cost"
    )
    parser.add_argument("--json", action="store_true", help="print the result for a program")
    sweep = parser.add_argument_group("sweeps")
    sweep.add_argument(
        "--grid",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME VALUE", "VALUE"),
        help="run once for each of these values of a parameter; repeat it to run every combination",
    )
    sweep.add_argument("--metric", help="rank by this metric (default: the mean of all, each scaled to 0-1)")
    sweep.add_argument("--jobs", type=int, metavar="N", help="kernels at once (default: 4, or the cluster's threads)")
    sweep.add_argument("--scheduler", metavar="ADDRESS", help="run the kernels on this Dask cluster")


@quick_start()
def execute(options: argparse.Namespace) -> int:
    # A cancelled CI job gets SIGTERM, and should keep its notebook as an interrupted one does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    notebook = read_notebook(options.notebook)
    resume = _resumed(options.resume)
    if not is_project(project_root()) and is_project(home := project_root(notebook.path.parent)):
        os.chdir(home)
    _refuse_repeats(name for name, *_ in options.parameter + options.grid)
    parameters = {name: notebook.parse(name, text) for name, text in options.parameter}
    if options.grid:
        return _sweep(notebook, parameters, options)
    if alone := next((name for name in ("metric", "jobs", "scheduler") if getattr(options, name) is not None), None):
        raise EvalnbError(f"--{alone} is for sweeps. Add --grid NAME VALUE VALUE, or leave it out.")
    launch = Launch(fresh=options.fresh, resume=resume, cache=not options.no_cache, max_cost=options.max_cost)
    execution = run_notebook(notebook.path, parameters, launch=launch, timeout=options.timeout, echo=not options.json)
    if options.json:
        say_json(_as_data(execution))
    else:
        say(_as_text(execution))
    if execution.error:
        raise EvalnbError(execution.error)
    return execution.exit_code


def _sweep(notebook: Notebook, parameters: dict[str, Any], options: argparse.Namespace) -> int:
    from evalnb.notebooks.sweeping import sweep
    from evalnb.views.sweep import sweep_text

    if options.resume:
        raise EvalnbError("--resume names one run, and a grid makes several. Leave it out: each resumes by itself.")
    grid = {name: [notebook.parse(name, text) for text in texts] for name, *texts in options.grid}
    passed = {name: getattr(options, name) for name in ("metric", "jobs", "max_cost", "timeout", "fresh")}
    with _cluster(options.scheduler) if options.scheduler else nullcontext() as client:
        result = sweep(notebook.path, grid, parameters=parameters, client=client, cache=not options.no_cache, **passed)
    report = result.report and shown(result.report)
    if options.json:
        say_json({"conclusion": str(result.conclusion), "cells": result.rows(), "report": report})
    else:
        say(f"{sweep_text(result)}\n\nReport: {report}")
    return result.exit_code


def _cluster(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise EvalnbError(
            "--scheduler needs Dask. Install evalnb's extra `dask`, or the package distributed."
        ) from None
    try:
        return Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise EvalnbError(f"Cannot reach a Dask scheduler at {address} ({error}). Check the address.") from None


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _refuse_repeats(names: Iterable[str]) -> None:
    given = list(names)
    if repeated := next((name for name in given if given.count(name) > 1), None):
        raise EvalnbError(f"Parameter {repeated} is given twice. Give it once, or try several values with --grid.")


def _resumed(reference: str | None) -> str | None:
    """The folder, looked up before a kernel starts and before the working directory changes."""
    from evalnb.runs.lookup import load_run

    return str(load_run(reference).folder) if reference else None


def _as_data(execution: Execution) -> dict[str, Any]:
    return {
        "runs": [run.id for run in execution.runs],
        "status": execution.status,
        "first_run": execution.first_run,
        "error": execution.error,
        "exit_code": execution.exit_code,
        "notebook": shown(execution.notebook),
        "report": execution.report and shown(execution.report),
    }


def _as_text(execution: Execution) -> str:
    from evalnb.gating.gate import stored_verdict
    from evalnb.views.terminal import run_text, verdict_text

    runs = {run.folder: run for run in execution.runs + execution.gated}.values()
    parts = [verdict_text(verdict) if (verdict := stored_verdict(run)) else run_text(run) for run in runs]
    if execution.runs and not execution.gated and not execution.error:
        parts.append("Nothing was gated: the notebook does not call evalnb.gate.")
    if execution.first_run and not execution.error:
        parts.append("A first run has no baseline to be held to, so this command succeeds.")
    files = {"Notebook": execution.notebook, "Report": execution.report}
    parts.append("\n".join(f"{kind + ':':<10}{shown(path)}" for kind, path in files.items() if path))
    return "\n" + "\n\n".join(parts)
