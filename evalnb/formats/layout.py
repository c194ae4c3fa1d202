"""Which column holds what, and which rows are cases."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

from evalnb.formats import cells
from evalnb.formats.asides import asides
from evalnb.formats.fields import (
    ANSWER_FIELDS,
    CASE_FIELDS,
    FIELDS,
    Columns,
    field_name,
    field_of,
    map_columns,
    near_miss,
    option,
    plain_name,
)
from evalnb.formats.messages import is_conversation
from evalnb.formats.row_numbers import row_number_columns, undo_float_ids
from evalnb.formats.table import Row, Table, some
from evalnb.records import EvalnbError

Purpose = Literal["cases", "traces", "results"]

_WANTED = {"cases": CASE_FIELDS, "traces": CASE_FIELDS | ANSWER_FIELDS, "results": FIELDS}
_EITHER_ANSWER = ("answer", "response", "completion", "回答", "回复", "答案")
_MAYBE_IDS = ("name", "testname", "用例名称", "case", "用例", "序号", "no", "column1")


def lay_out(table: Table, chosen: Columns, purpose: Purpose) -> dict[str, str]:
    """The column of each field. Rows that are not cases are taken out of the table."""
    headers = table.headers
    settled = {field: column for field, column in table.columns.items() if column not in chosen.values()}
    chosen = {field: column if column in headers else None for field, column in settled.items()} | dict(chosen)
    mapping = map_columns(headers, _WANTED[purpose], chosen, table.where)
    _drop_misfits(table, mapping, chosen, purpose)
    answered = purpose == "traces" and field_of(mapping.get("output", "")) == ("output", 0)
    if (purpose == "cases" or answered) and not {"reference", "output"} & chosen.keys() and "reference" not in mapping:
        _settle_answer(table, headers, mapping)
    _require_subject(table, headers, mapping, purpose)
    if table.sheet or table.unit == "row" or (purpose == "results" and not table.columns):
        _mend_rows(table, mapping, purpose)
    undo_float_ids(table, mapping.get("id"))
    if not table.columns:
        _drop_row_numbers(table, mapping, row_number_columns(table, headers, chosen), purpose)
    if "id" in mapping and "id" not in chosen and plain_name(mapping["id"]) in _MAYBE_IDS:
        _keep_ids_if_sound(table, mapping)
    for header in headers[:200]:
        if not field_of(header) and header not in mapping.values() and (meant := near_miss(header, CASE_FIELDS)):
            table.notice(f"{header!r} was kept as metadata. If it is the {meant}, correct its spelling.")
    return {field: column for field, column in mapping.items() if field in _WANTED[purpose]}


def _drop_misfits(table: Table, mapping: dict[str, str], chosen: Columns, purpose: Purpose) -> None:
    """A column with a field's name and another kind of content is just a column."""

    def sample(field: str) -> object:
        filled = (row[mapping[field]] for row in table.rows if not cells.is_blank(row.get(mapping[field])))
        return cells.structure(next(filled, None))

    fits: dict[str, Callable[[object], bool]] = {
        "messages": is_conversation,
        "metadata": lambda found: isinstance(found, dict),
        "scores": lambda found: isinstance(found, dict),
        "usage": lambda found: isinstance(found, dict),
        "metric": lambda _: "value" in mapping,
        "value": lambda _: "metric" in mapping,
        "status": lambda found: "metric" in mapping or not cells.is_outcome(found),
        "error": lambda found: not re.fullmatch(r"-?\d*[.,]\d+", cells.text(found)),
    }
    for field, fit in fits.items():
        if field in mapping and field not in chosen and not fit(sample(field)):
            del mapping[field]


def _settle_answer(table: Table, headers: list[str], mapping: dict[str, str]) -> None:
    """With no other column for the expected answer, `answer` may be that or a system's output."""
    parts = {header: plain_name(re.split(r"[(（/]", header)[0]) for header in headers if header not in mapping.values()}
    unsure = next((header for header, name in parts.items() if name in _EITHER_ANSWER), None)
    if unsure is None or {"contexts", "retrievedcontexts"} & set(parts.values()):  # ragas means the output
        return
    if parts[unsure] == "答案" or ("output", 0) in map(field_of, headers):
        mapping["reference"] = unsure
    elif "input" in mapping:
        raise EvalnbError(
            f"{table.where}: {unsure!r} may be the expected answer or a system's output. Say which: "
            f"{option('reference', unsure)} or {option('output', unsure)}."
        )


