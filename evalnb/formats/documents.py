"""Finding the rows in a document, and the reader for another tool's layout."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evalnb.formats.fields import Columns, field_of, near_miss, plain_name
from evalnb.formats.table import Row, Table, some
from evalnb.records import EvalnbError

DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml", ".yml")
ABOUT = ("name", "version", "description", "suites", "retired")
_CONTAINERS = ("cases", "testcases", "goldens", "samples", "examples", "data", "rows", "records", "items", "results")


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file."""

    columns: Columns = field(default_factory=dict)
    sheet: str | None = None
    each_turn: bool = False


def plain_table(data: Any, where: str) -> Table:
    """The rows of data in no particular tool's layout."""
    table = data if isinstance(data, Table) else Table(where)
    if isinstance(data, dict):
        _unwrap(data, table)
    elif isinstance(data, list):
        table.rows = data
    elif data is not None and data is not table:
        raise EvalnbError(f"{where} holds a single value. Give a list of cases, each with an input.")
    if not table.sheet:
        _tidy(table)
    return table


def _unwrap(document: Row, table: Table) -> None:
    """Find the list of cases in a mapping, which may also be one case, or a table by columns as pandas writes it."""
    keys = {plain_name(str(key)): key for key in document}
    lists = [key for key, value in document.items() if value and isinstance(value, list) and isinstance(value[0], dict)]
    container = next((keys[name] for name in _CONTAINERS if isinstance(document.get(keys.get(name, "")), list)), None)
    asks = [key for key in document if (field_of(str(key)) or [None])[0] in ("id", "input", "messages")]
    asks = [
        key for key in asks if (plain_name(key) != "name" and key not in lists[:1]) or plain_name(key) == "messages"
    ]
    if isinstance(document.get("columns"), list) and container == "data":
        table.rows = [
            dict(zip(document["columns"], row, strict=False)) if isinstance(row, list) else row
            for row in document["data"]
        ]
    elif container or (len(lists) == 1 and not asks) or "cases" in keys:
        container = container or keys.get("cases") or lists[0]
        table.rows = _listed(document[container], table)
        _take_about({key: value for key, value in document.items() if key != container}, table)
    elif asks and all(isinstance(value, list) for value in document.values()) and "messages" not in keys:
        if len(set(map(len, document.values()))) > 1:
            raise EvalnbError(f"{table.where}: its columns differ in length. Give each a value for every case.")
        table.rows = [dict(zip(document, values, strict=True)) for values in zip(*document.values(), strict=True)]
    elif asks and all(isinstance(value, dict) for value in document.values()):
        table.rows = [{name: cells.get(index) for name, cells in document.items()} for index in document[asks[0]]]
    elif not asks and document and all(isinstance(value, dict) for value in document.values()):
        table.rows = _listed(document, table)
    else:
        table.rows = [document] if document else []


def _listed(cases: Any, table: Table) -> list[Any]:
    if isinstance(cases, dict) and all(isinstance(case, dict) for case in cases.values()):
        return [{"id": key, **case} for key, case in cases.items()]
    if cases is not None and not isinstance(cases, list):
        raise EvalnbError(f"{table.where}: cases must be a list. Begin each case with a dash.")
    return cases or []


def _take_about(header: Row, table: Table) -> None:
    for key, value in header.items():
        if plain_name(str(key)) in ABOUT:
            table.about[plain_name(key)] = value
        elif meant := near_miss(str(key), ABOUT):
            raise EvalnbError(f"{table.where}: unknown key {key!r}. Did you mean {meant!r}?")
    if unknown := [key for key in header if plain_name(str(key)) not in ABOUT]:
        table.notice(f"Keys beside the cases were left out: {some(unknown)}.")


def _tidy(table: Table) -> None:
    """Make each row a mapping by text keys, and take a JSON Lines dataset's first line as its header."""
    for index, row in enumerate(table.rows):
        if isinstance(row, str):
            table.rows[index] = {"input": row}
        elif not isinstance(row, Mapping):
            raise table.problem(index, f"expected a case with named fields, not {str(row)[:40]!r}. Correct that.")
        elif isinstance(row.get("item"), dict):  # OpenAI's hosted evals
            table.rows[index] = row["item"] | {key: value for key, value in row.items() if key != "item"}
        elif type(row) is not dict or not all(type(key) is str for key in row):
            table.rows[index] = {str(key): value for key, value in row.items()}
    first = {plain_name(key) for key in table.rows[0]} if table.rows and table.unit == "line" else set()
    if first & {"version", "suites", "retired"} and all(key in ABOUT or near_miss(key, ABOUT) for key in first):
        _take_about(table.rows.pop(0), table)
        table.numbers = table.numbers[1:]
    _unify_spellings(table)


def _unify_spellings(table: Table) -> None:
    """Treat `Reference` in one record and `reference` in another as one column."""
    first: dict[str, str] = {}
    others = {name: usual for name in table.headers if (usual := first.setdefault(plain_name(name), name)) != name}
    for name, usual in others.items():
        if field_of(name) and not any(name in row and usual in row for row in table.rows):
            table.rows = [{usual if key == name else key: value for key, value in row.items()} for row in table.rows]


def lift(table: Table, column: str) -> None:
    """Make a column of a nested value that the user names with dots, such as `inputs.question`."""
    if "." not in column or column in table.headers:
        return
    for index, row in enumerate(table.rows):
        value: Any = row
        for key in column.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            table.rows[index] = row | {column: value}
