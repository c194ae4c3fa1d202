"""What a metric is, and how a user's function becomes one."""

import inspect
import math
import numbers
import re
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias, overload

import msgspec

from evalnb.project.language import tr
from evalnb.records import NOT_APPLICABLE, Case, EvalnbError, Trace, fingerprint

Scale: TypeAlias = tuple[float, float]
Spec: TypeAlias = str | dict[str, Any]

UNIT_SCALE: Scale = (0, 1)
REVISION = 1
"""Part of every built-in metric's pin. Raise it when a change to their code moves any score."""

_ROUNDING = 1e-9


class Grade(msgspec.Struct, frozen=True):
    """What a metric found. A `value` of None means that the metric does not apply."""

    value: float | None
    reason: str = ""
    details: dict[str, Any] | None = None


def no_reference() -> Grade:
    """The grade of a case that lacks the reference that a metric needs."""
    return Grade(None, tr("The case has no reference."))


class Ungradable(Exception):
    """An answer has no score, for the reason in the message."""


class Metric:
    """A named way to score an answer."""

    def __init__(self, name: str, scale: Scale | None, higher_is_better: bool, spec: Spec | None) -> None:
        if not isinstance(name, str) or not name.strip():
            raise EvalnbError(f"A metric's name must be text, not {name!r}.")
        if not isinstance(higher_is_better, bool):
            raise EvalnbError(f"Metric {name!r}: higher_is_better is true or false, not {higher_is_better!r}.")
        self.name = name
        self.scale = None if scale is None else checked_scale(name, scale)
        self.higher_is_better = higher_is_better
        self.spec = spec

    def definition(self) -> str:
        """A fingerprint of the prompt or code, with its options."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<Metric {self.name}>"


def checked_scale(name: str, scale: Any) -> Scale:
    """A user's scale as two rising numbers."""
    try:
        low, high = map(float, () if isinstance(scale, str) else scale)
        if -math.inf < low < high < math.inf:
            return low, high
    except (TypeError, ValueError):
        pass
    raise EvalnbError(f"Metric {name!r}: the scale is the lowest and the highest score, such as (1, 5), not {scale!r}.")


def spec_of(kind: str, name: str, **options: Any) -> Spec:
    """A built-in metric as `evalnb.yaml` names it."""
    given = {key: list(value) if isinstance(value, tuple) else value for key, value in options.items()}
    return {"metric": kind, "name": name, **given} if given or name != kind else kind


class PlainMetric(Metric):
    """A built-in metric on the 0-1 scale that needs no judge."""

    def __init__(
        self, kind: str, name: str, grade: Callable[[Case, Trace], Grade], *, blocks: bool = False, **options: Any
    ) -> None:
        """`blocks` marks one that may take long enough to belong on a thread."""
        super().__init__(name, UNIT_SCALE, True, spec_of(kind, name, **options))
        self.grade = grade
        self.blocks = blocks
        self._definition = fingerprint((REVISION, kind, options))

    def definition(self) -> str:
        return self._definition


