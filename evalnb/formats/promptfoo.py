"""promptfoo's tests and results."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

from evalnb.formats import assertions, cells
from evalnb.formats.documents import DATA_SUFFIXES
from evalnb.formats.fields import FIELDS, field_name, field_of, plain_name
from evalnb.formats.scales import UNIT
from evalnb.formats.table import Row, Table, first_of, some, without
from evalnb.project.root import project_root
from evalnb.records import MEASURES, EvalnbError, MetricInfo, fingerprint

MAX_COMBINATIONS = 1_000
_RUN_ERROR = 2
_GRADER_FAILED = re.compile(
    r"API (call )?error|Could not extract JSON|llm-rubric produced malformed|Custom function threw"
)


def are_tests(rows: list[Row]) -> bool:
    """Whether rows are promptfoo's, from YAML or from a sheet."""
    return any(
        isinstance(row.get("vars"), dict) or any(str(key).startswith("__expected") for key in row) for row in rows[:50]
    )


def read_config(config: Row, table: Table, folder: Path | None, read_rows: Callable[[Path], list[Row]]) -> None:
    """Add a configuration's tests to a table, with those of the data files that it names."""
    listed = config.get("tests") or []
    tests = []
    for test in listed if isinstance(listed, list) else [listed]:
        name = test if isinstance(test, str) else test.get("path")
        tests += [test] if name is None else [row for path in _files(name, folder, table) for row in read_rows(path)]
    if unread := [key for key in ("prompts", "providers", "scenarios") if config.get(key)]:
        table.notice(f"Only the tests were read, not: {some(unread)}.")
    default = config.get("defaultTest") or {}
    if isinstance(default, str):
        [default] = read_rows(_files(default, folder, table)[0])
    read_tests([_with_templates(test, config) for test in tests], table, _with_templates(default, config))


def _with_templates(test: Row, config: Row) -> Row:
    """A test with each `$ref` to one of the configuration's `assertionTemplates` replaced by it."""
    if not test.get("assert") or not config.get("assertionTemplates"):
        return test
    templates = {f"#/assertionTemplates/{name}": each for name, each in config["assertionTemplates"].items()}
    return test | {"assert": [templates.get(each.get("$ref"), each) for each in test["assert"]]}


def _files(name: str, folder: Path | None, table: Table) -> list[Path]:
    """The data files that a configuration names. It may come from anyone, so they must lie by it or in the project."""
    name = name.removeprefix("file://")
    if folder and name.endswith(DATA_SUFFIXES) and "://" not in name and not Path(name).anchor:
        paths = sorted(folder.glob(name)) or [folder / name]
        if all(any(map(path.resolve().is_relative_to, (folder, project_root()))) for path in paths):
            return paths
    raise EvalnbError(
        f"{table.where} takes tests from {name}, which is code or lies outside its folder and the project. "
        "Save them as CSV or YAML beside it."
    )


def read_tests(tests: list[Row], table: Table, default: Row | None = None) -> None:
    """Make a table's rows of tests. Variables stay columns, so that `columns=` can name them."""
    default, left_out = default or {}, Counter[str]()
    whole = []
    for test in (test if {"vars", "assert"} & test.keys() else _of_sheet(test, table) for test in tests):
        if isinstance(test.get("vars"), str):
            raise EvalnbError(f"{table.where} takes vars from {test['vars']}. Write them into the test.")
        asserted = [*(default.get("assert") or ()), *(test.get("assert") or ())]
        for variables in _combinations((default.get("vars") or {}) | (test.get("vars") or {}), table):
            whole.append(test | {"vars": variables, "assert": asserted})
        _note_losses(default | test, asserted, table)
    table.numbers = table.numbers if len(table.numbers) == len(whole) else ()
    table.rows = [_case_row(test, name, left_out) for test, name in zip(whole, _ids(whole), strict=True)]
    if left_out:
        counts = (f"{kind} ({count})" for kind, count in left_out.most_common())
        table.notice(f"Assertions that are code, or have no evalnb metric, were left out: {some(counts, 30)}.")
    _settle_columns(table, whole)


