import json
from pathlib import Path

import pandas as pd
import pytest
from support.runs import command, stored_run
from support.studies import judged

import evalnb
from evalnb import Case, EvalnbError, Trace
from evalnb.analysis.agreement import measured_agreement
from evalnb.analysis.judge_check import Confusion
from evalnb.runs.labels import read_labels

TRUTH = {f"c{n:02}": float(n % 2) for n in range(60)}
LENIENT = {case: 1.0 if n < 24 else value for n, (case, value) in enumerate(TRUTH.items())}


def test_agreement_the_confusion_matrix_and_the_disagreements():
    run = judged("run", LENIENT | {"c59": "judge_error"})
    assert evalnb.import_labels(run, TRUTH, by="qa-model") == 60
    found = evalnb.calibrate("run")
    assert found.judge.confusion == Confusion(both_pass=29, too_strict=0, too_lenient=12, both_fail=18)
    assert found.summary().loc["usual", "accuracy"] == pytest.approx(47 / 59)
    first = found.disagreements().iloc[0]
    assert (len(found.disagreements()), first.output, first.reason) == (12, "answer to c00", "The judge's view.")
    assert "1 labelled answer left out" in repr(found)


def test_only_a_random_sample_corrects_the_mean():
    run, sample = judged("run", LENIENT), dict(list(TRUTH.items())[::3])
    assert evalnb.calibrate(run, labels=sample).judge.correction is None
    fix = evalnb.calibrate(run, labels=sample, random=True).judge.correction
    assert fix.judge_mean == pytest.approx(0.7)
    assert fix.corrected.low < 0.5 < fix.corrected.high < 0.7


def test_a_bias_toward_long_answers_is_told_from_long_answers_being_better():
    long = {case: n % 4 < 2 for n, case in enumerate(TRUTH)}
    traces = {case: Trace("word " * (5 + 50 * is_long)) for case, is_long in long.items()}
    run = judged("run", {case: 0.6 * TRUTH[case] + 0.4 * long[case] for case in TRUTH}, traces=traces)
    biased = evalnb.calibrate(run, labels=TRUTH)
    assert biased.judge.length_bias.value == pytest.approx(0.4)
    assert "favours long answers" in repr(biased)
    fair = judged("fair", LENIENT, traces={case: Trace("word " * int(5 + 50 * good)) for case, good in TRUTH.items()})
    assert "favours" not in repr(evalnb.calibrate(fair, labels=TRUTH))


def test_two_judges_stand_side_by_side_on_the_same_labels():
    run = judged("run", LENIENT)
    evalnb.import_labels(run, TRUTH)
    found = evalnb.calibrate(run, judged("again", TRUTH, source=run, judge="careful"))
    assert found.summary()["kappa"].to_dict() == pytest.approx({"usual": 0.6, "careful": 1.0})
    assert "careful agrees better than usual" in found._repr_html_()
    others = judged("other", TRUTH, traces={case: Trace("Something else.") for case in TRUTH})
    with pytest.raises(EvalnbError, match="evalnb grade"):
        evalnb.calibrate(run, others)


def test_labels_follow_the_answers_through_a_real_regrade_and_no_further():
    cases = [Case(case, f"Say {case}", "yes") for case in TRUTH]
    run = evalnb.evaluate(lambda case: "yes" if TRUTH[case.id] else "no", cases, metrics=["exact_match"])
    evalnb.import_labels(run, TRUTH)
    assert evalnb.calibrate(evalnb.grade(run, metrics=["exact_match"])).summary()["accuracy"].item() == 1
    rerun = evalnb.evaluate(lambda case: "maybe", cases, metrics=["exact_match"])
    assert "No labels yet" in repr(evalnb.calibrate(rerun))


def test_a_report_shows_the_agreement_of_the_pinned_judge_only():
    evalnb.import_labels(judged("labelled", LENIENT), TRUTH, by="qa-model")
    assert "agreed with 80% of 60 labels by qa-model" in judged("later", TRUTH)._repr_html_()
    assert measured_agreement(judged("other", TRUTH, judge="other")) == {}


def test_a_lower_is_better_metric_and_labels_on_another_scale():
    run = stored_run("run", {"a": 1, "b": 5, "c": 4}, scale=(1, 5), higher_is_better=False)
    found = evalnb.calibrate(run, labels={"a": "pass", "b": "不通过", "c": "good"})
    assert found.judge.confusion == Confusion(both_pass=1, too_strict=1, too_lenient=0, both_fail=1)
    assert evalnb.calibrate(run, labels={"a": 0, "b": 10, "c": 9}, scale=(0, 10)).summary()["accuracy"].item() == 1


