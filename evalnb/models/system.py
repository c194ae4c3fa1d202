"""What the built-in systems have in common."""

from abc import ABC, abstractmethod
from typing import Any

from evalnb.models.background import run_blocking
from evalnb.models.meter import Call, Meter
from evalnb.models.session import Session, in_session
from evalnb.records import Case, EvalnbError, Trace


class System(ABC):
    """Something that answers cases over the network."""

    def __call__(self, case: Case | str) -> Trace:
        """Answer a case or a question, and wait for it."""
        waiting = Call()

        async def once_the_loop_is_free() -> Trace:
            waiting.end()
            return await self.answer(case)

        return run_blocking(once_the_loop_is_free())

    async def answer(self, case: Case | str) -> Trace:
        """Answer a case or a question from async code."""
        if not isinstance(case, Case | str):
            raise EvalnbError(f"{self!r} answers text or an evalnb.Case, not {type(case).__name__}.")
        with Meter() as meter:
            trace = await in_session(self._answer, Case("question", case) if isinstance(case, str) else case)
        return meter.stamp(trace)

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What a run records of this system: plain data, without credentials or hosts."""

    @abstractmethod
    async def _answer(self, session: Session, case: Case) -> Trace: ...