def _of_sheet(row: Row, table: Table) -> Row:
    filled = {key: cell for key, cell in row.items() if not cells.is_blank(cell)}
    read = re.compile(r"__(expected\d*|description|providerOutput|metadata:.*)")
    if unread := [key for key in filled if key.startswith("__") and not read.fullmatch(key)]:
        table.notice(f"Left out: {some(unread)}.")
    return {
        "description": filled.get("__description"),
        "providerOutput": filled.get("__providerOutput"),
        "vars": {key: cell for key, cell in filled.items() if not key.startswith("__")},
        "assert": [
            assertions.of_cell(cells.text(cell)) for key, cell in filled.items() if key.startswith("__expected")
        ],
        "metadata": {
            key[11:].removesuffix("[]"): _comma_list(cell) if key.endswith("[]") else cell
            for key, cell in filled.items()
            if key.startswith("__metadata:")
        },
    }


def _comma_list(cell: Any) -> list[str]:
    return [cells.text(item).replace("\\,", ",") for item in cells.items(cell, r"(?<!\\),")]


def _combinations(variables: Row, table: Table) -> Iterator[Row]:
    """promptfoo runs a test once for each text in a variable's list."""
    lists = {
        name: value
        for name, value in variables.items()
        if value and isinstance(value, list) and isinstance(value[0], str)
    }
    if math.prod(map(len, lists.values())) > MAX_COMBINATIONS:
        raise EvalnbError(
            f"{table.where}: a test's lists make over {MAX_COMBINATIONS:,} cases, the limit. Shorten them."
        )
    return (variables | dict(zip(lists, chosen, strict=True)) for chosen in product(*lists.values()))


def _note_losses(test: Row, asserted: list[Row], table: Table) -> None:
    if test.get("threshold") is not None or any({"weight", "threshold"} & each.keys() for each in asserted):
        table.notice("Weights and thresholds were left out. Set limits in the gate's rules.")
    if unread := [key for key, value in (test.get("options") or {}).items() if value]:
        table.notice(f"Test options were left out: {some(unread)}.")
    if any(str(value).startswith("file://") for value in (test.get("vars") or {}).values()):
        table.notice("Variables that name a file:// keep that name. The files were not read.")


def _ids(tests: list[Row]) -> list[str]:
    """A test's description where no other test has it, else a name from its variables and, if need be, assertions."""
    names = [
        (
            cells.label(test.get("description")),
            base := cells.made_id(
                max(map(cells.text, ["", *test["vars"].values()]), key=lambda text: (len(text), text)), test["vars"]
            ),
            f"{base}-{fingerprint([test.get('assert'), test.get('description')])[:6]}",
        )
        for test in tests
    ]
    owners = defaultdict(set)
    for candidates in names:
        for name in candidates:
            owners[name].add(candidates[-1])
    return [next(name for name in candidates if name and len(owners[name]) == 1) for candidates in names]


def _case_row(test: Row, name: str, left_out: Counter[str]) -> Row:
    variables, metadata = test.get("vars") or {}, test.get("metadata") or {}
    fields, lost = assertions.carry(test.get("assert") or (), variables)
    left_out.update(lost)
    fields["reference"] = list(dict.fromkeys(fields["reference"])) or _named(variables, "reference")
    fields |= {"id": name, "output": test.get("providerOutput"), "category": _named(metadata | variables, "category")}
    fields["metadata"] = metadata | without(
        {"description": test.get("description") if test.get("description") != name else None}
    )
    return variables | {f"__{field}": value for field, value in fields.items() if value}


def _named(variables: Row, field: str) -> Any:
    return next((value for name, value in variables.items() if field_of(name) == (field, 0)), None)


def _settle_columns(table: Table, tests: list[Row]) -> None:
    """No variable but the input is mistaken for a field, as a customer's `name` would be for the id."""
    table.columns = {field: f"__{field}" for field in FIELDS if field not in ("input", "contexts")}
    names = list(dict.fromkeys(name for test in tests for name in test.get("vars") or ()))
    others = [name for name in names if field_name(name) not in ("reference", "category", "contexts")]
    if len(others) == 1:
        table.columns["input"] = others[0]


def read_results(results: list[Row], table: Table, has_input: bool) -> None:
    """Add results to a table, each prompt and provider as a variant. `has_input`: the user names the variable."""
    results = sorted(results, key=lambda result: (result.get("testIdx") or 0, result.get("promptIdx") or 0))
    tests = [(result.get("testCase") or {}) | {"vars": _variables(result)} for result in results]
    trials: Counter[tuple[str, str | None]] = Counter()
    for result, test, name, variant in zip(results, tests, _ids(tests), _variants(results), strict=True):
        trials[name, variant] += 1
        own = without(_outcome(result) | {"variant": variant, "trial": trials[name, variant]})
        table.rows.append(_case_row(test, name, Counter()) | {f"__{field}": value for field, value in own.items()})
    _settle_columns(table, tests)
    names = {name for test in tests for name in test["vars"]}
    if not (has_input or "input" in table.columns or any(field_name(name) == "input" for name in names)):
        _describe_inputs(table, results, tests)
    table.sparse = True
    # An assertion's score rises as it passes. Code may add named scores of any meaning.
    named = {_metric(name) for result in results for name in _asserted_metrics(result)}
    table.metrics = {name: MetricInfo(name, UNIT) for name in ("score", "success", *named)}


