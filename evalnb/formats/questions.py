"""Questions that a file keeps in several columns. The system is given only the input, so they are joined there."""

from string import ascii_uppercase
from typing import Any

from evalnb.formats import cells, messages
from evalnb.formats.fields import field_of
from evalnb.formats.table import Table


def show_choices(table: Table) -> None:
    """Put a multiple-choice sample's options in its input, since its target is one of their letters."""
    column = next((header for header in table.headers if field_of(header) == ("input", 0)), None)
    for index, row in enumerate(table.rows):
        if column in row and len(choices := cells.items(row.get("choices"))) > 1 and not isinstance(choices[0], dict):
            lettered = zip(ascii_uppercase, map(cells.text, choices), strict=False)
            options = "\n".join(f"{letter}) {choice}" for letter, choice in lettered)
            table.rows[index] = row | {column: _ending_with(row[column], options)}


def _ending_with(asked: Any, more: str) -> Any:
    if messages.is_conversation(asked) and isinstance(asked[-1].get("content"), str):
        return [*asked[:-1], asked[-1] | {"content": _ending_with(asked[-1]["content"], more)}]
    return f"{asked}\n\n{more}" if isinstance(asked, str) else asked


def join_instructions(table: Table) -> None:
    """In Alpaca's layout the task is in `instruction`, and `input` is only what it works on, if anything."""
    for index, row in enumerate(table.rows):
        if isinstance(row.get("instruction"), str) and isinstance(row.get("input") or "", str):
            rest = dict(row)
            parts = (rest.pop("instruction"), rest.pop("input", None))
            table.rows[index] = rest | {"input": "\n\n".join(filter(None, parts))}
    table.notice("Each instruction was put before its input.")
