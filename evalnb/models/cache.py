"""Verdicts and replies that need not be paid for twice."""

import asyncio
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from evalnb.project.root import ignored_folder
from evalnb.project.secrets import Masker
from evalnb.records import fingerprint

_FILE = "cache.sqlite"
_LOCK_SECONDS = 2
_BATCH_SECONDS = 0.1
_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (source TEXT, key TEXT, entry BLOB, UNIQUE (source, key));
CREATE TABLE IF NOT EXISTS sources (source TEXT PRIMARY KEY, model TEXT);
"""


class Source(Protocol):
    """What the cache needs to know of a Chat."""

    name: str
    settings: dict[str, Any]

    @property
    def url(self) -> str: ...


class Entry(NamedTuple):
    """A stored value, and the model that the provider said gave it."""

    value: Any
    model: str | None


_decode = msgspec.json.Decoder(Entry).decode


class Cache:
    """JSON values by key, apart for each model name, URL and settings.

    It is one SQLite file that processes share. Whatever goes wrong with the file is a miss, never an error.
    On an event loop, entries are written a batch at a time, since one transaction for each would slow a run.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._database: sqlite3.Connection | None = None
        self._opened = False
        self._masker = Masker()
        self._sources: dict[Source, str] = {}
        self._unwritten: dict[tuple[str, str], bytes] = {}
        self._answering: dict[str, str] = {}

    def get(self, key: str, chat: Source) -> Entry | None:
        source, _ = place = self._source(chat), _full_key(key, chat)
        if (stored := self._unwritten.get(place)) is None:
            rows = self._run("SELECT entry FROM entries WHERE source = ? AND key = ?", *place)
            stored = rows[0][0] if rows else None
        try:
            entry = _decode(stored) if stored else None
        except (msgspec.DecodeError, ValueError, TypeError):
            return None
        # Another process may have stored it after this one saw the model change.
        return entry if entry and entry.model in (None, self._answering.get(source, entry.model)) else None

    def put(self, key: str, chat: Source, value: Any, model: str | None) -> None:
        self.note_model(chat, model)
        first = not self._unwritten
        self._unwritten[self._source(chat), _full_key(key, chat)] = self._masker.json((value, model))
        if first:
            try:
                asyncio.get_running_loop().call_later(_BATCH_SECONDS, self._write)
            except RuntimeError:
                self._write()

    def _write(self) -> None:
        batch, self._unwritten = self._unwritten, {}
        if batch:
            self._run("BEGIN IMMEDIATE")
            for place, entry in batch.items():
                self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", *place, entry)
            self._run("COMMIT")

    def note_model(self, chat: Source, model: str | None) -> None:
        """A live reply named this model: drop what another gave under the same name."""
        source = self._source(chat)
        if model is None or self._answering.get(source) == model:
            return
        self._answering[source] = model
        self._write()
        self._run("BEGIN IMMEDIATE")  # or this could delete what another process stores after the check
        if self._run("SELECT model FROM sources WHERE source = ?", source) != [(fingerprint(model),)]:
            self._run("DELETE FROM entries WHERE source = ?", source)
            self._run("INSERT OR REPLACE INTO sources VALUES (?, ?)", source, fingerprint(model))
        self._run("COMMIT")

    def close(self) -> None:
        self._write()
        self._disconnect()

    def _disconnect(self) -> None:
        database, self._database, self._opened = self._database, None, True
        if database:
            with suppress(sqlite3.Error):
                database.close()

    def _source(self, chat: Source) -> str:
        if chat not in self._sources:
            self._sources[chat] = fingerprint((chat.name, chat.url))
        return self._sources[chat]

    def _run(self, statement: str, *values: object) -> list[Any]:
        if not self._opened:
            self._open()
        try:
            return self._database.execute(statement, values).fetchall() if self._database else []
        except sqlite3.Error as error:
            self._abandon(error)
            return []

    def _open(self) -> None:
        for pause in (0, 0.01, 0.05, 0.2):  # the file may be damaged, or another process may be making it
            time.sleep(pause)
            try:
                path = ignored_folder(self._folder) / _FILE
                self._database = sqlite3.connect(
                    path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
                )
                self._database.executescript(_SETUP)
                break
            except (OSError, sqlite3.Error) as error:
                self._abandon(error)
        self._opened = True

    def _abandon(self, error: Exception) -> None:
        """Do without the cache. A damaged file is removed, so that it is made anew."""
        self._disconnect()
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            for path in self._folder.glob(f"{_FILE}*"):
                with suppress(OSError):
                    path.unlink()


def _full_key(key: str, chat: Source) -> str:
    return f"{key}:{fingerprint(chat.settings)}" if chat.settings else key
