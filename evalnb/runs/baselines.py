"""Known-good runs, one a suite.

Each promotion is a file of its own that is never rewritten, so branches merge without conflict and nothing is lost.
The latest promotion of a suite wins.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

import msgspec

from evalnb.project.root import experiments_folder, shown
from evalnb.project.stamps import stamped
from evalnb.project.writing import write_json
from evalnb.records import EvalnbError
from evalnb.runs.lineage import Kin
from evalnb.runs.lookup import RunLike, load_run
from evalnb.runs.record import FORMAT_VERSION, RECORD, TRACES, WHOLE_DATASET, read_record, refuse_later_format
from evalnb.runs.run import Run

BASELINES = "baselines"


class Promotion(msgspec.Struct, frozen=True, kw_only=True):
    """That a run became its suite's baseline."""

    format_version: int = FORMAT_VERSION
    suite: str
    run: str
    """The run's id. Its folder lies in the same store."""
    name: str
    promoted: datetime
    commit: str | None
    how: Literal["manual", "automatic", "rollback"] = "manual"
    note: str | None = None
    override: str | None = None
    """Why it was promoted although it was blocked, undecided or unfinished."""


def promotions(suite: str | None = None, *, store: Path | None = None) -> list[Promotion]:
    """Every promotion, or a suite's, oldest first."""
    found = [_read(path) for path in sorted(((store or experiments_folder()) / BASELINES).glob("*.json"))]
    return sorted((each for each in found if suite in (None, each.suite)), key=lambda each: each.promoted)


def _read(path: Path) -> Promotion:
    try:
        promotion = msgspec.json.decode(path.read_bytes(), type=Promotion)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise EvalnbError(f"{shown(path)} is damaged ({error}). Restore it from git.") from None
    refuse_later_format(promotion.format_version, path)
    if Path(promotion.run).name != promotion.run or promotion.run == "..":
        raise EvalnbError(f"{shown(path)} names {promotion.run!r}, which is not a run id. Restore it from git.")
    return promotion


def current_promotion(suite: str | None = None, *, store: Path | None = None) -> Promotion | None:
    """The promotion in force. Without a suite: that of the only suite with a baseline, or else of `full`."""
    latest = {promotion.suite: promotion for promotion in promotions(suite, store=store)}
    if len(latest) > 1 and WHOLE_DATASET not in latest:
        raise EvalnbError(f"Several suites have a baseline: {', '.join(sorted(latest))}. Name the suite.")
    return latest.get(WHOLE_DATASET) or next(iter(latest.values()), None)


def promoted_run(promotion: Promotion, *, store: Path | None = None) -> Run:
    """The run that a promotion names."""
    folder = (store or experiments_folder()) / promotion.run
    if not (folder / RECORD).is_file():
        raise EvalnbError(
            f"The baseline of suite {promotion.suite} is {shown(folder)}, which is not there. "
            "Restore or commit that folder, fetch it with `evalnb ci pull`, or promote another run."
        )
    return Run(folder)


def find_baseline(suite: str | None = None, *, store: Path | None = None) -> Run | None:
    """A suite's baseline, or None before its first promotion."""
    promotion = current_promotion(suite, store=store)
    return promoted_run(promotion, store=store) if promotion else None


def is_promoted(run: Run) -> bool:
    """Whether a run is or was a baseline. Such a run's trials never change."""
    return any(promotion.run == run.id for promotion in promotions(store=run.folder.parent))


def objection(run: Run) -> str | None:
    """Why promoting a run takes an override, if it does."""
    if run.record.status != "complete":
        return "is incomplete"
    if run.record.system.stale:
        return f"used files that had been edited since they were loaded ({', '.join(run.record.system.stale)})"
    if run.record.verdict == "block":
        return "was blocked by the gate"
    if run.record.verdict is None and (source := _refused_source(run)):
        return f"regrades the answers of {source}, which was blocked or rejected"
    if run.record.kind != "imported" and not (run.folder / TRACES).exists():
        return "came without its answers, which a baseline needs for regrading"
    if not any(run.summary_of(metric).scored for metric in run.metrics):
        return "has no scores"
    if run.record.dataset.partial:
        return f"has only some of the cases of suite {run.suite}"
    if run.record.decision == "rejected":
        return "was rejected"
    return None


