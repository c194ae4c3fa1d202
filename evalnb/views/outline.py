"""What a history, a review or a calibration shows, before it is drawn in any format."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import msgspec

from evalnb.project.language import tr
from evalnb.records.wording import Text
from evalnb.views.tables import Cell, Table

if TYPE_CHECKING:
    from evalnb.views.drawing import Chart

Item = TypeVar("Item")
Row = list[Cell | str]
MOST_ROWS = 100
_FIRST_ROWS = 10


class Section(msgspec.Struct, frozen=True):
    """A heading, what to make of it, and its evidence."""

    title: str
    note: str = ""
    table: Table = Table((), ())
    total: int = 0
    """For a list that may be cut: its whole length, of which the table has the start."""
    charts: Callable[[], Sequence["Chart"]] = tuple
    """Called only for HTML."""
    code: str = ""
    minor: bool = False
    """It belongs to the section before."""

    @property
    def first(self) -> Table:
        """The rows that always show."""
        return msgspec.structs.replace(self.table, rows=self.table.rows[: _FIRST_ROWS if self.total else None])

    @property
    def folded(self) -> Table:
        """The rows that a page shows on request."""
        return msgspec.structs.replace(self.table, rows=self.table.rows[len(self.first.rows) :])

    def more_than(self, shown: Table) -> str:
        """That the list goes on past these rows, if it does."""
        rest = self.total - len(shown.rows)
        return tr("… and {n:,} more.", n=rest) if rest > 0 else ""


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
    return [Section(title, note, table, len(items), minor=minor)] if items else []
