"""One process at a time. The operating system lets go of a lock when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from evalnb.project.root import shown
from evalnb.records import EvalnbError
from evalnb.runs.record import LOCK


class FolderBusy(EvalnbError):
    """Another process is writing there."""


@contextmanager
def holding(folder: Path, *, wait: float = 0.2) -> Iterator[None]:
    """Be the only writer of a folder. The short default wait outlasts another process's `is_held`."""
    lock = FileLock(folder / LOCK, thread_local=False)
    try:
        lock.acquire(timeout=wait, poll_interval=0.01)
    except Timeout:
        raise FolderBusy(f"Another process is writing to {shown(folder)}. Wait for it, or stop it.") from None
    except OSError as error:
        raise EvalnbError(f"Cannot write to {shown(folder)}: {error.strerror}. Mend that and try again.") from None
    try:
        yield
    finally:
        lock.release()


def is_held(folder: Path) -> bool:
    """Whether a live process is writing to a folder."""
    with suppress(EvalnbError):
        try:
            with holding(folder, wait=0):
                pass
        except FolderBusy:
            return True
    return False
