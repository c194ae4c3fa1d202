"""Tool calls held against the expected ones."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, get_args

import msgspec

from evalnb.metrics.metric import Grade, Metric, PlainMetric
from evalnb.project.language import tr
from evalnb.records import Case, EvalnbError, ToolCall, Trace, did_you_mean
from evalnb.records.trace import as_text

Order = Literal["any", "in_order", "exact"]


class Step(msgspec.Struct, frozen=True):
    """An expected call beside the call that was made for it. `wrong` has other arguments or came out of order."""

    status: Literal["match", "wrong", "missing", "extra"]
    expected: ToolCall | None
    actual: ToolCall | None


def describe_call(call: ToolCall) -> str:
    """A call as `name({"key":"value"})`, or its bare name."""
    return f"{call.name}({as_text(call.arguments)})" if call.arguments else call.name


def align(
    expected: Sequence[ToolCall],
    actual: Sequence[ToolCall],
    *,
    order: Order = "any",
    arguments: bool = True,
    ignore: Collection[str] = (),
) -> list[Step]:
    """A step for each expected call, in order, and then one for each extra call. No call is used twice."""
    fits = [[_fits(want, call, arguments, ignore) for call in actual] for want in expected]
    pairs = _pair_in_any_order(expected, fits) if order == "any" else _pair_in_order(fits)
    unused = {position: call for position, call in enumerate(actual) if position not in pairs.values()}
    steps = []
    for index, want in enumerate(expected):
        if index in pairs:
            steps.append(Step("match", want, actual[pairs[index]]))
        elif namesakes := [position for position, call in unused.items() if call.name == want.name]:
            steps.append(Step("wrong", want, unused.pop(max(namesakes, key=fits[index].__getitem__))))
        else:
            steps.append(Step("missing", want, None))
    return steps + [Step("extra", None, call) for call in unused.values()]


def _fits(want: ToolCall, call: ToolCall, arguments: bool, ignore: Collection[str]) -> bool:
    if want.name != call.name:
        return False
    if not arguments or want.arguments is None:
        return True
    return bool(_comparable(want.arguments, ignore) == _comparable(call.arguments or {}, ignore))


def _comparable(value: Any, ignore: Collection[str]) -> Any:
    """Arguments as JSON sees them: true is not 1, and a date from YAML is its text."""
    if isinstance(value, dict):
        return {str(key): _comparable(item, ignore) for key, item in value.items() if key not in ignore}
    if isinstance(value, list | tuple):
        return [_comparable(item, ignore) for item in value]
    if isinstance(value, bool):
        return (value,)
    if value is None or isinstance(value, str | int | float):
        return value
    return _comparable(msgspec.json.decode(as_text(value)), ignore)


def _pair_in_any_order(expected: Sequence[ToolCall], fits: list[list[bool]]) -> dict[int, int]:
    pairs: dict[int, int] = {}
    # Those that accept any arguments choose last, so that they take no call that another needs.
    for index in sorted(range(len(expected)), key=lambda index: expected[index].arguments is None):
        taken = set(pairs.values())
        if free := [position for position, fit in enumerate(fits[index]) if fit and position not in taken]:
            pairs[index] = free[0]
    return pairs


def _pair_in_order(fits: list[list[bool]]) -> dict[int, int]:
    """The longest common subsequence, where a call may fit expectations that differ from each other."""
    best: list[dict[int, int]] = [{}] * (len(fits[0]) + 1 if fits else 1)
    for index, row in enumerate(fits):
        above, best = best, [{}]
        for position, fit in enumerate(row):
            paired = above[position] | {index: position} if fit else {}
            best.append(max(above[position + 1], best[position], paired, key=len))
    return best[-1]


def tool_correctness(
    *, order: Order = "any", arguments: bool = True, ignore: Sequence[str] = (), name: str = "tool_correctness"
) -> Metric:
    """The share of a case's `expected_tools` that were called.

    `order="any"` and `"in_order"` allow extra calls; `"exact"` gives 1 for the very same sequence and else 0.
    Arguments are compared where the case gives them, less those named in `ignore`, unless `arguments` is false.
    """
    if order not in get_args(Order):
        raise EvalnbError(f"Metric {name!r}: unknown order {order!r}.{did_you_mean(str(order), get_args(Order))}")
    if not isinstance(arguments, bool):
        raise EvalnbError(f"Metric {name!r}: arguments is true or false, not {arguments!r}.")
    ignore = [ignore] if isinstance(ignore, str) else ignore
    if not isinstance(ignore, Collection) or not all(isinstance(argument, str) for argument in ignore):
        raise EvalnbError(f"Metric {name!r}: ignore lists the names of arguments, such as ['time'], not {ignore!r}.")
    ignored = sorted(ignore)

    def grade(case: Case, trace: Trace) -> Grade:
        expected = case.expected_tools
        if expected is None:
            return Grade(None, tr("The case has no expected tools."))
        steps = align(expected, trace.tool_calls, order=order, arguments=arguments, ignore=ignored)
        matches = sum(step.status == "match" for step in steps)
        value = float(matches == len(steps)) if order == "exact" or not expected else matches / len(expected)
        faults = [_fault(step, arguments, ignored) for step in steps if step.status != "match"]
        summary = tr(
            "Expected {expected}; called {called}.", expected=_names(expected), called=_names(trace.tool_calls)
        )
        return Grade(value, " ".join([summary, *faults]), _names_by_fault(steps) if faults else None)

    return PlainMetric("tool_correctness", name, grade, order=order, arguments=arguments, ignore=ignored)


def _names(calls: Sequence[ToolCall]) -> str:
    return ", ".join(call.name for call in calls) or tr("no tool")


def _names_by_fault(steps: list[Step]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {"missing": [], "extra": [], "wrong": []}
    for step in steps:
        if step.status != "match" and (call := step.expected or step.actual):
            names[step.status].append(call.name)
    return names


def _fault(step: Step, arguments: bool, ignore: Collection[str]) -> str:
    want, call = step.expected, step.actual
    if want and call:
        if _fits(want, call, arguments, ignore):
            return tr("Out of order: {call}.", call=call.name)
        return tr("Wrong arguments: {call}, expected {want}.", call=describe_call(call), want=describe_call(want))
    name = _names([one for one in (want, call) if one])
    return tr("Missing: {call}.", call=name) if want else tr("Extra: {call}.", call=name)
