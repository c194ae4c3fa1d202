"""A table of plain text, which HTML, Markdown and the terminal each draw in their own way."""

import re
from collections.abc import Collection, Sequence
from typing import Literal
from unicodedata import combining, east_asian_width

import msgspec

Tone = Literal["", "worse", "better", "warn", "muted"]

_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Cell(msgspec.Struct, frozen=True):
    """Text with a quieter `note` beside it. A tone only colours: the text must say the same."""

    text: str
    note: str = ""
    tone: Tone = ""

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.note and self.text else self.text or self.note


class Table(msgspec.Struct, frozen=True):
    """`numeric` holds the positions of the columns that align to the right."""

    head: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    numeric: Collection[int] = ()

    def without_empty_columns(self) -> "Table":
        """The table without the columns in which no row says anything."""
        kept = [n for n in range(len(self.head)) if any(str(row[n]) for row in self.rows)]
        return Table(
            [self.head[n] for n in kept],
            [[row[n] for n in kept] for row in self.rows],
            [place for place, n in enumerate(kept) if n in self.numeric],
        )


def one_line(text: object, limit: int | None = None) -> str:
    """Text on one line, without control characters, cut to `limit` characters."""
    whole = str(text) if limit is None else str(text).lstrip()[: limit * 4]
    line = " ".join(_UNPRINTABLE.sub("\ufffd", whole).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def width(text: str) -> int:
    """The columns that text takes: two for a Chinese character."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 2 if east_asian_width(each) in "WF" else 1 for each in text)
