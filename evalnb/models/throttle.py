"""How many requests a server gets, and when."""

import asyncio
import time
from collections import deque

_GROWTH = 0.05
"""Slots gained for each success. A refusal costs one, so at a steady limit about one request in ten is refused."""


class Throttle:
    """A window of requests in flight that shrinks under 429 and grows back.

    A refused request keeps its slot while it waits. That slows even a window of one to the server's pace.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self.window = float(most)
        self._taken = 0
        self._streak = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def acquire(self, *, first: bool = False) -> None:
        """Take a slot. A retry goes `first`, so that no request is refused again and again."""
        if self._taken + 1 <= self.window and not self._waiting:
            self._taken += 1
            return
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if first else self._waiting.append)(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._taken -= 1
        if self._waiting:
            # Later, so that a retry which gives up its slot to queue again is seen first.
            asyncio.get_running_loop().call_soon(self._admit)

    def _admit(self) -> None:
        while self._waiting and self._taken + 1 <= self.window:
            if not (turn := self._waiting.popleft()).done():
                self._taken += 1
                turn.set_result(None)

    def shrink(self) -> None:
        self.window = max(1.0, min(self.window, self._taken) - 1)
        self._streak = 0

    def grow(self) -> None:
        """Count a success. Each whole window without a refusal quickens the growth."""
        if self.window < self._most:
            self._streak += 1
            self.window = min(self._most, self.window + _GROWTH * (1 + self._streak / self.window))


# Kept for the process: a server's limit does not start afresh with each run or confirmation.
_last_sent: dict[str, float] = {}


class Pacer:
    """Spaces the requests to one server evenly, to keep a limit that the user stated."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._queue = asyncio.Lock()

    async def wait(self, interval: float) -> None:
        async with self._queue:
            while (early := _last_sent.get(self._server, -interval) + interval - time.monotonic()) > 0:
                await asyncio.sleep(early)
            _last_sent[self._server] = time.monotonic()
