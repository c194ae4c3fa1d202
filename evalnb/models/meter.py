"""Measuring one answer: its time, and the model calls made for it."""

from collections import Counter
from collections.abc import Iterable
from contextvars import ContextVar
from time import perf_counter
from typing import Any, Self

from msgspec.structs import replace

from evalnb.models.reply import Reply
from evalnb.records import Trace, Usage

Span = tuple[float, float]

_current: ContextVar["Meter | None"] = ContextVar("evalnb_meter", default=None)
current_meter = _current.get


class Meter:
    """Counts the calls made inside a `with` block, also for the meters around it."""

    def __init__(self, *, trial: int | None = None) -> None:
        """`trial` keeps the cached answers of one trial apart from another's."""
        self._outer = _current.get()
        self.trial: int = trial if trial is not None else self._outer.trial if self._outer else 0
        self._replies: list[Reply] = []
        self._calls: list[Span] = []
        self._work: list[Span] = []
        self._reused_seconds: list[float] = []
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

    def record(self, call: Span, work: Span, reply: Reply | None, reused: bool) -> None:
        """Count a call, of which only `work` was not waiting."""
        self._calls.append(call)
        self._work.append(work)
        if reply:
            self._replies.append(reply)
            if reused:
                self._reused_seconds.append(reply.seconds or 0)
        if self._outer:
            self._outer.record(call, work, reply, reused)

    def repeats(self, key: str) -> int:
        """How often this was asked before for the same answer: a system that samples twice wants two replies."""
        if self._outer:
            return self._outer.repeats(key)
        self._asked = self._asked or Counter()
        self._asked[key] += 1
        return self._asked[key] - 1

    @property
    def latency(self) -> float:
        """Seconds, less those in which every open call was queued, backing off or failing."""
        waited = _covered(self._calls) - _covered(self._work)
        return max(0.0, (self._ended or perf_counter()) - self._began - waited) + sum(self._reused_seconds)

    @property
    def usage(self) -> Usage | None:
        """None without a call, or if a call reported no tokens."""
        counted = [reply.usage for reply in self._replies if reply.usage]
        return sum(counted[1:], counted[0]) if counted and len(counted) == len(self._replies) else None

    @property
    def cost(self) -> float | None:
        """None without a call, or if a call's cost is unknown."""
        priced = [reply.cost for reply in self._replies if reply.cost is not None]
        return sum(priced) if priced and len(priced) == len(self._replies) else None

    def stamp(self, trace: Trace) -> Trace:
        """The trace, with what was measured wherever it says nothing itself.

        A system may call several models and return the last one's trace, so figures that an inner meter stamped, which
        are known by their exact latency, give way to the total.
        """
        partial = trace.latency in self._inner_latencies
        changes: dict[str, Any] = {}
        if partial or trace.latency is None:
            changes["latency"] = self.latency
        if self._replies:
            changes["usage"] = self.usage if partial or trace.usage is None else trace.usage
            changes["cost"] = self.cost if partial or trace.cost is None else trace.cost
            changes["model"] = trace.model or self._replies[-1].model
        if self._reused_seconds:
            changes["metadata"] = {**trace.metadata, "cached": True}
        if self._outer and "latency" in changes:
            self._outer._inner_latencies.append(changes["latency"])
        return replace(trace, **changes)


def record_call(began: float, seconds: float, reply: Reply | None = None, *, reused: bool = False) -> None:
    """Tell the current meter of a call that ends now, and was waiting for all but its last `seconds`."""
    if meter := _current.get():
        ended = perf_counter()
        meter.record((began, ended), (ended - seconds, ended), reply, reused)


def _covered(spans: Iterable[Span]) -> float:
    total, reached = 0.0, float("-inf")
    for began, ended in sorted(spans):
        total += max(0.0, ended - max(began, reached))
        reached = max(reached, ended)
    return total