def _asserted_metrics(result: Row) -> Iterator[str]:
    parts = (result.get("gradingResult") or {}).get("componentResults") or ()
    asserted = [*(part.get("assertion") or {} for part in parts), *((result.get("testCase") or {}).get("assert") or ())]
    return (each["metric"] for each in asserted if each.get("metric"))


def _metric(name: str) -> str:
    """A score named `latency` says whether a limit was kept, and must not stand in for the seconds."""
    return f"{name}_check" if plain_name(name) in MEASURES else name


def _variables(result: Row) -> Row:
    given = first_of(result.get("testCase") or {}, "vars") or {}
    used = result.get("vars") or given
    # promptfoo adds variables of its own, such as a session's id, that differ from run to run.
    return {name: value for name, value in used.items() if (name in given or not given) and not name.startswith("_")}


def _describe_inputs(table: Table, results: list[Row], tests: list[Row]) -> None:
    """With no one variable to ask, list them all; where prompts are being compared, show them in the first."""
    several = len({_label(result.get("prompt")) for result in results}) > 1
    first: dict[str, str] = {}
    for row, result, test in zip(table.rows, results, tests, strict=True):
        listed = "\n".join(f"{name}: {cells.text(value)}" for name, value in sorted(test["vars"].items()))
        rendered = (result.get("prompt") or {}).get("raw") or ""
        row["__input"] = first.setdefault(row["__id"], (rendered if several else listed) or listed or rendered)
    table.columns["input"] = "__input"


def _label(part: Any) -> str:
    return cells.text(part.get("label") or part.get("display") or part.get("id") if isinstance(part, dict) else part)


def _variants(results: list[Row]) -> list[str | None]:
    columns = [
        (result.get("promptIdx"), _label(result.get("provider")), _label(result.get("prompt"))) for result in results
    ]
    distinct = list(dict.fromkeys(columns))
    providers, prompts = (list(dict.fromkeys(column[part] for column in distinct)) for part in (1, 2))
    names: dict[Any, str] = {}
    for column in distinct:
        _, provider, prompt = column
        short = prompt if re.fullmatch(r"[\w .-]{1,30}", prompt) else f"prompt {prompts.index(prompt) + 1}"
        name = ", ".join([provider] * (len(providers) > 1 or len(prompts) == 1) + [short] * (len(prompts) > 1))
        names[column] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return [names[column] if len(names) > 1 else None for column in columns]


def _outcome(result: Row) -> Row:
    response, grading = result.get("response") or {}, result.get("gradingResult") or {}
    # `error` is also set for an assertion that merely failed.
    if (
        result.get("failureReason") == _RUN_ERROR
        or response.get("error")
        or (result.get("error") and not grading and not response)
    ):
        return {"error": result.get("error") or response.get("error") or "The call failed.", "scores": {"score": None}}
    parts = grading.get("componentResults") or ()
    failed = {
        (part.get("assertion") or {}).get("metric"): part.get("reason") or "The grader failed."
        for part in parts
        if (part.get("metadata") or {}).get("graderError") or _GRADER_FAILED.match(part.get("reason") or "")
    }
    whole = {"reason": grading.get("reason"), "error": next(iter(failed.values()), None)}
    scores = {"score": whole | {"value": result.get("score")}}
    if isinstance(result.get("success"), bool):
        scores["success"] = whole | {"value": result["success"]}
    for name, value in (result.get("namedScores") or {}).items():
        scores[_metric(name)] = {"value": value, "error": failed.get(name)}
    return {
        "output": response.get("output"),
        "scores": scores,
        "latency_ms": None if response.get("cached") else result.get("latencyMs"),
        "cost": result.get("cost"),
        "usage": response.get("tokenUsage"),
        "trace_metadata": without({"prompt": (result.get("prompt") or {}).get("raw")}),
    }
