"""Timing requests out, without blaming one for the queue ahead of it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from evalnb.models.failures import Failure, Kind

T = TypeVar("T")

_TOGETHER_SECONDS = 0.25
"""Requests sent this close together may reach the server in either order."""


class Watchdog:
    """The requests in flight at one server.

    A server with one slot answers 64 requests one by one. So a request's clock restarts whenever one that was sent
    ahead of it is answered, and a timeout means that the server sat on this request.
    """

    def __init__(self, concurrency: int) -> None:
        self._flights: dict[asyncio.Timeout, tuple[str, float]] = {}
        self._answered: deque[tuple[float, float]] = deque(maxlen=concurrency)

    async def watch(self, attempt: Callable[[], Awaitable[T]], caller: str, seconds: float) -> T:
        loop = asyncio.get_running_loop()
        sent = loop.time()

        def check() -> None:
            nonlocal timer
            ahead = (ended for began, ended in self._answered if began < sent + _TOGETHER_SECONDS)
            if (due := max(ahead, default=sent) + seconds) > loop.time():
                timer = loop.call_at(due, check)
            else:
                limit.reschedule(0)

        limit, timer = asyncio.timeout(None), loop.call_later(seconds, check)
        self._flights[limit] = caller, sent
        try:
            async with limit:
                result = await attempt()
        except TimeoutError:
            raise Failure(f"no reply in {seconds:g} s", Kind.TIMED_OUT) from None
        finally:
            timer.cancel()
            del self._flights[limit]
        self._answered.append((sent, loop.time()))
        return result

    def awaits_reply(self, caller: str, sent_before: float) -> bool:
        """Whether the server may still be at work on an old request of this caller."""
        return any(name == caller and sent < sent_before for name, sent in self._flights.values())
