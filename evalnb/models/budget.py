"""The spending cap."""

import asyncio
from collections import Counter

from evalnb.models.calls import Halt
from evalnb.models.reply import Reply


class Budget:
    """Dollars spent, and under a cap, how many calls may be in flight without passing it.

    Each open call is expected to cost as much as its model's dearest so far, and a model's first call goes alone.
    """

    def __init__(self, cap: float | None, spent: float, halt: Halt) -> None:
        self.cap = cap
        self.spent = spent
        self._halt = halt
        self._open: Counter[str] = Counter()
        self._dearest: dict[str, float] = {}
        self._settled = asyncio.Event()

    def check(self) -> None:
        """Raise RunStopped if the cap is reached. Calls in flight finish first, so that none is paid for and lost."""
        if self.cap is not None and self.spent >= self.cap and not self._open.total():
            self._halt.stop(
                f"The spending cap of ${self.cap:g} is reached (${self.spent:.4g} spent). "
                "Raise max_cost and run again to resume."
            )

    async def admit(self, name: str) -> None:
        """Wait until the cap has room for a call."""
        while self.cap is not None and not self._has_room(name, self.cap):
            self.check()
            self._settled.clear()
            await self._settled.wait()
            self._halt.check()
        self._open[name] += 1

    def _has_room(self, name: str, cap: float) -> bool:
        if name not in self._dearest and self._open[name]:
            return False
        return self.spent + sum(self._dearest.get(model, 0) * calls for model, calls in self._open.items()) < cap

    def settle(self, name: str, reply: Reply | None) -> None:
        """Close an admitted call, which gave no reply if it failed."""
        self._open[name] -= 1
        self._settled.set()
        if reply:
            self.charge(name, reply)

    def charge(self, name: str, reply: Reply) -> None:
        """Count a reply's cost. Under a cap, an unknown cost stops further calls."""
        if reply.cost is not None:
            self.spent += reply.cost
            if reply.cost or not reply.refusal:  # a filtered prompt is free, and tells nothing of the price
                self._dearest[name] = max(reply.cost, self._dearest.get(name, 0))
        elif self.cap is not None:
            gap = f"the price of {name} is unknown" if reply.usage else f"{name} reports no token counts"
            self._halt.set(
                f"max_cost cannot be kept: {gap}. Remove the cap, or give the price in evalnb.yaml, in dollars a "
                f'million tokens (0 if it is free): prices: {{"{name}": {{input: 0, output: 0}}}}'
            )
