"""What a system is made of in memory, so that two different systems never share a run.

Files do not tell: in a notebook a prompt is a variable and a function is a cell. So the system is followed through
its code, closures, globals and attributes, and each value found gets a fingerprint under a name such as
`system.agent.prompt`. Values that a system changes by itself while it runs, such as counters and memos, are then
left out, and the rest must stay as they were.
"""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import msgspec

from evalnb.models.calls import Limits
from evalnb.models.chat import Chat
from evalnb.project.code import is_own_file, is_own_module, nested_code
from evalnb.project.secrets import holds_credential, is_secret_name
from evalnb.records import fingerprint

State = dict[str, str]

_NAMED_ITEMS = 32
"""A larger container gets one fingerprint, not one an item."""
_LIBRARY_DEPTH = 5
"""How far to follow the public attributes of a library's objects, such as a chain that holds a prompt."""
_MAX_DEPTH = 60
_MAX_VALUES = 200_000
_RUN_BY_A_CLASS = ("__call__", "__init__", "__post_init__")
_PLAIN = (str, bytes, Number, type(None), PurePath, Enum, date, time, timedelta, range)
_encode_plain = msgspec.msgpack.Encoder(order="deterministic").encode


def state_of(system: object) -> State:
    """A fingerprint for each value that the system's answers may depend on."""
    walk = _Walk()
    walk.visit("system", system, 0, 0)
    return walk.found


def unchanged(before: State, now: State) -> State:
    """The part of `before` that still holds."""
    return {name: digest for name, digest in before.items() if now.get(name) == digest}


def changed_names(before: State, now: State) -> list[str]:
    """The values of `before` that differ now, outermost first."""
    return sorted((name for name, digest in before.items() if now.get(name) != digest), key=len)


def code_facts(code: CodeType) -> list[Any]:
    """What code does, apart from where it stands in which file."""
    return [code.co_code, code.co_names, list(map(_constant_facts, code.co_consts))]


def _constant_facts(constant: Any) -> Any:
    if isinstance(constant, CodeType):
        return code_facts(constant)
    return sorted(map(ascii, constant)) if isinstance(constant, frozenset) else ascii(constant)


class _Walk:
    def __init__(self) -> None:
        self.found: State = {}
        self._seen: dict[int, object] = {}  # holds the objects, so that no id is reused

    def visit(self, name: str, value: Any, depth: int, library_depth: int) -> None:
        if isinstance(value, _PLAIN):
            self.found[name] = "" if _is_key(name.rpartition(".")[2], value) else fingerprint(ascii(value))
            return
        if id(value) in self._seen or isinstance(value, logging.Logger):
            return
        if depth > _MAX_DEPTH or library_depth > _LIBRARY_DEPTH or len(self._seen) > _MAX_VALUES:
            return
        self._seen[id(value)] = value
        facts, parts, is_library = _open(value)
        library_depth = library_depth + 1 if is_library else library_depth
        if len(parts) <= _NAMED_ITEMS or isinstance(value, FunctionType):
            self.found[name] = fingerprint([facts, sorted(parts)])
            for part, inner in parts.items():
                self.visit(f"{name}.{part}", inner, depth + 1, library_depth)
            return
        outer, self.found = self.found, {}
        for part, inner in parts.items():
            self.visit(part, inner, depth + 1, library_depth)
        outer[name], self.found = fingerprint([facts, self.found]), outer


def _is_key(name: str, value: Any) -> bool:
    """A key that was renewed does not make another system. A `PROMPT_KEY` or a `SECOND_PASS_PROMPT` does."""
    if not (isinstance(value, str) and is_secret_name(name)):
        return False
    return not value or (len(value.split()) <= 2 and holds_credential(name, value))


