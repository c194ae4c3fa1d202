"""Google ADK's eval sets, old and new, and its results."""

import re
from collections import Counter
from typing import Any

from evalnb.formats import cells, messages
from evalnb.formats.conversations import Turn, conversation_rows
from evalnb.formats.scales import UNIT
from evalnb.formats.table import Row, Table, first_of, without
from evalnb.records import MetricInfo
from evalnb.records.trace import as_text

_OLD_TURN = {"query", "reference", "expected_tool_use", "expected_intermediate_agent_responses"}
_USERS_DATA = ("args", "response", "state", "metadata", "metric_results", "rubric_groups", "agents")
_SCALES = dict.fromkeys(("tool_trajectory_avg_score", "response_match_score"), UNIT) | {
    "response_evaluation_score": (1.0, 5.0)
}
_NOT_EVALUATED = (3, "NOT_EVALUATED")
_INFORMATIONAL = (4, "INFORMATIONAL")
_COUNTER = re.compile(r"_(usage|duration|count)_v\d+$")


def snake_case(data: Any) -> Any:
    """Google's records with their keys in one spelling, and without nulls. The user's own data stays as it is."""
    if isinstance(data, list):
        return list(map(snake_case, data))
    if not isinstance(data, dict):
        return data
    renamed = {re.sub(r"(?<=[a-z])([A-Z])", r"_\1", key).lower(): value for key, value in without(data).items()}
    return {key: value if key in _USERS_DATA else snake_case(value) for key, value in renamed.items()}


def is_old_conversation(rows: list[Row], file_name: str) -> bool:
    """Whether a list is the turns of one conversation, as `.test.json` files once were."""
    marked = file_name.endswith(".test.json") or any("expected_tool_use" in row for row in rows)
    return marked and all("query" in row and row.keys() <= _OLD_TURN for row in rows)


def is_old_set(rows: list[Row]) -> bool:
    """Whether a list is of named conversations, as `.evalset.json` files once were."""
    turns = rows[0].get("data")
    return "name" in rows[0] and isinstance(turns, list) and any(isinstance(t, dict) and "query" in t for t in turns)


def read_old_set(conversations: list[Row], table: Table, each_turn: bool) -> None:
    """Add conversations in the old layout to a table."""
    for conversation in conversations:
        script = [
            (
                [{"role": "user", "content": cells.text(turn["query"])}],
                without({"reference": turn.get("reference"), "expected_tools": turn.get("expected_tool_use")}),
            )
            for turn in conversation["data"]
        ]
        if any(turn.get("expected_intermediate_agent_responses") for turn in conversation["data"]):
            table.notice("Expected replies of sub-agents were left out.")
        shared = without(conversation, "name", "data")
        table.rows += conversation_rows(conversation.get("name"), _turns(script), shared, table, each_turn)


def read_case(case: Row, table: Table, each_turn: bool) -> None:
    """Add one case of an eval set to a table."""
    case = snake_case(case)
    shared = without(case, "eval_id", "conversation", "creation_timestamp")
    if not case.get("conversation"):
        table.notice("A simulated user's plan is kept as metadata. Only its first message is asked.")
        start = case.get("conversation_scenario", {}).get("starting_prompt")
        table.rows.append(shared | {"id": case.get("eval_id"), "input": start})
        return
    script = []
    for turn in case["conversation"]:
        expected = _invocation(turn, "reference", "expected_tools", table)
        expected["rubrics"] = [*case.get("rubrics", ()), *turn.get("rubrics", ())]
        script.append((messages.chat(turn["user_content"], table), expected))
    table.rows += conversation_rows(case.get("eval_id"), _turns(script), shared, table, each_turn)


def _invocation(turn: Row, text_field: str, calls_field: str, table: Table) -> Row:
    fields: Row = {text_field: messages.text_of(turn.get("final_response"), table)}
    if (steps := turn.get("intermediate_data")) is not None:
        events = [event["content"] for event in steps.get("invocation_events", ()) if "content" in event]
        fields[calls_field] = steps.get("tool_uses") or messages.calls_in(messages.chat(events, table, "assistant"))
    return fields


def _turns(script: list[tuple[list[Row], Row]]) -> list[Turn]:
    """Each turn after the earlier ones, as if those had gone as expected."""
    so_far: list[Row] = []
    turns = []
    for asked, expected in script:
        turns.append(Turn([*so_far, *asked], expected))
        so_far += asked
        # Providers refuse a history in which a call has no result.
        for call in map(cells.tool_call, expected.get("expected_tools", ())):
            so_far.append({"role": "assistant", "tool_calls": [{"name": call.name, "arguments": call.arguments}]})
            so_far.append({"role": "tool", "tool_call_id": None, "content": as_text(call.result or {})})
        if expected.get("reference"):
            so_far.append({"role": "assistant", "content": expected["reference"]})
    return turns


def read_results(results: list[Row], table: Table) -> None:
    """Add an eval set's results to a table. A case that was run again gives another trial."""
    table.sparse = True
    runs: Counter[str] = Counter()
    for result in map(snake_case, results):
        runs[result["eval_id"]] += 1
        row = {"id": result["eval_id"], "trial": runs[result["eval_id"]], "scores": {}}
        for found in result.get("overall_eval_metric_results", ()):
            name = found["metric_name"]
            if found.get("eval_status") in _INFORMATIONAL or _COUNTER.search(name):
                table.notice("ADK's counts of tokens, calls and seconds were kept as metadata.")
                row[name] = found.get("score")
                continue
            # ADK passes a score at or above its threshold, whatever the metric's name.
            table.metrics[name] = MetricInfo(name, _SCALES.get(name))
            row["scores"][name] = None if found.get("eval_status") in _NOT_EVALUATED else found.get("score")
        if turns := result.get("eval_metric_result_per_invocation"):
            last = turns[-1]["actual_invocation"]
            row |= _invocation(last, "output", "tool_calls", table)
            if expected := turns[-1].get("expected_invocation"):
                row |= _invocation(expected, "reference", "expected_tools", table)
            # A simulated user words the later turns anew in each run.
            row["input"] = messages.text_of(first_of(expected or turns[0]["actual_invocation"], "user_content"), table)
        elif not row["scores"]:
            row["error"] = "ADK did not evaluate this case."
        table.rows.append(row)
