"""What every reader makes of a file: rows of named cells."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from evalnb.records import EvalnbError, MetricInfo, describe_error

Row = dict[str, Any]


@dataclass
class Table:
    """Rows, with what the file says about them as a whole."""

    where: str
    """The source, as messages name it."""
    rows: list[Row] = field(default_factory=list)
    numbers: Sequence[int] = ()
    """Each row's number in the file, where it is not simply its position."""
    unit: str = "case"
    sheet: bool = False
    """Every cell is text from a CSV file or a workbook."""
    header: Sequence[str] = ()
    """A sheet's columns, in its own order."""
    separator: str = ","
    sparse: bool = False
    """Each case has metrics of its own, so that one which it lacks does not apply to it."""
    about: Row = field(default_factory=dict)
    """A dataset's `name`, `version`, `suites` and `retired`."""
    retired: dict[str, str] = field(default_factory=dict)
    """The ids of the rows that say they are retired, with their reasons."""
    metrics: dict[str, MetricInfo] = field(default_factory=dict)
    """Scales and directions that the file's format settles."""
    columns: dict[str, str | None] = field(default_factory=dict)
    """Columns that the file's format settles."""
    notices: list[str] = field(default_factory=list)

    @property
    def headers(self) -> list[str]:
        """Every column that any row has, in order of appearance."""
        return list({column: None for row in self.rows for column in row})

    @property
    def decimal_comma(self) -> bool:
        """Excel separates cells by semicolons where the comma marks decimals."""
        return self.separator == ";"

    def place(self, index: int) -> str:
        """Where a row is, as in `line 12`."""
        return f"{self.unit} {self.numbers[index] if self.numbers else index + 1}"

    def problem(self, index: int, message: object) -> EvalnbError:
        """An error about one row."""
        return EvalnbError(f"{self.where}, {self.place(index)}: {message}")

    def notice(self, text: str) -> None:
        """Tell the user, once, of something that was left out or assumed."""
        if text not in self.notices:
            self.notices.append(text)


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few of a list, for a message."""
    listed = [text if len(text := str(name)) <= 60 else f"{text[:57]}..." for name in names]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if listed[most:] else "")


def first_of(record: Row, *keys: str) -> Any:
    """The value of the first key that has one. Some files spell out every unused key as null."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def without(record: Row, *keys: str) -> Row:
    """The rest of a record, less its nulls."""
    return {key: value for key, value in record.items() if key not in keys and value is not None}


@contextmanager
def expecting(where: str) -> Iterator[None]:
    """Report a file that began like another tool's and then departed from that tool's layout."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise EvalnbError(
            f"{where} looks like another evaluation tool's file, but a part is missing or has another shape "
            f"({describe_error(error)}). Export it again, or save it as a table with a row a case."
        ) from None
