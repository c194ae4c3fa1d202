"""Tables of scores as analysts make them."""

import pandas as pd
import pytest

from evalnb import EvalnbError, grade, import_run

SCORES = pd.DataFrame({"faithfulness": [0.5, 1, 0], "tone": [4, 5, 3]}, index=pd.Index(["a", "b", "c"], name="id"))


def means(run):
    return {metric: (run.summary_of(metric).mean, run.summary_of(metric).scored) for metric in run.metrics}


@pytest.mark.parametrize(
    "ending", ["Total score,,2", "TOTAL,3 questions,2", ",平均得分,0.67", "All,,0.67", "mean,,0.67\nstd,,0.58\nmax,,1"]
)
def test_a_closing_summary_is_no_case(file, ending):
    run = import_run(file("scores.csv", f"id,question,score\na,A?,1\nb,B?,0\nc,C?,1\n{ending}\n"))
    assert list(run.keys) == ["a", "b", "c"]


def test_subtotals_and_what_describe_adds_are_no_cases(file):
    text = "category,id,score\nbills,a,1\nbills,Subtotal,1\nships,b,0\nships,c,0\nships,d,1\n"
    assert list(import_run(file("scores.csv", text)).keys) == ["a", "b", "c", "d"]
    described = pd.concat([SCORES, SCORES.describe()]).rename_axis("id").reset_index()
    for source in (described, file("scores.json", described.to_json(orient="records"))):
        assert list(import_run(source).keys) == ["a", "b", "c"]


def test_cases_named_like_statistics_stay(file):
    assert len(import_run(file("scores.csv", "id,score\nadd,1\nmin,0\nmax,1\n")).keys) == 3


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_each_way_that_pandas_writes_json_gives_the_same_run(file, orient):
    assert means(import_run(file("scores.json", SCORES.to_json(orient=orient)))) == means(import_run(SCORES))


def test_an_unnamed_index_of_tickets_names_the_cases(file):
    assert list(import_run(file("scores.csv", ",score\n10231,1\n10877,0\n")).keys) == ["10231", "10877"]
    with pytest.raises(EvalnbError, match="no column of case ids"):
        import_run(file("scores.csv", ",score\n0,1\n1,0\n"))


@pytest.mark.parametrize(
    "header",
    [
        [["id", "question", "Scores"], [None, None, "faithfulness", "tone"]],
        [["Case", None, "Scores"], ["id", "question", "faithfulness", "tone"]],
        [[None, None, "ragas"], [None, None, "faithfulness", "tone"], ["id", "question"]],
    ],
)
def test_a_header_may_take_two_rows(workbook, header):
    run = import_run(workbook(Scores=[*header, ["a", "A?", 0.5, 4], ["b", "B?", 1, 5]]))
    assert (list(run.keys), means(run)) == (["a", "b"], {"faithfulness": (0.75, 2), "tone": (4.5, 2)})


def test_names_that_repeat_under_merged_cells_get_their_group(workbook):
    rows = [["id", "GPT", None, "Qwen"], [None, "score", "tone", "score", "tone"], ["a", 1, 4, 0, 5]]
    assert list(import_run(workbook(Scores=rows)).metrics) == ["GPT score", "GPT tone", "Qwen score", "Qwen tone"]


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [("result", "PASS", "FAIL"), ("status", "passed", "failed"), ("测试结果", "通过", "不通过")],
)
def test_a_column_of_passes_and_fails_is_a_score(file, column, good, bad):
    run = import_run(file("scores.csv", f"id,{column},similarity,multi_turn\na,{good},1,yes\nb,{bad},1,no\n"))
    assert means(run) == {column: (0.5, 2), "similarity": (1, 2)}


def test_grades_that_cannot_be_read_are_named(file):
    run = import_run(file("scores.csv", "id,accuracy,correct\na,4/5,Y\nb,3/5,N\n"))
    assert means(run) == {"correct": (0.5, 2)}
    assert "'accuracy' was kept as metadata" in run.record.notices[0]


@pytest.mark.parametrize(
    "text",
    [
        "id,answer,faithfulness,judge_error\na,x,0,RateLimitError\nb,y,1,\n",
        "id,answer,faithfulness,faithfulness_error\na,x,0,RateLimitError\nb,y,1,none\n",
        "id,metric,score,status\na,faithfulness,0,API_ERROR\nb,faithfulness,1,no error\n",
    ],
)
def test_a_zero_beside_the_judges_error_is_no_score(file, text):
    assert means(import_run(file("scores.csv", text))) == {"faithfulness": (1, 1)}


def test_one_metrics_error_leaves_anothers_zero(file):
    text = "id,answer,faithfulness,context_recall,error\na,x,,0,faithfulness judge timed out\nb,y,1,1,\n"
    assert means(import_run(file("scores.csv", text))) == {"faithfulness": (1, 1), "context_recall": (0.5, 2)}


@pytest.mark.parametrize("header", ["question,answer,prediction", "问题,答案,模型回答"])
def test_grading_takes_the_reference_that_loading_takes(file, header):
    run = grade(file("answers.csv", f"{header}\nA?,Nine,Nine\nB?,Ten,Two\n"), metrics=["exact_match"])
    assert means(run) == {"exact_match": (0.5, 2)}
