"""`evalnb run`."""

import argparse
import signal
from collections.abc import Iterable
from typing import Any

from evalnb.cli.output import say, say_json
from evalnb.notebooks.parameters import read_notebook
from evalnb.notebooks.runner import Execution, run_notebook
from evalnb.project.launch import Launch
from evalnb.project.root import shown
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
    parser.add_argument("--json", action="store_true", help="print the result for a program")


def execute(options: argparse.Namespace) -> int:
    # A cancelled CI job gets SIGTERM, and should keep its notebook as an interrupted one does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    notebook = read_notebook(options.notebook)
    _refuse_repeats(name for name, *_ in options.parameter)
    parameters = {name: notebook.parse(name, text) for name, text in options.parameter}
    launch = Launch(fresh=options.fresh, resume=_resumed(options.resume), cache=not options.no_cache)
    execution = run_notebook(notebook.path, parameters, launch=launch, timeout=options.timeout, echo=not options.json)
    if options.json:
        say_json(_as_data(execution))
    else:
        say(_as_text(execution))
    if execution.error:
        raise EvalnbError(execution.error)
    return execution.exit_code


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
    files = {"Notebook": execution.notebook, "Report": execution.report}
    parts.append("\n".join(f"{kind + ':':<10}{shown(path)}" for kind, path in files.items() if path))
    return "\n" + "\n\n".join(parts)
