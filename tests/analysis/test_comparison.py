import json

import pytest
from support.gates import named, said
from support.runs import stored_run

import evalnb
from evalnb import Case, Cases, EvalnbError


def compared(before, after, **options):
    return evalnb.compare(stored_run("base", before, **options), stored_run("new", after, **options))


def test_cases_come_worst_first_under_the_means():
    comparison = compared(named([5, 4, 2, 5]), named([5, 3, 2, 1]), scale=(1, 5))
    summary = comparison.summary().loc["quality"]
    assert summary[["baseline", "candidate", "delta", "paired", "worst_case"]].tolist() == [4, 2.75, -1.25, 4, "c3"]
    assert summary["se"] == pytest.approx(0.9465, abs=1e-4)
    assert comparison.to_frame()[["case_id", "delta"]].to_numpy().tolist()[:2] == [["c3", -4], ["c1", -1]]


def test_where_lower_is_better_a_rise_is_the_regression():
    comparison = compared({"a": 0.1, "b": 0.5}, {"a": 0.9, "b": 0.4}, higher_is_better=False)
    assert [(case.case_id, case.state) for case in comparison.cases] == [("a", "regressed"), ("b", "improved")]
    assert comparison.metrics["quality"].direction == "worse"


def test_two_of_ten_regressing_claims_nothing_about_other_cases():
    comparison = compared(named([1] * 10), named([0, 0] + [1] * 8))
    assert comparison.metrics["quality"].p_value == 0.5
    assert "worse on these 10 cases (1.00 to 0.80); too few to say it holds in general" in said(comparison)


def test_six_of_ten_regressing_is_likely_to_hold_in_general():
    comparison = compared(named([1] * 10), named([0] * 6 + [1] * 4))
    assert comparison.metrics["quality"].p_value == 0.03125
    assert "likely on others like them" in said(comparison)


def test_a_small_change_on_many_cases_is_not_put_down_to_too_few():
    assert "could go either way" in said(compared(named([1, 0] * 150), named([0, 1] * 40 + [0, 0] * 9 + [1, 0] * 101)))


def test_a_slight_change_inside_its_interval_is_about_the_same():
    assert "about the same on these 10 cases (0.90 to 0.89)" in said(
        compared(named([0.9] * 10), named([0.8] + [0.9] * 9))
    )


def test_the_case_is_the_unit_and_not_the_trial():
    once, often = (compared(named([[1] * n] * 4), named([[0] * n, [1] * n] * 2)).metrics["quality"] for n in (1, 5))
    assert (often.paired, often.units, often.low, often.se) == (4, 4, once.low, once.se)


def test_cases_on_one_document_count_once():
    cases = [Case(f"c{number}", f"{number}?", group=f"document {number // 6}") for number in range(12)]
    alone, grouped = (
        compared(named([1] * 12), named([0] * 6 + [1] * 6), cases=each).metrics["quality"] for each in (None, cases)
    )
    assert (alone.units, alone.general, grouped.units, grouped.general, grouped.p_value) == (12, True, 2, False, 1)


def test_intervals_widen_with_the_number_of_categories_shown():
    def first_category(count):
        cases = [Case(f"c{number}", f"{number}?", category=f"k{number // 10}") for number in range(10 * count)]
        scores = named([0] * 5 + [1] * (10 * count - 5))
        return compared(named([1] * 10 * count), scores, cases=cases).by_category().iloc[0]

    alone, among_many = first_category(1), first_category(20)
    assert (alone.delta, alone.general) == (-0.5, True)
    assert (among_many.category, among_many.delta, among_many.general) == ("k0", -0.5, False)


def test_a_smaller_effect_needs_more_cases():
    comparison = compared(named([1, 0, 1, 1] * 10), named([0, 1, 1, 1] * 10))
    assert comparison.cases_needed("quality", 0.05) == pytest.approx(7.85 * 0.5128 / 0.05**2, rel=0.02)
    assert comparison.cases_needed("quality", -0.2) < 120


def test_five_cases_compare_with_a_full_baseline():
    found = compared(named([0.5] * 5 + [1] * 20), named([0.5] * 5)).metrics["quality"]
    assert (found.baseline, found.delta, found.paired, found.unpaired) == (0.5, 0, 5, 20)


def test_the_order_of_cases_does_not_matter():
    scores = named([0.1, 0.2, 0.7, 0.3])
    comparison = compared(scores, dict(reversed(scores.items())))
    assert {case.delta for case in comparison.cases} == {comparison.metrics["quality"].delta} == {0}


def test_duplicate_ids_are_rejected_at_load(project):
    (project / "cases.csv").write_text("id,input\na,one\na,two\n")
    for load in (lambda: evalnb.load_cases("cases.csv"), lambda: Cases([Case("a", "one"), Case("a", "two")])):
        with pytest.raises(EvalnbError, match="'a'"):
            load()


@pytest.mark.parametrize("edited", [Case("a", "Another?", "Yes."), Case("a", "This?", "No.")])
def test_an_edited_case_is_marked_and_not_paired(edited):
    before = stored_run("base", {"a": 1}, cases=[Case("a", "This?", "Yes.")])
    comparison = evalnb.compare(before, stored_run("new", {"a": 0}, cases=[edited]))
    assert [(case.state, case.delta) for case in comparison.cases] == [("edited", None)]
    assert "edited since the baseline" in said(comparison)


def test_several_candidates_share_one_baseline():
    comparison = evalnb.compare(*(stored_run(name, {"a": score}) for name, score in {"a": 1, "b": 0.5, "c": 0}.items()))
    assert comparison.summary()[["run", "delta"]].to_numpy().tolist() == [["b", -0.5], ["c", -1]]
    assert len(json.loads(json.dumps(comparison.to_data(), allow_nan=False))["comparisons"]) == 2


def test_the_prompt_leads_what_differs():
    before = stored_run("base", {"a": 1}, params={"top_k": 3, "prompt": "Be helpful."})
    after = stored_run("new", {"a": 1}, params={"top_k": 5, "prompt": "Be a chef."})
    found = evalnb.compare(before, after).differences
    assert [(each.kind, each.candidate) for each in found[:2]] == [("prompt", "Be a chef."), ("parameter", 5)]


def test_two_files_do_not_differ_merely_by_their_names(project):
    for name in ("old.csv", "new.csv"):
        (project / name).write_text("id,quality\na,1\nb,0\n")
    assert evalnb.compare("old.csv", "new.csv").differences == []


def test_a_renamed_metric_still_shows_its_fall():
    before, after = (stored_run("run", named([score] * 2), metric=name) for name, score in (("old", 1), ("new", 0.25)))
    notices = " ".join(notice.en for notice in evalnb.compare(before, after).notices)
    assert f"Only run ({before.id[-6:]}) has old (1.00)" in notices
    assert "has new (0.25)" in notices
