"""Numbers that name rows: ids, and columns that only count, and so change whenever a row is inserted."""

import re
import unicodedata
from collections.abc import Iterable

from evalnb.formats import cells
from evalnb.formats.fields import Columns, plain_name
from evalnb.formats.table import Table

_NAMES = re.compile(r"序号?|行号|(row|line|serial|seq|s|sl|sr)?(no|nr)|(row|line|serial)(num|number|index)|sn|seq")
_ALSO_DATA = ("index", "idx", "row")
_NUMBER = re.compile(r"(\d{1,9})(?:\.0|[.、)])?")
HIGHEST_ROW_NUMBER = 1_000
"""In a short table, a number above this is a ticket's or an order's."""


def row_number_columns(table: Table, headers: Iterable[str], chosen: Columns) -> list[str]:
    """Those that are named and filled like row numbers, unless the user gave them a field."""
    named = {plain_name(str(column)) for column in chosen.values() if column}
    return [header for header in headers if plain_name(header) not in named and _counts_rows(table, header)]


def _counts_rows(table: Table, header: str) -> bool:
    """Gaps, another order or a stray `3a` must not change the answer, or every case would change its id."""
    name = plain_name(header)
    if not (_NAMES.fullmatch(name) or name in _ALSO_DATA or unicodedata.normalize("NFKC", header) == "#"):
        return False
    filled = [label for row in table.rows if (label := cells.label(row.get(header)))]
    numbers = [int(found[1]) for label in filled if (found := _NUMBER.fullmatch(label))]
    if name in _ALSO_DATA:
        return len({number for number in numbers if number <= 2 * len(table.rows)}) > len(table.rows) / 2
    return sum(number <= max(HIGHEST_ROW_NUMBER, 2 * len(table.rows)) for number in numbers) > len(filled) / 2


def undo_float_ids(table: Table, column: str | None) -> None:
    """One empty row makes pandas save every id 7 as 7.0. Among ids such as 7.1, the ending is meant."""
    if column is None or not table.sheet:
        return
    named = [row for row in table.rows if not cells.is_blank(row.get(column))]
    if all(re.fullmatch(r"\d+\.0", cells.text(row[column]).strip()) for row in named):
        for row in named:
            row[column] = row[column].strip().removesuffix(".0")
