"""Adding a case to a dataset file, and leaving the rest of its text as it is."""

import csv
import io
import json
import os
import re
import shutil
import tempfile
import textwrap
import warnings
from pathlib import Path
from typing import Any

import msgspec

from evalnb.formats import cells
from evalnb.formats.datasets import dataset_of, read_dataset
from evalnb.formats.documents import ReadOptions, plain_table
from evalnb.formats.fields import CASE_FIELDS, map_columns
from evalnb.formats.files import encoding_of, read_file
from evalnb.formats.layout import lay_out
from evalnb.formats.table import Row, Table, some
from evalnb.project.reading import reading, yaml_loader
from evalnb.project.root import resolve, shown
from evalnb.project.secrets import Masker
from evalnb.project.writing import write_atomically
from evalnb.records import Case, Cases, EvalnbError

_NEW_FILES = {".yaml": "version: 1\ncases: []\n", ".yml": "version: 1\ncases: []\n", ".json": "[]\n", ".jsonl": ""}
_SHEETS = (".csv", ".tsv")
_BY_HAND = "Add the case by hand, or choose a YAML or JSON Lines file of evalnb's own."


def add_case(path: str | os.PathLike[str], case: Case) -> Case:
    """Append a case to a YAML, JSON, JSON Lines or CSV dataset, and return it as `load_cases` will read it.

    A missing file is made, and a whole-number `version` is raised. The file is replaced only once a copy has been
    read back with every earlier case unchanged.
    """
    path = resolve(path)
    where, suffix = shown(path), path.suffix.lower()
    if suffix not in _NEW_FILES and not (suffix in _SHEETS and path.exists()):
        raise EvalnbError(f"Cannot add a case to {where}. {_BY_HAND}")
    text, encoding, table, before = _opened(path)
    if case.id in before.retired or any(case.id == each.id for each in before):
        raise EvalnbError(
            f"{where} already has the id {case.id!r}. Edit that case there, or choose another file or id."
        )
    if path.exists() and not os.access(path, os.W_OK):
        raise EvalnbError(f"{where} is read-only. Make it writable, or choose another file.")
    record = json.loads(Masker().json(case))
    edited = _with_version_raised(_with_record(text, suffix, table, record), before.version)
    if encoding == "ascii" and not edited.isascii():
        encoding = "utf-8-sig" if table.sheet else "utf-8"  # Excel needs the mark
    try:
        data = edited.encode(encoding)
    except UnicodeEncodeError:
        raise EvalnbError(f"{where} is in {encoding}, which cannot hold this text. Save it as UTF-8 first.") from None
    added = _read_back(data, path, before, msgspec.convert(record, Case))
    mode = path.stat().st_mode if path.exists() else None
    write_atomically(path, [data])
    if mode is not None:
        path.chmod(mode)
    return added


def _opened(path: Path) -> tuple[str, str, Table, Cases]:
    """A file's text and encoding, its rows and its cases."""
    if not path.exists() or not path.stat().st_size:
        return _NEW_FILES.get(path.suffix.lower(), ""), "utf-8", Table(shown(path)), Cases([])
    table = plain_table(read_file(path, ReadOptions()), shown(path))
    with reading(path):
        encoding = encoding_of(path)
        text = path.read_bytes().decode(encoding)
    return text, encoding, table, read_dataset(path, ReadOptions()) if table.rows else dataset_of([], table, path)


def _with_record(text: str, suffix: str, table: Table, record: Row) -> str:
    """The text with one more record, under the file's own names for the fields and with its line ends."""
    line_end = "\r\n" if "\r\n" in text else "\n"
    try:
        names = lay_out(table, {}, "cases") if table.rows else map_columns(table.header, CASE_FIELDS, {}, table.where)
    except EvalnbError:
        raise EvalnbError(f"{table.where} is in another tool's layout. {_BY_HAND}") from None
    if table.sheet:
        added = _sheet_line(record, names, table)
        return text + ("" if text.endswith("\n") else line_end) + added + line_end
    record = {names.get(field, field): value for field, value in record.items()}
    if suffix == ".jsonl":
        start, end, added = len(text), len(text), json.dumps(record, ensure_ascii=False) + "\n"
    else:
        start, end, added = (_json_item if suffix == ".json" else _yaml_item)(text, record, table.where)
    if start == len(text) and text and not text.endswith("\n"):
        added = "\n" + added
    return text[:start] + added.replace("\n", line_end) + text[end:]


