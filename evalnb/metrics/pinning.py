"""A fingerprint of a user's function: its code, and the helpers and constants that it uses.

What the code itself changes as it runs, such as a call counter or a memo, is left out.
"""

import dataclasses
import datetime
import decimal
import enum
import functools
import re
import site
import sys
import sysconfig
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path, PurePath
from typing import Any

import msgspec

from evalnb.metrics.judge import Judge
from evalnb.metrics.metric import FunctionMetric, Metric
from evalnb.metrics.source import changed_parts, code_text, modules_imported, names_used
from evalnb.project.root import portable, project_root
from evalnb.project.secrets import Masker
from evalnb.records import fingerprint

_READS_AS_TEXT = (complex, bytes, range, datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, enum.Enum)
_MAX_DEPTH = 60


def code_fingerprint(function: Callable[..., Any]) -> str:
    """The same on any machine and in any process for the same code; comments, layout and paths do not count."""
    # One function may read what a later one changes, so the first walk only finds the changing state.
    walk = _Walk(function)
    walk.describe(function)
    walk.forget_descriptions()
    return fingerprint(walk.describe(function))


@functools.cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    return (paths["stdlib"], paths["purelib"], paths["platlib"], site.getusersitepackages(), *site.getsitepackages())


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return str(name).partition(".")[0]


class _Walk:
    """Turns a function and all that it reaches in the user's own files into plain data."""

    def __init__(self, root: Any) -> None:
        self._root, self._home = root, _package(getattr(root, "func", root))
        self._masker, self._project = Masker(), str(project_root())
        self._state: set[tuple[int, str | None]] = set()  # (id of an object, the part that changes or None for all)
        self._own_attributes: set[str | None] = set()  # those that methods change on `self`
        self._open: list[int] = []
        self._described: dict[int, str] = {}

    def forget_descriptions(self) -> None:
        self._described.clear()

    def _is_users(self, value: Any) -> bool:
        package = _package(value)
        if package == "evalnb" or package in sys.stdlib_module_names - {self._home}:
            return False
        module = value if isinstance(value, types.ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
        return package == self._home or not str(getattr(module, "__file__", "")).startswith(_library_folders())

    def describe(self, value: Any, attributes: frozenset[str] = frozenset()) -> Any:
        """`attributes` are the names that the code around the value uses, which is what counts of a module."""
        if isinstance(value, _READS_AS_TEXT):
            return str(value)
        if isinstance(value, str):
            return self._masker.text(value if len(self._project) < 2 else value.replace(self._project, ""))
        if value is None or isinstance(value, int | float):
            return [str(value)]
        if (id(value), None) in self._state or id(value) in self._open or len(self._open) > _MAX_DEPTH:
            return "..."
        self._open.append(id(value))
        try:
            return self._describe_object(value, attributes)
        finally:
            self._open.pop()

    def _describe_object(self, value: Any, attributes: frozenset[str]) -> Any:
        if isinstance(value, list | tuple | deque):
            return ["list", *(self.describe(item, attributes) for item in value)]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(fingerprint(self.describe(item)) for item in value)]
        if isinstance(value, dict | types.MappingProxyType):
            return sorted(map(fingerprint, self._parts(value, value.items(), attributes)))
        if isinstance(value, types.ModuleType):
            used = sorted(attributes & vars(value).keys()) if self._is_users(value) else []
            return self._parts(value, ((name, vars(value)[name]) for name in used), attributes) or value.__name__
        if isinstance(value, types.FunctionType | type):
            return self._once(value)
        if wrapped := _wrapped_by(value):
            return [self.describe(part, attributes) for part in wrapped]
        return [self._once(type(value)), self._contents(value, attributes)]

    def _parts(self, owner: Any, parts: Iterable[tuple[Any, Any]], attributes: frozenset[str]) -> list[Any]:
        return [
            [self.describe(key), self.describe(part, attributes)]
            for key, part in list(parts)
            if (id(owner), key) not in self._state
        ]

    def _once(self, value: types.FunctionType | type) -> str:
        if id(value) not in self._described:
            if not (value is self._root or self._is_users(value)):
                # A library's decorator keeps the name of the user's function that it wraps.
                described: Any = f"{_package(value)}.{value.__name__}"
            else:
                described = self._class(value) if isinstance(value, type) else self._function(value)
            self._described[id(value)] = fingerprint(described)
        return self._described[id(value)]

    def _function(self, function: types.FunctionType) -> Any:
        code, scope = function.__code__, _scope(function)
        if hasattr(function, "__wrapped__") and code.co_filename.startswith(_library_folders()):
            return self.describe(function.__wrapped__)
        variables, attributes = names_used(code)
        self._note_state(function, scope)
        used = [
            [name, self.describe(scope[name], attributes)]
            for name in sorted(variables & scope.keys())
            if not name.startswith("__") and (id(_holder(function, name)), name) not in self._state
        ]
        defaults = [self.describe(value, attributes) for value in _defaults(function).values()]
        imported = [self.describe(module, attributes) for module in _own_imports(function, attributes)]
        return [code_text(code), used, defaults, imported]

    def _note_state(self, function: types.FunctionType, scope: dict[str, Any]) -> None:
        code = function.__code__
        for name, part, rebound in changed_parts(code):
            if rebound:
                self._state.add((id(_holder(function, name)), name))
            elif code.co_argcount and name == code.co_varnames[0] == "self":
                if code.co_name not in ("__init__", "__post_init__"):
                    self._own_attributes.add(part)
            else:
                # The `add` or `update` of a user's module or object is only a function, and is walked like any.
                owner = (scope | _defaults(function)).get(name)
                if part or isinstance(owner, list | dict | set | deque):
                    self._state.add((id(owner), part))

    def _class(self, kind: type) -> Any:
        members = sorted((name, member) for name, member in vars(kind).items() if _belongs_to_definition(name, member))
        return [self._parts(kind, members, frozenset()), [self._once(base) for base in kind.__bases__]]

    def _contents(self, value: Any, attributes: frozenset[str]) -> Any:
        """What an instance holds. Of a library's object, only what it publishes as its value."""
        if isinstance(value, PurePath):
            return portable(Path(value)) if value.is_absolute() else value.as_posix()
        if self._is_users(type(value)) or isinstance(value, types.SimpleNamespace | msgspec.Struct):
            kept = [(name, part) for name, part in _fields(value) if name not in self._own_attributes]
            return self._parts(value, kept, attributes)
        return self.describe(_published_value(value))


