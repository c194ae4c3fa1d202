"""Judges and metrics. Each function here makes a metric; one that needs no argument may also be named as text."""

from evalnb.metrics.criteria import answer_correctness, prompt_metric, response_quality, rubric, rubrics
from evalnb.metrics.metric import Grade, Metric
from evalnb.metrics.plain import checks, contains, exact_match, json_schema, regex, rouge_l, token_f1
from evalnb.metrics.rag import answer_relevancy, context_precision, context_recall, faithfulness
from evalnb.metrics.tools import tool_correctness

__all__ = [
    "Grade",
    "Metric",
    "answer_correctness",
    "answer_relevancy",
    "checks",
    "contains",
    "context_precision",
    "context_recall",
    "exact_match",
    "faithfulness",
    "json_schema",
    "prompt_metric",
    "regex",
    "response_quality",
    "rouge_l",
    "rubric",
    "rubrics",
    "token_f1",
    "tool_correctness",
]
