"""Ways for a worse system to look unchanged, and for an unchanged one to look worse."""

from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.gates import Scripted, failing, live_run, named, passed, said
from support.runs import stored_run

import evalnb
from evalnb import Case, EvalnbError, Trace
from evalnb.records import Usage
from evalnb.runs.table import p95

RULES = [{"metric": "passed", "max_delta": -0.05}]
DELTA = [{"metric": "quality", "max_delta": -0.05}]


def one_call_in_five_slow():
    return named([[Trace("5", latency=10 if (case + n) % 5 == 0 else 1) for n in range(15)] for case in range(20)])


@pytest.mark.parametrize("name", ["latency", "p95_latency", "latency_p95"])
def test_slow_calls_spread_over_all_cases_cross_a_latency_ceiling(name):
    verdict = evalnb.gate(live_run(one_call_in_five_slow()), None, [{"metric": name, "threshold": 5}])
    assert (verdict.status, verdict.results[0].observed, verdict.run.summary_of("latency").p95) == ("block", 10, 10)


def test_p95_latency_does_not_depend_on_the_number_of_trials():
    baseline, run = live_run(one_call_in_five_slow(), trials=5), live_run(one_call_in_five_slow())
    verdict = evalnb.gate(run, baseline, [{"metric": "latency", "max_delta": 1}])
    assert (verdict.status, verdict.comparison.measures["latency"].delta) == ("pass", 0)


@given(st.lists(st.lists(st.floats(0, 100), min_size=3, max_size=3), min_size=1, max_size=30))
def test_the_percentile_of_equal_cases_is_numpys(cases):
    assert p95(cases) == pytest.approx(np.quantile(cases, 0.95, method="inverted_cdf"), abs=1e-6)


def test_a_case_with_many_trials_weighs_no_more_in_the_percentile():
    assert p95([[9.0] * 15] + [[1.0]] * 99) == 1


def test_a_system_that_mostly_raises_does_not_pass_on_its_few_answers():
    run = live_run(named([[1, OSError("down")]] * 4), passed, trials=5)
    verdict = evalnb.gate(run, live_run(named([1] * 4), passed, trials=5), RULES)
    assert (verdict.status, verdict.green) == ("undecided", False)
    assert "16 of the 20 trials of scored cases ended in an error" in verdict.sentence.en


def test_a_rare_error_is_counted_and_passes():
    run = stored_run("new", named([[1, "system_error"], [1, "judge_error"], [1, 1], [1, 1]]))
    verdict = evalnb.gate(run, stored_run("base", named([1] * 4)), DELTA)
    assert (verdict.status, "2 of the 8 trials" in said(verdict)) == ("pass", True)


def test_an_unruled_metric_that_grades_nothing_warns():
    def broken(case, trace):
        raise KeyError

    verdict = evalnb.gate(live_run({"a": 1}, [passed, broken]), None, [{"metric": "passed", "threshold": 0.5}])
    assert (verdict.status, "No answer could be graded on broken" in verdict.sentence.en) == ("warn", True)


def evasive(random, rate):
    return named([lambda: "No idea." if random.random() < rate else 1] * 20)


@pytest.mark.parametrize(
    ("before", "after", "status"), [(0.1, 0.1, "pass"), (0, 0.6, "undecided"), (0, 1, "undecided")]
)
def test_a_lapse_into_not_applicable_is_redrawn_and_a_jump_is_not_forgiven(before, after, status):
    random = Random(0)
    for _ in range(5):
        baseline, system = live_run(evasive(random, before), passed, trials=5), Scripted(evasive(random, after))
        verdict = evalnb.gate(system.run(passed), baseline, RULES)
        assert (verdict.status, max(system.calls.values()) <= 5) == (status, True)
        assert evalnb.gate(verdict.run.folder, baseline, RULES).record == verdict.record


@pytest.mark.parametrize(("score", "status"), [(0, "block"), (1, "warn")])
@pytest.mark.parametrize("edit", [{"category": "chat"}, {"category": "refunds", "metadata": {"notes": "Checked."}}])
def test_another_category_or_note_does_not_free_a_case(edit, score, status):
    cases = [Case("a", "?", category="refunds"), Case("b", "??", category="refunds")]
    run = stored_run("new", {"a": score, "b": 1}, cases=[Case("a", "?", **edit), cases[1]])
    verdict = evalnb.gate(run, stored_run("base", {"a": 1, "b": 1}, cases=cases), [{**DELTA[0], "category": "refunds"}])
    assert (verdict.status, failing(verdict.results[0])) == (status, ["a"] * (1 - score))
    assert "another category or metadata than in the baseline, still paired: a" in said(verdict)


def imported(metric, scores):
    return evalnb.import_run(pd.DataFrame({"id": [f"c{n}" for n in range(len(scores))], metric: scores}), name="file")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scores", [[50, 50, 50], [2, 1, 2]])
def test_scores_off_the_other_runs_scale_are_refused(scores):
    runs = imported("faithfulness", [0.9] * 3), imported("faithfulness", scores)
    for pair in (runs, runs[::-1]):
        with pytest.raises(EvalnbError, match="--scale faithfulness=LOW-HIGH"):
            evalnb.gate(*pair)


