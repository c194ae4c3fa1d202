import datetime

import pytest

from evalnb import EvalnbError, load_cases

CLEAN = [("007", "How much, roughly?", "Nine"), ("b", "七天内可以退款吗？", "可以")]
BODY = '007,"How much, roughly?",Nine\nb,七天内可以退款吗？,可以\n'
CSV = "id,input,reference\n" + BODY


def read(path, **options):
    return [(case.id, case.input, case.reference) for case in load_cases(path, **options)]


def test_a_byte_order_mark_hides_neither_the_first_column_nor_leading_zeros(file):
    assert read(file("cases.csv", CSV, "utf-8-sig")) == CLEAN


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_chinese_csv_loads_as_excel_saves_it(file, encoding):
    text = (
        '题号,商家问题,参考答案,必答点,平台\r\n007,七天内可以退款吗？,"可以。\n需要发票。",七天／发票,美团\r\n,,,,\r\n'
    )
    [case] = load_cases(file("评测集.csv", text, encoding))
    assert (case.id, case.input, case.reference) == ("007", "七天内可以退款吗？", "可以。\n需要发票。")
    assert (case.rubrics, case.metadata) == (["七天", "发票"], {"平台": "美团"})


@pytest.mark.parametrize(
    "text",
    [
        "id;input;reference\n007;How much, roughly?;Nine\nb;七天内可以退款吗？;可以",
        "id\tinput\treference\r007\tHow much, roughly?\tNine\rb\t七天内可以退款吗？\t可以\r",
        "sep=,\n" + CSV,
        "Shop cases, January\n\n" + CSV,
        " ID , Question ,Expected Answer\n" + BODY,
        "id,question(问题),ground_truth（参考答案）\n" + BODY,
        CSV + "\n,,\n,,-\nid,input,reference\n",
        CSV + "Note: checked in May,,\n",
        f"```csv\n{CSV}```\n",
        ',id,input,reference\n0,007,"How much, roughly?",Nine\n1,b,七天内可以退款吗？,可以\n',
    ],
)
def test_a_csv_as_people_type_it_gives_the_clean_result(file, text):
    assert read(file("cases.csv", text)) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,input\na,How much, roughly?\n", "line 2 has 3 cells"),
        ('id,input\na,"Open?\nb,Shut?\n', "line 2: a quote is not closed"),
        ("id,input,input\na,A?,B?\n", "two columns named 'input'"),
        ("id,input\na,A?\nb,\n", "line 3: 'input' is empty"),
        ("id,input\n", "has no cases"),
        ("", "is empty"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_damaged_csv_is_refused_with_its_place(file, text, message):
    with pytest.raises(EvalnbError, match=message):
        load_cases(file("cases.csv", text))


def test_a_category_typed_in_several_ways_is_one(file):
    cases = load_cases(file("cases.csv", "input,category\nA?,tax\nB?,tax\nC?,Tax.\nD?,ｔａｘ\n"))
    assert {case.category for case in cases} == {"tax"}


def test_a_row_that_continues_the_one_above_is_joined_and_reported(file):
    cases = load_cases(file("cases.csv", "id,input,reference\na,A?,First\n,,Second\nb,B?,Third\n"))
    assert [case.reference for case in cases] == ["First\nSecond", "Third"]
    assert "line 3" in cases.notices[0]


def test_a_workbook_gives_what_its_author_saw(workbook):
    def edit(sheet):
        sheet["A3"].number_format, sheet["D4"].number_format = "000", "0%"
        sheet.merge_cells("B3:B4")

    header = ["id", "category", "input", "reference"]
    rows = [["Shop cases"], header, [7, "sale", "When?", datetime.date(2026, 3, 1)], [8, None, "How much off?", 0.15]]
    cases = load_cases(workbook(edit, Cases=rows))
    assert [(c.id, c.category, c.reference) for c in cases] == [("007", "sale", "2026-03-01"), ("8", "sale", "15%")]


def test_a_cover_sheet_is_passed_over_but_two_sheets_of_data_need_a_choice(workbook):
    rows = [["id", "input", "reference"], *CLEAN]
    assert read(workbook(Cover=[["Read me"]], Cases=rows)) == CLEAN
    path = workbook(May=rows[:2], June=rows)
    with pytest.raises(EvalnbError, match="several sheets of data: May, June"):
        load_cases(path)
    assert read(path, sheet="June") == CLEAN


def test_a_formula_without_a_value_is_not_read_as_empty(workbook):
    with pytest.raises(EvalnbError, match="cell B2 is a formula"):
        load_cases(workbook(Cases=[["input", "reference"], ["Sum?", "=1+1"]]))


def test_a_question_that_begins_like_a_total_is_a_case(workbook):
    asked = ["Summarize the policy.", "Total cost of two tents?", "平均配送时间是多久？", "#1 best seller?"]
    path = workbook(Cases=[["input", "reference"], *([question] for question in asked), ["Total: 4"]])
    assert [case.input for case in load_cases(path)] == asked


def test_data_that_reads_like_field_names_is_no_header(file):
    path = file("quiz.csv", "question,label,subject\nIs the sun cold?,no,science\nWas Napoleon Spanish?,no,history\n")
    assert [case.metadata["subject"] for case in load_cases(path)] == ["science", "history"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("无", []), ("无需调用", []), ("None", []), ("no tool", []), ("-", None), ("N/A", None)]
)
def test_words_for_no_call_are_no_tools_name(typed, meant):
    assert load_cases([{"问题": "你好", "期望工具": typed}])[0].expected_tools == meant
