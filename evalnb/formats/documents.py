"""Finding the rows in a document, and the reader for another tool's layout."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from evalnb.formats.fields import Columns, field_name, field_of, near_miss, plain_name
from evalnb.formats.messages import is_conversation, is_message
from evalnb.formats.scales import is_known, sounds_like_a_score
from evalnb.formats.table import Row, Table, some
from evalnb.records import EvalnbError, did_you_mean

DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml", ".yml", ".eval")
ABOUT = ("name", "version", "description", "suites", "retired")
_CONTAINERS = ("cases", "testcases", "goldens", "samples", "examples", "data", "rows", "records", "items", "results")


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file."""

    columns: Columns = field(default_factory=dict)
    sheet: str | None = None
    each_turn: bool = False


def plain_table(data: Any, where: str, sheet: str | None = None) -> Table:
    """The rows of data in no particular tool's layout. `sheet` chooses among a document's lists."""
    table = data if isinstance(data, Table) else Table(where)
    if isinstance(data, dict):
        _unwrap(data, table, sheet)
    elif isinstance(data, list):
        table.rows = data
    elif data is not None and data is not table:
        raise EvalnbError(f"{where} holds a single value. Give a list of cases, each with an input.")
    if not table.sheet:
        _tidy(table)
    return table


def _unwrap(document: Row, table: Table, sheet: str | None) -> None:
    """Find the list of cases in a mapping, which may also be one case, or a table by columns as pandas writes it."""
    asks = subjects(document)
    container = _container(document, sheet, table.where)
    if container == "data" and isinstance(document.get("columns"), list) and document["data"]:
        columns = list(map(str, document["columns"]))
        table.rows = [
            dict(zip(columns, row, strict=False)) if isinstance(row, list) else row for row in document["data"]
        ]
        names = document.get("index")
        if isinstance(names, list) and all(isinstance(name, str) for name in names) and not subjects(table.rows[0]):
            table.rows = [{"id": name, **row} for name, row in zip(names, table.rows, strict=False)]
    elif container is not None:
        table.rows = _listed(document[container], table)
        _take_about(
            {key: value for key, value in document.items() if key != container}, table, own=container == "cases"
        )
    elif asks and all(isinstance(value, list) and not is_conversation(value) for value in document.values()):
        if len(set(map(len, document.values()))) > 1:
            raise EvalnbError(f"{table.where}: its columns differ in length. Give each a value for every case.")
        table.rows = [dict(zip(document, values, strict=True)) for values in zip(*document.values(), strict=True)]
    elif asks and all(isinstance(value, dict) for value in document.values()):
        table.rows = [{name: cells.get(index) for name, cells in document.items()} for index in document[asks[0]]]
    elif not asks and document and all(isinstance(value, dict) for value in document.values()):
        table.rows = _listed(_transposed(document) if _is_by_metric(document) else document, table)
    else:
        table.rows = [document] if document else []


def _is_by_metric(document: dict[str, Row]) -> bool:
    """Whether the outer keys name metrics and the inner ones cases, as pandas writes a table by default."""

    def share(names: Collection[Any]) -> float:
        return sum(is_known(str(name)) or sounds_like_a_score(str(name)) for name in names) / (len(names) or 1)

    inner = next(iter(document.values()))
    return not subjects(inner) and share(list(islice(document, 200))) > share(list(islice(inner, 200))) + 0.25


def _transposed(document: dict[str, Row]) -> dict[str, Row]:
    names = dict.fromkeys(name for column in document.values() for name in column)
    return {name: {metric: column.get(name) for metric, column in document.items()} for name in names}


def subjects(record: Row) -> list[str]:
    """The keys that would make a mapping a case. A dataset has a name too."""
    fields = {key: field_name(str(key)) for key in record if plain_name(str(key)) != "name"}
    return [key for key, field in fields.items() if field in ("id", "input", "messages")]


def _container(document: Row, sheet: str | None, where: str) -> str | None:
    """The key of the list of cases."""
    if sheet is not None:
        if sheet not in document:
            raise EvalnbError(f"{where} has no list {sheet!r}.{did_you_mean(sheet, map(str, document))}")
        return sheet
    keys = {plain_name(str(key)): key for key in document}
    usual = (
        keys[name]
        for name in _CONTAINERS
        if name == "cases" in keys or isinstance(document.get(keys.get(name, "")), list)
    )
    if container := next(usual, None):
        return container
    lists = [key for key, value in document.items() if value and isinstance(value, list) and isinstance(value[0], dict)]
    of_cases = [key for key in lists if subjects(document[key][0]) and not is_message(document[key][0])]
    if any(field_name(str(key)) != "id" and key not in of_cases for key in subjects(document)):
        return None
    if len(of_cases) > 1:
        raise EvalnbError(
            f'{where} has several lists of cases: {some(of_cases)}. Choose one: sheet="{of_cases[0]}" (--sheet).'
        )
    return next(iter(of_cases or (lists if len(lists) == 1 and not subjects(document) else ())), None)


def _listed(cases: Any, table: Table) -> list[Any]:
    if isinstance(cases, dict) and all(isinstance(case, dict) for case in cases.values()):
        return [{"id": key, **case} for key, case in cases.items()]
    if cases is not None and not isinstance(cases, list):
        raise EvalnbError(f"{table.where}: cases must be a list. Begin each case with a dash.")
    return cases or []


def _take_about(header: Row, table: Table, *, own: bool = True) -> None:
    """Keep what stands beside the cases. In evalnb's `own` layout, a key that is nearly right is a mistake."""
    for key, value in header.items():
        if plain_name(str(key)) in ABOUT and (own or isinstance(value, str | dict)):
            table.about[plain_name(key)] = value
        elif own and (meant := near_miss(str(key), ABOUT)):
            raise EvalnbError(f"{table.where}: unknown key {key!r}. Did you mean {meant!r}?")
    if unknown := [key for key in header if plain_name(str(key)) not in table.about]:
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
