import asyncio
import re
import sys
from collections import Counter

import pytest
from support.notebooks import example_models
from support.runs import REPOSITORY
from support.server import ScriptedServer

import evalnb

DATASET = REPOSITORY / "datasets/support.yaml"
KNOWLEDGE = REPOSITORY / "examples/support/knowledge"
CATEGORIES = {"factual", "procedure", "comparison", "multi_hop", "edge", "ambiguous", "multi_doc", "adversarial"}
WORKED_OUT = {
    "zh-packs-load": {22 - 9, 200 - 90},
    "stove-delivery-total": {50 + 7},
    "points-for-tent": {240 * 2},
    "zh-pack-to-china": {200 + 25},
    "zh-student-ember": {300 * 85 // 100},
    "zh-points-for-stove": {50 // 2 * 100},
}


@pytest.fixture(scope="module")
def cases():
    return evalnb.load_cases(DATASET)


@pytest.fixture
def shop(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY)
    from examples.support import assistant

    yield assistant
    for name in [name for name in sys.modules if name.split(".")[0] == "examples"]:
        del sys.modules[name]


def is_chinese(text):
    return bool(re.search("[\u4e00-\u9fff]", text))


def numbers(*texts):
    return {float(number) for text in texts for number in re.findall(r"\d+(?:\.\d+)?", text)}


def test_the_support_dataset_has_over_a_hundred_distinct_cases_in_two_languages(cases):
    assert len({case.input.lower() for case in cases}) == len({case.reference for case in cases}) == len(cases) > 100
    counts = Counter((case.category, is_chinese(case.input)) for case in cases)
    assert set(counts) == {(category, chinese) for category in CATEGORIES for chinese in (False, True)}
    assert min(counts.values()) >= 5
    assert all(is_chinese(case.input) == is_chinese(case.reference) for case in cases)


def test_the_fast_suite_covers_every_category_in_both_languages():
    fast = evalnb.load_cases(DATASET, suite="fast")
    assert 10 <= len(fast) <= 20
    assert len({(case.category, is_chinese(case.input)) for case in fast}) == 2 * len(CATEGORIES)


def test_a_tool_is_expected_exactly_where_an_order_is_named(cases):
    for case in cases:
        said = " ".join([*(turn["content"] for turn in case.history), case.input])
        assert case.expected_tools is not None
        assert bool(case.expected_tools) == bool(re.search(r"A\d{4}", said, re.I)), case.id


def test_every_number_in_a_reference_comes_from_the_question_its_passages_or_the_tools(cases, shop):
    assistant = shop.Assistant(top_k=12)
    for case in cases:
        trace = asyncio.run(assistant(case))
        known = numbers(case.input, *trace.contexts, *(call.result for call in trace.tool_calls))
        assert numbers(case.reference) - known <= WORKED_OUT.get(case.id, set()), case.id
        assert WORKED_OUT.get(case.id, set()) <= numbers(case.reference)


def test_the_knowledge_base_states_the_same_figures_in_both_languages():
    for english in (KNOWLEDGE / "en").glob("*.md"):
        texts = (file.read_text(encoding="utf-8") for file in (english, KNOWLEDGE / "zh" / english.name))
        differing = set.symmetric_difference(*map(numbers, texts))
        assert differing <= {2, 3, 4, 15}, "only numbers that one language spells out, and 15% off as 八五折"


def test_without_a_model_the_assistant_quotes_and_looks_up_orders(shop):
    assistant = shop.Assistant()
    quoted = asyncio.run(assistant(evalnb.Case("a", "支付宝退款要多久才能到账？")))
    assert "PayPal 和支付宝退款需要 1 至 3 个工作日。" in quoted.output
    refund = asyncio.run(assistant(evalnb.Case("b", "I opened order A1001. What is my refund?")))
    assert [call.name for call in refund.tool_calls] == ["get_order_status", "calculate_refund"]
    assert "$210" in refund.output


def test_with_a_model_the_assistant_sends_its_passages_and_runs_the_tools(cases, shop):
    with ScriptedServer(example_models) as server:
        assistant = shop.Assistant("openai:gpt-4o-mini", base_url=server.url)
        run = evalnb.evaluate(assistant, [cases["last-day"]], metrics=["tool_correctness"])
    trace = run.answers[0].trace
    assert "$114" in trace.output
    assert all(passage in server.requests[0]["messages"][-1]["content"] for passage in trace.contexts)
    assert (len(trace.contexts), trace.usage.calls, run.scores[0].value) == (3, 2, 1)
