"""Calling the system under test, once."""

import asyncio
import inspect
import re
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from copy import deepcopy
from typing import Any

import msgspec

from evalnb.models.background import as_async, is_cancelling
from evalnb.models.meter import Meter
from evalnb.models.session import Session, current_session
from evalnb.models.system import System as BuiltIn
from evalnb.project.code import is_own_file
from evalnb.records import Answer, Case, EvalnbError, RunStopped, Trace, describe_error
from evalnb.runs.record import SystemInfo

System = Callable[[Case], str | Trace | Awaitable[str | Trace]]
Answering = Callable[[Case, int, bool], Coroutine[Any, Any, Answer]]
"""Takes the case, the trial and whether it is for confirmation."""

_GETS_A_CASE = "A system gets an evalnb.Case, whose text is case.input."


def system_info(system: System, stale: list[str]) -> SystemInfo:
    """How a run names its system."""
    if not callable(system):
        raise EvalnbError(
            f"The system must be a function of a Case, or an evalnb.Model, not {type(system).__name__}. "
            "To grade answers that you already have, use evalnb.grade()."
        )
    if _first_parameter_type(system) in (str, "str"):
        raise EvalnbError(f"The system takes text. {_GETS_A_CASE} Pass `lambda case: your_function(case.input)`.")
    settings = system.describe() if isinstance(system, BuiltIn) else {}
    name = settings.get("model") or getattr(system, "__name__", type(system).__name__)
    return SystemInfo(str(name).strip("<>"), settings, stale=stale)


def _first_parameter_type(system: System) -> object:
    with suppress(TypeError, ValueError, StopIteration):  # no signature, or no parameter
        return next(iter(inspect.signature(system, follow_wrapped=False).parameters.values())).annotation
    return None


async def within_cap(session: Session) -> None:
    """Stop the run if its spending cap is reached, also for a system whose calls evalnb does not make."""
    if session.budget.cap is not None:
        await session.budget.admit("the system")
        session.budget.settle("the system", None)


class Caller:
    """Turns a case into an answer: a trace, or the error that took its place."""

    def __init__(self, system: System, timeout: float | None) -> None:
        self._call = system.answer if isinstance(system, BuiltIn) else as_async(system)
        self._may_alter_case = not isinstance(system, BuiltIn)
        self._timeout = timeout

    async def __call__(self, case: Case, trial: int, confirmation: bool) -> Answer:
        """Raises only what ends the whole run."""
        session = current_session()
        await within_cap(session)
        if self._may_alter_case:  # as by appending the question to `case.history`
            history = deepcopy(case.history) if case.history else []
            case = msgspec.structs.replace(case, history=history, metadata=dict(case.metadata))
        try:
            with Meter(trial=trial) as meter:
                result = await (self._in_time(case, meter, self._timeout) if self._timeout else self._call(case))
            trace = meter.stamp(_as_trace(result))
        except RunStopped:
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if is_cancelling():
                raise
            return Answer(case.id, trial, error=_located(error), confirmation=confirmation)
        if trace.cost and meter.cost is None:
            session.budget.spent += trace.cost
        return Answer(case.id, trial, trace, confirmation=confirmation)

    async def _in_time(self, case: Case, meter: Meter, seconds: float) -> Any:
        """Call the system with a time limit that, like latency, does not count waits for a rate limit."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            if (left := seconds - meter.latency) > 0:
                timer = loop.call_later(max(left, 0.01), check)
            else:
                limit.reschedule(loop.time())

        timer = loop.call_later(seconds, check)
        try:
            async with asyncio.timeout(None) as limit:
                return await self._call(case)
        except TimeoutError:
            if limit.expired():
                raise TimeoutError(f"no answer within {seconds:g} s") from None
            raise
        finally:
            timer.cancel()


def _as_trace(result: Any) -> Trace:
    if isinstance(result, Trace):
        return result
    if isinstance(result, str):
        return Trace(result)
    raise EvalnbError(f"The system returned {type(result).__name__}. Return text or an evalnb.Trace.")


def _located(error: BaseException) -> str:
    """The error, and the last line of the user's own code that it passed through."""
    said = describe_error(error)
    if isinstance(error, AttributeError | TypeError) and re.search(r"\bCase\b", said):
        said = f"{said}. {_GETS_A_CASE}"
    own = [found for found in traceback.walk_tb(error.__traceback__) if is_own_file(found[0].f_code.co_filename)]
    if not own:
        return said
    frame, line = own[-1]
    place = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}".removeprefix("__main__.")
    return f"{said} (in {place}, line {line})"
