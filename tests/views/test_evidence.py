"""What a case opens to."""

import re

from hypothesis import given
from hypothesis import strategies as st
from support.shown import answered, graded_run, visible_text

import evalnb
from evalnb.analysis.evidence_diff import merged_diff, pieces, tokens, word_diff
from evalnb.records import Case, Score, ToolCall, Trace
from evalnb.views.numbers import both, number

TEXTS = st.text("ab .,\n退货天ก้", max_size=60)


def shown(before, after, case=None):
    runs = [answered(name, [(trace, v, "")], case=case) for name, trace, v in (("a", before, 1.0), ("b", after, 0.0))]
    fragment = evalnb.compare(*runs)._repr_html_()
    return fragment[fragment.index('class="ev-sides"') :]


def marked(tag, markup):
    return re.findall(f"<{tag}[^>]*>(.*?)</{tag}>", markup)


def test_a_chinese_diff_marks_only_the_characters_that_changed():
    case = shown(Trace("商品可在三十天内退货，运费由我们承担。"), Trace("商品可在七天内退货，运费由我们承担。"))
    assert (marked("del", case), marked("ins", case)) == (["三十"], ["七"])


def test_two_unrelated_answers_are_not_marked_all_over():
    assert word_diff("one two three four five the", "the six seven eight nine ten") is None


@given(TEXTS, TEXTS)
def test_a_diff_loses_no_text_and_leaves_both_sides_the_same(before, after):
    assert "".join(tokens(before)) == before
    if diff := word_diff(before, after):
        old, new = pieces(before, diff.removed), pieces(after, diff.added)
        assert "".join(piece.text for piece in new) == after
        kept = ["".join("".join(piece.text for piece in side if not piece.changed).split()) for side in (old, new)]
        assert kept[0] == kept[1]


def test_one_word_changed_in_a_very_long_prompt_is_found():
    lines = [f"Rule {n} says to be kind.\n" for n in range(9000)]
    stretches = merged_diff("".join(lines), "".join(lines).replace("8000 says to be kind", "8000 says to be curt"))
    assert [text for kind, text in stretches if kind == "added"] == ["Rule 8000 says to be curt.\n"]
    assert sum(len(text) for _, text in stretches) < 1000


def test_tool_calls_stand_against_the_expected_ones():
    order, refund = ToolCall("order", {"id": 1}), ToolCall("refund")
    case = Case("c", "q", expected_tools=[order, refund])
    after = Trace("x", tool_calls=[ToolCall("order", {"id": 2}, "not found"), ToolCall("search")])
    text = visible_text(shown(Trace("x", tool_calls=[order, refund]), after, case))
    assert '✓ order({"id":1}) ✓ refund' in text
    assert '≠ differs order({"id":2}) expected order({"id":1}) → not found ✗ missing refund + extra search' in text


def test_the_argument_that_differs_is_marked():
    want, made = (ToolCall("book", {"flight": flight, "cabin": "economy"}) for flight in ("HAT172", "HAT132"))
    case = shown(Trace("x", tool_calls=[want]), Trace("x", tool_calls=[made]))
    assert (marked("del", case), marked("ins", case)) == (["HAT172"], ["HAT132"])


def test_tool_calls_are_marked_by_the_options_that_graded_them():
    case = Case("c", "q", expected_tools=[ToolCall("order", {"id": 1})])
    metric = evalnb.metrics.tool_correctness(arguments=False)
    run = evalnb.evaluate(lambda _: Trace("x", tool_calls=[ToolCall("order", {"id": 2})]), [case], metrics=[metric])
    assert '✓ order({"id":2})' in visible_text(run._repr_html_())


def test_without_expected_tools_calls_stand_against_the_baselines():
    text = visible_text(shown(Trace("x", tool_calls=["order"]), Trace("x", tool_calls=["search"])))
    assert "✗ no longer called order + new search" in text


def test_contexts_are_marked_lost_and_gained():
    text = visible_text(shown(Trace("x", ["kept text", "old text"]), Trace("x", ["kept text", "fresh words"])))
    assert "− lost old text + gained fresh words 1 as before kept text" in text


def test_unsupported_claims_are_marked_in_the_answer_with_the_judges_reason():
    claims = [
        {"text": "It is foggy.", "verdict": "supported"},
        {"text": "It is 90.", "verdict": "unsupported", "reason": "The tool said 60."},
    ]
    score = Score("c", 0, "faithfulness", 0.5, "scored", "", {"claims": claims})
    fragment = graded_run("a", [Case("c", "q")], {"c": Trace("It is foggy. It is 90.")}, [score])._repr_html_()
    assert marked("mark", fragment) == ["It is 90."]
    assert "✗ Unsupported It is 90. The tool said 60." in visible_text(fragment)


def test_a_judges_unreadable_reply_and_details_of_any_shape_can_be_read():
    details = {"raw": "I think {maybe", "claims": "three", "contexts": [1], "rubrics": [{"text": 5}]}
    score = Score("c", 0, "tone", None, "judge_error", "Not JSON.", details)
    text = visible_text(graded_run("a", [Case("c", "q")], {"c": Trace("x", ["y"])}, [score])._repr_html_())
    assert "tone: judge error Not JSON." in text
    assert "I think {maybe" in text


def test_identical_trials_show_once():
    same, other = (Trace("as always"), 1.0, "good"), (Trace("for once"), 0.0, "bad")
    text = visible_text(answered("a", [other, same, same, same])._repr_html_())
    assert text.count("as always") == 1
    assert "Trials 2, 3, 4, identical" in text
    assert "Trial 1 · quality: 0 for once" in text


def test_two_scores_that_differ_never_read_the_same():
    assert both(0.851, 0.849) == ("0.851", "0.849")
    assert both(0.99, 0.000006) == ("0.99", "0.00")
    assert both(5.0, 2.0) == ("5", "2")


def test_measures_carry_their_units():
    assert [number(value, metric="latency") for value in (1.5, 0.00581)] == ["1.50 s", "5.81 ms"]
    assert number(-0.0004, metric="cost", signed=True) == "-$0.0004"


def test_of_two_cases_that_fell_as_far_the_one_that_fell_on_more_metrics_leads():
    cases = [Case(name, name) for name in ("once", "twice")]

    def run(name, failed):
        pairs = [(case.id, metric) for case in cases for metric in "ab"]
        scores = [Score(case, 0, metric, float((case, metric) not in failed), "scored") for case, metric in pairs]
        return graded_run(name, cases, {case.id: Trace("answer") for case in cases}, scores)

    page = evalnb.compare(run("old", []), run("new", [("once", "a"), ("twice", "a"), ("twice", "b")]))._repr_html_()
    assert re.findall(r'class="[^"]*\bev-id\b[^>]*>([^<]*)', page) == ["twice", "once"]
