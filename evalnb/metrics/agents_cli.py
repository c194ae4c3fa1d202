"""The prompt-template and function metrics of an agents-cli `eval_config.yaml`."""

import copy
import linecache
import re
import sys
import types
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from evalnb import metrics as built_in
from evalnb.metrics.judge import Question
from evalnb.metrics.judged import JudgedMetric, as_json
from evalnb.metrics.metric import FunctionMetric, Grade, Metric, Scale
from evalnb.project.reading import parse_yaml, read_text
from evalnb.project.root import make_importable, portable, resolve, shown
from evalnb.project.validation import validated
from evalnb.records import Case, EvalnbError, Trace, describe_error, did_you_mean, fingerprint

_GOOGLES = re.compile(
    r"(multi_turn_\w+|final_response_\w+|(tool_use|general|text)_quality|instruction_following|hallucination|"
    r"grounding|safety|gecko_\w+|bleu|rouge\w*)(_v\d+)?",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"\{([A-Za-z_]\w*)\}")
_RANGE = re.compile(r"(?:scale|score|rate|grade)\b[^.\d]{0,40}([01])(?:\.0)? ?(?:-|–|to|and) ?(1|5|10|100)\b", re.I)


class _Entry(msgspec.Struct, frozen=True):
    """An item of `metrics:` in `evalnb.yaml`."""

    agents_cli: str
    name: str | None = None
    scale: Scale | None = None
    higher_is_better: bool = True


class _Custom(msgspec.Struct, frozen=True):
    """What evalnb uses of an item of `custom_metrics`."""

    name: str
    prompt_template: str | None = None
    judge_model_system_instruction: str | None = None
    judge_model: str | None = None
    custom_function: str | None = None
    custom_function_file: str | None = None
    custom_function_name: str = "evaluate"


class _Config(msgspec.Struct, frozen=True):
    metrics_to_run: list[str] | None = None
    custom_metrics: list[_Custom] | None = None


def agents_cli_metrics(path: Path) -> list[Metric]:
    """The metrics in a file's `metrics_to_run`. Those that only Google's service computes are left out, by name."""
    return _metrics(path, _Entry(portable(path)))


def metrics_of_entry(given: Mapping[str, Any]) -> list[Metric]:
    """The same for `{agents_cli: FILE}`. With `name` it is that one metric, whose scale and direction may be set."""
    entry = validated(dict(given), _Entry, "The metric agents_cli")
    return _metrics(resolve(entry.agents_cli), entry)


def _metrics(path: Path, entry: _Entry) -> list[Metric]:
    where = shown(path)
    try:
        config = msgspec.convert(parse_yaml(read_text(path), where), _Config)
    except msgspec.ValidationError as error:
        raise EvalnbError(f"{where} is not an agents-cli eval_config.yaml: {error}. Correct that.") from None
    pool = {custom.name: custom for custom in config.custom_metrics or ()}
    found, left_out = [], []
    for name in [entry.name] if entry.name else config.metrics_to_run or ():
        custom = pool.get(name, _Custom(name))
        if custom.prompt_template or custom.custom_function or custom.custom_function_file:
            found.append(_prompted(custom, entry) if custom.prompt_template else _coded(custom, entry, path))
            found[-1].spec = msgspec.to_builtins(msgspec.structs.replace(entry, name=name))
        elif name == "exact_match":
            found.append(built_in.exact_match())
        elif _GOOGLES.fullmatch(name):
            left_out.append(name)
        else:
            hint = did_you_mean(name, pool.keys() - {name})
            raise EvalnbError(f"{where} gives {name!r} no prompt_template or custom_function.{hint}")
    unavailable = f" Only Google's service computes: {', '.join(left_out)}." if left_out else ""
    if not found:
        raise EvalnbError(
            f"{where} has no metric of its own in metrics_to_run.{unavailable} Add one, or name evalnb's."
        )
    if left_out:
        warnings.warn(f"{where}: some metrics were left out.{unavailable}", stacklevel=2)
    return found


def _prompted(custom: _Custom, entry: _Entry) -> Metric:
    template = custom.prompt_template or ""
    scale = entry.scale or _stated_scale(template)
    plain = built_in.prompt_metric(custom.name, "{response}", scale=scale, system=custom.judge_model_system_instruction)
    assert isinstance(plain, JudgedMetric)
    if custom.judge_model:
        warnings.warn(f"{custom.name} is graded by the run's judge, not by {custom.judge_model}.", stacklevel=2)

    def settle(case: Case, trace: Trace) -> Grade | None:
        lacking = sorted(set(_VARIABLE.findall(template)) - _variables(case, trace).keys())
        return Grade(None, f"The case has no {' or '.join(lacking)}, which the prompt needs.") if lacking else None

    def ask(case: Case, trace: Trace) -> Question:
        values = _variables(case, trace)
        filled = _VARIABLE.sub(lambda found: _shown(values.get(found[1], "")), template)
        return msgspec.structs.replace(plain.ask(case, trace), material=filled.encode("utf-8", "replace").decode())

    options: dict[str, Any] = {"scale": scale, "higher_is_better": entry.higher_is_better, "options": template}
    return JudgedMetric(custom.name, custom.name, ask=ask, read=plain.read, settle=settle, **options)