def _require_subject(table: Table, headers: list[str], mapping: dict[str, str], purpose: Purpose) -> None:
    if {"input", "messages", *(["id"] if purpose == "results" else [])} & mapping.keys():
        return
    free = [header for header in headers if header not in mapping.values()] or headers or ["NAME"]
    if purpose == "results":
        raise EvalnbError(
            f"{table.where} has no column of case ids or inputs among: {some(headers, 20)}. Name it, as in "
            f"{option('id', free[0])}. A file of means alone cannot be compared: export a row a case."
        )
    nested = [f"{name}.{key}" for name, cell in table.rows[0].items() if isinstance(cell, dict) for key in cell]
    likely = next((name for name in nested if field_name(name.split(".")[-1]) == "input"), None)
    longest = max(free, key=lambda name: len(cells.text(table.rows[0].get(name))))
    raise EvalnbError(
        f"{table.where} has no column known as the input among: {some(headers, 20)}. "
        f"Name it, as in {option('input', likely or longest)}."
    )


def _mend_rows(table: Table, mapping: dict[str, str], purpose: Purpose) -> None:
    """Leave out totals and comments, and join a row that continues the one above."""
    keys = [mapping[field] for field in ("id", "input", "messages") if field in mapping]
    labels = [mapping[field] for field in ("category", "group", "output") if field in mapping]
    kept: list[int] = []
    left_out, joined, aside = [], [], asides(table, keys)
    for index, row in enumerate(table.rows):
        if index in aside:
            left_out.append(table.place(index))
        elif kept and purpose != "results" and _continues(row, table.rows[kept[-1]], keys, labels) and table.sheet:
            _join(row, table.rows[kept[-1]])
            joined.append(table.place(index))
        else:
            kept.append(index)
    if left_out:
        table.notice(f"Left out as totals or comments: {some(left_out)}.")
    if joined:
        table.notice(f"Rows with no id and no input were read as more of the row above: {some(joined)}.")
    numbers = table.numbers or range(1, len(table.rows) + 1)
    table.rows, table.numbers = [table.rows[n] for n in kept], [numbers[n] for n in kept]


def _continues(row: Row, above: Row, keys: list[str], labels: list[str]) -> bool:
    return all(cells.is_blank(row.get(key)) for key in keys) and all(
        cells.is_blank(row.get(label)) or row[label] == above.get(label) for label in labels
    )


def _join(row: Row, above: Row) -> None:
    for column, cell in row.items():
        if not cells.is_blank(cell) and cell != above.get(column):
            above[column] = f"{above.get(column, '')}\n{cell}".lstrip("\n")


def _drop_row_numbers(table: Table, mapping: dict[str, str], counters: list[str], purpose: Purpose) -> None:
    """As ids or as metadata, they would unpair every case below a new row. Scores with no input have no other name."""
    if not counters:
        return
    if mapping.get("id") in counters:
        asking = [mapping[field] for field in ("input", "messages") if field in mapping]
        if purpose == "results" and any(all(cells.is_blank(row.get(each)) for each in asking) for row in table.rows):
            return
        del mapping["id"]
    table.rows = [{name: cell for name, cell in row.items() if name not in counters} for row in table.rows]


def _keep_ids_if_sound(table: Table, mapping: dict[str, str]) -> None:
    """A `name` is the id only if it tells the rows apart."""
    if not {"input", "messages"} & mapping.keys():
        return
    parts = [mapping[field] for field in ("id", "trial", "variant", "metric") if field in mapping]
    keys = Counter(tuple(cells.label(row.get(part)) for part in parts) for row in table.rows)
    if any(key[0] is None or count > 1 for key, count in keys.items()):
        del mapping["id"]
