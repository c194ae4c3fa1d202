import pytest
from support.gates import live_run, named, passed
from support.runs import stored_run

import evalnb
from evalnb import Case, EvalnbError


def test_ten_passes_of_ten_keep_an_interval():
    found = evalnb.estimates(stored_run("run", named([1] * 10))).loc["quality"]
    assert (round(found.low, 2), found.high) == (0.72, 1)


def test_estimates_by_category_count_what_is_unscored():
    cases = [Case(f"c{number}", f"{number}?", category=name) for number, name in enumerate("xxyy")]
    found = evalnb.estimates(stored_run("run", named([1, 0, 1, "judge_error"]), cases=cases), by_category=True)
    assert found.loc["quality"][["mean", "scored", "total"]].to_numpy().tolist() == [[0.5, 2, 2], [1, 1, 2]]


def test_nine_passes_of_ten_are_flaky_and_pass_three_in_a_row_seven_times_in_ten():
    run = stored_run("run", {"a": [1] * 9 + [0]})
    assert evalnb.flakiness(run)[["case_id", "mean", "trials"]].to_numpy().tolist() == [["a", 0.9, 10]]
    assert evalnb.pass_rates(run).loc[3, ["pass_hat_k", "pass_at_k"]].tolist() == pytest.approx([0.7, 1])


def test_an_errored_trial_is_no_failure():
    found = evalnb.pass_rates(stored_run("run", {"a": [1, "system_error"], "b": [1, 0]}))
    assert found[["pass_hat_k", "cases", "total"]].to_numpy().tolist() == [[0.75, 2, 2], [0, 1, 2]]


def test_graded_scores_need_to_be_told_what_passes():
    run = stored_run("run", {"a": [5, 4, 3, 2]}, scale=(1, 5))
    with pytest.raises(EvalnbError, match="passing="):
        evalnb.pass_rates(run)
    assert evalnb.pass_rates(run, passing=4).loc[1, "pass_hat_k"] == 0.5


def test_trials_that_a_gate_drew_do_not_enter_pass_rates():
    run = live_run(named([[0, 1], 1]), passed)
    assert evalnb.gate(run, rules=[{"metric": "passed", "threshold": 0.7}]).drawn.trials
    assert evalnb.pass_rates(run)["pass_hat_k"].tolist() == [0.5]
