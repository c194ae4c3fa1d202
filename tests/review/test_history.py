import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.runs import command, stored_run
from support.studies import dataset, judged

import evalnb
from evalnb import EvalnbError, Trace


def means(history, metric="quality"):
    frame = history.to_frame()
    return frame[frame["metric"] == metric][["name", "line", "mean"]].values.tolist()


def test_trends_by_metric_category_and_case_with_cost_and_latency():
    for name, score, seconds in (("one", 1.0, 2.0), ("two", 0.5, 1.0)):
        traces = {case: Trace("x", latency=seconds, cost=0.01) for case in "ab"}
        stored_run(name, {"a": score, "b": 0.0}, cases=dataset("ab", categories="xy"), traces=traces)
    history = evalnb.history(cases=True)
    assert means(history) == [["one", 1, 0.5], ["two", 1, 0.25]]
    assert means(history, "latency") == [["one", 1, 2.0], ["two", 1, 1.0]]
    assert means(history, "cost") == [["one", 1, 0.01], ["two", 1, 0.01]]
    assert history.by_category().query("category == 'x'")["mean"].tolist() == [1.0, 0.5]
    assert history.by_case().query("case_id == 'a'")["value"].tolist() == [1.0, 0.5]
    assert history.case_trends(history.tracks[0]) == {("a", "quality"): [1.0, 0.5]}


def test_changes_of_baseline_judge_dataset_and_model_are_marked():
    first = judged("one", {"a": 1.0}, cases=dataset("a"), traces={"a": Trace("x", model="m-1")})
    evalnb.promote(first, note="release")
    judged("two", {"a": 1.0}, cases=dataset("a"), judge="strict")
    judged("three", {"a": 1.0, "b": 1.0}, cases=dataset("ab", version="2"), judge="strict")
    judged("four", {"a": 1.0}, cases=dataset("ab", version="2"), judge="strict", traces={"a": Trace("x", model="m-2")})
    history = evalnb.history()
    assert history.changes()[["kind", "what"]].values.tolist() == [
        ["baseline", "one was promoted by hand: release"],
        ["judge", "quality: judged by strict, no longer usual."],
        ["dataset", "Version 1 to 2; 1 to 2 cases."],
        ["model", "The system answered as m-2, no longer m-1."],
    ]
    assert [line for _, line, _ in means(history)] == [1, 2, 2, 2]
    assert history.notices == []


def test_a_dataset_edited_under_one_version_is_caught():
    stored_run("one", {"a": 1.0}, cases=dataset("a"))
    stored_run("two", {"a": 1.0}, cases=dataset("a", asked="Now otherwise:"))
    assert "shop was edited, but its version is still 1" in command("history").stdout
    assert evalnb.history().changes()["unversioned"].tolist() == [True]


def test_a_slow_slide_shows_although_each_baseline_was_refreshed():
    for n, score in enumerate((0.9, 0.87, 0.84)):
        evalnb.promote(stored_run(f"night-{n}", {"a": score}))
    assert "quality is 0.06 worse than the best baseline so far (night-0" in repr(evalnb.history())


def test_regrading_old_answers_adds_no_point_and_adopts_no_judge():
    old = judged("old", {"a": 0.2})
    judged("new", {"a": 0.9})
    judged("nightly-check", {"a": 0.3}, source=old)
    judged("second-opinion", {"a": 0.6}, source=old, judge="other")
    history = evalnb.history()
    assert means(history) == [["old", 1, 0.2], ["new", 1, 0.9], ["second-opinion", 2, 0.6]]
    assert history.tracks[0].latest["quality"].values == [0.2, 0.9]
    assert history.changes().empty


def test_a_baseline_regraded_for_a_new_judge_is_not_the_latest_score():
    old = judged("old", {"a": 0.2})
    judged("new", {"a": 0.9}, judge="other")
    judged("old-regraded", {"a": 0.3}, source=old, judge="other")
    assert evalnb.history().tracks[0].latest["quality"].values == [0.3, 0.9]


def test_partial_and_unfinished_runs_are_counted_but_not_drawn():
    stored_run("whole", {"a": 1.0, "b": 0.0}, cases=dataset("ab"))
    stored_run("trying", {"a": 1.0}, cases=dataset("ab")[:1])
    stored_run("killed", {"a": 1.0, "b": 1.0}, cases=dataset("ab")).update(status="incomplete")
    history = evalnb.history()
    assert means(history) == [["whole", 1, 0.5]]
    assert str(history.notices[0]) == "Left out: 1 run on part of a suite, 1 run unfinished."


def test_folders_are_the_only_truth(project):
    runs = [stored_run(name, {"a": 1.0}) for name in ("one", "two", "three")]
    before = sorted(project.rglob("*"))
    assert len(means(evalnb.history())) == 3
    assert sorted(project.rglob("*")) == before
    shutil.rmtree(runs[0].folder)
    (runs[1].folder / "run.json").write_text("{", "utf-8")
    (runs[2].folder / "scores.jsonl").write_text("never read\nnor this\n", "utf-8")
    with pytest.warns(UserWarning, match="damaged"):
        assert means(evalnb.history()) == [["three", 1, 1.0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suite": "ful"}, "full"),
        ({"metrics": "qualty"}, "quality"),
        ({"last": 0}, "1 or more"),
        ({"cases": "z"}, "'z'"),
    ],
)
def test_a_mistyped_choice_is_an_error(options, message):
    stored_run("one", {"a": 1.0})
    with pytest.raises(EvalnbError, match=message):
        repr(evalnb.history(**options))


def test_an_empty_project_has_an_empty_history():
    history = evalnb.history(cases=True)
    assert "No finished run" in history._repr_html_()
    assert history.to_frame().empty and history.by_case().empty and history.by_category().empty


def test_every_format_shows_the_same_number_and_keeps_names_as_text():
    for score in (0.25, 0.875):
        stored_run("=<b>|x", {"a": score}, cases=dataset("a", categories=["<i>|"]))
    done = command("history", "--json", "--html", "h.html", "--markdown", "h.md")
    assert json.loads(done.stdout)["suites"][0]["metrics"]["quality"][0]["mean"] == [0.25, 0.875]
    for text in (Path(name).read_text("utf-8") for name in ("h.html", "h.md")):
        assert "0.875" in text and "&lt;i&gt;" in text and "<b>" not in text
    assert pd.read_csv(evalnb.history().save("h.csv"))["mean"].tolist() == [0.25, 0.875]
    assert pd.read_excel(evalnb.history().save("h.xlsx"))["mean"].tolist() == [0.25, 0.875]
    with pytest.raises(EvalnbError, match=r"\.html"):
        evalnb.history().save("h.pdf")
