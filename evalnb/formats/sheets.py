"""Tables as people lay them out: in CSV files, workbooks and DataFrames."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TextIO

from evalnb.formats.fields import field_name, field_of
from evalnb.formats.headers import Line, find_header, known_names, two_row_header
from evalnb.formats.notices import HEADER_FOUND
from evalnb.formats.row_numbers import HIGHEST_ROW_NUMBER
from evalnb.formats.table import Table, some
from evalnb.project.validation import validated
from evalnb.records import EvalnbError, MetricInfo

if TYPE_CHECKING:
    import pandas as pd

HEADER_WITHIN = 30
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
MAX_CELL = 10_000_000

_SEPARATORS = ",\t;|，"
_UNNAMED = re.compile(r"|Unnamed: \d+")
_RULE = re.compile(r"[-=_*:\s]*|```\w*")


def read_delimited(stream: TextIO, where: str, named: Collection[str]) -> Table:
    """A CSV or TSV file, with whichever separator makes sense of its header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    start = list(islice(stream, HEADER_WITHIN))
    if declared := re.fullmatch(r'"?sep=(.)"?\n', start[0], re.IGNORECASE):
        separator, start[0] = declared[1], "\n"
    else:
        separator = max(_SEPARATORS, key=lambda each: _fit(start, each, named))
    table = Table(where, unit="line", separator=separator)
    return fill(table, _lines(chain(start, stream), separator, where), named)


def _fit(start: list[str], separator: str, named: Collection[str]) -> tuple[int, int]:
    lines = list(enumerate(csv.reader((line[:20_000] for line in start), delimiter=separator, skipinitialspace=True)))
    header = lines[find_header(lines, named)][1]
    return known_names(header, named), len(header) if any(map(field_of, header)) else len(lines[0][1])


def _lines(text: Iterable[str], separator: str, where: str) -> Iterator[Line]:
    # Spaces after a last quoted cell would be an error to a strict reader.
    trimmed = (line.rstrip() + "\n" if line.endswith(" \n") and line.rstrip().endswith('"') else line for line in text)
    reader, number = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise EvalnbError(
            f"{where}, line {number}: a quote is not closed, or a cell is too long ({error}). "
            'Put quotes around the whole cell, and write each quote inside it as "".'
        ) from None


def fill(table: Table, lines: Iterable[Line], named: Collection[str]) -> Table:
    """Add the rows under a header to an empty table."""
    filled = (line for line in lines if not _is_empty(line[1]))
    if not (start := list(islice(filled, HEADER_WITHIN))):
        return table
    position = find_header(start, named)
    if position:
        titles = some((" ".join(cells).strip() for _, cells in start[:position]), 3)
        table.notice(f"{HEADER_FOUND}{table.unit} {start[position][0]}. Text above it was left out: {titles}")
    given, body = [cell.strip() for cell in start[position][1]], start[position + 1 :]
    if body and (joined := two_row_header(given, body[0][1])):
        given, body = joined, body[1:]
    header, numbers = _named(given, table.where), []
    for number, cells in chain(body, filled):
        if len(cells) > len(header) and "".join(cells[len(header) :]).strip():
            raise EvalnbError(
                f"{table.where}, {table.unit} {number} has {len(cells)} cells, and the header has {len(header)}. "
                f"Name every column{', and put quotes around text that holds the separator' * (table.unit == 'line')}."
            )
        if cells != start[position][1]:  # files that were joined repeat their header
            table.rows.append(dict(zip(header, cells, strict=False)))
            numbers.append(number)
        if len(numbers) * len(header) > MAX_CELLS:
            raise EvalnbError(f"{table.where} has over {MAX_CELLS:,} cells, which is the limit. Split it.")
    table.header, table.numbers, table.sheet = header, numbers, True
    if table.rows:
        table.rows[0] = dict.fromkeys(header, "") | table.rows[0]
    _drop_unnamed(table, given, header)
    return table


def _is_empty(cells: list[str]) -> bool:
    """A row of nothing, a line drawn across the table, or the fence that a chat put around it."""
    return all(map(_RULE.fullmatch, cells))


def _named(given: list[str], where: str) -> list[str]:
    if len(given) > MAX_COLUMNS:
        raise EvalnbError(f"{where} has {len(given):,} columns, and the limit is {MAX_COLUMNS:,}. Remove some.")
    header = [f"column_{n}" if _UNNAMED.fullmatch(name) else name for n, name in enumerate(given, 1)]
    if len(set(header)) < len(header):
        raise EvalnbError(f"{where} has two columns named {max(header, key=header.count)!r}. Rename one.")
    return header


def _drop_unnamed(table: Table, given: list[str], header: list[str]) -> None:
    """Remove empty columns without a name, and the row numbers that pandas writes."""
    for name in (name for name, typed in zip(header, given, strict=True) if name != typed):
        values = [str(row.get(name) or "").strip() for row in table.rows]
        counts_rows = name == header[0] and all(value.isdigit() or not value for value in values)
        # With nothing else to name the rows, an index far past their number holds tickets or orders.
        if counts_rows and not {"id", "input"} & set(map(field_name, given)):
            numbers = (int(value[:18]) for value in values if value.isdecimal())
            counts_rows = any(number <= max(HIGHEST_ROW_NUMBER, 2 * len(values)) for number in numbers)
        if counts_rows or not any(values):
            for row in table.rows:
                row.pop(name, None)


def read_frame(frame: "pd.DataFrame") -> Table:
    """A DataFrame. Its index is a column where it has a name or holds text."""
    table = Table("The DataFrame", unit="row")
    if isinstance(known := frame.attrs.get("metrics"), dict):  # as `Run.to_frame` leaves them
        table.metrics = {
            name: validated({"name": name, **info}, MetricInfo, table.where) for name, info in known.items()
        }
    if frame.columns.nlevels > 1:
        raise EvalnbError("The DataFrame has several levels of column names. Flatten them into one.")
    if any(frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    elif frame.index.inferred_type == "string":
        frame = frame.reset_index(names="Unnamed: 0", allow_duplicates=True)
    given = [str(name).strip() for name in frame.columns]
    header = _named(given, table.where)
    columns = [_plain_column(frame.iloc[:, position]) for position in range(len(header))]
    lines = [(n, cells) for n, cells in enumerate(zip(*columns, strict=True), 1) if any(c is not None for c in cells)]
    table.rows = [dict(zip(header, cells, strict=True)) for _, cells in lines]
    table.numbers = [number for number, _ in lines]
    _drop_unnamed(table, given, header)
    return table


def _plain_column(column: "pd.Series[Any]") -> list[Any]:
    if column.dtype.kind in "mM":
        column = column.dt.total_seconds() if column.dtype.kind == "m" else column.astype(str).where(column.notna())
    values = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [None if missing else value.tolist() if hasattr(value, "tolist") else value for value, missing in values]
