"""Recognising another tool's layout, and handing it to that tool's reader."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from evalnb.formats import adk, agents_cli, conversations, deepeval, inspect_ai, promptfoo, questions
from evalnb.formats.documents import ReadOptions
from evalnb.formats.table import Row, Table, expecting, first_of
from evalnb.records import EvalnbError


def read_document(
    document: Row, table: Table, options: ReadOptions, folder: Path | None, read_rows: Callable[[Path], list[Row]]
) -> bool:
    """Fill a table from a document, if it is one that another tool writes."""
    results = document.get("results")
    graded = results.get("results") if isinstance(results, dict) else results
    with expecting(table.where):
        if (found := first_of(document, "eval_case_results", "evalCaseResults")) is not None:
            _google_results(found, document, table)
        elif (found := first_of(document, "eval_cases", "evalCases")) is not None:
            _google_cases(found, table, options)
        elif (
            "testRunData" in document
            or _any_has(document.get("testCases"), "metricsData", "metricsMetadata")
            or "conversationalTestCases" in document
        ):
            deepeval.read_run(document.get("testRunData", document), table)
        elif isinstance(document.get("eval"), dict) and {"samples", "plan"} & document.keys():
            inspect_ai.read_log(document, table)
        elif _are_promptfoo_results(graded):
            promptfoo.read_results(graded or [], table, "input" in options.columns)
        elif "tests" in document and (
            {"prompts", "providers", "defaultTest"} & document.keys() or _any_has(document["tests"], "vars")
        ):
            promptfoo.read_config(document, table, folder, read_rows)
        elif "metrics_to_run" in document or "custom_metrics" in document:
            raise EvalnbError(
                f"{table.where} names metrics, not cases. Pass it as `evalnb grade TRACES --config FILE`."
            )
        else:
            return False
    table.columns.setdefault("scores", "scores")  # and no other column holds any
    return True


def read_list(table: Table, options: ReadOptions, file_name: str) -> None:
    """Rewrite a table's rows, if they are records that another tool writes."""
    rows, is_json = table.rows, table.unit == "case"
    with expecting(table.where):
        if _are_promptfoo_results(rows):
            promptfoo.read_results(rows, _emptied(table), "input" in options.columns)
        elif _any_has(rows, "metrics_data", "metricsData"):
            deepeval.read_run({"testCases": rows}, _emptied(table))
        elif promptfoo.are_tests(rows):
            promptfoo.read_tests(rows, table)
        elif is_json and file_name.endswith(".json") and adk.is_old_conversation(rows, file_name):
            adk.read_old_set([{"data": rows}], _emptied(table), options.each_turn)
        elif adk.is_old_set(rows):
            adk.read_old_set(rows, _emptied(table), options.each_turn)
        elif conversations.is_dialog(rows[0]):
            conversations.read_dialogs(rows, _emptied(table), options.each_turn)
        elif _any_has(rows, "agent_data", "rubric_groups") or (
            _any_has(rows, "eval_case_id", "eval_id")
            and any(isinstance(first_of(rows[0], "prompt", "conversation"), kind) for kind in (dict, list))
        ):
            _google_cases(rows, _emptied(table), options)
        elif _any_has(rows, "expected_outcome", "user_description", "persona") and _any_has(rows, "scenario"):
            deepeval.ask_scenarios(table)
        elif table.sheet and any(str(cell).startswith(("[PASS]", "[FAIL]")) for cell in rows[0].values()):
            raise EvalnbError(
                f"{table.where} is promptfoo's table for display. Export its results with `-o FILE.json`."
            )
        elif _any_has(rows, "choices"):
            questions.show_choices(table)
        elif _any_has(rows, "instruction") and _any_has(rows, "input") and "input" not in options.columns:
            questions.join_instructions(table)


def _emptied(table: Table) -> Table:
    table.rows, table.numbers, table.unit = [], (), "case"
    return table


def _any_has(rows: Any, *keys: str) -> bool:
    return isinstance(rows, list) and any(
        isinstance(row, dict) and not row.keys().isdisjoint(keys) for row in rows[:50]
    )


def _are_promptfoo_results(rows: Any) -> bool:
    return _any_has(rows, "gradingResult", "testIdx", "namedScores") and _any_has(rows, "prompt")


def _google_results(results: list[Row], document: Row, table: Table) -> None:
    if _any_has(results, "eval_id", "evalId"):
        adk.read_results(results, table)
    else:
        agents_cli.read_results(adk.snake_case(document) if "evalCaseResults" in document else document, table)


def _google_cases(cases: list[Row], table: Table, options: ReadOptions) -> None:
    for case in cases:
        if _any_has(case.get("conversation"), "user_content", "userContent") or first_of(
            case, "conversation_scenario", "conversationScenario"
        ):
            adk.read_case(case, table, options.each_turn)
        else:
            table.rows.append(agents_cli.case_row(adk.snake_case(case) if "evalCaseId" in case else case, table))
