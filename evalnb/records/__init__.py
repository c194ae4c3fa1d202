"""The records that every layer shares."""

from evalnb.records.case import Case, Cases, Check
from evalnb.records.errors import EvalnbError, RunStopped, describe_error, did_you_mean
from evalnb.records.hashing import fingerprint
from evalnb.records.score import MEASURES, NOT_APPLICABLE, MetricInfo, NotApplicable, Pin, Score, Status
from evalnb.records.trace import Answer, ToolCall, Trace, Usage

__all__ = [
    "MEASURES",
    "NOT_APPLICABLE",
    "Answer",
    "Case",
    "Cases",
    "Check",
    "EvalnbError",
    "MetricInfo",
    "NotApplicable",
    "Pin",
    "RunStopped",
    "Score",
    "Status",
    "ToolCall",
    "Trace",
    "Usage",
    "describe_error",
    "did_you_mean",
    "fingerprint",
]
