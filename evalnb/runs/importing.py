"""Storing results that were graded elsewhere as runs."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from typing import TypedDict, Unpack

from evalnb.formats.documents import DATA_SUFFIXES, ReadOptions
from evalnb.formats.fields import Columns
from evalnb.formats.files import Source, split_variant
from evalnb.formats.notices import announce, warn_of
from evalnb.formats.results import Results, ResultsFile
from evalnb.formats.scales import Meanings, Scale
from evalnb.formats.traces import choose_variant
from evalnb.project.reading import reading
from evalnb.project.root import cache_folder, ignored_folder, portable, project_root, resolve
from evalnb.records import EvalnbError, did_you_mean, fingerprint
from evalnb.records.bulk import in_bulk
from evalnb.runs.lookup import RunLike, Runs, load_run
from evalnb.runs.record import RECORD, WHOLE_DATASET
from evalnb.runs.run import Run
from evalnb.runs.store import store_results
from evalnb.version import __version__


class FileOptions(TypedDict, total=False):
    """How to read a file of results, where it does not speak for itself."""

    columns: Columns | None
    """The column of a field, as in `{"id": "ticket"}`."""
    sheet: str | None
    metrics: Sequence[str] | None
    """The scores to take. By default, all."""
    scales: Mapping[str, Scale] | None
    higher_is_better: Mapping[str, bool] | None


def import_run(
    source: Source,
    *,
    name: str | None = None,
    variant: str | None = None,
    suite: str | None = None,
    **options: Unpack[FileOptions],
) -> Run:
    """Store a file or DataFrame of scores as a run. `variant` chooses where it holds several systems."""
    source, marked = split_variant(source)
    [(own, results)] = _read(source, options, variant or marked).items()
    announce(results.cases)
    return _store(results, name or own, suite)


def import_runs(
    source: Source, *, name: str | None = None, suite: str | None = None, **options: Unpack[FileOptions]
) -> Runs:
    """Store a run for each system in a file, in the file's order. `name` goes before each system's own."""
    source, marked = split_variant(source)
    found = _read(source, options, marked, every=marked is None)  # all first, so that a fault in one stores none
    announce(next(iter(found.values())).cases)
    names = {own: f"{name}-{own}" if name and len(found) > 1 else name or own for own in found}
    return Runs(_store(results, names[own], suite) for own, results in found.items())


@in_bulk()
def _read(source: Source, options: FileOptions, variant: str | None, *, every: bool = False) -> dict[str, Results]:
    """One system's results, or every one's. The systems of one file go by their names, a lone one by the file's."""
    for unknown in options.keys() - FileOptions.__annotations__.keys():
        raise EvalnbError(f"There is no option {unknown!r}.{did_you_mean(unknown, FileOptions.__annotations__)}")
    metrics = [named] if isinstance(named := options.get("metrics"), str) else named
    meanings = Meanings(options.get("scales") or {}, options.get("higher_is_better") or {})
    file = ResultsFile(source, ReadOptions(options.get("columns") or {}, options.get("sheet")), metrics, meanings)
    found = {}
    for each in file.variants if every else [choose_variant(file.variants, variant, file.where)]:
        results = file.results(each)
        found[(each if len(file.variants) > 1 else results.cases.name or each) or "imported"] = results
    return found


@in_bulk()
def _store(results: Results, name: str, suite: str | None) -> Run:
    answers = results.answers
    answers.reverse()
    return store_results(
        name,
        results.cases,
        results.metrics,
        (answers.pop() for _ in range(len(answers))),  # writing a text doubles its memory, until it is let go
        results.scores,
        source=results.cases.path,
        suite=suite or WHOLE_DATASET,
        trials=1 + max(score.trial for score in results.scores),
    )


def open_run(run: RunLike, *, suite: str | None = None, **options: Unpack[FileOptions]) -> Run:
    """A run, a stored run by its reference, or a file of results, as `FILE` or `FILE#variant`.

    A file's run is kept among the caches, so that looking at it does not make it the project's latest run.
    """
    if isinstance(run, Run):
        return run
    source, variant = split_variant(run)
    path = resolve(source)
    if path.name == RECORD or not os.path.isfile(path):  # noqa: PTH113 (never raises)
        try:
            return load_run(run, suite=suite)
        except EvalnbError:
            if path.suffix.lower() not in DATA_SUFFIXES:
                raise
    name = _distinct_name(path) + (f"#{variant}" if variant else "")
    with reading(path), path.open("rb") as file:
        content = file_digest(file, "sha256").hexdigest()
    folder = cache_folder() / "imports" / fingerprint([content, name, suite, options, __version__])
    if not (folder / RECORD).is_file():
        [results] = _read(path, options, variant).values()
        _move(_store(results, name, suite), folder)
    opened = Run(folder)
    for notice in opened.record.notices:
        warn_of(notice, name)
    return opened


def _move(run: Run, folder: Path) -> None:
    ignored_folder(cache_folder())
    folder.parent.mkdir(exist_ok=True)
    with suppress(OSError):  # another process has just stored the same
        run.folder.rename(folder)
    shutil.rmtree(run.folder, ignore_errors=True)


_OPENED: dict[str, Path] = {}


def _distinct_name(path: Path) -> str:
    """A file's path from the project root; for one outside, its folder and name, and more only to tell two apart."""
    if path.is_relative_to(project_root()):
        return portable(path)
    endings = ("/".join(path.parts[-count:]) for count in range(2, len(path.parts) + 2))
    return next((name for name in endings if _OPENED.setdefault(name, path) == path), path.name)
