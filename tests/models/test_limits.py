import asyncio
import threading
import time
from itertools import pairwise

import pytest
from support.calls import HELLO, ask_all, error, in_session
from support.server import completion, in_turn

from evalnb.models.chat import Chat, Reply
from evalnb.models.meter import Meter
from evalnb.models.model import Model
from evalnb.models.throttle import Throttle


class Slots:
    """A handler that refuses whatever does not fit its slots."""

    def __init__(self, slots):
        self.slots, self.busy, self.peak, self.refused = slots, 0, 0, 0
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            if self.busy >= self.slots:
                self.refused += 1
                return error(429, headers={"retry-after-ms": "20"})
            self.busy += 1
            self.peak = max(self.peak, self.busy)
        time.sleep(0.03)
        with self._lock:
            self.busy -= 1
        return "Fine."


def test_retry_after_is_obeyed_and_is_not_latency(server):
    server.handler = in_turn(error(429, headers={"retry-after": "2"}), "Fine.")
    trace = Model("m", base_url=server.url)("Hello")
    assert server.requests[1].at - server.requests[0].at >= 2
    assert (trace.output, trace.usage.calls) == ("Fine.", 1)
    assert trace.latency < 2


def test_two_models_at_one_server_share_the_concurrency(server):
    server.handler = slots = Slots(100)
    chats = [Chat(name, base_url=server.url) for name in ("system", "judge")] * 15
    in_session(lambda session: asyncio.gather(*(chat.complete(HELLO) for chat in chats)), concurrency=3)
    assert 2 <= slots.peak <= 3


def test_concurrency_backs_off_under_429_and_recovers(server):
    server.handler = slots = Slots(4)
    chat = Chat("m", base_url=server.url)

    async def work(session):
        await asyncio.gather(*(chat.complete(HELLO) for _ in range(150)))
        slots.slots = 100
        await asyncio.gather(*(chat.complete(HELLO) for _ in range(250)))

    in_session(work, concurrency=32)
    assert slots.refused < 100
    assert slots.peak > 12


def test_a_cancelled_call_gives_its_slot_back():
    async def work():
        throttle = Throttle(1)
        await throttle.acquire()
        queued, admitted, last = (asyncio.create_task(throttle.acquire()) for _ in range(3))
        await asyncio.sleep(0)
        queued.cancel()
        throttle.release()
        await asyncio.sleep(0)
        admitted.cancel()
        await asyncio.wait_for(last, 5)
        return queued.cancelled(), admitted.cancelled()

    assert asyncio.run(work()) == (True, True)


def test_three_calls_a_minute_hold_under_concurrency_eight(server, monkeypatch):
    minute = 3.0
    monkeypatch.setattr("evalnb.models.calls._PACED_MINUTE", minute)
    chat = Chat("m", base_url=server.url, requests_per_minute=3)

    async def work(session):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(chat.complete(HELLO) for _ in range(8))), 0.9 * minute)

    in_session(work, concurrency=8)
    assert 1 <= len(server.requests) <= 3


def test_a_stated_limit_covers_retries_and_later_runs_and_is_split_among_processes(server, monkeypatch):
    from evalnb.models.transport import Client

    sent, send = [], Client.send
    monkeypatch.setattr(Client, "send", lambda *args: sent.append(time.monotonic()) or send(*args))
    server.handler = in_turn(error(500), "Fine.")
    for _ in range(2):
        ask_all(Chat("m", base_url=server.url, requests_per_minute=600), range(2), share=2)
    assert len(sent) == 5
    assert min(later - earlier for earlier, later in pairwise(sent)) > 0.15


def test_a_server_with_one_slot_is_not_timed_out_for_its_queue(server):
    slot = threading.Lock()

    def one_by_one(request):
        with slot:
            time.sleep(0.05)
        return "Fine."

    server.handler = one_by_one
    outcomes = ask_all(Chat("m", base_url=server.url, timeout=1), range(64))
    assert {type(outcome) for outcome in outcomes} == {Reply}
    assert len(server.requests) == 64


def test_the_wait_for_a_llama_cpp_slot_is_not_latency(server):
    response = completion("Fine.")
    response.body["timings"] = {"prompt_ms": 30, "predicted_ms": 20}
    server.handler = lambda request: time.sleep(0.5) or response
    assert 0.05 <= Model("llamacpp:m", base_url=server.url)("Hello").latency < 0.5


def test_an_open_call_does_not_count_towards_latency_yet(server):
    server.handler = in_turn(error(429, headers={"retry-after": "60"}))

    async def work(session):
        with Meter() as meter:
            call = asyncio.create_task(Chat("m", base_url=server.url).complete(HELLO))
            await asyncio.sleep(0.5)
            latency = meter.latency
            call.cancel()
        return latency

    assert in_session(work) < 0.25
