import json
import shutil
import subprocess
import sys

import pytest
from support.runs import command, stored_run

import evalnb
from evalnb import Case, Cases, EvalnbError
from evalnb.runs.baselines import promotions


def test_each_suite_has_its_own_baseline():
    with pytest.raises(EvalnbError, match=r"no baseline yet.*evalnb baseline promote"):
        evalnb.load_run("baseline")
    fast, weather = stored_run("a", {"a": 1}, suite="fast"), stored_run("b", {"a": 1}, suite="weather")
    evalnb.promote(fast)
    assert evalnb.load_run("baseline").id == fast.id

    evalnb.promote(weather)
    assert evalnb.load_run("baseline", suite="fast").id == fast.id
    with pytest.raises(EvalnbError, match=r"fast, weather. Name the suite"):
        evalnb.load_run("baseline")


def test_rolling_back_twice_goes_back_twice_and_nothing_is_overwritten():
    runs = [stored_run(name, {"a": 1}) for name in "abc"]
    for run in runs:
        evalnb.promote(run)

    assert [evalnb.rollback().name for _ in range(2)] == ["b", "a"]
    with pytest.raises(EvalnbError, match="no baseline before"):
        evalnb.rollback()
    evalnb.rollback(to="c")
    assert evalnb.load_run("baseline").name == "c"
    assert [promotion.name for promotion in promotions()] == list("abcbac")
    with pytest.raises(EvalnbError, match="never was the baseline"):
        evalnb.rollback(to=stored_run("d", {"a": 1}))


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: stored_run("a", {"a": 0}, verdict="block"), "blocked"),
        (lambda: stored_run("a", {"a": "system_error"}), "no scores"),
        (lambda: stored_run("a", {"a": 1}, cases=Cases([Case("a", "q"), Case("b", "q")])[:1]), "only some"),
        (lambda: stored_run("a", {"a": 1}, decision="rejected"), "rejected"),
    ],
)
def test_a_doubtful_run_is_promoted_only_with_a_recorded_reason(make, said):
    run = make()
    with pytest.raises(EvalnbError, match=f"{said}.*--override"):
        evalnb.promote(run, override=" ")
    evalnb.promote(run, override="The old answers were wrong.")
    assert promotions()[0].override == "The old answers were wrong."


def test_a_run_from_elsewhere_is_copied_so_that_the_baseline_outlives_it(project):
    elsewhere = shutil.move(stored_run("a", {"a": 1}).folder, project / "download")
    evalnb.promote(elsewhere)
    shutil.rmtree(elsewhere)
    assert evalnb.load_run("baseline").scores[0].value == 1


def test_promotions_made_at_once_are_all_kept():
    runs = [stored_run(name, {"a": 1}) for name in "abcd"]
    processes = [subprocess.Popen([sys.executable, "-m", "evalnb", "baseline", "promote", run.id]) for run in runs]
    assert [process.wait() for process in processes] == [0] * 4
    assert sorted(promotion.name for promotion in promotions()) == list("abcd")
    assert evalnb.load_run("baseline").id == promotions()[-1].run


def test_the_command_promotes_lists_and_rolls_back():
    first, second = stored_run("first", {"a": 1}), stored_run("second", {"a": 0}, verdict="block")
    assert command("baseline", "promote", "first", "--note", "release 1.0").returncode == 0
    refused = command("baseline", "promote", "latest")
    assert (refused.returncode, "Traceback" in refused.stderr, "blocked" in refused.stderr) == (2, False, True)
    assert command("baseline", "promote", "latest", "--override", "agreed").returncode == 0
    assert first.id in command("baseline", "rollback").stdout

    listed = json.loads(command("baseline", "list", "--json").stdout)
    assert [(row["run"], row["how"]) for row in listed] == [
        (first.id, "rollback"),
        (second.id, "manual"),
        (first.id, "manual"),
    ]
    assert "release 1.0" in command("baseline", "list").stdout


def answered(name=None, case="a"):
    cases = evalnb.Cases([evalnb.Case(case, "A?", "yes")], name=name)
    return evalnb.evaluate(lambda case: "no", cases, metrics=["exact_match"])


def test_regrading_a_blocked_run_does_not_clear_it():
    blocked = answered()
    assert evalnb.gate(blocked, rules=[{"metric": "exact_match", "threshold": 1}]).status == "block"
    with pytest.raises(evalnb.EvalnbError, match=f"regrades the answers of {blocked.id}"):
        evalnb.promote(evalnb.grade(evalnb.grade(blocked, metrics=["token_f1"]), metrics=["contains"]))
    evalnb.promote(blocked, override="Known.")
    assert evalnb.promote(evalnb.grade(blocked, metrics=["token_f1"])).override is None


def test_a_run_without_its_answers_is_no_baseline():
    (answered().folder / "traces.jsonl").unlink()
    with pytest.raises(evalnb.EvalnbError, match="without its answers"):
        evalnb.promote("latest")


def test_a_run_of_another_dataset_does_not_displace_the_baseline():
    evalnb.promote(answered("shop"))
    evalnb.promote(answered("shop, renamed"))
    with pytest.raises(evalnb.EvalnbError, match="baseline of shop, renamed"):
        evalnb.promote(answered("weather", case="b"))


def test_a_kept_run_outlives_pruning_though_it_was_then_rejected():
    kept, other = answered(), answered()
    kept.keep("Evidence.")
    for run in (kept, other):
        run.reject("Not taken.")
    assert [run.id for run in evalnb.prune(older_than=0, keep_last=0, delete=True).pruned] == [other.id]


def test_a_case_may_leave_one_suite_with_a_reason():
    def fast(ids, **more):
        data = {"suites": {"fast": ids}, "cases": [{"id": n, "input": n, "reference": n} for n in "ab"], **more}
        return evalnb.evaluate(str, evalnb.load_cases(data, suite="fast"), metrics=["exact_match"])

    base, rules = fast(["a", "b"]), [{"metric": "exact_match", "max_delta": 0}]
    assert evalnb.gate(fast(["a"]), base, rules).status == "undecided"
    verdict = evalnb.gate(fast(["a"], retired={"fast": {"b": "Too easy."}}), base, rules)
    assert (verdict.status, "b (Too easy.)" in verdict.sentence.en) == ("warn", True)
    with pytest.raises(evalnb.EvalnbError, match="Did you mean 'fast'"):
        fast(["a"], retired={"fats": {"b": "Too easy."}})
