"""Finding the metric that a name, a `module:function` or an entry of `evalnb.yaml` stands for."""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from evalnb import metrics
from evalnb.metrics.metric import FunctionMetric, Metric
from evalnb.project.root import make_importable
from evalnb.records import MEASURES, EvalnbError, describe_error, did_you_mean

BUILT_IN: dict[str, Callable[..., Metric]] = {
    name: getattr(metrics, name) for name in metrics.__all__ if name.islower()
}

# `{name: tone, rubric: Is polite.}` is short for `{name: tone, metric: rubric, criterion: Is polite.}`.
_SHORT_FORMS = {
    "rubric": ("rubric", "criterion"),
    "prompt": ("prompt_metric", "template"),
    "regex": ("regex", "pattern"),
    "contains": ("contains", "text"),
    "json_schema": ("json_schema", "schema"),
}
_FUNCTION_OPTIONS = ("name", "scale", "higher_is_better")


def find_metrics(given: Any) -> list[Metric]:
    """The metrics that one item of `metrics=` stands for: one, unless it names a file of them."""
    if isinstance(given, Metric):
        return [given]
    if isinstance(given, str):
        return [_build(given, {})]
    if isinstance(given, Mapping):
        if "agents_cli" in given:
            return import_module("evalnb.metrics.agents_cli").metrics_of_entry(given)  # type: ignore[no-any-return]
        return [_of_mapping(dict(given))]
    if callable(given):
        return [_build(given.__name__, {}) if given in BUILT_IN.values() else FunctionMetric(given)]
    raise EvalnbError(f"{given!r} is not a metric. Give a name, a function of (case, trace) or one of evalnb.metrics.")


def _of_mapping(options: dict[str, Any]) -> Metric:
    if "metric" in options:
        return _build(str(options.pop("metric")), options)
    for key, (kind, option) in _SHORT_FORMS.items():
        if key in options:
            options[option] = options.pop(key)
            return _build(kind, options)
    if (name := str(options.get("name"))) in BUILT_IN:
        return _build(name, options)
    known = ["metric", *_SHORT_FORMS]
    hints = [hint for key in options if (hint := did_you_mean(str(key), known)).endswith("?")]
    raise EvalnbError(
        f"The metric {options!r} does not say what it measures. Add one of the keys {', '.join(known)}."
        + "".join(hints[:1])
    )


def _build(kind: str, options: dict[str, Any]) -> Metric:
    if ":" in kind:
        return _imported(kind, options)
    if kind not in BUILT_IN:
        hint = did_you_mean(kind, [*BUILT_IN, *MEASURES])
        raise EvalnbError(f"Unknown metric {kind!r}.{hint} Name a function of your own as module:function.")
    parameters = inspect.signature(BUILT_IN[kind]).parameters
    _refuse_unknown(kind, options, list(parameters))
    if lacking := [key for key, it in parameters.items() if it.default is it.empty and key not in options]:
        arguments = ", ".join(f"{key}=..." for key in lacking)
        raise EvalnbError(f"Metric {kind!r} needs its {' and '.join(lacking)}: evalnb.metrics.{kind}({arguments}).")
    return BUILT_IN[kind](**options)


def _refuse_unknown(kind: str, options: dict[str, Any], known: list[str]) -> None:
    for key in options:
        if key not in known:
            raise EvalnbError(f"Metric {kind!r} has no option {key!r}.{did_you_mean(str(key), known)}")


def _imported(reference: str, options: dict[str, Any]) -> Metric:
    found = _load(reference)
    if isinstance(found, Metric) and not options:
        if isinstance(found, FunctionMetric) and found.spec is None:
            found.spec = reference
        return found
    _refuse_unknown(reference, options, list(_FUNCTION_OPTIONS))
    if isinstance(found, FunctionMetric):
        own = {option: getattr(found, option) for option in _FUNCTION_OPTIONS}
        made = FunctionMetric(found.function, **own | options)
    elif callable(found):
        own = {"name": reference.partition(":")[2]}
        made = FunctionMetric(found, **own | options)
    else:
        raise EvalnbError(f"Metric {reference!r} must be a function of (case, trace), not {found!r:.100}.")
    made.spec = {"metric": reference, **options} if options else reference
    return made


def _load(reference: str) -> Any:
    module_name, _, attribute = reference.partition(":")
    make_importable()
    try:
        module = import_module(module_name.removesuffix(".py").replace("/", "."))
    except Exception as error:
        raise EvalnbError(
            f"Metric {reference!r}: cannot import {module_name} from the project root ({describe_error(error)})."
        ) from None
    if not hasattr(module, attribute):
        public = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise EvalnbError(f"Metric {reference!r}: {module_name} has no {attribute!r}.{did_you_mean(attribute, public)}")
    return getattr(module, attribute)
