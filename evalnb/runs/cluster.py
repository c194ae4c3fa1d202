"""Calling the system on Dask workers.

Only the system's calls go to the workers. The loop, the judge and the run's folder stay in the calling process, so
no disk is shared, each answer is stored as it returns, and Dask repeats the calls of a worker that dies.
"""

import asyncio
import contextvars
import os
import pickle
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

from evalnb.models.background import in_thread, run_blocking
from evalnb.models.session import Session
from evalnb.project.code import is_own_module
from evalnb.project.secrets import Masker
from evalnb.records import Answer, Case, EvalnbError, RunStopped, describe_error
from evalnb.runs.system import Answering, Caller, System, within_cap


@contextmanager
def remote_answering(
    client: Any, system: System, timeout: float | None, session: Session, settings: Mapping[str, Any]
) -> Iterator[Answering]:
    """Answer cases on the client's workers, which split the rate limits and what is left of the spending cap."""
    if not hasattr(client, "submit") or not hasattr(client, "nthreads"):
        raise EvalnbError(f"client is a {type(client).__name__}. Give a distributed.Client.")
    workers = max(1, len(client.nthreads()))
    left = None if settings["max_cost"] is None else max(0.0, settings["max_cost"] - settings["spent"])
    theirs = {**settings, "share": settings["share"] * workers, "spent": 0.0, "max_cost": left and left / workers}
    token = os.urandom(8).hex()
    # A task and not scattered data, so that it can be made again when the worker that holds it dies.
    parcel = client.submit(bytes, _pickled((system, timeout, theirs)), key=f"evalnb-system-{token}")

    async def answer(case: Case, trial: int, confirmation: bool) -> Answer:
        from distributed import KilledWorker

        await within_cap(session)
        call = client.submit(_answer_here, token, parcel, case, trial, confirmation, pure=False)
        try:
            answered = msgspec.json.decode(await in_thread(call.result), type=Answer)
        except KilledWorker:
            return Answer(case.id, trial, error="Each worker that took this case died.", confirmation=confirmation)
        except RunStopped:
            raise
        except Exception as error:
            raise RunStopped(
                f"The Dask cluster could not call the system ({describe_error(error)}). "
                "Check that its workers are up and have evalnb and the system's packages."
            ) from None
        finally:
            call.release()
        session.budget.spent += (answered.trace and answered.trace.cost) or 0.0
        return answered

    try:
        yield answer
    finally:
        with suppress(Exception):  # the cluster may be gone, and then so is what this would clean up
            client.run(_leave, token, on_error="ignore")


def _pickled(value: Any) -> bytes:
    """The value with the user's own modules inside it, since the workers may not have the project."""
    import cloudpickle

    registered = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in list(sys.modules.items()) if is_own_module(name) and name == module.__name__]
    own = [module for module in own if module.__name__ not in registered]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    except (TypeError, pickle.PicklingError) as error:
        raise EvalnbError(
            f"The system cannot be sent to Dask workers ({error}). Make clients, locks and open files inside it."
        ) from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


class _Guest:
    """One pass's system on a worker, in a session that outlives single calls, as rate limits must."""

    def __init__(self, parcel: bytes) -> None:
        system, timeout, settings = pickle.loads(parcel)
        self._caller, self._masker = Caller(system, timeout), Masker()
        self._inside: asyncio.Future[contextvars.Context] = asyncio.get_running_loop().create_future()
        self.staying = asyncio.create_task(self._stay(Session(**settings)))

    async def _stay(self, session: Session) -> None:
        async with session:
            self._inside.set_result(contextvars.copy_context())
            await asyncio.Event().wait()

    async def answer(self, case: Case, trial: int, confirmation: bool) -> bytes:
        context = (await self._inside).copy()
        return self._masker.json(await asyncio.create_task(self._caller(case, trial, confirmation), context=context))


_guests: dict[str, _Guest] = {}


def _answer_here(token: str, parcel: bytes, case: Case, trial: int, confirmation: bool) -> bytes:
    async def answer() -> bytes:
        if token not in _guests:
            _guests[token] = _Guest(parcel)
        return await _guests[token].answer(case, trial, confirmation)

    return run_blocking(answer())


def _leave(token: str) -> None:
    if guest := _guests.pop(token, None):
        guest.staying.get_loop().call_soon_threadsafe(guest.staying.cancel)
