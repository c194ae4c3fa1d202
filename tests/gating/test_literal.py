"""The gate on stored trials: limits, gaps and cases that do not pair."""

import math

import pytest
from support.gates import failing, live_run, named, passed, said
from support.runs import stored_run

import evalnb
from evalnb import Case, Cases, EvalnbError
from evalnb.gating.gate import stored_verdict

FLOOR = [{"metric": "quality", "threshold": 0.7}]
DELTA = [{"metric": "quality", "max_delta": -0.05}]
ANY_CASE = [{"metric": "quality", "max_case_delta": -0.5}]
WEATHER = ("greeting", "sf_weather", "rome_weather", "off_topic")


def gated(before, after, rules, **options):
    baseline = before and stored_run("base", before, **options)
    return evalnb.gate(stored_run("new", after, **options), baseline=baseline, rules=rules)


def weather(name, *scores):
    return stored_run(name, dict(zip(WEATHER, scores, strict=True)), metric="response_quality", scale=(1, 5))


@pytest.mark.parametrize(
    ("scores", "cases"), [((4, 2, 2, 3), ["sf_weather", "off_topic"]), ((5, 3, 2, 1), ["off_topic"])]
)
def test_the_weather_runs_share_a_mean_and_block_for_different_cases(scores, cases):
    baseline, run = weather("base", 5, 4, 2, 5), weather("new", *scores)
    verdict = evalnb.gate(run, baseline=baseline)
    before = baseline.summary_of("response_quality")
    assert (before.mean, round(before.sd, 4), run.summary_of("response_quality").mean) == (4.0, 1.4142, 2.75)
    of_mean, of_cases = verdict.failures
    assert (verdict.status, of_mean.rule.kind, of_mean.observed) == ("block", "max_delta", -1.25)
    assert (of_cases.status, failing(of_cases)) == ("block", cases)
    assert [result.status for result in verdict.results].count("skipped") == 9
    assert "applied literally" in said(verdict)


def test_half_the_scores_missing_gives_a_range_and_no_pass():
    verdict = gated(None, named([1, 1, "judge_error", "judge_error"]), FLOOR)
    assert verdict.status == "undecided"
    assert "1.00 on 2 of 4 cases" in said(verdict)
    assert "from 0.50 to 1.00" in said(verdict)
    assert failing(verdict.results[0]) == ["c2", "c3"]


@pytest.mark.parametrize(("others", "status"), [(1, "pass"), (0.2, "block")])
def test_a_gap_that_cannot_tip_the_verdict_leaves_it_standing(others, status):
    assert gated(None, named([others] * 9 + ["system_error"]), FLOOR).status == status


def test_a_certain_block_outranks_an_undecided_rule():
    verdict = gated(
        named([1, 1, 1]), named([0, 1, "judge_error"]), [*ANY_CASE, {"metric": "quality", "threshold": 0.5}]
    )
    assert [verdict.status, *(result.status for result in verdict.results)] == ["block", "block", "undecided"]


def test_an_error_on_the_worst_case_is_no_improvement():
    verdict = gated({"a": 1, "b": 0}, {"a": 1, "b": "judge_error"}, DELTA)
    found = verdict.comparison.metrics["quality"]
    assert (found.delta, found.direction, found.paired, found.lost) == (0, "same", 1, 1)
    assert "improved" not in said(verdict)
    assert "better" not in said(verdict.comparison)


def test_an_exception_in_one_case_leaves_the_others_scored():
    run = live_run(named([1, KeyError("no such order"), 1]), passed)
    assert [score.status for score in run.scores] == ["scored", "system_error", "scored"]
    assert "KeyError: 'no such order'" in run.answers[1].error
    assert evalnb.gate(run, rules=[{"metric": "passed", "threshold": 0.9}]).status == "undecided"


@pytest.mark.parametrize("answered", [0, 1])
def test_evading_the_questions_is_reported_and_does_not_pass(answered):
    verdict = gated(named([1] * 4), named([1] * answered + ["not_applicable"] * (4 - answered)), FLOOR + DELTA)
    assert [result.status for result in verdict.results] == ["undecided", "undecided"]
    assert f"{4 - answered} cases have no score (not applicable" in said(verdict)