def _own_imports(function: types.FunctionType, attributes: frozenset[str]) -> Iterator[types.ModuleType]:
    """The user's modules that a function imports in its body. They are loaded now, as its first call would."""
    for name in sorted(modules_imported(function.__code__)):
        with suppress(Exception):  # the call itself will report it
            full = resolve_name(name, function.__globals__.get("__package__"))
            top = find_spec(full.partition(".")[0])
            place = top and (top.origin or next(iter(top.submodule_search_locations or ()), None))
            if place and Path(place).is_absolute() and not place.startswith(_library_folders()):
                __import__(full, fromlist=sorted(attributes))
                yield sys.modules[full]


def _scope(function: types.FunctionType) -> dict[str, Any]:
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            scope[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            scope.pop(name, None)
    return scope


def _holder(function: types.FunctionType, name: str) -> object:
    """The cell or the module's namespace that a variable lives in."""
    free = function.__code__.co_freevars
    return function.__closure__[free.index(name)] if function.__closure__ and name in free else function.__globals__


def _defaults(function: types.FunctionType) -> dict[str, Any]:
    code = function.__code__
    positional = zip(
        reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
    )
    return dict(positional) | (function.__kwdefaults__ or {})


def _belongs_to_definition(name: str, member: Any) -> bool:
    if isinstance(member, types.FunctionType):  # methods that a decorator generates differ between Python versions
        return not name.startswith("__") or name in ("__call__", "__getitem__", "__contains__")
    return not name.startswith(("__", "_abc_")) and not isinstance(member, types.MemberDescriptorType)


def _wrapped_by(value: Any) -> list[Any]:
    if isinstance(value, FunctionMetric):
        return [value.function]
    if isinstance(value, functools.partial):
        return [value.func, value.args, dict(sorted(value.keywords.items()))]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.BuiltinMethodType):
        owner = value.__self__
        return [value.__name__, None if isinstance(owner, types.ModuleType) else owner]
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    inner = getattr(value, "__dict__", {}).get("__wrapped__")
    return [] if inner is None else [inner]


def _fields(value: Any) -> list[tuple[str, Any]]:
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(kind, "__struct_fields__", getattr(kind, "__slots__", ()))]
    cached = {name for name in names if isinstance(getattr(kind, name, None), functools.cached_property)}
    return [(name, getattr(value, name, None)) for name in sorted(set(names) - cached) if not name.startswith("__")]


def _published_value(value: Any) -> Any:
    package = _package(type(value))
    if isinstance(value, re.Pattern) or (package in ("regex", "_regex") and hasattr(value, "pattern")):
        return [value.pattern, value.flags]
    if isinstance(value, Judge):
        return [value.name, value.settings]
    if isinstance(value, Metric):
        return value.definition()
    if package == "evalnb" and hasattr(value, "describe"):
        return value.describe()
    if package == "pandas" and hasattr(value, "to_csv"):
        return value.to_csv(lineterminator="\n")
    if package == "numpy" and hasattr(value, "tolist"):
        return fingerprint(value.tolist())
    if package == "string":
        return getattr(value, "template", None)
    return str(value) if package in ("fractions", "operator") else None
