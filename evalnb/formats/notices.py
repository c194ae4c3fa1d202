"""Which of a reader's notices deserve a warning."""

import warnings
from typing import Any

from evalnb.records import Cases

# A run stores its notices as plain text, so these are known by how they begin.
HEADER_FOUND = "The header is "
SHEET_CHOSEN = "Read the sheet "

_WARNED: dict[Any, Any] = {}


def is_routine(notice: str) -> bool:
    """Whether a notice only says where in a file the cases were found, which changes no result."""
    return notice.startswith((HEADER_FOUND, SHEET_CHOSEN))


def warn_of(notice: str, where: str | None) -> None:
    """Warn of a notice that could change a result. The caller's line is not named: in a kernel it is a scratch file."""
    if not is_routine(notice):
        warnings.warn_explicit(f"{where}: {notice}" if where else notice, UserWarning, "evalnb", 0, registry=_WARNED)


def announce(cases: Cases) -> None:
    """Warn of what a reader left out or assumed."""
    for notice in cases.notices:
        warn_of(notice, cases.path)