def _sheet_line(record: Row, names: dict[str, str], table: Table) -> str:
    extra = record.get("metadata", {})
    if lacking := record.keys() - names.keys() - {"id", "metadata"}:
        raise EvalnbError(f"{table.where} has no column for: {some(sorted(lacking))}. Add it, and try again.")
    if "metadata" not in names and (lost := extra.keys() - set(table.header)):
        warnings.warn(f"{table.where} has no column for the metadata {some(sorted(lost))}.", stacklevel=4)
    row = extra | {names[field]: value for field, value in record.items() if field in names}
    texts = (cells.text(row.get(column)) for column in table.header)
    # A space, which the reader drops, keeps a spreadsheet from taking text for a formula.
    line = io.StringIO()
    csv.writer(line, delimiter=table.separator).writerow(re.sub(r"^(?=[=+@\t\r-])", " ", each) for each in texts)
    return line.getvalue().removesuffix("\r\n")


def _json_item(text: str, record: Row, where: str) -> tuple[int, int, str]:
    """The span to replace at the end of the list of cases, and what goes there."""
    if not (found := re.search(r'\A\s*(?=\[)|"cases"\s*:\s*(?=\[)', text)):
        raise EvalnbError(f"{where} is in another tool's layout. {_BY_HAND}")
    listed, end = json.JSONDecoder(strict=False).raw_decode(text, found.end())
    start = len(text[: end - 1].rstrip())
    indent = re.match(r"\[\s*\n([ \t]+)", text[found.end() :])
    item = textwrap.indent(json.dumps(record, ensure_ascii=False, indent=2), indent[1] if indent else "  ")
    return start, start, f",\n{item}" if listed else f"\n{item}\n"


def _yaml_item(text: str, record: Row, where: str) -> tuple[int, int, str]:
    """The span to replace at the end of the list of cases, and what goes there."""
    import yaml

    node: Any = yaml.compose(text, Loader=yaml_loader())
    if isinstance(node, yaml.MappingNode):
        node = next((value for key, value in node.value if key.value == "cases"), False)
    item = yaml.safe_dump([record], allow_unicode=True, sort_keys=False, width=120)
    if node is None:
        return len(text), len(text), item
    lines = text.splitlines(keepends=True)
    if node and not node.value:  # `cases: []`, or nothing after the colon
        start, end = (sum(map(len, lines[: mark.line])) + mark.column for mark in (node.start_mark, node.end_mark))
        return len(text[:start].rstrip(" ")), end, "\n" + textwrap.indent(item, "  ").rstrip("\n")
    if not isinstance(node, yaml.SequenceNode) or node.flow_style:
        raise EvalnbError(f"{where} does not list its cases under dashes. {_BY_HAND}")
    column = node.start_mark.column
    del lines[node.end_mark.line + (node.end_mark.column > column) :]
    while re.fullmatch(rf"\s*| {{0,{column}}}#.*\s*", lines[-1]):  # these belong to whatever follows
        lines.pop()
    start = sum(map(len, lines))
    return start, start, textwrap.indent(item, " " * column)


def _with_version_raised(text: str, version: str | None) -> str:
    if version is None or not version.isdecimal():
        return text
    stated = rf"""((?:^version|"version")\s*:\s*["']?){version}(?![\w.])"""
    return re.sub(stated, lambda found: f"{found[1]}{int(version) + 1}", text, count=1, flags=re.MULTILINE)


def _read_back(data: bytes, path: Path, before: Cases, case: Case) -> Case:
    folder = Path(tempfile.mkdtemp())
    try:
        (folder / path.name).write_bytes(data)
        *earlier, added = read_dataset(folder / path.name, ReadOptions())
    except EvalnbError as error:
        problem = str(error).replace(shown(folder / path.name), "it")
        raise EvalnbError(f"{shown(path)} was left as it is. With this case, {problem}") from None
    finally:
        shutil.rmtree(folder)
    if earlier != list(before) or _essence(added) != _essence(case):
        raise EvalnbError(f"{shown(path)} was left as it is, since it would not read back the same. {_BY_HAND}")
    return added


def _essence(case: Case) -> object:
    """What must survive. A sheet drops spaces around a text, and the reader renumbers the calls in a history."""
    said = [turn.get("content") or "" for turn in case.history if turn.get("role") == "user"]
    texts = [re.sub(r"\r\n?", "\n", text).strip() for text in (case.input, *case.references)]
    return texts, len(said), [call.name for call in case.expected_tools or ()], case.rubrics, case.checks