def _open(value: Any) -> tuple[Any, dict[str, Any], bool]:
    """Plain facts about a value, its parts by name, and whether it is a library's object."""
    kind = type(value)
    if isinstance(value, FunctionType):
        return _open_function(value)
    if isinstance(value, MethodType):
        return "method", {"method": value.__func__, "self": value.__self__}, False
    if isinstance(value, partial):
        return "partial", {"function": value.func, "arguments": value.args, **value.keywords}, False
    if isinstance(value, staticmethod | classmethod | property):
        return "descriptor", {"function": value.fget if isinstance(value, property) else value.__func__}, False
    if isinstance(value, Chat):  # its key, timeout and rate limit may change without changing its answers
        return [value.name, value.url, value.settings], {}, False
    if isinstance(value, Limits):
        return "limits", {}, False
    if isinstance(value, ModuleType):
        return value.__name__, {}, False
    if isinstance(value, type):
        own = is_own_module(value.__module__)
        members = {
            n: member for n, member in vars(value).items() if n in _RUN_BY_A_CLASS or not n.startswith(("__", "_abc"))
        }
        return value.__qualname__, members | {"bases": value.__bases__} if own else {}, False
    if isinstance(value, dict | list | tuple | set | frozenset):
        return _open_container(value)
    if (data := _bulk_data(value)) is not None:
        return data, {}, False
    attributes = _attributes(value)
    if is_own_module(kind.__module__):
        return kind.__qualname__, attributes | {"class": kind}, False
    if kind.__module__.startswith("evalnb."):
        return kind.__qualname__, attributes, False
    public = {name: each for name, each in attributes.items() if name == "__wrapped__" or not name.startswith("_")}
    return kind.__qualname__, public, True


def _open_container(value: Any) -> tuple[Any, dict[str, Any], bool]:
    if len(value) > _NAMED_ITEMS:
        with suppress(TypeError, ValueError, OverflowError, RecursionError):
            return fingerprint(_encode_plain(value)), {}, False
    if isinstance(value, set | frozenset):
        return sorted(ascii(item) if isinstance(item, (*_PLAIN, tuple)) else "" for item in value), {}, False
    items = list(value.items() if isinstance(value, dict) else enumerate(value))
    parts = {str(key if isinstance(key, (*_PLAIN, tuple)) else n): item for n, (key, item) in enumerate(items)}
    return "container", parts, False


def _open_function(function: FunctionType) -> tuple[Any, dict[str, Any], bool]:
    code, parts = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a variable that is not bound yet
            parts[name] = cell.cell_contents
    if not is_own_file(code.co_filename):
        return function.__qualname__, parts, True
    codes = list(nested_code(code))
    used = sorted({name for each in codes for name in each.co_names})
    parts |= {name: function.__globals__[name] for name in used if name in function.__globals__}
    modules = {name: part for name, part in parts.items() if isinstance(part, ModuleType)}
    while modules:  # `app.PROMPT`, and `package.app.PROMPT`
        path, module = modules.popitem()
        is_plain_folder = "__path__" in vars(module) and not vars(module).get("__file__")
        if path.count(".") < 3 and (is_plain_folder or is_own_module(module.__name__)):
            reached = {f"{path}.{name}": vars(module)[name] for name in used if name in vars(module)}
            parts |= reached
            modules |= {name: part for name, part in reached.items() if isinstance(part, ModuleType)}
    if "environ" in used or "getenv" in used:
        texts = [*(constant for each in codes for constant in each.co_consts), *parts.values()]
        words = (word for word in texts if isinstance(word, str) and word.isidentifier())
        parts |= {f"environ.{word}": os.environ.get(word, "") for word in words}
    return code_facts(code), parts | {"defaults": (function.__defaults__, function.__kwdefaults__)}, False


def _bulk_data(value: Any) -> Any:
    """The content of a pattern, table or array, none of which shows in its attributes."""
    if isinstance(value, re.Pattern):
        return ascii(value.pattern)
    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and hasattr(value, "to_csv"):
        return fingerprint(value.to_csv())
    if library == "numpy" and hasattr(value, "tobytes"):
        return fingerprint(value.tolist() if value.dtype == object else value.tobytes())
    return None


def _attributes(value: Any) -> dict[str, Any]:
    attributes = getattr(value, "__dict__", None)
    found = dict(attributes) if isinstance(attributes, Mapping) else {}
    for kind in type(value).__mro__:
        for slot in vars(kind).get("__slots__", ()):
            with suppress(AttributeError):
                if not slot.startswith("__"):
                    found[slot] = object.__getattribute__(value, slot)
    return found
