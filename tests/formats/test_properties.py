import csv
import io
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from evalnb import Case, EvalnbError, add_case, load_cases
from evalnb.formats.documents import ReadOptions
from evalnb.formats.results import ResultsFile
from evalnb.formats.scales import Meanings
from evalnb.formats.traces import load_traces

TRICKY = [
    "007",
    "no",
    "null",
    "1.10",
    "1e3",
    "2026-01-02",
    "退款",
    "é",
    "✅",
    "a",
    ",",
    ";",
    '"',
    "'",
    ": ",
    " #",
    "\n",
    "\\",
]
TEXTS = st.lists(st.sampled_from(TRICKY), min_size=1, max_size=5).map("".join).map(str.strip).filter(bool)
PAIRS = st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=5)

KEYS = """id input question reference messages history role content parts text tool_calls expected_tools checks rubrics
    metadata output contexts usage score scores metric value trial cases suites retired version data columns eval_cases
    eval_case_results conversation user_content agent_data turns events tests vars assert type prompts results testIdx
    prompt testRunData testCases metricsData eval samples target choices name latency"""
LEAVES = st.sampled_from([None, True, 0, 0.5, float("nan"), "", "user", "A?", "[1]", "{}"])
DATA = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=12,
)
RECORDS = st.dictionaries(st.sampled_from(KEYS.split()), DATA, max_size=4)


def results(source):
    file = ResultsFile(source, ReadOptions(), None, Meanings())
    return [score for variant in file.variants for score in file.results(variant).scores]


def read(name, data, reader=load_cases):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        return reader(Path(folder, name))


def as_csv(rows, separator):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@given(PAIRS, st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_every_format_gives_back_the_text_that_was_saved(pairs, separator, encoding):
    rows = [{"id": f"0{n}", "input": asked, "reference": expected} for n, (asked, expected) in enumerate(pairs)]
    files = {
        "a.csv": as_csv(rows, separator),
        "a.json": json.dumps(rows, indent=1),
        "a.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        "a.yaml": yaml.safe_dump(rows, allow_unicode=True),
    }
    for name, text in files.items():
        assert list(read(name, text.encode(encoding))) == [Case(**row) for row in rows]


@given(st.lists(st.none() | st.floats(-1e9, 1e9), min_size=1, max_size=6).filter(any), st.sampled_from(",;"))
def test_scores_come_back_exactly_and_gaps_as_errors(values, separator):
    spelt = ["" if value is None else repr(value) for value in values]
    rows = [{"id": n, "score": cell.replace(".", ",") if separator == ";" else cell} for n, cell in enumerate(spelt)]
    scores = read("a.csv", as_csv(rows, separator).encode(), results)
    assert [(s.value, s.status) for s in scores] == [(v, "judge_error" if v is None else "scored") for v in values]


@given(PAIRS, st.sampled_from(["a.yaml", "a.json", "a.jsonl"]))
@settings(max_examples=15)
def test_cases_added_one_by_one_all_read_back(pairs, name):
    cases = [Case(f"0{n}", asked, expected) for n, (asked, expected) in enumerate(pairs)]
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            add_case(Path(folder, name), case)
        assert list(load_cases(Path(folder, name))) == cases


@given(RECORDS | RECORDS.map(lambda record: [{"input": "A?", "output": "a", "score": 1} | record]))
@settings(max_examples=150)
def test_data_of_any_shape_is_read_or_refused_but_never_crashes(data):
    for reader in (load_cases, load_traces, results):
        with suppress(EvalnbError):
            assert reader(data)


@given(
    st.binary(max_size=30) | TEXTS.map(str.encode), st.sampled_from([b"", b"id,input\n", b'{"input": ', b"PK\x03\x04"])
)
@settings(max_examples=100)
def test_any_bytes_are_read_or_refused_but_never_crash(tail, start):
    for name in ("a.csv", "a.json", "a.yaml"):
        with suppress(EvalnbError):
            assert read(name, start + tail)