@pytest.mark.parametrize(
    ("score", "status", "words"), [(0, "block", "best of either run"), (1, "undecided", "--scale")]
)
def test_one_gap_on_an_unknown_scale_does_not_hide_a_collapse(score, status, words):
    baseline, run = imported("score", [1.0] * 100), imported("score", [score] * 99 + [None])
    verdict = evalnb.gate(run, baseline, [{"metric": "score", "max_delta": -0.05}])
    assert (verdict.status, words in verdict.sentence.en) == (status, True)


def test_renumbered_cases_do_not_pass_as_edits():
    def run(name, questions, score):
        cases = [Case(f"c{number}", question) for number, question in enumerate(questions)]
        return stored_run(name, named([1] + [score] * (len(cases) - 1)), cases=cases)

    verdict = evalnb.gate(run("new", "aXbc", 0), run("base", "abc", 1), DELTA)
    assert verdict.status == "undecided"
    assert "The ids moved: the baseline has 2 cases under another id: c2, c3" in verdict.sentence.en


def test_a_rule_cut_off_by_another_block_is_not_called_noise():
    baseline, run = live_run(named([5] * 30), trials=5), live_run(named([[1, 2]] * 30))
    verdict = evalnb.gate(run, baseline, [{"metric": "grade", "max_delta": -0.3, "threshold": 1.6}])
    unsettled, blocking = verdict.results
    assert (unsettled.status, unsettled.visible_drop, blocking.status) == ("undecided", None, "block")
    assert "not settled, since drawing stopped" in unsettled.sentence.en


def test_a_visible_drop_beyond_the_scale_is_not_given_as_a_number():
    verdict = evalnb.gate(stored_run("new", {"a": [1, 0]}), stored_run("base", {"a": [1, 0]}), DELTA)
    assert verdict.results[0].visible_drop is None
    assert "too few for some rules on quality to see any drop" in said(verdict)


def test_a_metric_that_never_applied_is_skipped_unless_no_rule_is_left():
    def tools(case, trace):
        return evalnb.NOT_APPLICABLE

    rules = [{"metric": "tools", "threshold": 0.6, "max_delta": -0.05}, {"metric": "passed", "threshold": 0.5}]
    first, without = live_run({"a": 1}, [passed, tools]), live_run({"a": 1}, passed)
    for run, baseline in ((first, None), (without, first), (first, without)):
        assert [result.status for result in evalnb.gate(run, baseline, rules).results] == ["skipped", "skipped", "pass"]
    assert evalnb.gate(first, None, rules[:1]).status == "undecided"


def test_a_blocked_first_run_is_not_offered_as_the_baseline():
    verdict = evalnb.gate(stored_run("new", {"a": 0}), None, [{**DELTA[0], "threshold": 0.5}])
    assert (verdict.status, "There is no baseline" in said(verdict), "promote" in said(verdict)) == (
        "block",
        True,
        False,
    )


@pytest.mark.parametrize(("before", "after"), [(5, 1), (1, 5), (5, 10)])
@pytest.mark.parametrize(("slowest", "status"), [(10, "pass"), (20, "block")])
def test_one_slow_case_of_sixteen_counts_alike_at_any_number_of_trials(before, after, slowest, status):
    def taking(seconds, trials):
        return live_run(named([Trace("5", latency=each) for each in [seconds, *[1] * 15]]), trials=trials)

    verdict = evalnb.gate(taking(slowest, after), taking(10, before), [{"metric": "latency", "max_delta": 0.5}])
    assert (verdict.status, verdict.results[0].observed) == (status, slowest - 10)


@pytest.mark.parametrize(("crashes", "status"), [(1, "warn"), (4, "undecided")])
def test_new_cases_that_crash_are_no_pass_under_rules_on_change(crashes, status):
    baseline, run = live_run(named([1] * 6), passed), live_run(named([1] * 6 + [OSError("Down.")] * crashes), passed)
    verdict = evalnb.gate(run, baseline, RULES)
    assert (verdict.status, "ended in an error: c6" in verdict.sentence.en) == (status, True)


def test_a_crash_is_no_pass_where_the_baseline_had_nothing_to_grade():
    baseline, run = (live_run(named([1] + [rest] * 9), passed) for rest in ("No idea.", OSError("Down.")))
    assert evalnb.gate(run, baseline, RULES).status == "undecided"


def test_an_unknown_cost_does_not_keep_a_ceiling():
    rules = [{"metric": "cost", "threshold": 0.01}, {"metric": "grade", "threshold": 2}]
    unpriced = Trace("5", usage=Usage(10, 10))
    some = evalnb.gate(live_run(named([Trace("5", cost=0), unpriced])), None, rules)
    every = evalnb.gate(live_run(named([unpriced, unpriced])), None, rules)
    assert (some.status, some.drawn.trials, every.status) == ("undecided", 0, "warn")
    assert all("An unknown cost is not zero" in verdict.sentence.en for verdict in (some, every))


def test_a_rule_on_one_category_is_not_held_against_one_that_differs_by_a_mark():
    run = evalnb.import_run([{"id": "a", "category": "C++", "score": 1}])
    assert evalnb.gate(run, None, [{"metric": "score", "threshold": 1, "category": "c++"}]).status == "pass"
    with pytest.raises(EvalnbError, match="'C#', which no case"):
        evalnb.gate(run, None, [{"metric": "score", "threshold": 1, "category": "C#"}])
