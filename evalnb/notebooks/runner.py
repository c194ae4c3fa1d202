"""Executing a notebook into the folders of the runs that it makes."""

import os
import platform
import sys
import threading
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from evalnb.analysis import verdicts
from evalnb.notebooks.parameters import Notebook, read_notebook
from evalnb.project.launch import Event, Launch
from evalnb.project.root import experiments_folder, ignored_folder, portable, shown
from evalnb.project.stamps import stamped
from evalnb.project.writing import write_text
from evalnb.records import EvalnbError
from evalnb.runs.record import NOTEBOOK, RECORD, REPORT
from evalnb.runs.run import Run

if TYPE_CHECKING:
    from evalnb.notebooks.execution import Failure

EXECUTED = "executed"
"""The folder, beside the runs, for executed notebooks that made no run."""
NOT_TRIED = ("name", "suite", "trials", "concurrency", "judge", "judge_base_url", "baseline", "rules")
"""Parameters that say how a system is measured, and so are no difference between two systems."""
WORST_FIRST = ("block", "undecided", "warn", "pass")

_drawing = threading.Lock()
"""matplotlib's style is global, and a sweep's notebooks end on threads."""


@dataclass(frozen=True)
class Job:
    """The arguments of one `run_notebook`."""

    path: Path
    parameters: dict[str, Any]
    launch: Launch
    timeout: float | None


@dataclass(frozen=True)
class Execution:
    """What came of one notebook."""

    runs: list[Run]
    """Those that it started or resumed, in order."""
    gated: list[Run]
    """Those that it gated, which may include earlier runs."""
    error: str | None
    """Why it is broken. A verdict that stops the notebook is no error."""
    notebook: Path
    """The executed copy."""
    first_run: bool = False
    """Undecided only for want of a baseline, which the notebook accepted by not enforcing that verdict."""

    @property
    def run(self) -> Run | None:
        """The last run that the notebook made."""
        return self.runs[-1] if self.runs else None

    @property
    def report(self) -> Path | None:
        """The report of that run."""
        return self.run.folder / REPORT if self.run and (self.run.folder / REPORT).is_file() else None

    @property
    def status(self) -> str | None:
        """The worst stored verdict; None where nothing was gated."""
        stored = {run.record.verdict for run in self.gated}
        return next((status for status in WORST_FIRST if status in stored), None)

    @property
    def exit_code(self) -> int:
        """1 for a block, 2 where it is undecided or broken, else 0."""
        return 2 if self.error else 0 if self.first_run else verdicts.EXIT_CODES[self.status or "pass"]


Outcomes = Generator[tuple[int, Execution | str], None, None]
"""Of several jobs as they finish: the position, and the execution or why there is none."""


def run_notebook(
    path: str | os.PathLike[str],
    parameters: Mapping[str, Any] | None = None,
    *,
    launch: Launch = Launch(),  # noqa: B008 (frozen)
    timeout: float | None = None,
    echo: bool = False,
) -> Execution:
    """Execute a notebook through papermill, from the project root, with this interpreter.

    Raises `EvalnbError` for a notebook or parameters that cannot be used; what goes wrong later is the result's
    `error`. `timeout` is in seconds for the whole notebook. `echo` shows what the cells print, progress included.
    """
    notebook = read_notebook(path)
    values = notebook.check(parameters or {})
    from evalnb.notebooks.kernel import Kernel, private_folder

    with private_folder() as folder:
        launch = _for_kernel(launch, notebook, values, log=folder / "events.jsonl")
        kernel, executor = Kernel(folder, launch.environment()), None
        try:
            from evalnb.notebooks.execution import Executor  # while the kernel starts

            executor = Executor(notebook, values, lambda text: _keep_with_runs(text, launch.events()))
            failure = executor.execute(kernel, timeout=timeout, echo=echo)
        finally:
            kernel.stop()
            events = launch.events()
            if executor:
                text = executor.text()
                copy = _keep_with_runs(text, events) or _keep_alone(text, notebook)
    runs, gated = ([Run(folder) for folder in _folders(events, gated=wanted)] for wanted in (False, True))
    problems = [_problem(failure, runs, gated), *map(_write_report, runs)]
    return Execution(runs, gated, next(filter(None, problems), None), copy, not failure and _await_baseline(gated))


@contextmanager
def quick_start() -> Iterator[None]:
    """Keep papermill from loading optional packages that take seconds: a grammar of IRIs, and access to S3.

    For commands only. In a user's own process, jsonschema and papermill would lack those features from then on.
    """
    hidden = [name for name in ("rfc3987_syntax", "boto3") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _for_kernel(launch: Launch, notebook: Notebook, values: Mapping[str, Any], *, log: Path) -> Launch:
    # Not resolved: an environment's interpreter is a link to the one that it was made from.
    interpreter = Path(portable(Path(sys.prefix))) / os.path.relpath(sys.executable, sys.prefix)
    labels = {
        "notebook": portable(notebook.path),
        "interpreter": f"{interpreter.as_posix()} {platform.python_version()}",
    }
    tried = {name: value for name, value in values.items() if name not in NOT_TRIED}
    return replace(launch, log=str(log), parameters=tried | launch.parameters, labels=labels | launch.labels)


def _folders(events: list[Event], *, gated: bool) -> list[Path]:
    folders = dict.fromkeys(Path(event.folder) for event in events if bool(event.verdict) == gated)
    return [folder for folder in folders if (folder / RECORD).is_file()]


def _keep_with_runs(text: str, events: list[Event]) -> Path | None:
    copies = [folder / NOTEBOOK for folder in _folders(events, gated=False)]
    for copy in copies:
        write_text(copy, text)
    return copies[-1] if copies else None


def _keep_alone(text: str, notebook: Notebook) -> Path:
    copy = ignored_folder(experiments_folder() / EXECUTED) / f"{stamped(notebook.path.stem)}.ipynb"
    write_text(copy, text)
    return copy


def _problem(failure: "Failure | None", runs: list[Run], gated: list[Run]) -> str | None:
    """What is wrong besides the verdict. Only stored records count: a cell can claim anything."""
    statuses = [run.record.verdict for run in gated]
    if failure and failure.exit_zero:
        if not any(statuses):
            return f"{failure.message}. The notebook left before any verdict, so nothing was decided."
    elif failure and not (failure.exception == "GateFailed" and {"block", "undecided"} & set(statuses)):
        return failure.message
    for run in runs:
        if run.record.status != "complete":
            return f"Run {run.id} is incomplete. {run.record.message or 'Run the notebook again to resume it.'}"
        if run.record.verdict is None and not any(run.summary_of(metric).scored for metric in run.metrics):
            return f"Run {run.id} has no scores. See why with `evalnb show {run.id}`."
    if None in statuses:
        return f"Run {gated[statuses.index(None)].id} changed after it was gated. Gate it again in a later cell."
    return None


def _await_baseline(gated: list[Run]) -> bool:
    failed = [verdict for run in gated if (verdict := verdicts.stored_verdict(run)) and verdict.exit_code]
    return bool(failed) and all(verdict.needs_baseline for verdict in failed)


def _write_report(run: Run) -> str | None:
    from evalnb.gating.gate import stored_verdict
    from evalnb.views.report import save

    try:
        with _drawing:
            save(stored_verdict(run) or run, run.folder / REPORT)
    except EvalnbError as error:
        return f"No report for {shown(run.folder)}: {error}"
    return None
