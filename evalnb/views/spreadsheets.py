"""CSV files and Excel workbooks in which text stays text."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evalnb.project.secrets import Masker
from evalnb.project.writing import write_atomically
from evalnb.records import EvalnbError
from evalnb.views.tables import width

Rows = Iterable[Sequence[object]]
"""The column names, then the rows."""

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_LONGEST_CELL = 32_767
_MOST_ROWS = 1_048_576
"""These two are Excel's own limits."""


def save_sheets(sheets: Mapping[str, Rows], path: Path, *, kind: str | None = None) -> None:
    """Write a workbook of all the sheets, or a CSV file of the first. `kind` is by default the path's suffix."""
    if (kind or path.suffix).lower() == ".xlsx":
        write_atomically(path, [_workbook(sheets)])
    else:
        write_atomically(path, _csv(next(iter(sheets.values()))))


def _plain(value: object, masker: Masker) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None, microsecond=0)
    return value if value is None or isinstance(value, int | float) else masker.text(str(value))


def _csv(rows: Rows) -> Iterator[bytes]:
    masker, line = Masker(), io.StringIO()
    writer = csv.writer(line)
    yield "\ufeff".encode()  # without it, Excel reads the file in the local code page
    for row in rows:
        values = (_plain(value, masker) for value in row)
        writer.writerow(f"'{v}" if isinstance(v, str) and v.lstrip().startswith(_FORMULA_STARTS) else v for v in values)
        yield line.getvalue().encode("utf-8", "replace")
        line.seek(0)
        line.truncate()


def _workbook(sheets: Mapping[str, Rows]) -> bytes:
    from xlsxwriter import Workbook

    masker, file = Masker(), io.BytesIO()
    with Workbook(file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet, widths, number = book.add_worksheet(name), dict[int, int](), 0
            for number, row in enumerate(rows):
                if number == _MOST_ROWS:
                    raise EvalnbError(f"Excel holds at most {_MOST_ROWS:,} rows in a sheet. Save as .csv instead.")
                for place, value in enumerate(_plain(each, masker) for each in row):
                    if isinstance(value, str):
                        sheet.write_string(number, place, _fitting(value), None if number else bold)
                    elif value is not None:
                        sheet.write(number, place, value)
                    if number < 50:
                        widths[place] = max(widths.get(place, 8), width(str(value)[:60]) + 3)
            for place, columns in widths.items():
                sheet.set_column(place, place, min(columns, 60))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, number, max(widths, default=0))
    return file.getvalue()


def _fitting(text: str) -> str:
    """Excel counts UTF-16 units."""
    if len(text) * 2 <= _LONGEST_CELL or len(units := text.encode("utf-16-le", "replace")) <= _LONGEST_CELL * 2:
        return text
    return units[: _LONGEST_CELL * 2 - 2].decode("utf-16-le", "ignore") + "…"
