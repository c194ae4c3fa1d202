"""Seeded simulations, small enough for a test. benchmarks/gate.py measures the same on a thousand gates a cell."""

from random import Random
from statistics import fmean

import pytest
from support.gates import live_run, named, passed
from support.runs import stored_run

import evalnb
from evalnb.gating.case_test import CaseTest
from evalnb.gating.mean_test import MeanTest
from evalnb.gating.noise import CaseTrials
from evalnb.gating.sequential import FALSE_BLOCKS, MEANS_SHARE, Plan
from evalnb.records import Case, Cases, MetricInfo, Pin, Score
from evalnb.runs.store import store_results

NOISES = {
    "normal": lambda random, case: random.gauss(0, 1),
    "uneven": lambda random, case: random.gauss(0, 3 if case < 2 else 0.3),
    "lapses": lambda random, case: random.gauss(0, 0.3) - 4 * (random.random() < 0.05),
    "pass or fail": lambda random, case: 4.0 * (random.random() < 0.5 + case / 20),
}


def trials(random, noise, count):
    return [[noise(random, case) for _ in range(count)] for case in range(10)]


@pytest.mark.parametrize("shape", NOISES)
def test_looking_until_a_verdict_appears_keeps_the_error_rate(shape):
    """The limit is zero and no look is skipped as futile, which is the worst case."""
    random, plan, blocks, gates = Random(shape), Plan(FALSE_BLOCKS * MEANS_SHARE, 15), 0, 600
    for _ in range(gates):
        sides = list(zip(trials(random, NOISES[shape], 5), trials(random, NOISES[shape], 15), strict=True))
        looks = (MeanTest([CaseTrials(b, a[:n], n) for b, a in sides], plan, span=4) for n in plan.looks)
        blocks += any(test.drop > 0 and test.assess(crossed=True).state == "clear" for test in looks)
    assert blocks / gates <= 1.5 * FALSE_BLOCKS


@pytest.mark.parametrize("shape", NOISES)
def test_the_error_rate_holds_over_all_cases(shape):
    random, plan, blocks, gates = Random(shape), Plan(FALSE_BLOCKS, 15), 0, 600
    for _ in range(gates):
        sides = zip(trials(random, NOISES[shape], 5), trials(random, NOISES[shape], 15), strict=True)
        test = CaseTest(named(CaseTrials(*each, 15) for each in sides), plan, limit=0.1)
        blocks += any(test.assess(case, crossed=drop > 0.1) == "clear" for case, drop in test.drops.items())
    assert blocks / gates <= 1.5 * FALSE_BLOCKS


def blocked(before, after, metrics, rules, gates):
    """The shares that the literal rules and the gate block."""
    statuses = []
    for _ in range(gates):
        baseline, run = live_run(before, metrics, trials=5), live_run(after, metrics)
        statuses.append([evalnb.gate(each, baseline=baseline, rules=rules).status for each in (run.folder, run)])
    return [fmean(status == "block" for status in column) for column in zip(*statuses, strict=True)]


def test_an_unchanged_flaky_system_is_not_blocked_and_a_worse_one_is():
    random, rules = Random(1), [{"metric": "passed", "max_delta": -0.05}]
    good, bad = (named([lambda rate=rate: int(random.random() < rate)] * 10) for rate in (0.9, 0.5))
    literal, confirmed = blocked(good, good, passed, rules, 60)
    assert literal > 0.2
    assert confirmed <= 1 / 60
    assert blocked(good, bad, passed, rules, 10)[1] == 1


def test_twenty_unchanged_metrics_share_one_error_rate():
    """At the last look, where nearly all of the risk lies. Without sharing, about one gate in eight would block."""
    random, cases, blocks, gates = Random(2), Cases(Case(name, "?") for name in "abcdef"), 0, 100
    infos = {f"m{number}": MetricInfo(f"m{number}", (0, 1), True, Pin("test")) for number in range(20)}
    rules = [{"metric": name, "max_delta": -0.01} for name in infos]

    def run(trials):
        cells = [(case.id, trial, name) for case in cases for trial in range(trials) for name in infos]
        return store_results("run", cases, infos, [], [Score(*cell, random.random(), "scored") for cell in cells])

    for _ in range(gates):
        verdict = evalnb.gate(run(5), run(5), rules)
        assert any(result.crossed for result in verdict.results)
        blocks += verdict.status == "block"
    assert blocks / gates <= 3 * FALSE_BLOCKS


def test_a_drop_that_blocks_alone_is_within_noise_among_twenty_rules():
    baseline = stored_run("base", named([[1, 1, 1, 1, 0]] * 10))
    run = stored_run("new", named([[1, 1, 1, 0, 0]] * 7 + [[1, 1, 0, 0, 0]] * 3))
    rules = [{"metric": "quality", "max_delta": -0.05 - number / 1000} for number in range(20)]
    assert [evalnb.gate(run, baseline=baseline, rules=each).status for each in (rules[:1], rules)] == ["block", "warn"]
