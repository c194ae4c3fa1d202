"""The branch on which main's jobs keep history and baselines, since runners are thrown away and main is protected.

It holds an `experiments/` folder like the project's. Each file has its own name, so no two jobs write the same.
"""

import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

import msgspec

from evalnb.ci.git import Git, GitFailed
from evalnb.project.root import ignored_folder
from evalnb.project.stamps import stamp
from evalnb.project.writing import write_atomically
from evalnb.records import EvalnbError, Score
from evalnb.runs import journal
from evalnb.runs import record as names
from evalnb.runs.baselines import BASELINES, Promotion, promotions
from evalnb.runs.run import Run

BRANCH = "evalnb-results"
FOLDER = "experiments"
FROM_CI = "ci-"
"""Begins the name of a promotion that lives on the branch, and that git therefore ignores in a project."""
ATTEMPTS = 10

_WITHOUT_ANSWERS = (names.CASES, names.MEASUREMENTS, names.FILES, names.VERDICT)
_WHOLE = (*_WITHOUT_ANSWERS, names.RECORD, names.TRACES, names.SCORES)
_LEFT_OUT = "Its answers and the judge's reasons were left out of the results branch; see the job's report."
_AUTHOR = {f"GIT_{role}_{part}": "evalnb" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}

Folders = dict[str, dict[str, str]]
"""Blob ids by folder, then by file name."""


def folders_of(git: Git, commit: str | None, store: str = FOLDER) -> Folders:
    """The runs and promotions that a commit holds. A name that could lead out of a store is passed over."""
    found: Folders = defaultdict(dict)
    for path, blob in git.files(commit, store).items() if commit else ():
        parts = PurePosixPath(path).relative_to(store).parts
        if len(parts) == 2 and not any(part.startswith(".") or "\\" in part or ":" in part for part in parts):
            found[parts[0]][parts[1]] = blob
    return dict(found)


def copy_into(store: Path, git: Git, folders: Folders, *, only_baselines: bool = False) -> list[str]:
    """Add the promotions and runs that a store lacks, and return those runs' ids. Nothing is overwritten."""
    listed = folders.get(BASELINES, {})
    new = {name: blob for name, blob in listed.items() if not (store / BASELINES / name).exists()}
    contents = dict(zip(new, git.blobs(new.values()), strict=True))
    wanted = _promoted(git, folders) | {each.run for each in promotions(store=store)} if only_baselines else folders
    runs = [run for run in wanted if names.RECORD in folders.get(run, ()) and not (store / run / names.RECORD).exists()]
    for batch in (runs[start : start + 50] for start in range(0, len(runs), 50)):
        # A folder is a run once it has its record, so that comes last.
        files = [(run, name) for run in batch for name in sorted(folders[run], key=names.RECORD.__eq__)]
        for (run, name), data in zip(files, git.blobs(folders[run][name] for run, name in files), strict=True):
            write_atomically(ignored_folder(store / run) / name, [data])
    for name, data in contents.items():
        write_atomically(_promotions_folder(store) / name, [data])
    return runs


def _promoted(git: Git, folders: Folders) -> set[str]:
    listed = {name: blob for name, blob in folders.get(BASELINES, {}).items() if name.endswith(".json")}
    try:
        return {msgspec.json.decode(data, type=Promotion).run for data in git.blobs(listed.values())}
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise EvalnbError(f"A committed file in {FOLDER}/{BASELINES} is damaged ({error}). Restore it.") from None


def _promotions_folder(store: Path) -> Path:
    ignore, rule = store / BASELINES / ".gitignore", f"/{FROM_CI}*.json\n".encode()
    so_far = ignore.read_bytes() if ignore.exists() else b"/.gitignore\n"
    if rule not in so_far:
        write_atomically(ignore, [rule, so_far])
    return store / BASELINES


def pull(git: Git, store: Path, *, only_baselines: bool = False) -> list[str]:
    """Copy the branch's runs and promotions into a store, where git ignores them. Returns the new runs' ids."""
    return copy_into(store, git, folders_of(git, git.tip(BRANCH)), only_baselines=only_baselines)


def claim(promotion: Promotion, store: Path) -> None:
    """Mark a promotion that a job has just made as the branch's, so that the checkout stays clean."""
    for path in _promotions_folder(store).glob(f"{stamp(promotion.promoted)}-*.json"):
        if msgspec.json.decode(path.read_bytes(), type=Promotion).promoted == promotion.promoted:
            path.rename(path.with_name(FROM_CI + path.name))
    ignored_folder(store / promotion.run)


