import statistics

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from evalnb.analysis.agreement import Pair
from evalnb.analysis.correction import corrected_mean, labels_alone
from evalnb.analysis.resampling import STATISTICS, Resampled

GRADES = st.sampled_from([0.0, 0.25, 0.5, 0.75, 1.0])
SAMPLES = st.lists(st.tuples(GRADES, GRADES), min_size=10, max_size=30)


def intervals(rows, *names, units=None):
    pairs = [Pair(str(n), 0, *map(float, row), str(units[n] if units else n), True) for n, row in enumerate(rows)]
    return Resampled(pairs, 0.5).intervals(*names)


@given(SAMPLES)
def test_the_statistics_are_the_textbook_ones_and_lie_in_their_intervals(rows):
    judge, label = np.array(rows).T
    good, passes = label > 0.5, judge > 0.5
    assume(0 < good.mean() < 1 and judge.std())
    accuracy, chance = (good == passes).mean(), good.mean() * passes.mean() + (~good).mean() * (~passes).mean()
    auroc = stats.mannwhitneyu(judge[good], judge[~good], method="asymptotic").statistic / good.sum() / (~good).sum()
    expected = [accuracy, (accuracy - chance) / (1 - chance), auroc, stats.spearmanr(judge, label).statistic]
    found = intervals(rows, *STATISTICS)
    assert [each.value for each in found.values()] == pytest.approx(expected, abs=1e-9)
    assert all(each.low <= each.value <= each.high for each in found.values())


def test_perfect_agreement_on_a_few_labels_is_no_certainty():
    assert intervals([(0, 0), (1, 1)] * 5, "accuracy")["accuracy"].low < 0.8


def test_labels_of_one_verdict_leave_auroc_undefined():
    assert list(intervals([(1, 1)] * 10, *STATISTICS)) == ["accuracy"]


def test_answers_of_one_group_count_as_one():
    rows = [(1, 1), (0, 0), (1, 1), (1, 0)] * 3
    alone = intervals(rows * 10, "accuracy")["accuracy"]
    grouped = intervals(rows * 10, "accuracy", units=list(range(12)) * 10)["accuracy"]
    assert grouped.high - grouped.low > 2 * (alone.high - alone.low)


def test_the_interval_of_kappa_covers():
    chance, covered = np.random.default_rng(0), 0
    for _ in range(200):
        label = chance.random(40) < 0.5
        found = intervals(np.stack([label ^ (chance.random(40) < 0.15), label], axis=1), "kappa")["kappa"]
        covered += found.low <= 0.7 <= found.high
    assert covered / 200 >= 0.93


@pytest.mark.parametrize(
    ("rate", "wrongly_passed", "wrongly_failed", "count", "widest"),
    [(0.5, 0.2, 0.02, 100, 0.8), (0.95, 0.5, 0.0, 30, 1.1), (0.5, 0.5, 0.5, 50, 1.1), (0.6, 0.9, 0.9, 20, 1.1)],
    ids=["a good but lenient judge", "rare failures", "a useless judge", "a perverse judge"],
)
def test_the_corrected_interval_covers_and_costs_little(rate, wrongly_passed, wrongly_failed, count, widest):
    chance = np.random.default_rng(1)
    label = (chance.random(2000) < rate) * 1.0
    judge = np.where(label, chance.random(2000) >= wrongly_failed, chance.random(2000) < wrongly_passed) * 1.0
    covered, widths = 0, np.zeros(2)
    for _ in range(500):
        sample = chance.choice(2000, count, replace=False)
        found = corrected_mean(label[sample], judge[sample], judge.mean(), 2000)
        covered += found.low <= label.mean() <= found.high
        widths += [each.high - each.low for each in (found, labels_alone(label[sample], 2000))]
    assert covered / 500 >= 0.935
    assert widths[0] / widths[1] <= widest


@given(SAMPLES)
def test_labels_on_every_answer_need_no_judge(rows):
    judge, label = zip(*rows, strict=True)
    found = corrected_mean(label, judge, statistics.mean(judge), len(rows))
    assert (found.low, found.high) == pytest.approx((statistics.mean(label),) * 2)
