"""Telling the user's own code from libraries, and walking it."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType

_LIBRARY_FOLDERS = (str(Path(os.__file__).parent) + os.sep, str(Path(__file__).parents[1]) + os.sep)


@cache
def is_own_file(filename: str) -> bool:
    """Whether code from this file, or notebook cell, is the user's rather than Python's, evalnb's or a package's."""
    installed = "site-packages" in filename or "dist-packages" in filename
    return not (installed or filename.startswith((*_LIBRARY_FOLDERS, "<frozen")))


def is_own_module(name: str | None) -> bool:
    """Whether the module of this name is the user's. A script or notebook is."""
    file = getattr(sys.modules.get(name or ""), "__dict__", {}).get("__file__")
    return name == "__main__" or (isinstance(file, str) and is_own_file(file))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A code object and those of the functions, classes and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)
