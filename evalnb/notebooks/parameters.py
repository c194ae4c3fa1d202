"""A notebook's parameters, checked against its own cell before anything is started or paid for."""

import ast
import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from evalnb.project.reading import read_text
from evalnb.project.root import resolve, shown
from evalnb.project.secrets import refuse_credential
from evalnb.records import EvalnbError, did_you_mean

TAG = "parameters"

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_COLLECTIONS = {"list": list, "tuple": tuple, "set": set, "dict": dict}
_SYNONYMS = {"sequence": "list", "mapping": "dict", "path": "str", "nonetype": "none"}
_KINDS = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "list": 'a list such as ["a", "b"]',
    "tuple": "a tuple such as (1, 2)",
    "set": "a set such as {1, 2}",
    "dict": 'a mapping such as {"a": 1}',
    "none": "None",
    "str": "text",
}


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    metadata: dict[str, Any] = {}


class _Document(msgspec.Struct):
    cells: list[_Cell]


@dataclass(frozen=True)
class Notebook:
    """A notebook file, read without any notebook machinery."""

    path: Path
    text: str
    declared: dict[str, frozenset[str]] | None
    """The kinds of value that each parameter takes, empty where unknown. None without a parameters cell."""

    def parse(self, name: str, text: str) -> Any:
        """A value typed on the command line, as the type that the notebook declares for it."""
        kinds = self._kinds_of(name)
        refuse_credential(name, text)
        if not kinds:
            return _as_written(text)
        for kind in (kind for kind in _KINDS if kind in kinds):
            with suppress(ValueError, TypeError, KeyError):
                return _convert(text, kind)
        wanted = " or ".join(description for kind, description in _KINDS.items() if kind in kinds)
        raise EvalnbError(f"{shown(self.path)}: parameter {name} takes {wanted}, not {text!r}. Correct that value.")

    def check(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Values given from Python or a project file, ready to be written into a cell."""
        checked = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in parameters.items()}
        for name, value in checked.items():
            kinds = self._kinds_of(name)
            refuse_credential(name, value)
            if isinstance(value, str) and kinds and "str" not in kinds:
                checked[name] = self.parse(name, value)
            elif isinstance(value, int | float) and kinds - {"none"} == {"str"}:
                raise EvalnbError(f"{shown(self.path)}: parameter {name} takes text, not {value!r}. Put it in quotes.")
            elif not _is_literal(value):
                raise EvalnbError(
                    f"{shown(self.path)}: parameter {name} is a {type(value).__name__} that cannot be written into a "
                    "cell. Pass text, finite numbers, lists or mappings, and build the object in the notebook."
                )
        return checked

    def _kinds_of(self, name: str) -> frozenset[str]:
        if self.declared is None:
            raise EvalnbError(
                f"{shown(self.path)} has no parameters cell, so {name} cannot be set. In JupyterLab, select the cell "
                f"with the defaults and give it the tag {TAG!r} in the property inspector."
            )
        if name not in self.declared:
            raise EvalnbError(f"{shown(self.path)} has no parameter {name!r}.{did_you_mean(name, self.declared)}")
        return self.declared[name]


def read_notebook(path: str | os.PathLike[str]) -> Notebook:
    """A notebook and the parameters that it declares."""
    found = resolve(path)
    text = read_text(found)
    try:
        cells = msgspec.json.decode(text, type=_Document).cells
    except msgspec.DecodeError as error:
        raise EvalnbError(f"{shown(found)} is not a Jupyter notebook ({error}). Name an .ipynb file.") from None
    tagged = ["".join(c.source) for c in cells if c.cell_type == "code" and TAG in (c.metadata.get("tags") or ())]
    return Notebook(found, text, dict(_declarations("\n".join(tagged), found)) if tagged else None)


def assignments(parameters: Mapping[str, Any]) -> str:
    """The source of the injected cell. papermill's own would turn a tuple into text and Chinese into escapes."""
    return "\n".join(["# Parameters", *(f"{name} = {value!r}" for name, value in parameters.items())])


def _declarations(source: str, path: Path) -> Iterator[tuple[str, frozenset[str]]]:
    for statement in _statements(source, path):
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
            yield statement.target.id, _annotated_kinds(statement.annotation)
        elif isinstance(statement, ast.Assign):
            for target in statement.targets:
                yield from _assigned(target, statement.value)


def _statements(source: str, path: Path) -> list[ast.stmt]:
    with suppress(SyntaxError):
        return ast.parse(source).body
    from IPython.core.inputtransformer2 import TransformerManager  # only a cell with magics pays for this import

    try:
        return ast.parse(TransformerManager().transform_cell(source)).body  # type: ignore[no-untyped-call]
    except SyntaxError as error:
        raise EvalnbError(f"{shown(path)}: line {error.lineno} of the parameters cell: {error.msg}. Mend it.") from None


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, frozenset[str]]]:
    if isinstance(target, ast.Name):
        yield target.id, _default_kinds(value)
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for pair in zip(target.elts, value.elts, strict=False):
            yield from _assigned(*pair)


def _default_kinds(value: ast.expr) -> frozenset[str]:
    try:
        kind = type(ast.literal_eval(value)).__name__
    except (ValueError, TypeError):
        return frozenset({"str"} if isinstance(value, ast.JoinedStr) else ())
    # A default of `temperature = 0` does not mean that 0.7 is a mistake.
    return frozenset({"int", "float"} if kind == "int" else {kind} & _KINDS.keys())


def _annotated_kinds(annotation: ast.expr) -> frozenset[str]:
    return frozenset({_SYNONYMS.get(name, name) for name in _type_names(annotation)} & _KINDS.keys())


def _type_names(node: ast.expr) -> list[str]:
    """The outer types of an annotation, in lower case: `list[int] | None` has `list` and `none`."""
    if isinstance(node, ast.BinOp):
        return _type_names(node.left) + _type_names(node.right)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [part.split("[")[0].strip().lower() for part in node.value.split("|")]
    if not isinstance(node, ast.Subscript):
        return [ast.unparse(node).split(".")[-1].lower()]
    [outer], inner = _type_names(node.value), node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if outer == "literal":
        return [type(each.value).__name__.lower() for each in inner if isinstance(each, ast.Constant)]
    if outer in ("optional", "union"):
        return [name for each in inner for name in _type_names(each)] + ["none"] * (outer == "optional")
    return [outer]


def _convert(text: str, kind: str) -> Any:
    if kind in _COLLECTIONS:
        value = _literal(text)
        if not isinstance(value, dict if kind == "dict" else list | tuple | set):
            raise TypeError(kind)
        return _COLLECTIONS[kind](value)
    if kind == "bool":
        return _TRUTHS[text.lower()]
    if kind == "none":
        return {"None": None, "null": None}[text]
    if kind == "float" and not math.isfinite(float(text)):
        raise ValueError(text)
    return {"int": int, "float": float, "str": str}[kind](text)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return json.loads(text)


def _as_written(text: str) -> Any:
    """A value for a parameter of unknown type. It stays text unless reading it loses nothing: `1.10`, `007`."""
    with suppress(ValueError, TypeError):
        value = _literal(text)
        if isinstance(value, bool | list | tuple | dict | None) or (repr(value) == text and not isinstance(value, str)):
            return value
    return text


def _is_literal(value: Any) -> bool:
    try:
        return bool(ast.literal_eval(repr(value)) == value)
    except (ValueError, SyntaxError):
        return False
