"""Loading a dataset, and choosing among its cases."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evalnb.formats import cells
from evalnb.formats.documents import ReadOptions
from evalnb.formats.entries import Entry, distinct_cases, read_entries
from evalnb.formats.fields import Columns
from evalnb.formats.files import Source, path_of, read_table
from evalnb.formats.layout import lay_out
from evalnb.formats.notices import announce
from evalnb.formats.table import Table
from evalnb.project.root import portable
from evalnb.records import Case, Cases, EvalnbError, did_you_mean
from evalnb.records.bulk import in_bulk

EVERY_CASE = "full"


def load_cases(
    source: Source,
    *,
    suite: str | None = None,
    ids: str | int | Iterable[str | int] | None = None,
    category: str | Iterable[str] | None = None,
    columns: Columns | None = None,
    sheet: str | None = None,
    each_turn: bool = False,
) -> Cases:
    """The cases of a file, a DataFrame or a list of dicts, in evalnb's layout or another tool's.

    `suite`, `ids` and `category` choose among them; a choice that matches nothing is an error. `columns` names
    the column of a field, as in `{"input": "ticket"}`. `each_turn` makes a case of every turn of a scripted
    conversation, not only of its last. `.notices` has what was left out or assumed.
    """
    if isinstance(source, Cases):
        cases = source
    else:
        cases = read_dataset(source, ReadOptions(columns or {}, sheet, each_turn))
        announce(cases)
    if suite is not None:
        cases = _of_suite(cases, str(suite))
    if ids is not None:
        cases = _with_ids(cases, _names(ids))
    if category is not None:
        cases = _in_categories(cases, _names(category))
    if not cases:
        raise EvalnbError(f"No case of {_title(cases)} was chosen. Check suite, ids and category.")
    return cases


@in_bulk()
def read_dataset(source: Source, options: ReadOptions) -> Cases:
    """Every case of a source."""
    table = read_table(source, options)
    mapping = lay_out(table, options.columns, "cases")
    entries = read_entries(table, mapping, "cases")
    found = distinct_cases(entries, table)
    return dataset_of(found, table, path_of(source), suites=_suites(table, entries, mapping.get("suites")))


def dataset_of(cases: list[Case], table: Table, path: Path | None, **more: Any) -> Cases:
    """Cases that name the file they came from."""
    retired = table.about.get("retired") or {}
    left = (
        {key: inner for key, inner in retired.items() if isinstance(inner, dict)} if isinstance(retired, dict) else {}
    )
    if not isinstance(retired, dict) or any(
        cells.is_blank(why) for each in (retired, *left.values()) for why in each.values()
    ):
        raise EvalnbError(f"{table.where}: retired needs a reason for each id, as in `retired: {{old_id: Why.}}`.")
    for suite in left.keys() - more.get("suites", left).keys():
        raise EvalnbError(f"{table.where}: retired names the suite {suite!r}.{did_you_mean(suite, more['suites'])}")
    retired = {case_id: why for case_id, why in retired.items() if case_id not in left} | table.retired
    if both := next((case.id for case in cases if case.id in retired), None):
        raise EvalnbError(f"{table.where}: {both!r} is retired but still among the cases. Remove it from one of them.")
    return Cases(
        cases,
        name=cells.label(table.about.get("name")) or (path.stem if path else None),
        version=None if table.about.get("version") is None else str(table.about["version"]),
        path=portable(path) if path else None,
        retired=_reasons(retired),
        left={suite: _reasons(inner) for suite, inner in left.items()},
        notices=table.notices,
        **more,
    )


def _reasons(given: dict[Any, Any]) -> dict[str, str]:
    return {str(case_id): cells.text(reason) for case_id, reason in given.items()}


def _suites(table: Table, entries: list[Entry], column: str | None) -> dict[str, list[str]]:
    listed = table.about.get("suites") or {}
    if not isinstance(listed, dict):
        raise EvalnbError(f"{table.where}: suites maps a name to ids, as in `suites: {{fast: [a, b]}}`.")
    suites = {str(name): _names(cells.items(ids, ",")) for name, ids in listed.items()}
    suites = {name: [case_id for case_id in ids if case_id not in table.retired] for name, ids in suites.items()}
    known = {entry.case.id for entry in entries}
    for name, ids in suites.items():
        if unknown := next((case_id for case_id in ids if case_id not in known), None):
            raise EvalnbError(
                f"{table.where}: the suite {name} lists {unknown!r}, which is not a case.{did_you_mean(unknown, known)}"
            )
    if EVERY_CASE in suites and set(suites[EVERY_CASE]) != known:
        raise EvalnbError(f"{table.where}: the suite {EVERY_CASE} is always every case. Give this one another name.")
    for entry in entries if column else ():
        for name in _names(cells.items(table.rows[entry.index].get(column or ""), r"[,;，；、|\n]")):
            suites.setdefault(name, []).append(entry.case.id)
    return suites


def _names(given: Any) -> list[str]:
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [cells.label(name) or "" for name in listed]


def _title(cases: Cases) -> str:
    return (cases.path or "the dataset") + (f", suite {cases.suite}," if cases.suite else "")


def _of_suite(cases: Cases, suite: str) -> Cases:
    if suite != EVERY_CASE and suite not in cases.suites:
        raise EvalnbError(
            f"There is no suite {suite!r} in {_title(cases)}.{did_you_mean(suite, [*cases.suites, EVERY_CASE])} "
            f"To make it, write {suite} in a column named suite (套件) for each of its cases, or in YAML or JSON list "
            f'their ids under `suites:`. To run every case, pass suite="{EVERY_CASE}".'
        )
    members = set(cases.suites.get(suite, ()))
    chosen = cases.subset(case for case in cases if suite == EVERY_CASE or case.id in members)
    chosen.partial = cases.partial or cases.suite not in (None, EVERY_CASE, suite)
    chosen.suite = suite
    chosen.retired |= {case: why for case, why in cases.left.get(suite, {}).items() if case not in members}
    return chosen


def _with_ids(cases: Cases, ids: list[str]) -> Cases:
    known, wanted = {case.id for case in cases}, set(ids)
    for case_id in (case_id for case_id in ids if case_id not in known):
        hint = (
            f" It was retired: {cases.retired[case_id]}" if case_id in cases.retired else did_you_mean(case_id, known)
        )
        raise EvalnbError(f"There is no case {case_id!r} in {_title(cases).rstrip(',')}.{hint}")
    return cases.subset(case for case in cases if case.id in wanted)


def _in_categories(cases: Cases, categories: list[str]) -> Cases:
    known = {case.category.casefold(): case.category for case in cases if case.category}
    for name in (name for name in categories if name.casefold() not in known):
        raise EvalnbError(f"No case of {_title(cases)} has the category {name!r}.{did_you_mean(name, known.values())}")
    wanted = {known[name.casefold()] for name in categories}
    return cases.subset(case for case in cases if case.category in wanted)
