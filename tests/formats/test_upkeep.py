"""A dataset that is kept in a spreadsheet: rows come, go and are renumbered."""

import pytest

import evalnb
from evalnb import Case, EvalnbError, load_cases

ROWS = "1,Hours?,Nine\n2,Refund?,Yes\n3,Rye?,No\n"


def run_of(path):
    return evalnb.evaluate(lambda case: case.reference, load_cases(path), metrics=["exact_match"])


@pytest.mark.parametrize("header", ["序号", "行号", "No.", "#", "index", "Row", "S/N", "Row number"])
@pytest.mark.parametrize(
    "edited",
    [
        "1,New?,Yes\n2,Hours?,Nine\n3,Refund?,Yes\n4,Rye?,No\n",
        "5,Rye?,No\n,New?,Yes\n1,Hours?,Nine\n2,Refund?,Yes\n",
        "1,Hours?,Nine\n1a,New?,Yes\n2,Refund?,Yes\n3,Rye?,No\n",
    ],
)
def test_a_new_row_changes_no_other_case(file, header, edited):
    before, after = (load_cases(file("cases.csv", f"{header},问题,参考答案\n{rows}")) for rows in (ROWS, edited))
    assert [after[case.id] for case in before] == list(before)
    assert before[0].id.startswith("hours-") and not before[0].metadata


def test_row_numbers_beside_ids_are_no_metadata_and_the_callers_rows_are_untouched():
    rows = [{"序号": 1, "id": "a", "input": "A?"}]
    assert list(load_cases(rows)) == [Case("a", "A?")]
    assert rows[0]["序号"] == 1


def test_numbers_that_are_chosen_or_do_not_count_rows_are_kept(file):
    assert load_cases(file("a.csv", f"序号,问题,参考答案\n{ROWS}"), columns={"id": "序号"})[0].id == "1"
    assert load_cases(file("b.csv", "序号,问题\nTC-1,A?\nTC-2,B?\n"))[0].id == "TC-1"
    assert load_cases(file("c.csv", "No.,question\n20871,A?\n10432,B?\n"))[0].id == "20871"
    assert load_cases([{"input": "My seat?", "row": 14}])[0].metadata == {"row": 14}


def test_scores_without_questions_keep_their_row_numbers(file):
    assert list(evalnb.import_run(file("a.csv", "序号,accuracy\n1,1\n2,0\n")).keys) == ["1", "2"]
    assert "1" not in evalnb.import_run(file("b.csv", "序号,问题,accuracy\n1,A?,1\n2,B?,0\n")).keys


def test_a_numbered_row_without_a_question_is_not_joined_to_the_one_above(file):
    with pytest.raises(EvalnbError, match="line 5: '问题' is empty"):
        load_cases(file("cases.csv", f"序号,问题,参考答案\n{ROWS}4,,Maybe\n"))


@pytest.mark.parametrize(
    ("header", "retired", "kept"),
    [
        ("retired", "Ended", ""),
        ("停用", "Ended", "否"),
        ("停用原因", "Ended", "-"),
        ("停用,停用原因", "是,Ended", "否,Old"),
    ],
)
def test_a_row_with_a_reason_is_retired_and_the_gate_only_warns(file, header, retired, kept):
    baseline = run_of(file("cases.csv", f"序号,问题,参考答案\n{ROWS}"))
    run = run_of(
        file("cases.csv", f"序号,问题,参考答案,{header}\n1,Hours?,Nine,{kept}\n2,Refund?,Yes,{retired}\n3,Rye?,No\n")
    )
    pairing = evalnb.compare(baseline, run).pairing
    assert (len(run.keys), len(pairing.paired), list(pairing.retired.values())) == (2, 2, ["Ended"])
    assert evalnb.gate(run, baseline=baseline, rules=[{"metric": "exact_match", "max_delta": -0.1}]).status == "warn"


def test_a_retired_row_may_be_replaced_by_one_with_the_same_question(file):
    baseline = run_of(file("cases.csv", "input,reference\nHours?,Nine\n"))
    run = run_of(file("cases.csv", "input,reference,retired\nHours?,Nine,New hours\nHours?,Ten,\n"))
    assert not evalnb.compare(baseline, run).pairing.missing


def test_a_yaml_case_is_retired_in_place_and_leaves_its_suites(file):
    text = "suites: {fast: [a, b]}\ncases:\n- {id: a, input: A, retired: no}\n- {id: b, retired: Ended.}\n"
    cases = load_cases(file("cases.yaml", text), suite="fast")
    assert (list(cases), cases.retired) == ([Case("a", "A")], {"b": "Ended."})


@pytest.mark.parametrize(
    ("rows", "said"),
    [("A?,\nB?,是\n", "line 3: a retired case needs a reason"), ("A?,Ended\n", "every case is retired")],
)
def test_a_retirement_that_cannot_stand_is_named(file, rows, said):
    with pytest.raises(EvalnbError, match=said):
        load_cases(file("cases.csv", f"问题,停用\n{rows}"))


@pytest.mark.parametrize("header", ["套件", "用例集"])
def test_a_chinese_column_names_the_suites(file, header):
    assert [case.input for case in load_cases(file("a.csv", f"问题,{header}\nA?,fast\nB?,\n"), suite="fast")] == ["A?"]


def test_a_missing_suite_says_how_to_make_it():
    with pytest.raises(EvalnbError, match=r'column named suite.*`suites:`.*suite="full"'):
        load_cases([{"input": "A?"}], suite="fast")


def test_only_what_could_change_a_result_is_warned_of(workbook, recwarn):
    cases = load_cases(
        workbook(cases=[["Our tests"], ["id", "input", "refrence"], ["a", "A?", "B"]], about=[["Hello"]])
    )
    [warning] = recwarn.list
    assert len(cases.notices) == 3
    assert (warning.filename, "refrence" in str(warning.message)) == ("evalnb", True)