def test_a_case_that_never_applied_leaves_the_mean():
    scores = named([1, "not_applicable", "not_applicable"])
    assert gated(scores, scores, FLOOR + DELTA + ANY_CASE).status == "pass"


def test_an_outage_is_neither_a_pass_nor_a_regression():
    assert gated(named([1] * 4), named(["system_error"] * 4), FLOOR + DELTA + ANY_CASE).status == "undecided"


def test_a_gap_in_the_baseline_is_listed_and_not_paired():
    verdict = gated({"a": 1, "b": "judge_error"}, {"a": 1, "b": 0}, DELTA + ANY_CASE)
    assert verdict.status == "pass"
    assert "the baseline has no score for 1 case, left unpaired (judge error: b)" in said(verdict)


def test_no_cases_no_trials_and_an_empty_filter_are_errors(project):
    (project / "cases.jsonl").write_text('{"id": "a", "input": "?", "category": "x"}\n')
    with pytest.raises(EvalnbError, match=r"(?i)no case"):
        live_run({})
    with pytest.raises(EvalnbError, match="trials"):
        live_run({"a": 1}, trials=0)
    with pytest.raises(EvalnbError, match="billing"):
        evalnb.load_cases("cases.jsonl", category="billing")


def test_a_rule_on_change_without_a_baseline_says_so():
    verdict = gated(None, {"a": 1}, FLOOR + DELTA)
    assert (verdict.status, verdict.needs_baseline, verdict.green) == ("undecided", True, False)
    assert f"evalnb baseline promote {verdict.run.id}" in verdict.sentence.en


def test_the_baseline_defaults_to_the_promoted_run():
    evalnb.promote(stored_run("base", {"a": 1}))
    assert evalnb.gate(stored_run("new", {"a": 0}), rules=DELTA).status == "block"


def test_a_dropped_case_is_listed_and_does_not_pass():
    verdict = gated({"a": 1, "b": 1, "c": 0}, {"a": 1, "b": 1}, DELTA)
    assert verdict.status == "undecided"
    assert "lacks 1 case of the baseline: c" in verdict.sentence.en


def test_a_retired_case_warns_with_its_reason():
    cases = Cases([Case("a", "question a")], retired={"b": "The product is gone."})
    verdict = evalnb.gate(
        stored_run("new", {"a": 1}, cases=cases), baseline=stored_run("base", {"a": 1, "b": 1}), rules=DELTA
    )
    assert verdict.status == "warn"
    assert "b (The product is gone.)" in verdict.sentence.en


@pytest.mark.parametrize(("case", "status"), [(Case("b", "reworded"), "warn"), (Case("new", "?"), "pass")])
def test_new_and_edited_cases_count_towards_thresholds_alone(case, status):
    baseline = stored_run("base", {"a": 1, "b": 1} if case.id == "b" else {"a": 1})
    run = stored_run("new", {"a": 1, case.id: 0}, cases=[Case("a", "question a"), case])
    verdict = evalnb.gate(run, baseline=baseline, rules=DELTA + ANY_CASE)
    assert verdict.status == status
    assert f"not paired: {case.id}" in said(verdict)
    assert evalnb.gate(run, baseline=baseline, rules=FLOOR).status == "block"


def test_no_paired_case_is_undecided():
    assert "No case pairs" in gated({"a": 1}, {"b": 1}, FLOOR).sentence.en


@pytest.mark.parametrize("rules", [[], [{"metric": "faithfulness", "threshold": 0.7}]])
def test_no_applying_rule_is_undecided(rules):
    verdict = gated(None, {"a": 1}, rules)
    assert (verdict.status, "No rule applies" in verdict.sentence.en) == ("undecided", True)


