import csv

import openpyxl
import pandas as pd
import pytest
from support.shown import answered, many_cases

import evalnb
from evalnb.records import Case, Trace
from evalnb.views import report, spreadsheets

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@x", "\t=1", "{=A1}", "#N/A"]


def pair(text):
    case = Case("c", text)
    return evalnb.compare(
        *(answered(name, [(Trace(text), v, text)], case=case) for name, v in (("a", 1.0), ("b", 0.5)))
    )


def sheet_rows(path, name):
    head, *rows = openpyxl.load_workbook(path)[name].iter_rows()
    return [{label.value: cell for label, cell in zip(head, row, strict=True)} for row in rows]


@pytest.mark.parametrize(("name", "read"), [("r.csv", pd.read_csv), ("r.xlsx", pd.read_excel)])
def test_an_export_holds_the_numbers_of_the_frame(name, read):
    comparison = evalnb.compare(*many_cases(30))
    columns = ["case_id", "metric", "baseline", "candidate", "delta", "state", "category"]
    saved, own = (
        frame[columns].sort_values(columns[:2], ignore_index=True)
        for frame in (read(comparison.save(name)), comparison.to_frame())
    )
    pd.testing.assert_frame_equal(saved, own, check_dtype=False)


@pytest.mark.parametrize("text", [*FORMULAS, "007", "1e5", "http://x.test", "退货\n两行"])
def test_text_stays_text_in_a_workbook(text):
    (row,) = sheet_rows(pair(text).save("r.xlsx"), "Cases")
    for column in ("input", "candidate_output", "candidate_reason"):
        assert (row[column].data_type, row[column].value, row[column].hyperlink) == ("s", text, None)
    assert row["delta"].value == -0.5


@pytest.mark.parametrize("text", FORMULAS[:5])
def test_a_csv_file_starts_no_formula_and_keeps_negative_numbers(text):
    path = pair(text).save("r.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["candidate_output"], row["delta"]) == (f"'{text}", "-0.5")


def test_a_workbook_opens_whatever_the_answers_hold():
    (row,) = sheet_rows(pair("bell \x07 " + "😀" * 20_000).save("r.xlsx"), "Cases")
    assert row["candidate_output"].value.endswith("😀…")


def test_a_workbook_has_the_metrics_the_verdict_and_no_answer_when_asked(verdict):
    book = openpyxl.load_workbook(verdict.save("r.xlsx", answers=False))
    assert book.sheetnames == ["Cases", "Metrics", "Categories", "Notes"]
    assert sheet_rows("r.xlsx", "Metrics")[0]["delta"].value == -1.25
    text = str([list(sheet.values) for sheet in book])
    assert "Blocked:" in text
    assert "minestrone" not in text


def test_a_run_and_a_list_of_runs_export_too(weather):
    assert pd.read_csv(report.save(weather[0], "r.csv"))["value"].tolist() == [2, 4, 5, 5]
    assert pd.read_excel(report.save(evalnb.list_runs(), "r.xlsx"))["response_quality"].tolist() == [2.75, 2.75, 4]


def test_more_rows_than_excel_holds_are_refused(verdict, monkeypatch, project):
    monkeypatch.setattr(spreadsheets, "_MOST_ROWS", 3)
    with pytest.raises(evalnb.EvalnbError, match=r"Save as \.csv"):
        verdict.save("r.xlsx")
    assert not (project / "r.xlsx").exists()
