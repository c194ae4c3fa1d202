"""What a history, a review or a calibration shows, before it is drawn in any format."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import msgspec

from evalnb.records.wording import Text
from evalnb.views.language import tr
from evalnb.views.tables import Cell, Table

if TYPE_CHECKING:
    from evalnb.views.drawing import Chart

Item = TypeVar("Item")
Row = list[Cell | str]
MOST_ROWS = 20


class Section(msgspec.Struct, frozen=True):
    """A heading, what to make of it, and its evidence."""

    title: str
    note: str = ""
    table: Table | None = None
    left_out: int = 0
    """Rows that the table lacks."""
    charts: Callable[[], Sequence["Chart"]] = tuple
    """Called only for HTML."""
    code: str = ""
    minor: bool = False
    """It belongs to the section before."""

    @property
    def rest(self) -> str:
        """That the table goes on."""
        return tr("… and {n:,} more.", n=self.left_out) if self.left_out else ""


class Outline(msgspec.Struct, frozen=True):
    """`lead` holds the conclusion, and then what to do about it."""

    title: str
    subtitle: str
    lead: Sequence[str]
    notices: Sequence[Text] = ()
    sections: Sequence[Section] = ()


def listing(
    title: str,
    note: str,
    head: Sequence[str],
    items: Sequence[Item],
    row: Callable[[Item], Row],
    *,
    numeric: Sequence[int] = (),
    minor: bool = False,
) -> list[Section]:
    """A section with a row for each of the first items; none without items."""
    table = Table(head, list(map(row, items[:MOST_ROWS])), numeric).without_empty_columns()
    return [Section(title, note, table, len(items) - len(table.rows), minor=minor)] if items else []