def push(git: Git, store: Path, runs: Iterable[Run], message: str, *, all_answers: bool = False) -> None:
    """Add runs to the branch, with each promotion by a job that it lacks. Only a baseline takes its answers along."""
    history = {run.id: _whole(run.folder) if all_answers else _without_answers(run) for run in runs}

    def changes(present: Folders) -> dict[str, bytes | None]:
        folders = dict(history)
        unpushed = {
            path.name: path.read_bytes()
            for path in (store / BASELINES).glob(f"{FROM_CI}*.json")
            if path.name not in present.get(BASELINES, ())
        }
        for data in unpushed.values():
            run = msgspec.json.decode(data, type=Promotion).run
            folders[run] = _whole(store / run)
        folders[BASELINES] = unpushed
        return {f"{folder}/{name}": data for folder, files in folders.items() for name, data in files.items()}

    _commit_with_retry(git, changes, message)


def _whole(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in _WHOLE if (folder / name).is_file()}


def _without_answers(run: Run) -> dict[str, bytes]:
    """Enough for trends and comparisons. A judge's reasons and an error's text may quote an answer."""
    record, replace = Run(run.folder).record, msgspec.structs.replace
    scores = (replace(score, reason="", details=None) for score in journal.read(run.folder / names.SCORES, Score))
    return {name: (run.folder / name).read_bytes() for name in _WITHOUT_ANSWERS if (run.folder / name).is_file()} | {
        names.SCORES: msgspec.json.Encoder().encode_lines(scores),
        names.RECORD: msgspec.json.format(msgspec.json.encode(replace(record, notices=[*record.notices, _LEFT_OUT]))),
    }


def prune(git: Git, before: str, keep: Collection[str]) -> list[str]:
    """Take off the branch the runs whose ids sort before `before`, but for its baselines and those in `keep`."""
    old: list[str] = []

    def changes(present: Folders) -> dict[str, bytes | None]:
        kept = {BASELINES, *keep, *_promoted(git, present)}
        old[:] = [run for run in present if run < before and run not in kept]
        return {f"{run}/{name}": None for run in old for name in present[run]}

    _commit_with_retry(git, changes, "Prune old runs")
    return old


def _commit_with_retry(git: Git, changes: Callable[[Folders], Mapping[str, bytes | None]], message: str) -> None:
    """When another job gets there first, make the same changes on top of its commit."""
    parent, refusals = git.tip(BRANCH), 0
    for attempt in range(1, ATTEMPTS + 1):
        if not (wanted := changes(folders_of(git, parent))):
            return None
        try:
            return _advance(git, parent, _commit(git, parent, wanted, message))
        except GitFailed as error:
            time.sleep(random.uniform(0, attempt / 2))
            tried, parent = parent, git.tip(BRANCH)
            refusals += tried == parent
            if refusals == 3 or attempt == ATTEMPTS:
                raise EvalnbError(
                    f"Cannot update the branch {BRANCH}. Let the job push to it (on GitHub, `contents: write`). {error}"
                ) from None
    return None


def _commit(git: Git, parent: str | None, changes: Mapping[str, bytes | None], message: str) -> str:
    """A commit with these files written or, for None, removed. It is built in an index of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git.raw("read-tree", parent or "--empty", env=index)
        git.raw("update-index", "-z", "--index-info", stdin=b"".join(_entries(git, changes)), env=index)
        tree = git.text("write-tree", env=index)
    return git.text("commit-tree", tree, *(["-p", parent] if parent else []), "-m", message, env=_AUTHOR)


def _entries(git: Git, changes: Mapping[str, bytes | None]) -> Iterator[bytes]:
    prefix, nothing = git.text("rev-parse", "--show-prefix"), "0" * len(git.text("rev-parse", "HEAD"))
    for path, data in changes.items():
        entry = f"0 {nothing}" if data is None else f"100644 {git.text('hash-object', '-w', '--stdin', stdin=data)}"
        yield os.fsencode(f"{entry}\t{prefix}{FOLDER}/{path}\0")


def _advance(git: Git, parent: str | None, commit: str) -> None:
    if git.remote:
        git.raw("push", "--quiet", "--recurse-submodules=no", git.remote, f"{commit}:refs/heads/{BRANCH}")
    else:
        git.raw("update-ref", f"refs/heads/{BRANCH}", commit, parent or "")
