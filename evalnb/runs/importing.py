"""Storing results that were graded elsewhere as runs."""

import os
from collections.abc import Mapping, Sequence
from typing import TypedDict, Unpack

from evalnb.formats.datasets import announce
from evalnb.formats.documents import ReadOptions
from evalnb.formats.fields import Columns
from evalnb.formats.files import Source
from evalnb.formats.results import Results, ResultsFile
from evalnb.formats.scales import Meanings, Scale
from evalnb.formats.traces import choose_variant
from evalnb.project.root import resolve
from evalnb.runs.lookup import RunLike, load_run
from evalnb.runs.record import RECORD, WHOLE_DATASET
from evalnb.runs.run import Run
from evalnb.runs.store import store_results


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
    file = _read(source, options)
    chosen = choose_variant(file.variants, variant, file.where)
    results = file.results(chosen)
    announce(results.cases)
    return _store(results, name or chosen or results.cases.name or "imported", suite)


def _read(source: Source, options: FileOptions) -> ResultsFile:
    reading = ReadOptions(options.get("columns") or {}, options.get("sheet"))
    meanings = Meanings(options.get("scales") or {}, options.get("higher_is_better") or {})
    return ResultsFile(source, reading, options.get("metrics"), meanings)


def _store(results: Results, name: str, suite: str | None) -> Run:
    return store_results(
        name,
        results.cases,
        results.metrics,
        results.answers,
        results.scores,
        source=results.cases.path,
        suite=suite or WHOLE_DATASET,
        trials=1 + max(score.trial for score in results.scores),
    )


def open_run(run: RunLike, *, suite: str | None = None, **options: Unpack[FileOptions]) -> Run:
    """A run, a stored run by its reference, or a file of results."""
    if not isinstance(run, Run) and os.path.isfile(path := resolve(run)) and path.name != RECORD:
        return import_run(path, suite=suite, **options)
    return load_run(run, suite=suite)
