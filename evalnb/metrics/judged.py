"""Metrics that ask a judge: their shape, and the parts that their questions are made of."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from evalnb.metrics.judge import Question
from evalnb.metrics.metric import REVISION, UNIT_SCALE, Grade, Metric, Scale, Spec
from evalnb.records import Case, ToolCall, Trace, fingerprint
from evalnb.records.hashing import plain_value

Schema: TypeAlias = dict[str, Any]

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=plain_value, skipkeys=True).encode

# The question that a metric would ask about this answer stands for its prompt, schema, options and layout.
_SAMPLE_CASE = Case("sample", "Input?", "Reference.", history=[{"role": "user", "content": "Hi"}], rubrics=["Rubric."])
_SAMPLE_TRACE = Trace("Output.", ["Context."], [ToolCall("tool", {"argument": 1}, "Result.")])


class JudgedMetric(Metric):
    """A question for the judge, and the arithmetic on its reply. Metrics with one `ask` function share the call."""

    def __init__(
        self,
        name: str,
        spec: Spec,
        *,
        ask: Callable[[Case, Trace], Question],
        read: Callable[[Case, Trace, dict[str, Any]], Grade],
        settle: Callable[[Case, Trace], Grade | None] = lambda case, trace: None,
        offline: Callable[[Case, Trace], Grade] | None = None,
        scale: Scale | None = UNIT_SCALE,
        higher_is_better: bool = True,
        options: Any = None,
    ) -> None:
        """`settle` gives the grade where no judge is needed; `offline` is the lexical judge's stand-in for the call."""
        super().__init__(name, scale, higher_is_better, spec)
        self.ask, self.read, self.settle, self.offline = ask, read, settle, offline
        self._options = options

    def definition(self) -> str:
        return fingerprint((REVISION, self._options, self.ask(_SAMPLE_CASE, _SAMPLE_TRACE)))

    def offline_definition(self) -> str:
        """The definition under the offline judge, which reads no prompt."""
        return fingerprint((REVISION, self._options, "offline"))


@cache
def prompt(name: str) -> str:
    """The instructions in `prompts/<name>.txt`."""
    return (Path(__file__).parent / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def as_json(value: Any) -> str:
    """Graded text as JSON, where no answer can close its own quotes. Chinese stays as it is."""
    return _to_json(value).encode("utf-8", "replace").decode()


def material(case: Case, **parts: Any) -> str:
    """What a judge is shown: the conversation and `parts`, less what is absent."""
    shown = {"history": [turn for turn in map(_turn, case.history) if turn], "question": case.input, **parts}
    return as_json({key: part for key, part in shown.items() if part is not None and part != []})


def _turn(message: dict[str, Any]) -> dict[str, Any]:
    return {key: message[key] for key in ("role", "content", "tool_calls") if message.get(key)}


def calls_made(trace: Trace) -> list[dict[str, Any]]:
    """The tool calls of an answer, with their results."""
    fields = ToolCall.__struct_fields__
    return [{key: part for key in fields if (part := getattr(call, key)) is not None} for call in trace.tool_calls]


def numbered(texts: list[Any]) -> dict[str, Any] | None:
    """Items under the keys 1, 2, ..., which help a judge keep count."""
    return {str(number): text for number, text in enumerate(texts, 1)} or None


def record(**properties: Schema) -> Schema:
    """The schema of an object, in the form that OpenAI's strict mode accepts."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def reasoned(**properties: Schema) -> Schema:
    """An object that gives its reason first, so that the verdict can follow from it."""
    return record(reason={"type": "string"}, **properties)


def one_of(*labels: str) -> Schema:
    """The schema of a label."""
    return {"type": "string", "enum": list(labels)}


def verdicts(count: int, *labels: str) -> Schema:
    """The schema of exactly `count` reasoned verdicts."""
    return {"type": "array", "items": reasoned(verdict=one_of(*labels)), "minItems": count, "maxItems": count}