def test_a_metric_that_only_the_baseline_has_is_undecided():
    rules = [*FLOOR, {"metric": "tone", "threshold": 0.5}]
    verdict = evalnb.gate(
        stored_run("new", {"a": 1}), baseline=stored_run("base", {"a": 1}, metric="tone"), rules=rules
    )
    assert verdict.status == "undecided"
    assert "Only the baseline has tone" in said(verdict)


def test_a_metric_that_gives_nan_does_not_pass_a_floor():
    run = live_run(named([math.nan] * 3), passed)
    assert evalnb.gate(run, rules=[{"metric": "passed", "threshold": 0.7}]).status == "undecided"


@pytest.mark.parametrize(
    ("before", "after", "rules", "status"),
    [
        (0.80, 0.75, DELTA, "pass"),
        (0.80, 0.7499, DELTA, "block"),
        (1, 0.1 + 0.6, FLOOR, "pass"),
        (1, 0.6999, FLOOR, "block"),
        (0.8, 0.3, ANY_CASE, "pass"),
        (0.8, 0.2999, ANY_CASE, "block"),
    ],
)
def test_landing_on_a_limit_passes_whatever_rounding_does(before, after, rules, status):
    assert gated(named([before] * 3), named([after] * 3), rules).status == status


def test_a_swap_that_leaves_the_mean_trips_the_rule_on_cases():
    rules = [{"metric": "quality", "max_delta": -0.3, "max_case_delta": -1}]
    verdict = gated({"a": 5, "b": 1}, {"a": 1, "b": 5}, rules, scale=(1, 5))
    assert [(result.status, failing(result)) for result in verdict.results] == [("pass", []), ("block", ["a"])]


@pytest.mark.parametrize(("before", "after", "status", "word"), [(2, 1, "pass", "improved"), (1, 2, "block", "rose")])
def test_lower_latency_is_better(before, after, status, word):
    baseline, run = (live_run(named([evalnb.Trace("5", latency=each)] * 3)).folder for each in (before, after))
    verdict = evalnb.gate(run, baseline=baseline, rules=[{"metric": "latency", "max_delta": 0.5}])
    assert verdict.status == status
    assert f"p95 latency {word} by 1.00 s" in said(verdict)
    assert verdict.comparison.measures["latency"].direction == ("better" if status == "pass" else "worse")
    assert f"p95 latency {word}" in verdict.save("comment.md").read_text(encoding="utf-8")


def test_latency_is_limited_at_its_95th_percentile_and_cost_at_its_mean():
    run = live_run(named([evalnb.Trace("5", latency=1, cost=0.01)] * 9 + [evalnb.Trace("5", latency=9, cost=0.05)]))
    verdict = evalnb.gate(
        run.folder, rules=[{"metric": "latency", "threshold": 3}, {"metric": "cost", "threshold": 0.02}]
    )
    assert [(r.status, round(r.observed, 3)) for r in verdict.results] == [("block", 9), ("pass", 0.014)]


def test_a_rule_may_cover_one_category():
    cases = [Case("a", "?", category="refunds"), Case("b", "??", category="chat")]
    rules = [{"metric": "quality", "threshold": 0.7, "category": name} for name in ("Refunds", "chat")]
    verdict = gated(None, {"a": 0, "b": 1}, rules, cases=cases)
    assert [result.status for result in verdict.results] == ["block", "pass"]
    assert "quality in refunds" in verdict.sentence.en


def test_only_block_and_undecided_are_enforced():
    gated(None, {"a": 0}, [{**FLOOR[0], "mode": "warn"}]).enforce()
    for score, opening in ((0, "Blocked"), ("judge_error", "Undecided")):
        with pytest.raises(EvalnbError, match=opening):
            gated(None, {"a": score}, FLOOR).enforce()


def test_the_verdict_is_stored_with_the_run():
    verdict = gated({"a": 1}, {"a": 0}, DELTA)
    again = stored_verdict(evalnb.load_run("new"))
    assert (again.record, again.baseline.id) == (verdict.record, verdict.baseline.id)
    assert verdict.to_frame()[["status", "observed"]].to_numpy().tolist() == [["block", -1]]
