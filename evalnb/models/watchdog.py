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
        self._flights: dict[object, str] = {}
        self._answered: deque[tuple[float, float]] = deque(maxlen=concurrency)

    async def watch(self, attempt: Callable[[], Awaitable[T]], caller: str, seconds: float) -> T:
        loop = asyncio.get_running_loop()
        sent = loop.time()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            ahead = (ended for began, ended in self._answered if began < sent + _TOGETHER_SECONDS)
            if (due := max(ahead, default=sent) + seconds) > loop.time():
                timer = loop.call_at(due, check)
            else:
                limit.reschedule(0)

        limit = asyncio.timeout(None)
        timer = loop.call_later(seconds, check)
        self._flights[limit] = caller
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

    def in_flight(self, caller: str) -> set[object]:
        """A token for each request of this caller that the server has yet to answer."""
        return {flight for flight, name in self._flights.items() if name == caller}
