"""Excel workbooks."""

import re
import warnings
from collections.abc import Collection, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from evalnb.formats import cells
from evalnb.formats.fields import field_name
from evalnb.formats.headers import Line, find_header, known_names
from evalnb.formats.notices import SHEET_CHOSEN
from evalnb.formats.sheets import HEADER_WITHIN, MAX_CELLS, fill
from evalnb.formats.table import Table, some
from evalnb.project.reading import MAX_BYTES
from evalnb.records import EvalnbError, describe_error

_LAST_ROW = 1_048_576
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_NEVER_CALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def read_workbook(path: Path, where: str, named: Collection[str], sheet: str | None) -> Table:
    """The named sheet, or else the one whose header is best understood."""
    import openpyxl

    try:
        # openpyxl warns of styles and extensions, which hold no data. Given a path, it would judge by the suffix.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            table = Table(where, unit="row")
            chosen = _choose({each.title: each for each in book.worksheets}, sheet, named, table)
            fill(table, _lines(chosen, table), named)
            _spread_merged(chosen, table)
            return table
    except EvalnbError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise EvalnbError(f"{where} is not a readable workbook ({describe_error(error)}). Save it again.") from None


def _start(sheet: Any, where: str) -> list[Line]:
    filled = (line for line in _lines(sheet, Table(where)) if any(line[1]))
    return list(islice(filled, HEADER_WITHIN))


def _choose(sheets: dict[str, Any], wanted: str | None, named: Collection[str], table: Table) -> Any:
    if wanted is not None:
        if wanted not in sheets:
            raise EvalnbError(f"{table.where} has no sheet {wanted!r}. Choose one of: {some(sheets)}.")
        return sheets[wanted]
    starts = {
        title: start
        for title, each in sheets.items()
        if each.sheet_state == "visible" and (start := _start(each, table.where))
    }
    known = {title: known_names(start[find_header(start, named)][1], named) for title, start in starts.items()}
    likely = [title for title, count in known.items() if count >= min(2, max(known.values()))] or list(sheets)[:1]
    if len(likely) > 1:
        raise EvalnbError(
            f'{table.where} has several sheets of data: {some(likely)}. Choose one: sheet="{likely[0]}" (--sheet).'
        )
    if others := [title for title in starts if title != likely[0]]:
        table.notice(f"{SHEET_CHOSEN}{likely[0]}, and left out: {some(others)}.")
    return sheets[likely[0]]


def _lines(sheet: Any, table: Table) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs declare a wrong size
    count = characters = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        count += len(row)
        if count > MAX_CELLS or number > _LAST_ROW:
            raise EvalnbError(f"{table.where} has over {MAX_CELLS:,} cells or {_LAST_ROW:,} rows, the limit. Split it.")
        shown = ["" if cell.value is None else _shown(cell, table) for cell in row]
        if (characters := characters + sum(map(len, shown))) > MAX_BYTES:  # cells may share one long text
            raise EvalnbError(f"{table.where} holds over {MAX_BYTES:,} characters, the limit. Split it.")
        while shown and not shown[-1]:
            shown.pop()
        yield number, shown


def _shown(cell: Any, table: Table) -> str:
    """A cell as text that keeps what its author saw: leading zeros, a percent sign, a date without a time."""
    value = cell.value
    if cell.data_type == "e":
        table.notice(f"Cells that show {value} were read as empty.")
        return ""
    if isinstance(value, str):
        return re.sub(r"(?:_x000D_|\r)\n?", "\n", value) if "\r" in value or "_x000D_" in value else value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if cell.data_type != "n":
        return str(value)
    if cell.number_format.endswith("%"):
        return f"{value * 100:.15g}%"
    return cells.text(value).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)


def _spread_merged(sheet: Any, table: Table) -> None:
    """Give each row the value of a cell that is merged down over it, as a category often is."""
    from openpyxl.utils import column_index_from_string

    merged = _merged_ranges(sheet, table)
    if not merged or not table.rows:
        return
    header = dict(enumerate(table.header, 1))
    fields = {name: field_name(name) for name in table.header}
    # A merged question over several rows is one case, unless the rows are its trials, systems or metrics.
    kept_apart = () if {"trial", "variant", "metric"} & set(fields.values()) else ("id", "input")
    rows, left = dict(zip(table.numbers, table.rows, strict=True)), MAX_CELLS
    for letters, top, bottom in merged:
        column = header.get(column_index_from_string(letters), "")
        if top in rows and column in rows[top] and fields[column] not in kept_apart:
            below = range(top + 1, min(bottom, table.numbers[-1]) + 1)
            if (left := left - len(below)) < 0:
                raise EvalnbError(f"{table.where} merges over {MAX_CELLS:,} cells, the limit. Unmerge them.")
            for number in filter(rows.__contains__, below):
                rows[number][column] = rows[top][column]


def _merged_ranges(sheet: Any, table: Table) -> set[tuple[str, int, int]]:
    """Read from the sheet's XML, since openpyxl's streaming mode tells of neither merges nor formulas."""
    merged, tail = set(), b""
    with sheet._get_source() as source:
        while chunk := source.read(1 << 20):
            chunk, tail = tail + chunk, chunk[-200:]
            merged |= {(letters.decode(), int(top), int(bottom)) for letters, top, bottom in _MERGED.findall(chunk)}
            for found in _NEVER_CALCULATED.finditer(chunk):
                opening = chunk[chunk.rfind(b"<c ", 0, found.start()) : found.start()].partition(b">")[0]
                if (cell := re.search(rb'r="(\w+)"', opening)) and b't="str"' not in opening:
                    raise EvalnbError(
                        f"{table.where}, cell {cell[1].decode()} is a formula that was never calculated. "
                        "Open the workbook in Excel and save it, or store the cell as text."
                    )
    return merged
