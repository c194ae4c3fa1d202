"""Deleting old runs that nobody has asked to keep."""

import math
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from evalnb.project.root import experiments_folder, shown
from evalnb.records import EvalnbError
from evalnb.runs.baselines import promotions
from evalnb.runs.labels import LABELS, Kin, first_source
from evalnb.runs.locking import FolderBusy, holding
from evalnb.runs.lookup import read_records, run_folders
from evalnb.runs.record import RECORD, RunRecord, read_record
from evalnb.runs.run import Run


class OldRun(msgspec.Struct, frozen=True):
    """A run that is past the age limit."""

    id: str
    suite: str
    created: datetime
    size: int
    """Bytes."""
    spared: str | None
    """Why it stays: `baseline`, `kept`, `labelled`, `running`, `linked` or `recent`. None if it goes."""


class Pruning(msgspec.Struct, frozen=True):
    """What `prune` deleted, or would delete."""

    deleted: bool
    """False for a dry run."""
    pruned: list[OldRun]
    spared: list[OldRun]

    def __repr__(self) -> str:
        count, megabytes = len(self.pruned), sum(run.size for run in self.pruned) / 1e6
        reasons = ", ".join(f"{n:,} {why}" for why, n in Counter(run.spared for run in self.spared).items())
        done = (
            f"{'Deleted' if self.deleted else 'Would delete'} {count:,} run{'s' * (count != 1)}, {megabytes:,.1f} MB."
        )
        return (done if count else "No run to prune.") + (f" Old but spared: {reasons}." if reasons else "")


def prune(*, older_than: float = 90, keep_last: int = 10, suite: str | None = None, delete: bool = False) -> Pruning:
    """List the runs that are over `older_than` days old, and with `delete=True` remove them, also from history.

    Spared are each suite's `keep_last` newest runs, and any that is or was a baseline, is kept, has labels or runs.
    """
    if not (math.isfinite(older_than) and older_than >= 0 and keep_last >= 0):
        raise EvalnbError("older_than, in days, and keep_last must be 0 or more.")
    store, now = experiments_folder(), datetime.now(UTC)
    runs = {folder.name: kin for folder, kin in read_records(run_folders(store), Kin)}
    labelled = {first_source(run_id, runs) for run_id in runs if (store / run_id / LABELS).exists()}
    promoted = {promotion.run for promotion in promotions()}
    newer: Counter[str] = Counter()
    old = []
    for run_id, run in sorted(runs.items(), key=lambda each: each[1].created, reverse=True):
        newer[run.suite] += 1
        if suite in (None, run.suite) and (now - run.created).total_seconds() > older_than * 86_400:
            folder = store / run_id
            # Labels follow the answers, so a regraded run and its source are labelled together.
            spared = (
                "baseline" if run_id in promoted else "labelled" if first_source(run_id, runs) in labelled else None
            )
            spared = spared or _own_claim(folder) or ("recent" if newer[run.suite] <= keep_last else None)
            size = 0 if spared else sum(path.lstat().st_size for path in folder.iterdir())
            old.append(
                OldRun(run_id, run.suite, run.created, size, _delete(folder) if delete and not spared else spared)
            )
    return Pruning(delete, [run for run in old if not run.spared], [run for run in old if run.spared])


def _own_claim(folder: Path) -> str | None:
    if folder.resolve().parent != folder.parent.resolve() or folder.is_symlink():
        return "linked"
    return "running" if Run(folder).status == "running" else _marked(folder)


def _marked(folder: Path) -> str | None:
    """Promoting a run marks it as kept first."""
    if read_record(folder, RunRecord).decision == "kept":
        return "kept"
    return "labelled" if (folder / LABELS).exists() else None


def _delete(folder: Path) -> str | None:
    """Remove a run, or say why it turned out to stay."""
    try:
        with holding(folder):
            if claim := _marked(folder):
                return claim
            (folder / RECORD).unlink()  # first, so that a half-deleted folder is no run at all
        shutil.rmtree(folder)
    except FolderBusy:
        return "running"
    except OSError as error:
        raise EvalnbError(f"Cannot delete {shown(folder)}: {error.strerror}. Mend that and try again.") from None
    return None
