"""What the calls of one pass share: connections, throttles, the cache and the spending cap."""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping
from contextlib import AsyncExitStack
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import urlsplit

from evalnb.models.budget import Budget
from evalnb.models.calls import Caller, Halt, Limits, Server
from evalnb.models.providers import public_url
from evalnb.project.config import Price, load_config
from evalnb.project.root import cache_folder as project_cache_folder

if TYPE_CHECKING:
    from evalnb.models.cache import Cache
    from evalnb.models.transport import Client

T = TypeVar("T")

_ALLOCATIONS_A_COLLECTION = 20_000

_current: ContextVar["Session | None"] = ContextVar("evalnb_session", default=None)


class Session:
    """An async context manager that is current for all calls made inside it, also from threads that it starts."""

    def __init__(
        self,
        *,
        concurrency: int,
        cache: bool = True,
        max_cost: float | None = None,
        spent: float = 0.0,
        share: int = 1,
        cache_folder: Path | None = None,
        prices: Mapping[str, Price] | None = None,
    ) -> None:
        """`share` is the number of processes that split rate limits. `prices` defaults to evalnb.yaml's."""
        self.halt = Halt()
        self.budget = Budget(max_cost, spent, self.halt)
        self.loop: asyncio.AbstractEventLoop | None = None
        self._concurrency = concurrency
        self._share = share
        self._cache_folder = cache_folder if cache else None
        self._prices = prices
        self._servers: dict[str, Server] = {}
        self._kept: dict[Hashable, Any] = {}
        self._resources = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self.loop = asyncio.get_running_loop()
        self._token = _current.set(self)
        # By default Python looks for garbage every few requests, which takes a sixth of a run's CPU.
        if 0 < (usual := gc.get_threshold())[0] < _ALLOCATIONS_A_COLLECTION:
            gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
            self._resources.callback(gc.set_threshold, *usual)
        return self

    async def __aexit__(self, *error: object) -> None:
        _current.reset(self._token)
        self.halt.set("The run that made this call has ended.")
        await self._resources.aclose()

    @property
    def spent(self) -> float:
        """Dollars so far, over the calls whose price is known."""
        return self.budget.spent

    @cached_property
    def prices(self) -> Mapping[str, Price]:
        return load_config().prices if self._prices is None else self._prices

    @cached_property
    def cache(self) -> "Cache | None":
        """None when it is bypassed."""
        if self._cache_folder is None:
            return None
        from evalnb.models.cache import Cache

        cache = Cache(self._cache_folder)
        self._resources.callback(cache.close)
        return cache

    @cached_property
    def client(self) -> "Client":
        from evalnb.models.transport import Client

        client = Client()
        self.on_close(client.close)
        return client

    def on_close(self, close: Callable[[], Awaitable[object]]) -> None:
        self._resources.push_async_callback(close)

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gives, made once a session. It keeps runtime state off systems, which stay plain data."""
        if key not in self._kept:
            self._kept[key] = make()
        kept: T = self._kept[key]
        return kept

    def caller(self, name: str, url: str, limits: Limits, key_source: str) -> Caller:
        """A new caller, which shares its throttle with all others at that host."""
        host = urlsplit(public_url(url)).netloc or url
        if host not in self._servers:
            self._servers[host] = Server(host, self._concurrency, self._share)
        return Caller(name, self._servers[host], limits, self.halt, key_source)


def current_session() -> Session:
    """The session that this code runs in. Outside any, one that is not open and has no cache."""
    return _current.get() or Session(concurrency=1)


def open_session() -> Session | None:
    """The session that this code runs in, if any."""
    return _current.get()


async def in_session(work: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> T:
    """Await `work(session, *args)` on the current session's loop, or in a session of its own."""
    session = _current.get()
    if session is None or session.loop is None:
        async with Session(concurrency=1, cache_folder=project_cache_folder()) as session:
            return await work(session, *args)
    session.halt.check()
    if session.loop is asyncio.get_running_loop():
        return await work(session, *args)
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work(session, *args), session.loop))
