import pytest
from support.runs import stored_run

import evalnb
from evalnb import Case, EvalnbError
from evalnb.analysis.verdicts import Rule
from evalnb.gating.rules import load_rules, parse_rules


def test_the_shipped_rules_apply_without_a_file():
    rules = load_rules()
    assert len(rules) == 11
    assert rules[0] == Rule("faithfulness", "threshold", 0.7, "block", None, "Invented facts cost trust.")
    assert rules[-1] == Rule("response_quality", "max_case_delta", -1.0)


@pytest.mark.parametrize(
    "text",
    [
        "gates:\n  - {metric: quality, max_delta: -0.05, mode: warn}",
        "- {metric: quality, max_delta: -5e-2, mode: warn}",
        "Gates:\n  -\n  - Metric: quality\n    Max-Delta: '-0.05'\n    Mode: WARN",
    ],
)
def test_rules_are_read_as_people_type_them(text):
    assert parse_rules(text, "rules.yaml") == [Rule("quality", "max_delta", -0.05, "warn")]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"metric": "faithfullness", "threshold": 0.7}, "Did you mean 'faithfulness'"),
        ({"metric": "quality", "treshold": 0.7}, "rule 1.*threshold"),
        ({"metric": "quality"}, "rule 1: quality has no limit"),
        ({"metric": "quality", "threshold": float("nan")}, "not a finite number"),
        ({"metric": "quality", "threshold": 3, "mode": "blok"}, "block or warn"),
        ({"metric": "quality", "threshold": 3, "category": "refnds"}, "Did you mean 'refunds'"),
        ({"metric": "quality", "threshold": 0.7}, "can never be crossed"),
        ({"metric": "quality", "max_delta": -5}, "can never be crossed"),
    ],
)
def test_a_rule_that_would_guard_nothing_is_an_error(rule, message):
    run = stored_run("new", {"a": 4}, scale=(1, 5), cases=[Case("a", "?", category="refunds")])
    with pytest.raises(EvalnbError, match=message):
        evalnb.gate(run, rules=[rule])


def test_a_missing_rules_file_is_an_error():
    with pytest.raises(EvalnbError, match=r"gates\.yml"):
        load_rules("gates.yml")


def test_another_tools_spelling_of_a_metric_is_still_ruled():
    assert evalnb.gate(stored_run("new", {"a": 0.1}, metric="Answer Relevancy")).status == "block"


def test_a_limit_without_its_minus_sign_means_the_same():
    baseline = stored_run("base", {"a": 0.8})
    rules = [{"metric": "quality", "max_delta": 0.05}]
    statuses = [
        evalnb.gate(stored_run("new", {"a": each}), baseline=baseline, rules=rules).status for each in (0.8, 0.7)
    ]
    assert statuses == ["pass", "block"]
