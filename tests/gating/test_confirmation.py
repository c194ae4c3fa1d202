"""The gate on a run that can be run again."""

from itertools import cycle

import pytest
from support.gates import Scripted, failing, live_run, named, passed, said

import evalnb
from evalnb.project.config import ConfirmationConfig

RULES = [{"metric": "grade", "max_delta": -0.3, "max_case_delta": -1.0}]
PASS_RATE = [{"metric": "passed", "max_delta": -0.05}]


def gated(before, after, rules=RULES, *, trials=5, **options):
    metric = [passed] if rules[0]["metric"] == "passed" else []
    baseline, system = live_run(before, *metric, trials=trials), Scripted(after)
    return evalnb.gate(system.run(*metric), baseline=baseline, rules=rules, **options), system


def in_turns(*scores):
    turns = cycle(scores)
    return lambda: next(turns)


def test_a_steady_unchanged_system_costs_nothing_more():
    verdict, system = gated(named([5, 4, 2, 5]), named([5, 4, 2, 5]))
    assert (verdict.status, verdict.green, verdict.drawn.trials, system.calls.total()) == ("pass", True, 0, 4)


@pytest.mark.parametrize("trials", [1, 5])
@pytest.mark.parametrize(("scores", "cases"), [([4, 2, 2, 3], ["c1", "c3"]), ([5, 3, 2, 1], ["c3"])])
def test_the_weather_regressions_block_when_confirmed(trials, scores, cases):
    verdict, _ = gated(named([5, 4, 2, 5]), named(scores), trials=trials)
    assert [result.status for result in verdict.results] == ["block", "block"]
    assert failing(verdict.results[1]) == cases


@pytest.mark.parametrize("trials", [1, 5])
@pytest.mark.parametrize(
    ("scores", "rules"),
    [([3.699] * 4, RULES), ([2.999, 4, 4, 4], RULES), ([3.999] * 4, [{"metric": "grade", "threshold": 4}])],
)
def test_a_deterministic_drop_barely_past_a_limit_blocks_on_four_cases(trials, scores, rules):
    assert gated(named([4] * 4), named(scores), rules, trials=trials)[0].status == "block"


def test_a_steady_case_that_broke_blocks_among_noisy_ones():
    def script(first):
        return named([first, *(in_turns(5, 3, 4, 2, 5, 4) for _ in range(9))])

    verdict, _ = gated(script(4), script(2.8), [{"metric": "grade", "max_case_delta": -1}])
    assert (verdict.status, failing(verdict.results[0])) == ("block", ["c0"])


@pytest.mark.parametrize("trials", [1, 5])
def test_two_cases_that_keep_failing_block_though_nothing_general_is_claimed(trials):
    verdict, _ = gated(named([1] * 10), named([0, 0] + [1] * 8), PASS_RATE, trials=trials)
    found = verdict.comparison.metrics["passed"]
    assert (verdict.status, found.p_value, found.general) == ("block", 0.5, False)


def test_one_lapse_is_drawn_for_and_forgiven():
    verdict, system = gated(named([5] * 20), named([[1, 5]] + [5] * 19))
    assert verdict.status == "pass"
    assert system.calls["c0"] > 1
    assert system.calls.total() < 40
    assert verdict.flaky == {"grade": ["c0"]}
    assert f"Drew {system.calls.total() - 20} fresh trials on 1 case" in said(verdict)


def test_a_lucky_case_is_redrawn_beside_an_unlucky_one_so_that_the_mean_is_not_tilted():
    usual = [[3, 3, 2, 4, 3]] * 30
    verdict, system = gated(named(usual), named([[1, 3], [5, 3]] + [3] * 28))
    assert (system.calls["c0"] > 1, system.calls["c1"] > 1, system.calls["c2"]) == (True, True, 1)
    assert verdict.results[0].observed == pytest.approx(0, abs=0.02)


def test_a_bad_minute_for_all_cases_at_once_does_not_block():
    assert gated(named([5] * 30), named([[1, 5]] * 30))[0].status == "pass"


def test_a_threshold_is_confirmed_without_a_baseline():
    run = live_run(named([[0, 1]] * 4 + [1] * 6), passed)
    rules = [{"metric": "passed", "threshold": 0.7}]
    assert [evalnb.gate(each, rules=rules).status for each in (run.folder, run)] == ["block", "pass"]


@pytest.mark.parametrize("limit", [{"threshold": 4}, {"max_delta": -1}, {"max_case_delta": -1}])
def test_a_warning_is_confirmed_cheaply(limit):
    rules = [{"metric": "grade", "mode": "warn", **limit}]
    verdict, system = gated(named([5] * 4), named([3.9] * 4), rules)
    assert (verdict.status, verdict.green, system.calls.total()) == ("warn", True, 8)
    assert gated(named([5] * 4), named([[1, 5]] * 4), rules)[0].status == "pass"


