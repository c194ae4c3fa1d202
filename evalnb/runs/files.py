"""The files that a system is made of: its source, those that the user names, and those that it reads."""

import ast
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import source_from_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from evalnb.project.code import is_own_file, nested_code
from evalnb.project.root import experiments_folder, portable, project_root, resolve
from evalnb.records import EvalnbError, fingerprint
from evalnb.runs.state import code_facts

STALE = "stale"
"""In place of the fingerprint of a source file that is no longer what was imported."""
WRITTEN = "written"
"""In place of the fingerprint of a file that the system writes, such as its log."""

_READ_WHOLE_BYTES = 32 << 20


def file_fingerprint(path: Path) -> str:
    """Of a file's content, whatever its line endings; of a large file's size and time; empty if it is unreadable."""
    try:
        facts = path.stat()
        if facts.st_size > _READ_WHOLE_BYTES:
            return fingerprint([facts.st_size, facts.st_mtime_ns])
        return fingerprint(path.read_bytes().replace(b"\r\n", b"\n")) if path.is_file() else ""
    except OSError:
        return ""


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
                found[Path(name, inside).as_posix()] = file_fingerprint(file)
    return found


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
        portable(path): STALE if _is_stale(module, path) else file_fingerprint(path)
        for module in own_modules()
        if (path := Path(module.__file__ or "")).is_file()
    }


@cache
def _process_start() -> float:
    import psutil

    return float(psutil.Process().create_time())


def _is_stale(module: ModuleType, path: Path) -> bool:
    """Whether a source file was edited after it was imported."""
    facts = path.stat()
    # The start time is known only to about a second.
    if not isinstance(module.__loader__, SourceFileLoader) or facts.st_mtime < _process_start() - 2:
        return False
    with suppress(OSError, AttributeError, TypeError):
        # The bytecode file notes the time and size of the source that was last imported.
        noted = Path(module.__spec__.cached).read_bytes()[8:16]  # type: ignore[union-attr, arg-type]
        current = b"".join((n & 0xFFFFFFFF).to_bytes(4, "little") for n in (int(facts.st_mtime), facts.st_size))
        if noted != current and not sys.dont_write_bytecode:
            return True
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return True
    return _functions_differ(module, tree, path) or (sys.dont_write_bytecode and _texts_differ(module, tree))


def _functions_differ(module: ModuleType, tree: ast.Module, path: Path) -> bool:
    on_disk = defaultdict(list)
    for code in nested_code(compile(tree, path, "exec", dont_inherit=True)):
        on_disk[code.co_qualname].append(code_facts(code))
    members = list(vars(module).values())
    members += [method for member in members if isinstance(member, type) for method in vars(member).values()]
    loaded = (m.__code__ for m in members if isinstance(m, FunctionType) and m.__code__.co_filename == module.__file__)
    # A function that was deleted from the file outlives a reload, so only those still there count.
    return any(code_facts(code) not in on_disk[code.co_qualname] for code in loaded if code.co_qualname in on_disk)


def _texts_differ(module: ModuleType, tree: ast.Module) -> bool:
    """Without a bytecode file to go by, catch an edited prompt at least."""
    texts = {
        target.id: statement.value.value
        for statement in tree.body
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Constant)
        for target in statement.targets
        if isinstance(target, ast.Name) and isinstance(statement.value.value, str)
    }
    return any(vars(module).get(name) != text for name, text in texts.items())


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
        if not _is_hidden(relative) and (writing or name not in self._known):
            self._known[name] = ""  # taking the fingerprint opens the file too
            if digest := WRITTEN if writing else file_fingerprint(path):
                self._new[name] = digest

    def take_new(self) -> dict[str, str]:
        """The files noted since the last call."""
        return dict(self._new.popitem() for _ in range(len(self._new)))


WATCH: ContextVar[FileWatch | None] = ContextVar("evalnb_file_watch", default=None)


@cache
def _listen_for_opens() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (watch := WATCH.get()) and not isinstance(arguments[0], int):
            with suppress(OSError, ValueError):  # an error here would become the system's
                watch.note(os.fsdecode(arguments[0]), bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))

    sys.addaudithook(hook)
