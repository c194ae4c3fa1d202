"""Google agents-cli's datasets, traces and grade results."""

import re

from evalnb.formats import messages
from evalnb.formats.adk import snake_case
from evalnb.formats.fields import field_of
from evalnb.formats.scales import UNIT
from evalnb.formats.table import Row, Table, first_of, without
from evalnb.records import MetricInfo

_READ = ("eval_case_id", "prompt", "reference", "responses", "response", "agent_data", "conversation_history")
_BUILT_IN = re.compile(
    r"(multi_turn_\w+|final_response_\w+|(tool_use|general|text)_quality|instruction_following|hallucination|"
    r"grounding|safety)_v\d+|exact_match|bleu|rouge\w*"
)


def case_row(case: Row, table: Table, candidate: int = 0) -> Row:
    """One of `eval_cases`. Keys that agents-cli does not know stay, for the field names to make sense of."""
    history, question, reply = _conversation(case, table)
    reference, responses = case.get("reference"), case.get("responses") or ()
    response = responses[min(candidate, len(responses) - 1)].get("response") if responses else case.get("response")
    output = messages.text_of(response, table) or messages.final_text(reply)
    calls = messages.calls_in(reply)
    groups = (case.get("rubric_groups") or {}).values()
    own = {
        "id": case.get("eval_case_id"),
        "input": question,
        "history": history,
        "reference": reference.get("response", reference) if isinstance(reference, dict) else reference,
        "rubrics": [*(case.get("rubrics") or ()), *(each for group in groups for each in group.get("rubrics") or ())],
        "output": output,
        "tool_calls": calls,
        "trace_metadata": _for_metrics(case) if output or calls else None,
    }
    if messages.is_message(case.get("context")):
        own["context"] = messages.text_of(case["context"], table)
    return without(case, *_READ) | {field: value for field, value in own.items() if value or value == 0}


def _for_metrics(case: Row) -> Row:
    """What agents-cli's own metrics read, and evalnb would otherwise keep only in another shape or by another name."""
    renamed = {key: value for key, value in without(case, *_READ).items() if field_of(key)}
    return renamed | ({"agent_data": snake_case(case["agent_data"])} if case.get("agent_data") else {})


def _conversation(case: Row, table: Table) -> tuple[list[Row], str, list[Row]]:
    events = [*(case.get("conversation_history") or ())]
    for turn in (case.get("agent_data") or {}).get("turns") or ():
        events += turn.get("events") or ()
    contents = [
        event["content"] | {"role": "user" if event.get("author") == "user" else "model"}
        if event.get("content")
        else event
        for event in events
    ]
    turns = messages.chat([content for content in contents if content.get("parts")], table)
    history, question, reply = messages.split(turns)
    if prompt := messages.text_of(case.get("prompt"), table):
        if case.get("conversation_history") and not case.get("agent_data"):
            return turns, prompt, []
        if not question or question == prompt:
            return history, prompt, reply
        if turns[0]["role"] != "user":
            history.insert(0, {"role": "user", "content": prompt})
    elif not question and (scenario := case.get("user_scenario")):
        table.notice("A simulated user's plan is kept as metadata. Only its first message is asked.")
        question = scenario.get("starting_prompt")
    return history, question, reply


def read_results(document: Row, table: Table) -> None:
    """Add grade results to a table. They name a case only by its position among the graded traces."""
    datasets = document.get("evaluation_dataset") or ()
    candidates = (document.get("metadata") or {}).get("candidate_names") or ()
    if not datasets:
        raise table.problem(
            0, "these results lack evaluation_dataset, so nothing says which case each one is. Grade again."
        )
    for position, result in enumerate(document["eval_case_results"]):
        graded = result.get("response_candidate_results") or [{}]
        for candidate in graded:
            n, index = candidate.get("response_index") or 0, first_of(result, "eval_case_index")
            case = datasets[min(n, len(datasets) - 1)]["eval_cases"][position if index is None else index]
            row = case_row(case, table, n)
            row["scores"] = {name: _grade(found) for name, found in (candidate.get("metric_results") or {}).items()}
            if len(graded) > 1 or len(candidates) > 1:
                row["variant"] = candidates[n] if n < len(candidates) else f"candidate_{n + 1}"
            table.rows.append(row)
    names = {name for row in table.rows for name in row["scores"]}
    table.metrics |= {name: MetricInfo(name, UNIT) for name in names if _BUILT_IN.fullmatch(name)}
    table.columns |= {"variant": "variant", "metric": None, "status": None}


def _grade(found: Row) -> Row:
    rubrics = [
        {
            "text": messages.rubric_text(each.get("evaluated_rubric")),
            "met": bool(each.get("verdict")),
            "reason": each.get("reasoning") or "",
        }
        for each in found.get("rubric_verdicts") or ()
    ]
    unmet = " ".join(f"Not met: “{rubric['text']}”" for rubric in rubrics if not rubric["met"])
    return {
        "value": found.get("score"),
        "reason": found.get("explanation") or unmet,
        "error": found.get("error_message"),
        "details": {"rubrics": rubrics} if rubrics else None,
    }