def test_a_comparison_made_before_the_gate_shows_the_fresh_trials_after():
    baseline, run = live_run(named([5] * 4), trials=5), live_run(named([[1, 5], 5, 5, 5]))
    comparison = evalnb.compare(baseline, run)
    assert (comparison.cases[0].delta, comparison.verdict) == (-4, None)
    verdict = evalnb.gate(run, baseline=baseline, rules=RULES)
    assert (comparison.cases, comparison.metrics) == (verdict.comparison.cases, verdict.comparison.metrics)
    assert (comparison.cases[0].delta > -4, comparison.verdict.status) == (True, "pass")


def test_fresh_trials_are_marked_and_the_baseline_is_untouched():
    baseline, run = live_run(named([5] * 4), trials=5), live_run(named([3] * 4))
    files = {path: path.read_bytes() for path in baseline.folder.iterdir()}
    evalnb.gate(run, baseline=baseline, rules=RULES)
    assert {(score.trial > 0, score.confirmation) for score in run.scores} == {(False, False), (True, True)}
    assert {path: path.read_bytes() for path in baseline.folder.iterdir()} == files


@pytest.mark.parametrize("scores", [[3] * 4, [[1, 5], 5, 5, 5], [[1, 5, 1, 5, 4], [3, 5], 5, 5]])
def test_gating_again_draws_nothing_and_says_the_same(scores):
    verdict, system = gated(named([5] * 4), named(scores))
    calls = system.calls.total()
    for run in (verdict.run, verdict.run.folder):
        assert evalnb.gate(run, baseline=verdict.baseline, rules=RULES).record == verdict.record
    assert system.calls.total() == calls > 4


def test_means_are_over_case_means_however_many_trials_a_case_got():
    verdict, system = gated(named([5] * 20), named([1] + [5] * 19))
    assert (system.calls["c0"], system.calls["c1"]) == (15, 1)
    assert verdict.results[0].observed == pytest.approx(-0.2)


def test_a_limit_crossed_within_noise_warns_and_is_not_green():
    verdict, _ = gated(named([[1, 1, 1, 1, 0]] * 4), named([[0, 1, 1] * 5] * 4), PASS_RATE)
    assert (verdict.status, verdict.green, verdict.results[0].within_noise) == ("warn", False, True)
    assert "A rerun could change it as much" in verdict.sentence.en
    assert 0.2 < verdict.results[0].visible_drop < 1
    assert "smallest drop that this gate could reliably have seen" in said(verdict)


@pytest.mark.parametrize(("trials", "status"), [(1, "undecided"), (5, "block")])
def test_a_thin_baseline_says_how_to_add_trials(trials, status):
    verdict, _ = gated(named([1] * 4), named(in_turns(0, 1) for _ in range(4)), PASS_RATE, trials=trials)
    assert (verdict.status, "trials=5" in verdict.sentence.en) == (status, trials == 1)


def test_errors_are_retried_before_the_verdict():
    verdict, system = gated(named([5] * 3), named([[TimeoutError(), 5], 5, 5]))
    assert (verdict.status, system.calls["c0"]) == ("pass", 2)


def test_an_outage_during_confirmation_is_undecided_also_from_disk():
    verdict, system = gated(named([5] * 4), named([[2, OSError("down")]] * 4))
    assert (verdict.status, "nothing but errors" in said(verdict)) == ("undecided", True)
    assert system.calls.total() <= 12
    assert evalnb.gate(verdict.run.folder, baseline=verdict.baseline, rules=RULES).status == "undecided"


def test_the_verdict_says_what_the_fresh_trials_cost():
    verdict, system = gated(named([5] * 4), named([evalnb.Trace("2", cost=0.25)] * 4))
    assert verdict.drawn.system_spend.cost == pytest.approx(0.25 * (system.calls.total() - 4))
    assert f"for ${verdict.drawn.system_spend.cost:.2f}" in said(verdict)


def test_a_spending_cap_leaves_it_undecided_and_a_higher_one_goes_on():
    script = named([evalnb.Trace("4.6", cost=1.0)] * 4)
    verdict, _ = gated(named([5] * 4), script, confirmation=ConfirmationConfig(max_cost=3))
    assert (verdict.status, bool(verdict.drawn.cut_short)) == ("undecided", True)
    assert evalnb.gate(verdict.run, baseline=verdict.baseline, rules=RULES).status == "block"


def test_the_budget_comes_from_the_project_file(project):
    (project / "evalnb.yaml").write_text("confirmation: {max_trials: 4}\n")
    verdict, system = gated(named([5] * 20), named([1] + [5] * 19))
    assert (verdict.status, system.calls["c0"]) == ("block", 4)


def test_a_promoted_run_gets_no_more_trials():
    baseline, system = live_run(named([5] * 4), trials=5), Scripted(named([3] * 4))
    evalnb.promote(run := system.run())
    assert (evalnb.gate(run, baseline=baseline, rules=RULES).status, system.calls.total()) == ("block", 4)
