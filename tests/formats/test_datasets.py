import subprocess
import sys

import pandas as pd
import pytest

from evalnb import EvalnbError, ToolCall, load_cases
from evalnb.records import Check

SHOP = """\
name: shop
version: 1.10
suites:
  fast: [007, refund]
retired:
  old: We stopped selling it.
cases:
  - {id: 007, category: hours, input: Open on Sunday?, reference: no, expected_tools: []}
  - id: refund
    category: billing
    input: 七天内可以退款吗？
    reference: [可以, 1.10]
    expected_tools: [lookup, {name: refund, arguments: {days: 7}}]
    checks: [{contains: 退款}]
    owner: Li
  - {id: invoice, category: billing, input: Where is my invoice?}
"""


def ids(cases):
    return [case.id for case in cases]


def test_a_yaml_dataset_keeps_text_as_it_was_typed(file):
    cases = load_cases(file("shop.yaml", SHOP))
    assert (cases.name, cases.version, cases.retired) == ("shop", "1.10", {"old": "We stopped selling it."})
    assert (cases["007"].reference, cases["007"].expected_tools, cases["invoice"].expected_tools) == ("no", [], None)
    refund = cases["refund"]
    assert refund.reference == ["可以", "1.10"]
    assert refund.expected_tools == [ToolCall("lookup"), ToolCall("refund", {"days": 7})]
    assert (refund.checks, refund.metadata) == ([Check("contains", "退款")], {"owner": "Li"})


def test_a_first_json_line_may_describe_the_dataset(file):
    rows = [{"version": 3, "suites": {"fast": ["b"]}}, {"id": "a", "input": "A?"}, {"id": "b", "input": "B?"}]
    cases = load_cases(file("shop.jsonl", rows), suite="fast")
    assert (cases.version, ids(cases), cases.partial) == ("3", ["b"], False)


def test_suites_ids_and_categories_choose_cases(file):
    path = file("shop.yaml", SHOP)
    assert ids(load_cases(path, suite="fast")) == ["007", "refund"]
    assert ids(load_cases(path, suite="full")) == ["007", "refund", "invoice"]
    assert ids(load_cases(path, ids="invoice")) == ["invoice"]
    chosen = load_cases(path, suite="fast", category="Billing")
    assert (ids(chosen), chosen.partial) == (["refund"], True)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"suite": "fats"}, "no suite 'fats'.*Did you mean 'fast'"),
        ({"category": "biling"}, "Did you mean 'billing'"),
        ({"ids": ["refnd"]}, "Did you mean 'refund'"),
        ({"ids": ["old"]}, "retired: We stopped"),
        ({"ids": []}, "No case .* was chosen"),
        ({"suite": "fast", "ids": ["invoice"]}, "no case 'invoice'"),
    ],
)
def test_a_filter_that_matches_nothing_is_an_error(file, choice, message):
    with pytest.raises(EvalnbError, match=message):
        load_cases(file("shop.yaml", SHOP), **choice)


def test_duplicate_ids_are_rejected_with_both_lines(file):
    with pytest.raises(EvalnbError, match="line 4: duplicate id 'a', also at line 2"):
        load_cases(file("cases.csv", "id,input\na,One?\nb,Two?\n a ,Three?\n"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("suites:", "suits:", "unknown key 'suits'. Did you mean 'suites'"),
        ("[007, refund]", "[007, refnd]", "lists 'refnd'.*Did you mean 'refund'"),
        ("arguments:", "argumnts:", "Did you mean 'arguments'"),
        ("contains:", "contain:", "no check 'contain'"),
        ("  old:", "  invoice:", "retired but still among"),
        ("    owner: Li", "    input: Again?", "line 15: duplicate key 'input'"),
        ("    owner: Li", "\towner: Li", r"The line is '\\towner: Li'"),
    ],
)
def test_a_slip_in_a_dataset_is_named(file, old, new, message):
    with pytest.raises(EvalnbError, match=message):
        load_cases(file("shop.yaml", SHOP.replace(old, new)))


