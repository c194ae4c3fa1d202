"""Whether a module or a file was edited after this process loaded it, so that the system still holds the old one."""

import ast
import inspect
import os
import sys
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType

from evalnb.metrics.metric import FunctionMetric
from evalnb.project.code import nested_code
from evalnb.runs.state import code_facts

_Cached = type(cache(int))


class Loads:
    """When the project's files were last read outside a call of the system, as by the cell that builds it."""

    def __init__(self) -> None:
        self.root: str | None = None
        """Nothing is noted without one."""
        self._read: dict[str, float] = {}
        self._current: set[str] = set()

    def note(self, opened: str, *, is_load: bool) -> None:
        """A file that a call reads, or that this process writes, may reach the system without being loaded again."""
        if self.root and (path := os.path.abspath(opened)).startswith(self.root):  # noqa: PTH100 (no disk access)
            if is_load:
                self._read[path] = time.time()
                self._current.discard(path)
            else:
                self._current.add(path)

    def outdated(self, paths: Collection[Path]) -> list[Path]:
        """Those that were edited, or added beside their like, since any of them was last loaded."""
        loaded = [path for path in paths if str(path) in self._read and str(path) not in self._current]
        if not loaded:
            return []
        last, kinds = max(self._read[str(path)] for path in loaded), {(path.parent, path.suffix) for path in loaded}
        held = (path for path in paths if (path.parent, path.suffix) in kinds and str(path) not in self._current)
        return [path for path in held if last < path.stat().st_mtime <= time.time()]


LOADS = Loads()


@cache
def _process_start() -> float:
    import psutil

    return float(psutil.Process().create_time())


def is_stale_module(module: ModuleType, path: Path) -> bool:
    """Whether a source file was edited after it was imported."""
    facts = path.stat()
    # The start time is known only to about a second.
    if not isinstance(module.__loader__, SourceFileLoader) or facts.st_mtime < _process_start() - 2:
        return False
    if _is_autoreloaded(module, facts.st_mtime):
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


def _is_autoreloaded(module: ModuleType, modified: float) -> bool:
    """IPython's %autoreload patches a module in place, and leaves no bytecode file to go by."""
    with suppress(AttributeError, KeyError):
        reloader = sys.modules["IPython"].get_ipython().magics_manager.registry["AutoreloadMagics"]._reloader
        return bool(reloader.modules_mtimes[module.__name__] == modified != reloader.failed.get(module.__file__))
    return False


def _functions_differ(module: ModuleType, tree: ast.Module, path: Path) -> bool:
    on_disk = defaultdict(list)
    for code in nested_code(compile(tree, path, "exec", dont_inherit=True)):
        on_disk[code.co_qualname].append(code_facts(code))
    members = list(vars(module).values())
    members += [method for member in members if isinstance(member, type) for method in vars(member).values()]
    members += [member.function for member in members if isinstance(member, FunctionMetric)]
    members += [inspect.unwrap(member) for member in members if isinstance(member, FunctionType | _Cached)]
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