class FunctionMetric(Metric):
    """A user's function as a metric. It can still be called like the function."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        scale: Scale | None = UNIT_SCALE,
        higher_is_better: bool = True,
    ) -> None:
        super().__init__(_name_of(function) if name is None else name, scale, higher_is_better, None)
        _require_case_and_trace(self.name, function)
        self.function = function
        self.__doc__ = function.__doc__

    def __call__(self, case: Case, trace: Trace) -> Any:
        return self.function(case, trace)

    def definition(self) -> str:
        from evalnb.metrics.pinning import code_fingerprint

        return code_fingerprint(self.function)

    def importable_spec(self) -> Spec | None:
        """How another process finds this metric; None for one that lives in a notebook or inside a function."""
        module, attribute = getattr(self.function, "__module__", None) or "", getattr(self.function, "__name__", "")
        found = getattr(sys.modules.get(module), attribute, None) if module != "__main__" else None
        if found is self:
            return f"{module}:{attribute}"
        if found is None or getattr(found, "function", found) is not self.function:
            return None
        options = {"scale": self.scale and list(self.scale), "higher_is_better": self.higher_is_better}
        return {"metric": f"{module}:{attribute}", "name": self.name, **options}

    def read(self, returned: Any) -> Grade:
        """What the function returned as a grade. Raises Ungradable for anything that is no score."""
        value, reason, details = _parts(returned)
        if value is NOT_APPLICABLE:
            return Grade(None, reason, details)
        number = _as_number(value)
        if number is None:
            raise Ungradable(
                f"{self.name} returned {value!r:.200}. Return a number, (number, reason) or evalnb.NOT_APPLICABLE."
            )
        if self.scale and not self.scale[0] <= number <= self.scale[1]:
            number = self._rounded_into(self.scale, number)
        return Grade(number, reason, details)

    def _rounded_into(self, scale: Scale, number: float) -> float:
        """A cosine of 1.0000000000000002 is 1. Anything further out is an error."""
        nearest = min(max(number, scale[0]), scale[1])
        if abs(number - nearest) > _ROUNDING * (scale[1] - scale[0]):
            raise Ungradable(
                f"{self.name} returned {number!r}, outside its scale of {scale[0]:g} to {scale[1]:g}. "
                "Declare the scale with @evalnb.metric(scale=(low, high)), or scale=None for no bounds."
            )
        return nearest


_OF_THE_ANSWER = re.compile(r"trace|outputs?|answer|response|pred(iction)?|actual(_output)?|y_pred")
_OF_THE_CASE = re.compile(r"case|ref(erence)?s?|expected(_output)?|target|gold|ground_truth|y_true")


def _name_of(function: Callable[..., Any]) -> str:
    name: str = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    if name == "<lambda>":
        raise EvalnbError("A lambda has no name to show. Give it one: evalnb.metric(lambda ..., name='brevity').")
    return name


def _require_case_and_trace(name: str, function: Callable[..., Any]) -> None:
    try:
        signature = inspect.signature(function, follow_wrapped=False)
        signature.bind(None, None)
    except (TypeError, ValueError):
        raise EvalnbError(f"Metric {name!r} must be a function of two arguments: (case, trace).") from None
    # Other tools pass two texts. Given records in their place, `output == reference` would score 0 without an error.
    first, *others = parameters = list(signature.parameters.values())[:2]
    takes_text = any(each.annotation in (str, "str") for each in parameters)
    if takes_text or _OF_THE_ANSWER.fullmatch(first.name) or any(_OF_THE_CASE.fullmatch(each.name) for each in others):
        raise EvalnbError(
            f"Metric {name!r} takes ({', '.join(each.name for each in parameters)}), but gets a Case and then a Trace. "
            "Write (case, trace), and read case.input, case.reference and trace.output."
        )


def _parts(returned: Any) -> tuple[Any, str, dict[str, Any] | None]:
    if isinstance(returned, tuple | list) and len(returned) == 2 and isinstance(returned[1], str | None):
        return returned[0], returned[1] or "", None
    if isinstance(returned, Grade):
        return NOT_APPLICABLE if returned.value is None else returned.value, str(returned.reason), returned.details
    if isinstance(returned, Mapping) and "score" in returned:
        return returned["score"], str(returned.get("reason") or returned.get("explanation") or ""), None
    return returned, "", None


def _as_number(value: Any) -> float | None:
    if getattr(value, "shape", None) == ():  # a NumPy scalar; its bool is no Python number
        value = value.item()
    return float(value) if isinstance(value, numbers.Real | Decimal) and math.isfinite(value) else None


@overload
def metric(
    function: Callable[..., Any], /, *, name: str | None = ..., scale: Scale | None = ..., higher_is_better: bool = ...
) -> FunctionMetric: ...
@overload
def metric(
    *, name: str | None = ..., scale: Scale | None = ..., higher_is_better: bool = ...
) -> Callable[[Callable[..., Any]], FunctionMetric]: ...
def metric(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    scale: Scale | None = UNIT_SCALE,
    higher_is_better: bool = True,
) -> Any:
    """Make a metric of a function `(case, trace)`, sync or async. `scale=None` sets no bounds.

    The function returns a number, a bool, `(number, reason)` or `evalnb.NOT_APPLICABLE`. Anything else, a number
    outside the scale or an exception is recorded as that case's error.
    """

    def decorate(function: Callable[..., Any]) -> FunctionMetric:
        if not callable(function):
            raise EvalnbError(f"evalnb.metric takes a function, not {function!r}. Options go by name, as name=.")
        if isinstance(function, FunctionMetric):
            function = function.function
        return FunctionMetric(function, name=name, scale=scale, higher_is_better=higher_is_better)

    return decorate if function is None else decorate(function)
