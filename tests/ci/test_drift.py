import random

import pytest
from support.runs import stored_run

from evalnb import gate
from evalnb.gating.drift import attribution, judge_shifts

RULES = [{"metric": "quality", "max_delta": -0.05}, {"metric": "quality", "threshold": 0.7}]


def steady(value, cases=8):
    return {f"case-{n}": [value] * 5 for n in range(cases)}


def shifts(first, second):
    return judge_shifts(stored_run("first", first), stored_run("second", second))


@pytest.mark.parametrize(
    ("regraded", "tonight", "words"),
    [
        (0.9, 0.9, "Neither the system nor the judge"),
        (0.9, 0.6, "The system moved, and the judge did not"),
        (0.8, 0.8, "The judge moved, and the system did not"),
        (0.6, 0.6, "The judge moved, and the system did not"),
        (0.8, 0.5, "Both"),
        (1.0, 0.9, "Both"),
        (0.9, "system_error", "whether the system did is undecided"),
    ],
)
def test_frozen_answers_tell_the_judge_from_the_system(regraded, tonight, words):
    baseline, again = stored_run("baseline", steady(0.9)), stored_run("again", steady(regraded))
    verdict = gate(stored_run("tonight", steady(tonight)), baseline=again, rules=RULES)
    assert words in attribution(verdict, judge_shifts(baseline, again)).en


def test_a_judge_that_turns_on_one_case_is_seen():
    assert shifts(steady(1), steady(1) | {"case-0": [0] * 5})


def test_a_judges_errors_are_no_shift():
    assert not shifts(steady(1), steady("judge_error"))
    assert not shifts(steady(1) | {"case-0": [0] * 5}, steady(1) | {"case-0": ["judge_error"] * 5})


def test_a_noisy_judge_is_seldom_blamed_until_it_shifts():
    dice = random.Random(1)

    def grading(lenience):
        return {f"case-{n}": [float(dice.random() < lenience) for _ in range(5)] for n in range(16)}

    first = [stored_run("first", grading(0.85)) for _ in range(10)]
    same, harsh = ([stored_run("second", grading(lenience)) for _ in range(10)] for lenience in (0.85, 0.5))
    assert sum(bool(judge_shifts(old, new)) for old in first for new in same) <= 2
    assert sum(bool(judge_shifts(old, new)) for old in first for new in harsh) >= 90
