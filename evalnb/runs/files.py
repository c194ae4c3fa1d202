"""The files that a system is made of: its source, those that the user names, and those that it reads."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from evalnb.project.code import is_own_file
from evalnb.project.root import experiments_folder, portable, project_root, resolve
from evalnb.records import EvalnbError, fingerprint
from evalnb.runs.staleness import LOADS, is_stale_module

STALE = "stale"
"""In place of the fingerprint of a file that is no longer what was imported or loaded."""
WRITTEN = "written"
"""In place of the fingerprint of a file that the system writes, such as its log."""

_READ_WHOLE_BYTES = 32 << 20
_OF_TOOLS = re.compile(r"\.(git|evalnb|v?env.*|ipynb_checkpoints|.*cache.*|chroma.*|tox|nox)|__pycache__")
_FINGERPRINTING = ContextVar("evalnb_fingerprinting", default=False)


def file_fingerprint(path: Path) -> str:
    """Of a file's content, whatever its line endings; of a large file's size and time; empty if it is unreadable."""
    own = _FINGERPRINTING.set(True)
    try:
        facts = path.stat()
        if facts.st_size > _READ_WHOLE_BYTES:
            return fingerprint([facts.st_size, facts.st_mtime_ns])
        return fingerprint(path.read_bytes().replace(b"\r\n", b"\n")) if path.is_file() else ""
    except OSError:
        return ""
    finally:
        _FINGERPRINTING.reset(own)


def named_files(paths: Iterable[str | os.PathLike[str]]) -> dict[str, str]:
    """Fingerprints of these files, and of the visible files in these folders."""
    found = {}
    for given in paths:
        path = resolve(given)
        if not path.exists():
            raise EvalnbError(f"files names {os.fspath(given)!r}, which does not exist. Give a file or a folder.")
        name = portable(path)
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            inside = file.relative_to(path)
            if file.is_file() and not _is_hidden(inside):
                found[file] = Path(name, inside).as_posix()
    outdated = set(LOADS.outdated(found))
    return {name: STALE if file in outdated else file_fingerprint(file) for file, name in found.items()}


def notice_loads() -> None:
    """From now on, note when the project's files are loaded, so that a later edit can be told from a reload."""
    LOADS.root = str(project_root()) + os.sep
    _listen_for_opens()


def _is_hidden(relative: Path) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in relative.parts)


def own_modules() -> list[ModuleType]:
    """The imported modules whose source lies in the project. The running script is left to `state_of`."""
    root = str(project_root()) + os.sep
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and isinstance(file := module.__dict__.get("__file__"), str)
        and file.startswith(root)
        and is_own_file(file)
        and name not in ("__main__", "__mp_main__")
    ]


def source_files() -> dict[str, str]:
    """Fingerprints of the project's imported source files."""
    return {
        portable(path): STALE if is_stale_module(module, path) else file_fingerprint(path)
        for module in own_modules()
        if (path := Path(module.__file__ or "")).is_file()
    }


def changed_files(recorded: Mapping[str, str], named: Mapping[str, str]) -> list[str]:
    """The recorded files that differ now, and the named ones that are new."""
    root = project_root()
    differing = [
        path
        for path, digest in recorded.items()
        if digest != WRITTEN and digest != (named.get(path) or file_fingerprint(root / path))
    ]
    return differing + [path for path in named if path not in recorded]


class FileWatch:
    """Notes the project's files that are opened wherever `WATCH` holds it: inside calls of the system."""

    def __init__(self, known: Mapping[str, str]) -> None:
        self._root, self._store = project_root(), experiments_folder()
        self._known = dict(known)
        self._new: dict[str, str] = {}
        self._seen: set[tuple[str, bool]] = set()
        _listen_for_opens()

    def note(self, opened: str, writing: bool) -> None:
        """Take the fingerprint of a file that is about to be opened."""
        if (opened, writing) in self._seen:
            return
        self._seen.add((opened, writing))
        path = Path(opened).resolve()
        if path.suffix == ".pyc" and path.parent.name == "__pycache__" and not writing:
            path = Path(source_from_cache(str(path)))
        if not path.is_relative_to(self._root) or path.is_relative_to(self._store) or not is_own_file(str(path)):
            return
        relative = path.relative_to(self._root)
        name = relative.as_posix()
        if not any(map(_OF_TOOLS.fullmatch, relative.parts)) and (writing or name not in self._known):
            self._known[name] = ""
            if digest := WRITTEN if writing else file_fingerprint(path):
                self._new[name] = digest

    def take_new(self) -> dict[str, str]:
        """The files noted since the last call."""
        return dict(self._new.popitem() for _ in range(len(self._new)))


WATCH: ContextVar[FileWatch | None] = ContextVar("evalnb_file_watch", default=None)


@cache
def _listen_for_opens() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or _FINGERPRINTING.get():
            return
        with suppress(OSError, ValueError):  # an error here would become the system's
            opened, writing = os.fsdecode(arguments[0]), bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
            if watch := WATCH.get():
                watch.note(opened, writing)
            LOADS.note(opened, is_load=not (watch or writing))

    sys.addaudithook(hook)
