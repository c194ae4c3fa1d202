"""Finding stored runs."""

import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalnb.project.root import experiments_folder, resolve, shown
from evalnb.records import EvalnbError, did_you_mean
from evalnb.runs.record import RECORD, Part, RunHeader, RunRecord, read_record
from evalnb.runs.run import Run

if TYPE_CHECKING:
    import pandas as pd

RunLike = Run | str | os.PathLike[str]


class Runs(list[Run]):
    """Runs, newest first."""

    def rows(self) -> list[dict[str, Any]]:
        """Plain data for a table: a row a run, with each metric's mean and count."""
        return [
            {
                "id": run.id,
                "name": run.name,
                "created": run.record.created,
                "suite": run.suite,
                "status": run.status,
                "cases": run.record.dataset.count,
                "judge": run.record.judge,
                "verdict": run.record.verdict,
                "decision": run.record.decision,
                "note": run.record.note,
                "metrics": {
                    metric: {"mean": found.mean, "scored": found.scored, "total": found.total}
                    for metric in run.metrics
                    for found in [run.summary_of(metric)]
                },
            }
            for run in self
        ]

    def to_frame(self) -> "pd.DataFrame":
        """A row a run, with a column for each metric's mean and one for its count of scored cases."""
        import pandas as pd

        rows = self.rows()
        for row in rows:
            for metric, found in row.pop("metrics").items():
                row |= {metric: found["mean"], f"{metric}_scored": found["scored"]}
        return pd.DataFrame(rows)

    def _repr_html_(self) -> str:
        from evalnb.views.fragments import runs_html

        return runs_html(self)


def run_ids(store: Path) -> list[str]:
    """The names in a store, newest first to the second, since an id begins with its time."""
    return sorted(os.listdir(store), reverse=True) if store.is_dir() else []  # noqa: PTH208


def run_folders(store: Path | None = None) -> list[Path]:
    """The folders in a store, in the order of `run_ids`."""
    store = store or experiments_folder()
    return [store / name for name in run_ids(store)]


def read_records(folders: Iterable[Path], part: type[Part]) -> Iterator[tuple[Path, Part]]:
    """The records of those folders that hold runs. A damaged one gets a warning, so that it cannot hide the rest."""
    for folder in folders:
        try:
            yield folder, read_record(folder, part)
        except EvalnbError as error:
            if (folder / RECORD).exists():
                warnings.warn(str(error), stacklevel=2)


def list_runs(*, suite: str | None = None, name: str | None = None, store: Path | None = None) -> Runs:
    """The project's runs, newest first. `store` names another experiments folder."""
    runs = (
        Run(folder, record)
        for folder, record in read_records(run_folders(store), RunRecord)
        if suite in (None, record.suite) and name in (None, record.name)
    )
    return Runs(sorted(runs, key=lambda run: run.record.created, reverse=True))


def load_run(run: RunLike, *, suite: str | None = None) -> Run:
    """A run by id, by name (its newest), by folder, or as `"latest"` or `"baseline"`.

    Where a suite has no baseline yet, `"baseline"` is the newest run of that name, if there is one.
    """
    if isinstance(run, Run):
        return run
    wanted = os.fspath(run)
    if wanted == "baseline":
        from evalnb.runs.baselines import find_baseline

        if baseline := find_baseline(suite):
            return baseline
    elif wanted != "latest":
        for folder in (experiments_folder() / wanted, resolve(wanted)):
            if os.path.isfile(folder / RECORD):  # noqa: PTH113 (never raises)
                return Run(folder.resolve())
            if folder.name == RECORD and folder.is_file():
                return Run(folder.parent.resolve())
    headers = [found for found in read_records(run_folders(), RunHeader) if suite in (None, found[1].suite)]
    if named := [found for found in headers if wanted in ("latest", found[1].name, found[1].id)]:
        return Run(max(named, key=lambda found: found[1].created)[0])
    of_suite = f" of suite {suite}" if suite else ""
    if wanted == "baseline":
        raise EvalnbError(f"There is no baseline{of_suite} yet. Make one with `evalnb baseline promote RUN`.")
    hint = did_you_mean(wanted, {header.name for _, header in headers})
    raise EvalnbError(
        f"There is no run {wanted!r}{of_suite} in {shown(experiments_folder())}.{hint} See `evalnb list`."
    )
