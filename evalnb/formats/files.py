"""Recognising a file by its content, and reading it into a table."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias

import msgspec

from evalnb.formats import tools
from evalnb.formats.documents import ReadOptions, lift, plain_table, subjects
from evalnb.formats.fields import CASE_FIELDS, field_name, plain_name
from evalnb.formats.parsing import parse_json
from evalnb.formats.sheets import read_delimited, read_frame
from evalnb.formats.table import Row, Table, without
from evalnb.project.reading import MAX_BYTES, KeyPath, parse_yaml, reading
from evalnb.project.root import resolve, shown
from evalnb.records import Case, EvalnbError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any] | Case] | Mapping[str, Any]"

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Excel workbook. Save it as .xlsx without a password",
    b"PAR1": "is a Parquet file. Pass pandas.read_parquet(path) instead",
    b"\x1f\x8b": "is compressed. Unpack it first",
    b"%PDF": "is a PDF. Export the table as CSV or Excel",
    b"\x80\x04": "is a pickle, which could run code. Export the data as JSON Lines",
    b"\x80\x05": "is a pickle, which could run code. Export the data as JSON Lines",
    b"version https://git-lfs": "is only a Git LFS pointer. Fetch the data with `git lfs pull`",
}
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "gb18030",
    "big5",
    "cp932",
    "cp949",
    "cp1251",
    "cp1252",
]
_YAML_START = re.compile(r"---|%YAML|- |-$|[\w\"' -]+:( |$)")
_FREE_DATA = {"arguments", "args", "metadata", "toolinput", "inputparameters", "parameters"}
_TEXT_KEYS = {"version", "value", "content", "text", "description", "equals", "contains", "icontains", "regex"}
_TEXT_KEYS |= {"startswith", "containsany", "containsall"}


def path_of(source: Source) -> Path | None:
    """The file that a source names, if it names one."""
    return resolve(source) if isinstance(source, str | os.PathLike) else None


def split_variant(source: Any) -> tuple[Any, str | None]:
    """`results.json#gpt-5` as a file and one system in it."""
    if isinstance(source, str | os.PathLike) and not os.path.exists(resolve(source)):  # noqa: PTH110 (never raises)
        text = os.fspath(source)
        for mark in re.finditer("#", text):
            if os.path.isfile(resolve(text[: mark.start()])):  # noqa: PTH113 (never raises)
                return text[: mark.start()], text[mark.end() :]
    return source, None


def read_table(source: Source, options: ReadOptions) -> Table:
    """The rows of a file, a DataFrame or plain data, whichever tool wrote them."""
    path = path_of(source)
    data = read_file(path, options) if path else _given(source)
    table = Table(shown(path) if path else "The data")

    def read_rows(named: Path) -> list[Row]:
        return plain_table(read_file(named, ReadOptions()), shown(named)).rows

    if not (isinstance(data, dict) and tools.read_document(data, table, options, path and path.parent, read_rows)):
        table = plain_table(data, table.where, options.sheet)
        if table.rows:
            tools.read_list(table, options, path.name if path else "")
    if not table.rows:
        raise EvalnbError(f"{table.where} has no cases. Add some, or check the path.")
    for column in options.columns.values():
        lift(table, str(column))
    return table


def _given(source: Any) -> Any:
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return read_frame(source)
    if isinstance(source, Mapping):
        return dict(source)
    if not isinstance(source, Iterable) or isinstance(source, bytes) or hasattr(source, "read"):
        raise EvalnbError(f"Cannot read a {type(source).__name__}. Give a path, a DataFrame or a list of dicts.")
    return [without(msgspec.structs.asdict(row)) if isinstance(row, Case) else row for row in source]


def read_file(path: Path, options: ReadOptions) -> Any:
    """A table, or the data of a JSON or YAML document."""
    where = shown(path)
    named = {plain_name(str(column)) for column in options.columns.values() if column}
    with reading(path):
        with path.open("rb") as file:
            magic = file.read(32)
        if magic.startswith(b"PK\x03\x04"):
            from evalnb.formats.archives import read_archive

            return read_archive(path, where, named, options.sheet)
    for start, problem in _UNREADABLE.items():
        if magic.startswith(start):
            raise EvalnbError(f"{where} {problem}.")
    with reading(path), path.open(encoding=encoding_of(path)) as stream:
        return _read_text(stream, path.suffix.lower(), where, named)


def encoding_of(path: Path) -> str:
    """What a data file was saved in. Excel uses the code page of its computer's language."""
    import chardet

    found = chardet.detect(
        path.read_bytes(), max_bytes=MAX_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    )
    return found["encoding"] or "utf-8"


def _read_text(stream: TextIO, suffix: str, where: str, named: Collection[str]) -> Any:
    lines = (line.strip() for line in stream.read(100_000).split("\n"))
    first = next((line for line in lines if line and not re.match(r"#(?![,;\t])|//", line)), None)
    stream.seek(0)
    if first is None and suffix not in (".yaml", ".yml"):
        raise EvalnbError(f"{where} is empty. Add cases to it, or check the path.")
    if first is None or suffix in (".yaml", ".yml"):
        return parse_yaml(stream, where, _text_keys(named))
    if re.match(r"\{|\[\s*([\[{\]\"]|$)", first):
        return _read_json(stream, suffix, where)
    if first.startswith(("<", "```")) and suffix not in (".csv", ".tsv"):
        raise EvalnbError(f"{where} begins with markup, {first[:20]!r}. Keep only the data: CSV, JSON or YAML.")
    if _YAML_START.match(first) and suffix not in (".csv", ".tsv"):
        return parse_yaml(stream, where, _text_keys(named))
    if suffix in (".json", ".jsonl"):
        return _read_json(stream, suffix, where)
    return read_delimited(stream, where, named)


def _text_keys(named: Collection[str]) -> Callable[[KeyPath], bool]:
    def is_text(path: KeyPath) -> bool:
        keys = list(map(plain_name, path))
        if not keys or _FREE_DATA.intersection(keys):
            return False
        field = field_name(path[-1])
        is_field = field in CASE_FIELDS or field in ("output", "contexts", "variant")
        return is_field or keys[0] in ("suites", "retired") or "vars" in keys or keys[-1] in (*_TEXT_KEYS, *named)

    return is_text


def _read_json(stream: TextIO, suffix: str, where: str) -> Any:
    """One document, or a record a line."""
    lines = ((n, line) for n, line in enumerate(stream, 1) if not (line.isspace() or line.startswith(("#", "//"))))
    records: list[Any] = []
    numbers = []
    for number, line in lines:
        if not records and not (line.rstrip().endswith(("}", "]", '}"')) or _looks_like_lines(line, lines)):
            stream.seek(0)
            return parse_json(stream.read(), where)
        records.append(parse_json(line, f"{where}, line {number}"))
        numbers.append(number)
    is_document = len(records) == 1 and not (
        suffix == ".jsonl" and isinstance(records[0], dict) and subjects(records[0])
    )
    if is_document and isinstance(records[0], str) and records[0].startswith("{"):
        return parse_json(records[0], where)  # ADK once saved its results as a JSON string
    return records[0] if is_document else Table(where, records, numbers, "line")


def _looks_like_lines(first: str, rest: Iterable[tuple[int, str]]) -> bool:
    """Whether a first line that is not whole is a damaged record, rather than the start of a document."""
    with suppress(StopIteration):
        return first.startswith('{"') and next(iter(rest))[1].startswith('{"')
    return False