def _stated_scale(template: str) -> Scale | None:
    """The range that a prompt asks for, if it names just one. A range wider than 0-1 is one of whole numbers."""
    ranges = {(float(low), float(high)) for low, high in _RANGE.findall(template) if low != high}
    fractions = re.search(r"float|decimal|\d\.\d", template) and ranges != {(0, 1)}
    return ranges.pop() if len(ranges) == 1 and not fractions else None


def _variables(case: Case, trace: Trace) -> dict[str, Any]:
    texts = {"prompt": case.input, "response": trace.output}
    if case.references:
        texts["reference"] = "\n".join(case.references)
    rubrics = dict.fromkeys(("rubric", "rubrics"), "\n".join(case.rubrics)) if case.rubrics else {}
    return rubrics | instance_of(case, trace) | texts


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


class _Coded(FunctionMetric):
    """`evaluate(instance)` as a metric, pinned by its own code."""

    def __init__(self, name: str, evaluate: Callable[[dict[str, Any]], Any], entry: _Entry) -> None:
        def grade(case: Case, trace: Trace) -> Any:
            return evaluate(copy.deepcopy(instance_of(case, trace)))

        super().__init__(grade, name=name, scale=entry.scale, higher_is_better=entry.higher_is_better)
        self._evaluate = evaluate

    def definition(self) -> str:
        from evalnb.metrics.pinning import code_fingerprint

        return code_fingerprint(self._evaluate)


def _coded(custom: _Custom, entry: _Entry, config: Path) -> Metric:
    where = f"{shown(config)}, {custom.name}"
    if custom.custom_function and custom.custom_function_file:
        raise EvalnbError(f"{where} has both custom_function and custom_function_file. Keep one.")
    file = config.parent / custom.custom_function_file if custom.custom_function_file else None
    source = read_text(file) if file else custom.custom_function or ""
    module = types.ModuleType(f"agents_cli_metric_{fingerprint(source)}")
    module.__file__ = str(file or config)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look a class's module up
    label = f"<{module.__name__}>"
    linecache.cache[label] = len(source), None, source.splitlines(keepends=True), label  # the pin reads it there
    make_importable()
    try:
        exec(compile(source, label, "exec"), vars(module))
    except Exception as error:
        raise EvalnbError(f"{where}: its code does not load ({describe_error(error)}). Mend that.") from None
    evaluate = getattr(module, custom.custom_function_name, None) or getattr(module, "evaluate", None)
    if not callable(evaluate):
        raise EvalnbError(f"{where}: its code must define {custom.custom_function_name}(instance).")
    return _Coded(custom.name, evaluate, entry)


def instance_of(case: Case, trace: Trace) -> dict[str, Any]:
    """A case and its answer as agents-cli hands them to a metric. What a trace file said is passed on as it was."""
    instance: dict[str, Any] = {"category": case.category} if case.category else {}
    if trace.contexts:
        instance["context"] = "\n\n".join(trace.contexts)
    instance |= case.metadata | trace.metadata
    instance |= {"eval_case_id": case.id, "prompt": _said("user", case.input), "response": _said("model", trace.output)}
    if case.references:
        instance["reference"] = {"response": _said("model", case.references[0])}
    if "agent_data" not in instance:
        instance["agent_data"] = {"turns": [{"turn_index": 0, "events": _events(case, trace)}]}
    return instance


def _said(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"text": text}]}


def _events(case: Case, trace: Trace) -> list[dict[str, Any]]:
    roles = {"user": "user", "assistant": "model"}
    spoken = [turn for turn in case.history if turn.get("role") in roles and turn.get("content")]
    contents = [*(_said(roles[turn["role"]], turn["content"]) for turn in spoken), _said("user", case.input)]
    for call in trace.tool_calls:
        made = {"name": call.name, "args": call.arguments or {}}
        answered = {"name": call.name, "response": {"result": call.result}}
        contents += [
            {"role": "model", "parts": [part]} for part in ({"function_call": made}, {"function_response": answered})
        ]
    contents.append(_said("model", trace.output))
    return [{"author": "user" if content["role"] == "user" else "agent", "content": content} for content in contents]