def test_a_chinese_sheet_as_excel_saves_it_is_matched_by_question():
    run = judged("run", {"a": 1.0, "b": 1.0, "c": 0.0})
    rows = "问题,人工标注,标注人,备注\r\nquestion a,正确,模型甲,\r\nquestion b,错误,模型甲,<b>漏了运费\r\n"
    Path("标注.csv").write_bytes(f"{rows}question c,,,\r\n".encode("gb18030"))
    done = command("calibrate", "run", "--labels", "标注.csv", "--json", "--html", "c.html", "--markdown", "c.md")
    assert json.loads(done.stdout)["judges"][0]["disagreements"] == [{"case_id": "b", "trial": 0}]
    assert [(each.value, each.by) for each in read_labels(run.folder)] == [(1, "模型甲"), (0, "模型甲")]
    assert all("&lt;b&gt;漏了运费" in Path(name).read_text("utf-8") for name in ("c.html", "c.md"))


def test_importing_again_replaces_and_two_labellers_are_averaged():
    run = judged("run", {"a": 1.0})
    for value, by in ((0, "one"), (1, "one"), (0.5, "two")):
        evalnb.import_labels(run, {"a": value}, by=by)
    assert evalnb.calibrate(run).judge.pairs[0].label == 0.75


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"id": ["a", "b"], "label": [1, 5]}, "outside 0 to 1"),
        ({"id": ["a", "b"], "label": [1, "so-so"]}, "number, pass or fail"),
        ({"id": ["a", "a"], "label": [1, 0]}, "two different labels"),
        ({"id": ["z"], "label": [1]}, "that the run lacks"),
        ({"id": ["a"], "output": ["another answer"], "label": [1]}, "another answer"),
        ({"id": ["a"], "qa": [1]}, "no column of labels"),
    ],
)
def test_a_faulty_table_stores_nothing_and_says_why(table, message):
    run = judged("run", {"a": 1.0, "b": 1.0})
    with pytest.raises(EvalnbError, match=message):
        evalnb.import_labels(run, pd.DataFrame(table))
    assert read_labels(run.folder) == []


def test_the_answers_column_tells_trials_apart_and_the_error_says_how_to_name_it():
    replies = iter(["One.", "Two."])
    run = evalnb.evaluate(lambda case: next(replies), [Case("a", "A?", "One.")], metrics=["exact_match"], trials=2)
    assert evalnb.import_labels(run, [{"id": "a", "机器人回答": "Two.", "人工标注": "不合格"}]) == 1
    with pytest.raises(EvalnbError, match='--column "output=NAME"'):
        evalnb.import_labels(run, [{"id": "a", "它说": "Two.", "人工标注": "不合格"}])


def test_a_label_sheets_own_row_numbers_give_way_to_its_questions():
    run = judged("run", {"1": 1.0, "b": 1.0})
    evalnb.import_labels(run, [{"序号": 1, "问题": "question b", "标注": "合格"}])
    assert [each.case_id for each in read_labels(run.folder)] == ["b"]
    with pytest.raises(EvalnbError, match="only counts rows: add a column with the question"):
        evalnb.import_labels(run, [{"序号": 2, "标注": "合格"}])


@pytest.mark.parametrize("column", ["human_verdict", "manual_score", "my_label", "人工复核"])
def test_an_export_with_a_column_of_labels_is_read_by_that_column(column):
    exported = [{"id": f"c{n}", "faithfulness": n % 2} for n in range(10)]
    run = evalnb.import_run(exported)
    labelled = [row | {column: 1 - row["faithfulness"], "human_notes": "Seen."} for row in exported]
    assert evalnb.calibrate(run, labels=labelled).summary().iloc[0]["accuracy"] == 0
    with pytest.raises(evalnb.EvalnbError, match="holds the judge's own scores"):
        evalnb.import_labels(run, exported)
    assert evalnb.import_labels(run, exported, columns={"label": "faithfulness"}) == 10


def test_labels_find_their_trials_however_those_are_counted():
    rows = [{"id": f"c{n}", "trial": t, "answer": f"{n}, {t}", "score": t % 2} for n in range(5) for t in (1, 2, 3)]
    run = evalnb.import_run(rows, scales={"score": (0, 1)})
    labels = [{"id": row["id"], "trial": row["trial"], "label": row["score"]} for row in rows]
    some = [label for label in labels if label["trial"] < 3]
    with pytest.raises(evalnb.EvalnbError, match="from 0 or from 1"):
        evalnb.import_labels(run, some)
    for found in (evalnb.calibrate(run, labels=labels), evalnb.calibrate(run, labels=some, first_trial=1)):
        assert found.summary().iloc[0]["accuracy"] == 1
