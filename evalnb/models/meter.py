"""Measuring one answer: its time, and the model calls made for it."""

from collections import Counter
from contextvars import ContextVar
from copy import copy
from time import perf_counter
from typing import Any, Self

from msgspec.structs import force_setattr

from evalnb.models.reply import Reply
from evalnb.records import Trace, Usage

_current: ContextVar["Meter | None"] = ContextVar("evalnb_meter", default=None)
current_meter = _current.get


class Call:
    """A `with` block that counts as waiting, except for its last `seconds`, for every meter around it."""

    __slots__ = ("began", "ended", "reply", "reused", "seconds")

    def __init__(self) -> None:
        self.began = perf_counter()
        self.ended: float | None = None
        self.seconds = 0.0
        self.reply: Reply | None = None
        self.reused = False
        meter = _current.get()
        while meter:
            meter.calls.append(self)
            meter = meter.outer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.end()

    def end(self) -> None:
        self.ended = perf_counter()


class Meter:
    """Counts the calls made inside a `with` block."""

    def __init__(self, *, trial: int | None = None) -> None:
        """`trial` keeps the cached answers of one trial apart from another's."""
        self.outer = _current.get()
        self.trial: int = trial if trial is not None else self.outer.trial if self.outer else 0
        self.calls: list[Call] = []
        self._inner_latencies: list[float] = []
        self._asked: Counter[str] | None = None
        self._began = perf_counter()
        self._ended: float | None = None

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        self._began = perf_counter()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended = perf_counter()
        _current.reset(self._token)

    def repeats(self, key: str) -> int:
        """How often this was asked before for the same answer: a system that samples twice wants two replies."""
        if self.outer:
            return self.outer.repeats(key)
        self._asked = self._asked or Counter()
        self._asked[key] += 1
        return self._asked[key] - 1

    @property
    def latency(self) -> float:
        """Seconds, less those spent queued, backing off, failing or in a call that is still open.

        A reused reply takes the time that it first took.
        """
        now = self._ended or perf_counter()
        if not self.calls:
            return now - self._began
        spans, work, reused = [], [], 0.0
        for call in self.calls:
            ended = min(call.ended or now, now)
            spans.append((call.began, ended))
            work.append((ended - call.seconds, ended))
            if call.reused and call.reply:
                reused += call.reply.seconds or 0
        return max(0.0, now - self._began - _covered(spans) + _covered(work)) + reused

    @property
    def usage(self) -> Usage | None:
        """None without a call, or if a call reported no tokens."""
        total = None
        for reply in self._replies():
            if reply.usage is None:
                return None
            total = total + reply.usage if total else reply.usage
        return total

    @property
    def cost(self) -> float | None:
        """None without a call, or if a call's cost is unknown."""
        costs = [reply.cost for reply in self._replies()]
        return sum(filter(None, costs), 0.0) if costs and None not in costs else None

    def _replies(self) -> list[Reply]:
        return [call.reply for call in self.calls if call.reply]

    def stamp(self, trace: Trace) -> Trace:
        """The trace, with what was measured wherever it says nothing itself.

        A system may call several models and return the last one's trace, so figures that an inner meter stamped,
        which are known by their exact latency, give way to the total.
        """
        partial = trace.latency in self._inner_latencies
        changes: dict[str, Any] = {}
        if partial or trace.latency is None:
            changes["latency"] = self.latency
            if self.outer:
                self.outer._inner_latencies.append(changes["latency"])
        if replies := self._replies():
            changes["usage"] = self.usage if partial or trace.usage is None else trace.usage
            changes["cost"] = self.cost if partial or trace.cost is None else trace.cost
            changes["model"] = trace.model or replies[-1].model
        if any(call.reused for call in self.calls):
            changes["metadata"] = {**trace.metadata, "cached": True}
        stamped = copy(trace)  # `replace` would check the whole trace again
        for field, value in changes.items():
            force_setattr(stamped, field, value)
        return stamped


def _covered(spans: list[tuple[float, float]]) -> float:
    total, reached = 0.0, float("-inf")
    for began, ended in sorted(spans):
        if ended > reached:
            total += ended - max(began, reached)
            reached = ended
    return total
