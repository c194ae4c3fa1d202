"""Reading the text and YAML files that people write."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from evalnb.project.root import shown
from evalnb.project.secrets import mask
from evalnb.records import EvalnbError

MAX_BYTES = 1_000_000_000
MAX_DEPTH = 100
MAX_ALIASED = 100_000_000
"""The characters that a YAML file's aliases may stand for, each value counting as at least `_VALUE_SIZE`."""
_VALUE_SIZE = 20

KeyPath = tuple[str, ...]
_TEXT_KEYS = {"id", "name", "version", "category", "suite", "metric", "reason", "model"}
_WORDS = {"true": True, "false": False, ".nan": float("nan"), ".inf": float("inf"), "-.inf": -float("inf")}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,30})(\.[0-9]*)?|(\.[0-9]+))([eE][-+]?[0-9]+)?")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuse what is not a file of a sensible size, and report a failure to read it."""
    try:
        if path.exists() and not path.is_file():
            raise EvalnbError(f"{shown(path)} is not a file. Name a file.")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise EvalnbError(f"{shown(path)} has {size:,} bytes, and the limit is {MAX_BYTES:,}. Split it.")
        yield
    except OSError as error:
        raise EvalnbError(f"Cannot read {shown(path)}: {error.strerror}. Check the path.") from None
    except UnicodeError as error:
        raise EvalnbError(f"{shown(path)} is not text in one encoding ({error}). Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    """A user's settings file as text, from UTF-8 or UTF-16."""
    with reading(path):
        return path.read_text(encoding=json.detect_encoding(path.read_bytes()))


def too_deep(where: str) -> EvalnbError:
    """The refusal of data that is nested past the limit."""
    return EvalnbError(f"{where} is nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it.")


def _names_text(path: KeyPath) -> bool:
    return bool(path) and path[-1] in _TEXT_KEYS


def yaml_loader() -> Any:
    """PyYAML's parser in C, where it has one."""
    import yaml

    return getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse_yaml(text: str | TextIO, where: str, is_text: Callable[[KeyPath], bool] = _names_text) -> Any:
    """Plain data from YAML; `where` names the source in errors.

    `007`, `no` and dates stay as typed. So does `1.10` or `true` in a key, or under keys for which `is_text` holds.
    """
    import yaml

    builder = _Builder(where, is_text)
    try:
        for event in yaml.parse(text, Loader=yaml_loader()):
            builder.take(event)
    except yaml.YAMLError as error:
        if "nesting depth" in str(error):  # the scanner runs ahead, and has a limit of its own
            raise too_deep(where) from None
        problem = " ".join(re.sub(r'in "[^"]*",', "at", str(error)).split())
        raise EvalnbError(
            f"{where} is not valid YAML: {problem}.{_culprit(text, error)} "
            "Use plain spaces, not tabs or no-break spaces, and quote text that holds ': ' or brackets."
        ) from None
    return builder.document


def _culprit(text: str | TextIO, error: Exception) -> str:
    """The line at fault, spelt so that an invisible character shows."""
    if (mark := getattr(error, "problem_mark", None)) is None:
        return ""
    lines = io.StringIO(text) if isinstance(text, str) else text
    lines.seek(0)
    line = next(islice(lines, mark.line, None), "").rstrip("\r\n")
    return f" The line is {mask(line)[:80]!r}." if line.strip() else ""


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    value: Any
    path: KeyPath
    anchor: str | None
    size_before: int
    key: str | None = None
    height: int = 1


class _Builder:
    """Builds data from the parser's events. PyYAML's own builder recurses without limit and takes repeated keys."""

    def __init__(self, where: str, is_text: Callable[[KeyPath], bool]) -> None:
        self._where, self._is_text = where, is_text
        self._open = [_Open([], (), None, 0)]
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = self._aliased = 0

    @property
    def document(self) -> Any:
        documents = [each for each in self._open[0].value if each is not None]
        if len(documents) > 1:
            raise EvalnbError(f"{self._where} holds several YAML documents. Remove the --- lines between them.")
        return documents[0] if documents else None

    def take(self, event: Any) -> None:
        kind = type(event).__name__
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._problem(event, f"the tag {event.tag} is not plain data. Remove it, or quote the text")
        if kind == "ScalarEvent":
            value, size = self._scalar(event), _VALUE_SIZE + len(event.value)
            self._size += size
            self._add(event, event.anchor, value, size, 0)
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            if len(self._open) > MAX_DEPTH:
                raise too_deep(self._where)
            self._open.append(_Open({} if kind[0] == "M" else [], self._path(), event.anchor, self._size))
            self._size += _VALUE_SIZE
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            done = self._open.pop()
            self._add(event, done.anchor, self._merged(event, done.value), self._size - done.size_before, done.height)
        elif kind == "AliasEvent":
            self._repeat(event)

    def _path(self) -> KeyPath:
        parent = self._open[-1]
        return parent.path if parent.key is None else (*parent.path, parent.key)

    def _scalar(self, event: Any) -> Any:
        text, parent = event.value, self._open[-1]
        if event.style or event.tag or len(text) > 40 or (parent.key is None and isinstance(parent.value, dict)):
            return text
        if text in ("", "~", "null", "Null", "NULL"):
            return None
        number = _NUMBER.fullmatch(text)
        if not (number or text.lower() in _WORDS) or self._is_text(self._path()):
            return text
        return (float if number.lastindex else int)(text) if number else _WORDS[text.lower()]

    def _add(self, event: Any, anchor: str | None, value: Any, size: int, height: int) -> None:
        if anchor:
            self._anchors[anchor] = value, size, height
        parent = self._open[-1]
        parent.height = max(parent.height, height + 1)
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is not None:
            parent.value[parent.key], parent.key = value, None
        elif not isinstance(value, str):
            raise self._problem(event, "a key must be text. Put quotes around text that begins with a brace")
        elif (key := value.strip()) in parent.value:
            raise self._problem(event, f"duplicate key {key!r}. Remove one, or add the dash that starts a new item")
        else:
            parent.key = sys.intern(key)

    def _repeat(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise self._problem(event, f"the alias *{event.anchor} names no finished anchor. Define it above")
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            raise self._problem(event, f"aliases expand past the limit of {MAX_ALIASED:,} characters. Use fewer")
        if len(self._open) + height > MAX_DEPTH + 1:
            raise too_deep(self._where)
        self._add(event, None, value, size, height)

    def _merged(self, event: Any, value: Any) -> Any:
        if not isinstance(value, dict) or "<<" not in value:
            return value
        bases = value.pop("<<")
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise self._problem(event, "<< merges mappings only. Give it an alias of one")
            value = base | value
        return value

    def _problem(self, event: Any, message: str) -> EvalnbError:
        return EvalnbError(f"{self._where}, line {event.start_mark.line + 1}: {message}.")