def _refused_source(run: Run) -> str | None:
    """A run with the same answers that was turned down, unless a later grading or a promotion took them."""
    seen = set()
    while run.id not in seen and (source := read_record(run.folder, Kin).regrades):
        seen.add(run.id)
        if not (run.folder.parent / source / RECORD).is_file() or is_promoted(run := Run(run.folder.parent / source)):
            break
        if run.record.verdict == "block" or run.record.decision == "rejected":
            return source
        if run.record.verdict:
            break
    return None


def _displaces(run: Run, suite: str) -> str | None:
    """That the suite's baseline guards another dataset, which would be left without one."""
    promotion = current_promotion(suite)
    if promotion is None or not (experiments_folder() / promotion.run / RECORD).is_file():
        return None
    baseline = promoted_run(promotion)
    ours, theirs = (each.record.dataset.name for each in (run, baseline))
    if not (ours and theirs) or ours == theirs or not baseline.keys.keys().isdisjoint(run.keys):
        return None
    return f"is of the dataset {ours}, and would replace suite {suite}'s baseline of {theirs} (give each its own suite)"


def promote(
    run: RunLike,
    *,
    suite: str | None = None,
    note: str | None = None,
    override: str | None = None,
    how: Literal["manual", "automatic"] = "manual",
) -> Promotion:
    """Make a run the baseline of its suite, or of `suite`, and let git see it. Earlier baselines stay.

    A run that is blocked, rejected or incomplete needs `override`: the reason, which is recorded.
    """
    given = load_run(run)
    current = Run(given.folder)
    if current.status == "running":
        raise EvalnbError(f"Run {current.id} is still running. Promote it when it has finished.")
    override = (override or "").strip() or None
    if (problem := objection(current) or _displaces(current, suite or current.suite)) and not override:
        raise EvalnbError(
            f"Run {current.id} {problem}. To promote it all the same, give a reason: "
            f'evalnb baseline promote {current.id} --override "why"'
        )
    stored = _in_store(current)
    stored.keep(note)
    given.source, given.record = None, stored.record
    return _record(stored, suite or stored.suite, how=how, note=note, override=override if problem else None)


def _in_store(run: Run) -> Run:
    """The run, copied into this project's store if it lies elsewhere, so that the baseline is self-contained."""
    folder = experiments_folder() / run.id
    if not (folder / RECORD).exists():
        import shutil

        shutil.copytree(run.folder, folder, dirs_exist_ok=True)
    return Run(folder)


def rollback(*, suite: str | None = None, to: RunLike | None = None, note: str | None = None) -> Promotion:
    """Restore the baseline before the current one, or the earlier baseline `to`. Repeating it goes further back."""
    target = None if to is None else load_run(to, suite=suite)
    current = current_promotion(suite or (target.suite if target else None))
    if current is None:
        raise EvalnbError("There is no baseline to roll back. See `evalnb baseline list`.")
    earlier = promotions(current.suite)
    if target is None:
        lineage = _lineage(earlier)
        if len(lineage) < 2:
            raise EvalnbError(
                f"Suite {current.suite} has no baseline before {current.run}. See `evalnb baseline list`."
            )
        target = promoted_run(lineage[-2])
    elif all(promotion.run != target.id for promotion in earlier):
        raise EvalnbError(f"Run {target.id} never was the baseline of suite {current.suite}. Promote it instead.")
    return _record(target, current.suite, how="rollback", note=note, override=None)


def _lineage(history: Iterable[Promotion]) -> list[Promotion]:
    """The baselines that led to the current one, without those that a rollback undid."""
    lineage: list[Promotion] = []
    for promotion in history:
        runs = [each.run for each in lineage]
        if promotion.how == "rollback" and promotion.run in runs:
            del lineage[len(runs) - runs[::-1].index(promotion.run) :]
        elif runs[-1:] != [promotion.run]:
            lineage.append(promotion)
    return lineage


def _record(
    run: Run, suite: str, *, how: Literal["manual", "automatic", "rollback"], note: str | None, override: str | None
) -> Promotion:
    # A colleague's clock may run ahead of this one, and this promotion must still win.
    moment = max([datetime.now(UTC), *(each.promoted + timedelta(microseconds=1) for each in promotions(suite))])
    commit = run.record.git.commit if run.record.git else None
    promotion = Promotion(
        suite=suite, run=run.id, name=run.name, promoted=moment, commit=commit, how=how, note=note, override=override
    )
    write_json(experiments_folder() / BASELINES / f"{stamped(moment=moment)}.json", promotion)
    return promotion
