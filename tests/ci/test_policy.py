from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from support.runs import stored_run

from evalnb import Case, Cases, gate, promote
from evalnb.gating.promotion import decide_promotion, due
from evalnb.project.config import BaselineConfig
from evalnb.records.wording import Text

POLICY = BaselineConfig()
OLD = Text("it is old", "太旧")
RULES = [{"metric": "quality", "max_delta": -0.5}]


def verdict_on(before, after, rules=RULES, **options):
    return gate(stored_run("new", after, **options), baseline=stored_run("base", before, **options), rules=rules)


@pytest.mark.parametrize(
    ("before", "after", "options", "promoted"),
    [
        (0.80, 0.83, {}, True),
        (0.80, 0.82, {}, False),
        (0.80, 0.79, {}, False),
        (4.0, 4.05, {"scale": (1, 5)}, False),
        (4.0, 4.1, {"scale": (1, 5)}, True),
        (0.5, 0.4, {"higher_is_better": False}, True),
        (0.4, 0.5, {"higher_is_better": False}, False),
        (10, 900, {"scale": None}, False),
    ],
)
def test_a_gain_counts_on_a_scale_of_one_and_in_the_metrics_direction(before, after, options, promoted):
    assert decide_promotion(verdict_on({"a": before}, {"a": after}, **options), POLICY, None).promote is promoted


@pytest.mark.parametrize(
    ("after", "why"),
    [({"a": 0, "b": 0}, "blocked"), ({"a": 1}, "undecided"), ({"a": 0.9, "b": "judge_error"}, "undecided")],
)
def test_a_blocked_or_undecided_run_is_never_promoted_however_old_the_baseline(after, why):
    decision = decide_promotion(verdict_on({"a": 1, "b": 1}, after), POLICY, OLD)
    assert not decision.promote and why in decision.reason.en


def test_a_partial_or_unfinished_run_is_never_promoted():
    partial = verdict_on({"a": 0}, {"a": 1}, cases=Cases([Case("a", "question")], partial=True))
    assert "only some of the cases" in decide_promotion(partial, POLICY, OLD).reason.en
    (unfinished := stored_run("new", {"a": 1})).update(status="incomplete")
    assert not decide_promotion(gate(unfinished, baseline=None, rules=RULES), POLICY, OLD).promote


def test_a_run_past_a_blocking_limit_within_noise_is_not_green():
    verdict = verdict_on({"a": [1, 0, 1, 0, 1]}, {"a": [1, 0, 0, 0, 1]}, [{"metric": "quality", "max_delta": -0.1}])
    assert verdict.status == "warn" and not decide_promotion(verdict, POLICY, OLD).promote


@pytest.mark.parametrize(("second", "promoted"), [(1, True), ("not_applicable", True), ("system_error", False)])
def test_a_first_baseline_has_a_score_for_every_case(second, promoted):
    verdict = gate(stored_run("first", {"a": 1, "b": second}), baseline=None, rules=RULES)
    assert decide_promotion(verdict, POLICY, due(None, POLICY)).promote is promoted


@pytest.mark.parametrize(("days", "expected"), [(29.9, False), (30.1, True)])
def test_a_baseline_is_due_after_thirty_days(days, expected):
    promotion = replace(promote(stored_run("base", {"a": 1})), promoted=datetime.now(UTC) - timedelta(days=days))
    assert bool(due(promotion, POLICY)) is expected
