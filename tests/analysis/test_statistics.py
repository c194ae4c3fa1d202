import math
from random import Random
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalnb import EvalnbError
from evalnb.analysis.distributions import beta_cdf, t_critical, t_tail
from evalnb.analysis.phrases import number, signed_ends
from evalnb.analysis.statistics import (
    cases_needed,
    mean_estimate,
    paired_estimate,
    pass_all,
    pass_any,
    room_to_move,
    sign_test,
)

DELTAS = st.lists(st.integers(-100, 100).map(lambda each: each / 100), min_size=2, max_size=40)


@given(st.floats(1e-9, 0.4), st.integers(1, 200_000))
def test_student_tails_agree_with_scipy(tail, freedom):
    assert t_critical(tail, freedom) == pytest.approx(stats.t.isf(tail, freedom), rel=1e-6)
    assert t_tail(-1.5, freedom) == pytest.approx(stats.t.sf(-1.5, freedom))


@given(st.floats(0, 1), st.floats(0.5, 5000), st.floats(0.5, 5000))
def test_the_beta_function_agrees_with_scipy(x, a, b):
    assert beta_cdf(x, a, b) == pytest.approx(stats.beta.cdf(x, a, b), abs=1e-9)


@given(st.integers(1, 3000), st.integers(0, 3000))
def test_the_sign_test_is_exact(worse, better):
    assert sign_test(worse, better) == pytest.approx(stats.binomtest(worse, worse + better).pvalue, abs=1e-9)


@given(st.integers(0, 40), st.integers(1, 40))
def test_a_pass_rate_gets_the_wilson_interval(passes, failures):
    found = mean_estimate([1.0] * passes + [0.0] * failures, scale=(0, 1))
    expected = stats.binomtest(passes, passes + failures).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 20), st.integers(0, 20), st.integers(2, 40))
def test_paired_pass_or_fail_gets_the_bonett_price_interval(worse, better, same):
    count = worse + better + same + 2
    up, down = (better + 1) / count, (worse + 1) / count
    reach = stats.norm.isf(0.025) * math.sqrt((up + down - (up - down) ** 2) / count)
    found = paired_estimate([-1.0] * worse + [1.0] * better + [0.0] * same, span=1)
    assert (found.low, found.high) == pytest.approx((max(-1, up - down - reach), min(1, up - down + reach)))


@given(DELTAS)
def test_an_interval_holds_its_mean_and_follows_the_scale_and_sign(deltas):
    found, scaled = paired_estimate(deltas, span=1), paired_estimate([-4 * each for each in deltas], span=4)
    assert -1 <= found.low <= found.mean <= found.high <= 1
    assert found.low < found.high
    assert (scaled.low, scaled.high) == pytest.approx((-4 * found.high, -4 * found.low))
    assert found.se == pytest.approx(stdev(deltas) / math.sqrt(len(deltas)))


@given(DELTAS, st.sampled_from([1, None]))
def test_copies_of_a_case_in_one_group_add_no_certainty(deltas, span):
    alone = paired_estimate(deltas, span=span)
    copied = paired_estimate(deltas * 5, span=span, groups=list(range(len(deltas))) * 5)
    assert (copied.units, copied.low, copied.high) == pytest.approx((len(deltas), alone.low, alone.high))


@given(st.integers(1, 12), st.floats(0, 1), st.data())
def test_pass_at_k_and_pass_hat_k_are_unbiased(trials, rate, data):
    k = data.draw(st.integers(1, trials))
    chances = {
        passes: math.comb(trials, passes) * rate**passes * (1 - rate) ** (trials - passes)
        for passes in range(trials + 1)
    }
    for estimate, truth in ((pass_all, rate**k), (pass_any, 1 - (1 - rate) ** k)):
        assert sum(chance * estimate(passes, trials, k) for passes, chance in chances.items()) == pytest.approx(truth)


@pytest.mark.parametrize("count", [10, 30, 100])
def test_intervals_cover_when_rare_large_moves_decide_the_mean(count):
    random = Random(count)
    samples = ([random.gauss(0, 0.01) - 0.9 * (random.random() < 0.05) for _ in range(count)] for _ in range(1000))
    assert fmean((found := paired_estimate(each, span=1)).low <= -0.045 <= found.high for each in samples) >= 0.94


@pytest.mark.parametrize("lapses", [0.02, 0.05, 0.1, 0.2])
def test_intervals_cover_lapses_from_the_middle_of_a_scale(lapses):
    random, covered = Random(lapses), []
    for _ in range(500):
        before = [random.uniform(2.5, 4.5) for _ in range(30)]
        after = [1 if random.random() < lapses else score + random.uniform(-0.5, 0.5) for score in before]
        deltas = [new - old for old, new in zip(before, after, strict=True)]
        found = paired_estimate(deltas, span=4, room=room_to_move(before + after, (1, 5)))
        covered.append(found.low <= -2.5 * lapses <= found.high)
    assert fmean(covered) >= 0.94
    assert room_to_move([0, 1, 1], (0, 1)) == 1


def test_so_many_cases_as_are_needed_show_the_effect_four_times_in_five():
    random, count = Random(0), cases_needed(0.1, 0.3, room=1)
    shown = fmean(paired_estimate([random.gauss(0.1, 0.3) for _ in range(count)], span=1).low > 0 for _ in range(1000))
    assert shown == pytest.approx(0.8, abs=0.04)
    with pytest.raises(EvalnbError, match="other than 0"):
        cases_needed(0, 0.3)


def test_numbers_on_two_sides_of_a_limit_never_look_alike():
    assert [number(0.6999, apart_from=0.7), number(0.7, apart_from=0.6999), number(4)] == ["0.6999", "0.70", "4.00"]


def test_the_ends_of_an_interval_have_the_same_decimals():
    assert [signed_ends(-0.08, -0.00067), signed_ends(-0.5, 0.25)] == [("-0.0800", "-0.0007"), ("-0.50", "+0.25")]
