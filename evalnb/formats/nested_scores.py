"""Scores that a row keeps inside one of its cells."""

from typing import Any

from evalnb.formats import cells, scales
from evalnb.formats.fields import CASE_FIELDS, field_name, plain_name
from evalnb.formats.table import Row, Table, first_of


def spread_scores(table: Table) -> set[str]:
    """Make columns of the scores that rows keep in a mapping or a list. Returns those that are surely scores."""
    nests = {
        column
        for row in table.rows[:200]
        for column, cell in row.items()
        if (found := _by_metric(cell)) and (field_name(column) == "scores" or _holds_metrics(column, found))
    }
    taken, sure = set(table.headers) - nests if nests else set(), set()
    for index, row in enumerate(table.rows if nests else ()):
        table.rows[index] = spread = {column: cell for column, cell in row.items() if column not in nests}
        for column in (column for column in row if column in nests):
            for name, cell in _by_metric(row[column]).items():
                clashes = len(nests) > 1 or name in taken or field_name(name) in CASE_FIELDS
                spread[header := f"{column}.{name}" if clashes else name] = cell
                if plain_name(column) == "scores" and not isinstance(cell, str | list):
                    sure.add(header)
    return sure


def _by_metric(cell: Any) -> Row:
    found = cells.structure(cell) if isinstance(cell, str) and cell.startswith(("{", "[{")) else cell
    if isinstance(found, list) and all(isinstance(each, dict) and {"score", "value"} & each.keys() for each in found):
        return {str(name): each for each in found if (name := first_of(each, "name", "metric", "metric_name", "key"))}
    return {str(name): grade for name, grade in found.items()} if isinstance(found, dict) else {}


def _holds_metrics(column: str, grades: Row) -> bool:
    """Whether a mapping under a name of the author's own holds metrics, as `ragas: {faithfulness: 1}` does."""
    return not field_name(column) and "score" not in grades and sum(map(scales.is_known, grades)) * 2 >= len(grades)
