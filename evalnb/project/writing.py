"""Writing a file so that a reader sees all of it or none."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from evalnb.project.root import shown
from evalnb.project.secrets import Masker, mask
from evalnb.records import EvalnbError


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace a file in one step. The caller has masked the bytes."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.writelines(chunks)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise EvalnbError(f"Cannot write {shown(path)}: {error.strerror}. Mend that and try again.") from None


def write_text(path: Path, text: str) -> None:
    """Save text as UTF-8, without credentials."""
    write_atomically(path, [mask(text).encode("utf-8", "replace")])


def write_json(path: Path, value: Any) -> None:
    """Save a record as indented JSON, without credentials."""
    write_atomically(path, [msgspec.json.format(Masker().json(value), indent=1), b"\n"])
