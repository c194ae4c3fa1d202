"""Loading answers that a system has already given."""

from collections.abc import Collection
from typing import TypeVar

from evalnb.formats.datasets import dataset_of
from evalnb.formats.documents import ReadOptions
from evalnb.formats.entries import Entry, by_variant, distinct_cases, read_entries, trial_numbers
from evalnb.formats.fields import Columns, option
from evalnb.formats.files import Source, path_of, read_table, split_variant
from evalnb.formats.layout import lay_out
from evalnb.formats.notices import announce
from evalnb.formats.table import some
from evalnb.records import Answer, Cases, EvalnbError, did_you_mean
from evalnb.records.bulk import in_bulk

Name = TypeVar("Name", bound=str | None)


@in_bulk()
def load_traces(
    source: Source, *, columns: Columns | None = None, sheet: str | None = None, variant: str | None = None
) -> tuple[Cases, list[Answer]]:
    """The cases of a file and the answers in it. A case that has no answer gets an error in its place."""
    source, marked = split_variant(source)
    table = read_table(source, ReadOptions(columns or {}, sheet))
    mapping = lay_out(table, columns or {}, "traces")
    variants = by_variant(read_entries(table, mapping, "traces", used=["scores", "__scores"]), mapping.get("variant"))
    entries = variants[choose_variant(variants, variant or marked, table.where)]
    if not any(entry.trace or entry.error for entry in entries):
        raise EvalnbError(
            f"{table.where} has no answers to grade. Name their column, as in {option('output', 'NAME')}; "
            f"its columns are: {some(table.headers, 20)}. If it is a dataset, use load_cases and evaluate."
        )
    cases = dataset_of(distinct_cases(entries, table), table, path_of(source))
    announce(cases)
    return cases, list(map(answer_of, entries, trial_numbers(entries)))


def answer_of(entry: Entry, trial: int) -> Answer:
    """An entry's trace, or the error that took its place."""
    if entry.trace:
        return Answer(entry.case.id, trial, entry.trace)
    return Answer(entry.case.id, trial, error=entry.error or "The file has no answer for this case.")


def choose_variant(variants: Collection[Name], wanted: str | None, where: str) -> Name:
    """The system that the user means, among those of one file."""
    names = [name for name in variants if name is not None]
    if wanted is None and len(variants) > 1:
        raise EvalnbError(
            f"{where} holds {len(variants)} variants: {some(names, 12)}. Choose one with variant={names[0]!r}, "
            f'or on the command line as "FILE#{names[0]}". import_runs and `evalnb import` store a run for each.'
        )
    for name in variants:
        if wanted is None or str(wanted) == name:
            return name
    raise EvalnbError(f"{where} has no variant {wanted!r}.{did_you_mean(str(wanted), names)}")
