"""Deleting old runs that nobody has asked to keep."""

import math
import shutil
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from evalnb.project.root import experiments_folder, shown
from evalnb.records import EvalnbError, did_you_mean
from evalnb.runs.baselines import promotions
from evalnb.runs.labels import LABELS
from evalnb.runs.lineage import Kin, first_source
from evalnb.runs.locking import FolderBusy, holding, is_held
from evalnb.runs.lookup import read_records, run_folders
from evalnb.runs.record import KEPT_IGNORES, RECORD, RunRecord, read_record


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

    Spared are each suite's newest runs, back to the `keep_last`-th that finished with answers of its own,
    and any that is or was a baseline, is kept, has labels or runs.
    """
    if not (math.isfinite(older_than) and older_than >= 0 and keep_last >= 0):
        raise EvalnbError("older_than, in days, and keep_last must be 0 or more.")
    store, now = experiments_folder(), datetime.now(UTC)
    runs = {folder.name: kin for folder, kin in read_records(run_folders(store), Kin)}
    if suite is not None and suite not in (suites := {run.suite for run in runs.values()}):
        raise EvalnbError(f"No run is of the suite {suite!r}.{did_you_mean(suite, suites)}")
    labelled = {first_source(run_id, runs) for run_id in runs if (store / run_id / LABELS).exists()}
    promoted = {promotion.run for promotion in promotions()}
    newer: Counter[str] = Counter()
    old = []
    for run_id, run in sorted(runs.items(), key=lambda each: each[1].created, reverse=True):
        newer[run.suite] += run.status == "complete" and not run.regrades
        if suite in (None, run.suite) and (now - run.created).total_seconds() > older_than * 86_400:
            folder = store / run_id
            claims = {
                "baseline": run_id in promoted,
                # Labels follow the answers, so a regraded run and its source are labelled together.
                "labelled": first_source(run_id, runs) in labelled,
                "kept": _is_kept(folder),
                "linked": folder.resolve() != store.resolve() / run_id,
                "running": run.status == "incomplete" and is_held(folder),
                "recent": newer[run.suite] <= keep_last,
            }
            spared = next(filter(claims.get, claims), None)
            size = 0 if spared else sum(path.lstat().st_size for path in folder.rglob("*"))
            if delete and not spared:
                spared = _delete(folder)
            old.append(OldRun(run_id, run.suite, run.created, size, spared))
    return Pruning(delete, [run for run in old if not run.spared], [run for run in old if run.spared])


def _is_kept(folder: Path) -> bool:
    decision, ignores = read_record(folder, RunRecord).decision, folder / ".gitignore"
    return decision == "kept" or (ignores.is_file() and ignores.read_text(encoding="utf-8") == KEPT_IGNORES)


def _delete(folder: Path) -> str | None:
    """Remove a run, or say why it turned out to stay."""
    try:
        with holding(folder):
            # Someone may just have claimed it. Promoting a run marks it as kept first.
            if _is_kept(folder) or (folder / LABELS).exists():
                return "kept" if _is_kept(folder) else "labelled"
            (folder / RECORD).unlink()  # first, so that a half-deleted folder is no run at all
        shutil.rmtree(folder)
    except FolderBusy:
        return "running"
    except OSError as error:
        raise EvalnbError(f"Cannot delete {shown(folder)}: {error.strerror}. Mend that and try again.") from None
    return None
