"""Seeing one call through: pacing, retries, and telling a bad case from a dead server."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

import msgspec

from evalnb.models.failures import Failure, Kind
from evalnb.models.throttle import Pacer, Throttle
from evalnb.models.watchdog import Watchdog
from evalnb.project.secrets import mask
from evalnb.records import EvalnbError, RunStopped

T = TypeVar("T")

DEFAULT_TIMEOUT = 300.0
FIRST_BACKOFF = 0.25
RATE_LIMIT_PATIENCE = 90.0
"""Seconds for which one call puts up with 429: longer than a limit by the minute can last."""

_LONGEST_BACKOFF = 8.0
_LONGEST_DELAY = 120.0
_ATTEMPTS = {Kind.TRANSIENT: 5, Kind.UNREACHABLE: 5, Kind.TIMED_OUT: 2}
_CONNECT_PATIENCE = 8.0
_PACED_MINUTE = 61.0  # with a second to spare, since requests do not arrive as evenly as they leave
# Calls that must fail in a row before the server, and not the cases, is blamed.
_LOST_AT_FIRST, _LOST_LATER = 5, 20


class Limits(msgspec.Struct, frozen=True):
    """What the user said about a server's speed."""

    timeout: float = DEFAULT_TIMEOUT
    requests_per_minute: float | None = None

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            unset = value is None and name == "requests_per_minute"
            if not (unset or (isinstance(value, int | float) and value > 0)):
                raise EvalnbError(f"{name} must be a number above 0, not {value!r}.")


class Halt:
    """Why no further call of a session may start."""

    def __init__(self) -> None:
        self.reason: str | None = None

    def set(self, reason: str) -> None:
        """The first reason stands, so that a run ends with one message."""
        self.reason = self.reason or mask(reason)

    def check(self) -> None:
        if self.reason:
            raise RunStopped(self.reason)

    def stop(self, reason: str) -> NoReturn:
        self.set(reason)
        raise RunStopped(self.reason) from None


class Server:
    """What all callers of one server share within a session."""

    def __init__(self, host: str, concurrency: int, share: int) -> None:
        self.host = host
        self.share = share
        self.throttle = Throttle(concurrency)
        self.pacer = Pacer(host)
        self.watchdog = Watchdog(concurrency)


class Caller:
    """The calls of one model or application to its server."""

    def __init__(self, name: str, server: Server, limits: Limits, halt: Halt, key_source: str) -> None:
        self._name = name
        self._server = server
        self._timeout = limits.timeout
        rate = limits.requests_per_minute
        self._interval = _PACED_MINUTE * server.share / rate if rate else 0
        self._halt = halt
        self._key_source = key_source
        self._answers = 0
        self._lost_in_a_row = 0
        self._timeouts = 0

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> tuple[T, float]:
        """The first attempt that succeeds, and its seconds. Raises Failure for this call, RunStopped for all."""
        history = _History(self._answers)
        while True:
            self._halt.check()
            await self._server.throttle.acquire(first=bool(history.failures))
            try:
                return await self._send(attempt)
            except Failure as failure:
                delay = await self._delay_after(failure, history)
                if failure.kind is Kind.RATE_LIMITED:
                    await asyncio.sleep(delay)  # in its slot
                    continue
            finally:
                self._server.throttle.release()
            await asyncio.sleep(delay)

    async def _send(self, attempt: Callable[[], Awaitable[T]]) -> tuple[T, float]:
        if self._interval:
            await self._server.pacer.wait(self._interval)
        self._halt.check()
        sent = time.perf_counter()
        result = await self._server.watchdog.watch(attempt, self._name, self._timeout)
        self._answers += 1
        self._lost_in_a_row = 0
        self._server.throttle.grow()
        return result, time.perf_counter() - sent

    async def _delay_after(self, failure: Failure, history: "_History") -> float:
        """Seconds until the next attempt; raises if there is to be none."""
        count = history.add(failure.kind)
        self._timeouts += failure.kind is Kind.TIMED_OUT and count == 1
        if advice := self._hopeless(failure):
            self._stop(failure, advice)
        if failure.kind is Kind.RATE_LIMITED and count == 1:
            self._server.throttle.shrink()
        if history.is_spent(failure.kind):
            await self._give_up(failure, history)
        if failure.delay:
            return failure.delay + random.uniform(0, 0.1)
        return min(_LONGEST_BACKOFF, FIRST_BACKOFF * 2.0 ** min(count - 1, 10)) * random.uniform(0.75, 1)

    def _hopeless(self, failure: Failure) -> str | None:
        if failure.kind is Kind.UNAUTHORIZED:
            return f"Check {self._key_source}."
        if failure.kind is Kind.UNPAID:
            return "The account is out of credit or quota. Top it up, then run again."
        if (failure.delay or 0) > _LONGEST_DELAY:
            return f"The server asks for a wait of {failure.delay:.0f} s. Run again after that."
        if self._timeouts >= _LOST_AT_FIRST and not self._answers:
            return "It has answered no request. Check the server, or raise `timeout`."
        return None

    async def _give_up(self, failure: Failure, history: "_History") -> NoReturn:
        suspicion = self._suspicion(failure) if history.answers_before == self._answers else None
        if suspicion and not await self._others_get_answers():
            self._stop(failure, suspicion)
        attempts = sum(history.failures.values())
        failure.args = (f"{self._name}: {failure}" + (f" ({attempts} attempts)" if attempts > 1 else ""),)
        raise failure from None

    def _suspicion(self, failure: Failure) -> str | None:
        """Advice if the server may be to blame for a call during which no other call was answered."""
        if failure.kind is Kind.MISDIRECTED and not self._answers:
            return f"Check the name, the URL and {self._key_source}."
        if failure.kind is Kind.UNREACHABLE:
            return "Check the URL, and that the server is running."
        if failure.kind is Kind.RATE_LIMITED:
            return "It has refused every request for some time. Check the quota, or run again later."
        if failure.kind in _ATTEMPTS:
            self._lost_in_a_row += 1
            if self._lost_in_a_row >= (_LOST_LATER if self._answers else _LOST_AT_FIRST):
                return "One call after another has failed. Check the server, then run again."
        return None

    async def _others_get_answers(self) -> bool:
        """Errors come back sooner than answers, so hear out the requests in flight before blaming the server."""
        watchdog, answers = self._server.watchdog, self._answers
        awaited = watchdog.in_flight(self._name)
        while answers == self._answers and not self._halt.reason and awaited & watchdog.in_flight(self._name):
            await asyncio.sleep(0.05)
        return answers != self._answers

    def _stop(self, failure: Failure, advice: str) -> NoReturn:
        self._halt.stop(f"{self._name} at {self._server.host}: {str(failure).rstrip('.')}. {advice}")


class _History:
    """The failures of one call."""

    def __init__(self, answers_before: int) -> None:
        self.answers_before = answers_before
        self.failures: dict[Kind, int] = {}
        self._first_failed: float | None = None

    def add(self, kind: Kind) -> int:
        self._first_failed = self._first_failed or time.monotonic()
        self.failures[kind] = self.failures.get(kind, 0) + 1
        return self.failures[kind]

    def is_spent(self, kind: Kind) -> bool:
        count, seconds = self.failures[kind], time.monotonic() - (self._first_failed or 0)
        if kind is Kind.RATE_LIMITED:
            return count >= _ATTEMPTS[Kind.TRANSIENT] and seconds > RATE_LIMIT_PATIENCE
        return count >= _ATTEMPTS.get(kind, 1) or (kind is Kind.UNREACHABLE and seconds > _CONNECT_PATIENCE)
