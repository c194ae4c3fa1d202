"""Running coroutines from ordinary code and blocking functions from coroutines.

All of evalnb's coroutines share one event loop on a thread of its own. That works the same inside and outside a
running loop, without patching asyncio, and a user's async client stays on one loop from a run to its confirmation.
"""

import asyncio
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from evalnb.records import EvalnbError

T = TypeVar("T")

_LOOP_THREAD = "evalnb-loop"
_CLEANUP_SECONDS = 5


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()

    def keep_running() -> None:
        while True:
            # A task that raises one of these stops the loop, after passing it on to whoever awaits the task.
            with suppress(KeyboardInterrupt, SystemExit):
                loop.run_forever()

    threading.Thread(target=keep_running, name=_LOOP_THREAD, daemon=True).start()
    return loop


def shared_loop() -> asyncio.AbstractEventLoop:
    """The loop that evalnb's coroutines run on. A forked child gets its own."""
    return _loop_of(os.getpid())


def run_blocking(work: Coroutine[Any, Any, T], *, on_tick: Callable[[], None] | None = None) -> T:
    """Wait for a coroutine on the shared loop. An interrupt cancels it and lets it clean up.

    `on_tick` is called on the waiting thread about ten times a second.
    """
    if threading.current_thread().name == _LOOP_THREAD:
        work.close()
        raise EvalnbError("An async function made a blocking evalnb call. Use `await model.answer(case)` there.")
    loop, ended = shared_loop(), threading.Event()
    tasks: list[asyncio.Task[T]] = []

    def start() -> None:
        tasks.append(loop.create_task(work))
        tasks[0].add_done_callback(lambda _: ended.set())

    try:
        loop.call_soon_threadsafe(start)  # inside the try, as the work may be well under way when this returns
        while not ended.wait(0.1):
            if on_tick:
                on_tick()
    except BaseException:
        loop.call_soon_threadsafe(lambda: tasks[0].cancel() if tasks else ended.set())
        ended.wait(_CLEANUP_SECONDS)
        raise
    return tasks[0].result()


class _DaemonThreads:
    """Threads made on demand. Unlike ThreadPoolExecutor's, one that hangs does not keep the process alive."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], Callable[[], object]]] = queue.SimpleQueue()
        self._idle: list[None] = []

    def submit(self, job: Callable[[], Callable[[], object]]) -> None:
        """Run `job`, and then what it returns once the thread counts as free."""
        try:
            self._idle.pop()
        except IndexError:
            threading.Thread(target=self._work, name="evalnb-worker", daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            deliver = self._jobs.get()()
            self._idle.append(None)
            deliver()


@cache
def _threads_of(process: int) -> _DaemonThreads:
    return _DaemonThreads()


async def in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a blocking function without holding up the loop. It sees the caller's context variables."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    done: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(outcome: tuple[Any, BaseException | None]) -> None:
        if not done.done():
            done.set_result(outcome)

    def job() -> Callable[[], object]:
        outcome: tuple[Any, BaseException | None]
        try:
            outcome = context.run(function, *args, **kwargs), None
        except BaseException as error:
            outcome = None, error
        return lambda: loop.is_closed() or loop.call_soon_threadsafe(settle, outcome)

    _threads_of(os.getpid()).submit(job)
    result, error = await done
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


def as_async(function: Callable[..., Any]) -> Callable[..., Coroutine[Any, Any, Any]]:
    """A user's function, sync or async, as one to await."""
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
        return function

    async def call(*args: Any, **kwargs: Any) -> Any:
        result = await in_thread(function, *args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    return call


def is_cancelling() -> bool:
    """Whether the run itself is being stopped, as against a user's function that raised CancelledError."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())
