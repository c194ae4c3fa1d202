import datetime
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalnb import ToolCall, Trace
from evalnb.metrics import tool_correctness
from evalnb.metrics.tools import align


@pytest.fixture
def tools(graded):
    return lambda expected, called, **options: graded(
        tool_correctness(**options), Trace("Done.", tool_calls=called), expected_tools=expected
    )


def test_a_missing_call_is_named(tools):
    score = tools(["lookup", "refund"], ["refund"])
    assert (score.value, score.details) == (0.5, {"missing": ["lookup"], "extra": [], "wrong": []})
    assert score.reason == "Expected lookup, refund; called refund. Missing: lookup."


@pytest.mark.parametrize(
    ("expected", "called", "any_order", "in_order", "exact"),
    [
        ("", "", 1, 1, 1),
        ("", "a", 0, 0, 0),
        ("aa", "a", 0.5, 0.5, 0),
        ("ab", "ab", 1, 1, 1),
        ("ab", "ba", 1, 0.5, 0),
        ("ab", "acb", 1, 1, 0),
        ("abcd", "bcda", 1, 0.75, 0),
    ],
)
def test_each_order(tools, expected, called, any_order, in_order, exact):
    values = [tools(list(expected), list(called), order=order).value for order in ("any", "in_order", "exact")]
    assert values == [any_order, in_order, exact]


def test_no_expectation_does_not_apply(tools):
    assert tools(None, ["search"]).status == "not_applicable"


@pytest.mark.parametrize(
    ("expected", "called", "value"),
    [
        ({"a": 1, "b": 2}, '{"b":2,"a":1}', 1),
        ({"a": 1}, {"a": 1.0}, 1),
        ({"day": datetime.date(2026, 1, 2)}, {"day": "2026-01-02"}, 1),
        ({"id": 7, "timestamp": 1}, {"id": 7, "timestamp": 2}, 1),
        (None, {"anything": 1}, 1),
        ({}, None, 1),
        ({"a": 1}, {"a": True}, 0),
        ({"a": "007"}, {"a": 7}, 0),
        ({"a": 1}, {"a": 1, "b": 2}, 0),
        ({"a": 1}, '{"a": 1', 0),
    ],
)
def test_arguments_are_compared_as_json(tools, expected, called, value):
    assert tools([ToolCall("f", expected)], [ToolCall("f", called)], ignore=["timestamp"]).value == value


def test_wrong_arguments_extra_calls_and_order_are_told_apart(tools):
    expected, called = [ToolCall("refund", {"id": 1})], [ToolCall("refund", {"id": 2}), "search"]
    score = tools(expected, called)
    assert score.details == {"missing": [], "extra": ["search"], "wrong": ["refund"]}
    assert 'Wrong arguments: refund({"id":2}), expected refund({"id":1}). Extra: search.' in score.reason
    assert tools(expected, called, arguments=False).value == 1
    assert "Out of order" in tools(["a", "b"], ["b", "a"], order="in_order").reason


CALLS = st.lists(st.builds(ToolCall, st.sampled_from("ab"), st.sampled_from([None, {"x": 1}, {"x": 2}])), max_size=5)


@given(CALLS, CALLS)
def test_alignment_uses_each_call_once_and_matches_as_many_as_can_be(expected, actual):
    def fits(want, call):
        return call and want.name == call.name and want.arguments in (None, call.arguments)

    padded = actual + [None] * (len(expected) - len(actual))
    best = max(sum(map(bool, map(fits, expected, order))) for order in permutations(padded))
    steps = align(expected, actual)
    assert sum(step.status == "match" for step in steps) == best
    assert sorted(id(step.actual) for step in steps if step.actual) == sorted(map(id, actual))
