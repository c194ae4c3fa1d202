"""Inspect's samples and logs."""

from typing import Any

from evalnb.formats import messages
from evalnb.formats.questions import show_choices
from evalnb.formats.scales import UNIT
from evalnb.formats.table import Row, Table, first_of
from evalnb.records import EvalnbError, MetricInfo

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


def read_log(log: Row, table: Table) -> None:
    """Add a log's samples to a table. Epochs are trials."""
    if not log.get("samples"):
        raise EvalnbError(f"{table.where} is an Inspect log without samples. Run the task again, with samples logged.")
    if log.get("status") != "success":
        table.notice(f"The log's status is {log.get('status') or 'unfinished'}, so samples may be missing.")
    table.rows = [_row(sample, table) for sample in log["samples"]]
    show_choices(table)


def _row(sample: Row, table: Table) -> Row:
    attachments = sample.get("attachments") or {}
    sample = {key: _attached(sample.get(key), attachments) for key in sample if key not in ("events", "attachments")}
    output, error = sample.get("output") or {}, sample.get("error")
    said = messages.chat([choice["message"] for choice in (output.get("choices") or ())[:1]], table)
    produced = [message for message in sample.get("messages") or () if message.get("source") != "input"]
    return {
        **{key: sample.get(key) for key in ("id", "epoch", "input", "target", "choices", "metadata")},
        "output": None if error else output.get("completion") or messages.final_text(said),
        "tool_calls": None if error else messages.calls_in(messages.chat(produced, table)) or None,
        "usage": output.get("usage"),
        "latency": first_of(sample, "working_time", "total_time") or output.get("time"),
        "error": error.get("message") or "The sample failed." if isinstance(error, dict) else error,
        "scores": _scores(sample.get("scores") or {}, table),
    }


def _attached(value: Any, attachments: Row) -> Any:
    """Long texts are stored once, and referred to."""
    if isinstance(value, str):
        return (
            attachments.get(value.removeprefix("attachment://"), value) if value.startswith("attachment://") else value
        )
    if isinstance(value, dict) and attachments:
        return {key: _attached(inner, attachments) for key, inner in value.items()}
    return [_attached(inner, attachments) for inner in value] if isinstance(value, list) and attachments else value


def _scores(scores: Row, table: Table) -> Row:
    grades = {}
    for scorer, score in scores.items():
        given = score.get("value")
        parts = {f"{scorer}_{key}": part for key, part in given.items()} if isinstance(given, dict) else {scorer: given}
        for name, value in parts.items():
            if isinstance(value, str) and value in _LETTERS:
                table.metrics[name], value = MetricInfo(name, UNIT), _LETTERS[value]
            reason = score.get("explanation") or ""
            # Inspect counts a grader's unreadable reply as an incorrect answer.
            grades[name] = {
                "value": value,
                "reason": reason,
                "error": reason if reason.startswith("Grade not found") else None,
            }
    return grades