def test_a_column_that_is_nearly_a_field_is_kept_and_warned_of():
    with pytest.warns(UserWarning, match="'refrence' was kept as metadata. If it is the reference"):
        cases = load_cases([{"input": "A?", "refrence": "a"}])
    assert cases[0].metadata == {"refrence": "a"}


def test_ids_from_content_outlive_a_new_order_and_a_corrected_reference():
    before = load_cases([{"question": "A?", "ground_truth": "a"}, {"question": "B?", "ground_truth": "b"}])
    after = load_cases([{"user_input": "B?", "reference": "bee"}, {"user_input": "A?", "reference": "a"}])
    assert ids(before) == ids(after)[::-1]
    assert before[1].content != after[0].content


def test_a_made_id_shows_the_questions_first_words_but_no_code():
    cases = load_cases(["Is sk-abc9XY the key to my shop account?", "七天内可以退款吗？", "1+1"])
    assert [case.id[:-11] for case in cases] == ["is-the-key-to-my", "七天内可以退款吗", "q"]


def test_an_ambiguous_column_is_named_with_the_option_that_settles_it():
    rows = [{"question": "A?", "answer": "a"}]
    with pytest.raises(EvalnbError, match=r"'answer' may be .*columns=\{\"reference\": \"answer\"\}"):
        load_cases(rows)
    assert load_cases(rows, columns={"reference": "answer"})[0].reference == "a"
    assert load_cases(rows, columns={"output": "answer"})[0].reference is None
    with pytest.raises(EvalnbError, match="both 'question' and 'query' could be the input"):
        load_cases([{"question": "A?", "query": "a"}])


def test_columns_maps_an_unknown_or_nested_header():
    with pytest.raises(EvalnbError, match='"input": "ticket"'):
        load_cases([{"ticket": "My tent leaks.", "team": "a"}])
    assert load_cases([{"ticket": "Help"}], columns={"input": "ticket"})[0].input == "Help"
    assert load_cases([{"call": {"text": "Help"}}], columns={"input": "call.text"})[0].input == "Help"
    with pytest.raises(EvalnbError, match="Write the field first"):
        load_cases([{"ticket": "Help"}], columns={"ticket": "input"})


def test_a_frame_loads_without_its_gaps_or_its_floats_showing():
    frame = pd.DataFrame({"id": [1.0, 2.0], "问题": ["A?", "B?"], "参考答案": ["a", None]}).set_index("id")
    assert [(case.id, case.reference) for case in load_cases(frame)] == [("1", "a"), ("2", None)]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_each_json_layout_of_pandas_loads(file, orient):
    frame = pd.DataFrame({"id": ["a", "b"], "input": ["A?", "B?"]})
    cases = load_cases(file("cases.json", frame.to_json(orient=orient)))
    assert [(case.id, case.input) for case in cases] == [("a", "A?"), ("b", "B?")]


def test_one_of_several_lists_is_chosen_by_sheet(file):
    path = file("cases.json", {"easy": [{"input": "A?"}], "hard": [{"input": "B?"}], "authors": [{"team": "x"}]})
    with pytest.raises(EvalnbError, match=r'several lists of cases: easy, hard. Choose one: sheet="easy"'):
        load_cases(path)
    assert [case.input for case in load_cases(path, sheet="hard")] == ["B?"]


def test_a_file_is_known_by_its_content_not_its_name(file):
    for content in ('{"input": "A?"}\n{"input": "B?"}\n', "- input: A?\n- input: B?\n", "input\nA?\nB?\n"):
        assert [case.input for case in load_cases(file("export.txt", content))] == ["A?", "B?"]


def test_a_small_dataset_loads_no_heavy_library(file):
    file("a.yaml", SHOP), file("b.jsonl", [{"input": "你好"}])
    code = "import sys, evalnb; evalnb.load_cases('a.yaml'); evalnb.load_cases('b.jsonl'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "evalnb.formats.datasets" in loaded
    assert not loaded & {"pandas", "numpy", "openpyxl", "aiohttp", "asyncio", "scipy", "jinja2"}
