"""Append-only JSON Lines files that survive a kill at any moment.

A record counts once it is whole. Where two have the same key, the later one stands.
"""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from evalnb.project.root import shown
from evalnb.project.secrets import Masker
from evalnb.project.writing import write_atomically
from evalnb.records import EvalnbError, RunStopped

T = TypeVar("T")


def read_lines(path: Path, kind: type[T]) -> Iterator[tuple[T, bytes]]:
    """Each whole record with its line. A `kind` with few fields skips the rest at little cost."""
    if not path.exists():
        return
    decode = msgspec.json.Decoder(kind).decode
    with path.open("rb", buffering=1 << 18) as file:
        for number, line in enumerate(file, 1):
            try:
                yield decode(line), line
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if line.endswith(b"\n") and line.strip():
                    raise EvalnbError(
                        f"{shown(path)}, line {number} is damaged ({error}). Restore the file, or delete that line."
                    ) from None


def read(path: Path, kind: type[T]) -> Iterator[T]:
    """Each whole record, in the order written."""
    return (record for record, _ in read_lines(path, kind))


def drop_superseded(path: Path, kind: type[T], key: Callable[[T], Hashable]) -> None:
    """Rewrite a journal with only the last record of each key."""
    last = {key(record): number for number, record in enumerate(read(path, kind))}
    standing = set(last.values())
    write_atomically(path, (line for number, (_, line) in enumerate(read_lines(path, kind)) if number in standing))


class Journal(Generic[T]):
    """The writing end. Each record is handed to the operating system before `append` returns."""

    def __init__(self, path: Path, masker: Masker) -> None:
        self._path, self._masker = path, masker
        self._descriptor: int | None = None

    def append(self, record: T) -> bytes:
        """Write one record, and return it as stored."""
        line = self._masker.json(record) + b"\n"
        self._write(line)
        return line

    def extend(self, records: Iterable[T]) -> None:
        """Write many records that are already at hand."""
        batch: list[bytes] = []
        for record in records:
            batch.append(self._masker.json(record) + b"\n")
            if len(batch) == 1000:
                self._write(b"".join(batch))
                batch.clear()
        self._write(b"".join(batch))

    def _write(self, data: bytes) -> None:
        try:
            if self._descriptor is None:
                self._mend_last_line()
                flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
                self._descriptor = os.open(self._path, flags, 0o666)
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError as error:
            self.close()  # so that a later write first mends what this one left
            raise RunStopped(f"Cannot write {shown(self._path)}: {error.strerror}. Mend that and run again.") from None

    def _mend_last_line(self) -> None:
        """Finish a last line that lacks only its newline, and cut one that is half written."""
        if not self._path.exists() or not self._path.stat().st_size:
            return
        with self._path.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) == b"\n":
                return
            file.seek(0)
            last = b""
            for last in file:  # noqa: B007 (only the last line matters)
                pass
            try:
                msgspec.json.decode(last, type=dict[str, Any])
                file.write(b"\n")
            except (msgspec.DecodeError, UnicodeDecodeError):
                file.truncate(file.tell() - len(last))

    def close(self) -> None:
        """Release the file; a later write opens it again."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
