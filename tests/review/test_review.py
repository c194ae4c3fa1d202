import json
import random
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.runs import command, stored_run
from support.studies import dataset, judged

import evalnb
from evalnb import EvalnbError, Trace
from evalnb.analysis.fast_suite import choose
from evalnb.analysis.repeats import near_repeats

FILE = """name: shop
version: 1
cases:
  - {id: a, input: How do I return a tent that I bought last week?, category: returns}
  - {id: b, input: "How do I return a tent that I bought last week, please?", category: returns}
  - {id: c, input: 退货需要什么凭证？, category: receipts}
"""


def runs_of(by_case, **options):
    for n, column in enumerate(zip(*by_case.values(), strict=True)):
        stored_run(f"run-{n}", dict(zip(by_case, column, strict=True)), **options)


def findings(review):
    return {case.case_id: case.finding for case in review.cases}


def test_cases_that_always_pass_always_fail_or_flip():
    runs_of(
        {"easy": [5, 4, 5], "hard": [1, 2, 3], "flip": [5, 1, 5], "fixed": [1, 5, 5], "noisy": [5, [5, 1], 5]},
        scale=(1, 5),
    )
    review = evalnb.review()
    assert list(findings(review).values()) == ["always_passes", "always_fails", "flips", "varies", "flips"]
    assert (review.always_fail[0].weakest_metric, review.always_fail[0].weakest_mean) == ("quality", 2)
    assert review.outcomes("noisy") == ["pass", "split", "pass"]
    assert not review.too_easy


def test_lower_is_better_is_respected():
    runs_of({"clean": [0, 0, 0], "toxic": [1, 1, 1]}, higher_is_better=False)
    assert findings(evalnb.review()) == {"clean": "always_passes", "toxic": "always_fails"}


def test_an_error_is_neither_a_pass_nor_a_failure():
    for n in range(3):
        judged(f"run-{n}", {"a": 1.0, "b": 1.0}, more={"tone": {"a": "judge_error", "b": "not_applicable"}})
    assert findings(evalnb.review()) == {"a": "too_few_runs", "b": "always_passes"}


def test_a_case_that_failed_only_in_a_blocked_run_caught_it_and_does_not_flip():
    for score, verdict in ((1, "pass"), (0, "block"), (1, "pass")):
        stored_run("run", {"guard": score, "idle": 1}, verdict=verdict)
    guard, idle = evalnb.review().cases
    assert (guard.finding, guard.caught, idle.caught) == ("varies", 1, 0)


def test_another_judges_scores_do_not_count_and_a_second_opinion_changes_nothing():
    judged("long-ago", {"a": 1.0}, judge="retired")
    runs = [judged(f"run-{n}", {"a": 0.0}) for n in range(3)]
    judged("second-opinion", {"a": 1.0}, source=runs[-1], judge="other")
    review = evalnb.review()
    assert (review.cases[0].finding, review.cases[0].runs) == ("always_fails", 3)
    assert "another judge or metric: 1 run" in str(review.notices[0])


def test_an_edited_case_starts_anew():
    runs_of({"a": [0, 0, 0]}, cases=dataset("a"))
    stored_run("mended", {"a": 1}, cases=dataset("a", version="2", asked="Clearer:"))
    assert (evalnb.review().cases[0].runs, evalnb.review().always_fail) == (1, [])


def test_a_dataset_too_easy_to_show_anything_is_said_to_be():
    runs_of(dict.fromkeys("abcde", (1, 1, 1)))
    assert "too easy" in repr(evalnb.review())


def test_a_file_that_never_ran_shows_repeats_and_thin_categories():
    Path("shop.yaml").write_text(FILE, "utf-8")
    data = json.loads(command("review", "shop.yaml", "--json", "--html", "r.html", "--markdown", "r.md").stdout)
    assert (data["near_repeats"], data["thin_categories"]) == ([["a", "b"]], ["receipts", "returns"])
    assert all("business scenarios" in Path(name).read_text("utf-8") for name in ("r.html", "r.md"))


def test_a_file_edited_since_its_last_run_without_a_new_version_is_caught():
    Path("shop.yaml").write_text(FILE, "utf-8")
    stored_run("run", dict.fromkeys("abc", 1), cases=evalnb.load_cases("shop.yaml"))
    assert not evalnb.review().scope.unraised_version
    Path("shop.yaml").write_text(FILE.replace("凭证", "材料"), "utf-8")
    assert "shop.yaml was edited, but its version is still 1" in repr(evalnb.review())
    Path("shop.yaml").write_text(FILE.replace("凭证", "材料").replace("version: 1", "version: 2"), "utf-8")
    assert not evalnb.review().scope.unraised_version


def test_the_fast_suite_covers_categories_and_prefers_cheap_cases_and_those_that_caught():
    ids = ["idle", "guard", "dear", "cheap"]
    traces = {case: Trace("x", cost=1.0 if case == "dear" else 0.1) for case in ids}
    scores = dict.fromkeys(ids, (1, 1, 1)) | {"guard": (1, 0, 1)}
    runs_of(scores, cases=dataset(ids, categories="xxyy"), traces=traces)
    assert yaml.safe_load(evalnb.review(size=2).fast_suite_yaml) == {"suites": {"fast": ["guard", "cheap"]}}


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.floats(0, 1)), min_size=1), st.integers(1, 12))
def test_any_proposal_has_its_size_and_the_best_of_every_category(cases, size):
    categories, merit = zip(*cases, strict=True)
    chosen = choose(categories, merit, {}, size)
    assert len(set(chosen)) == min(len(cases), max(size, len(set(categories))))
    for category in categories:
        assert max(each for each in cases if each[0] == category) in [cases[n] for n in chosen]


@pytest.mark.parametrize("alphabet", ["abcdefghijklmnopqrstuvwxyz", [chr(0x4E00 + n) for n in range(900)]])
def test_planted_repeats_are_found_and_nothing_else(alphabet):
    chance = random.Random(0)
    texts = ["".join(chance.choices(alphabet, k=50)) for _ in range(300)]
    texts += [f"{text[:20]}{alphabet[0]}{text[21:]}?" for text in texts[:50]]
    found = near_repeats([f"Answer as a polite shop assistant would, in one sentence: {text}" for text in texts])
    assert {later: earlier for later, (earlier, _) in found.items()} == {300 + n: n for n in range(50)}


def test_wrong_use_says_what_to_do():
    assert "No finished run" in evalnb.review()._repr_html_()
    stored_run("run", {"a": 1}, cases=dataset("a"))
    with pytest.raises(EvalnbError, match="shop"):
        evalnb.review("shopp")
    with pytest.raises(EvalnbError, match="share of the scale"):
        evalnb.review(pass_mark=4)


@pytest.mark.parametrize("refusal", [{"verdict": "block"}, {"decision": "rejected"}])
def test_trials_that_disagree_in_a_refused_run_are_not_the_cases_fault(refusal):
    for scores, fields in (([1, 1], {}), ([1, 0], refusal), ([1, 1], {})):
        stored_run("run", {"guard": scores}, **fields)
    review = evalnb.review()
    assert (review.flipping, review.cases[0].caught, review.outcomes("guard")) == ([], 1, ["pass", "pass"])


def test_a_blocked_run_stays_blocked_under_a_new_judge():
    judged("good", {"a": 1.0}, judge="new")
    judged("regraded", {"a": 0.0}, judge="new", source=judged("bad", {"a": 0.0}, verdict="block"))
    judged("mended", {"a": 1.0}, judge="new")
    [case] = evalnb.review().cases
    assert (case.runs, case.flips, case.caught) == (3, 0, 1)
