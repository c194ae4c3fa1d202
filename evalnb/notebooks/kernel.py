"""A kernel of the caller's own interpreter, which nobody else can read and which does not outlive its use."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from evalnb.project.root import project_root
from evalnb.project.secrets import Masker
from evalnb.records import EvalnbError

POSIX = os.name == "posix"
LONGEST_SOCKET_FOLDER = 60
"""A socket's whole path may have about 100 bytes."""

_running: set["Kernel"] = set()


class _CallersInterpreter(KernelSpecManager):
    """An installed kernel called `python3` may belong to another environment."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        launcher = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        options = ["--HistoryManager.enabled=False", "--ext=evalnb.notebooks.masking"]
        return KernelSpec(argv=launcher + options, language="python", display_name="Python 3")


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder that only this user can enter, with a path short enough for sockets."""
    too_long = POSIX and len(os.fsencode(tempfile.gettempdir())) > LONGEST_SOCKET_FOLDER
    with tempfile.TemporaryDirectory(
        prefix="evalnb-", dir="/tmp" if too_long else None, ignore_cleanup_errors=True
    ) as f:
        yield Path(f)


class Kernel:
    """Starts at once without waiting, so that the caller can import papermill meanwhile."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        # Other users of the machine can subscribe to a kernel's output over loopback TCP.
        transport: dict[str, Any] = {"transport": "ipc", "ip": str(folder / "kernel")} if POSIX else {}
        self.manager = AsyncKernelManager(
            kernel_spec_manager=_CallersInterpreter(), connection_file=str(folder / "kernel.json"), **transport
        )
        self._log = folder / "kernel.log"
        with self._log.open("wb") as log:
            try:
                run_sync(self.manager.start_kernel)(
                    cwd=str(project_root()), env=os.environ | dict(environment), stdout=log, stderr=subprocess.STDOUT
                )
            except OSError as error:
                raise EvalnbError(
                    f"Cannot start a kernel: {error.strerror}. If a parameter is very long, pass a file's path instead."
                ) from None
        self._group: int | None = getattr(self.manager.provisioner, "pgid", None)
        self._process: subprocess.Popen[bytes] = getattr(self.manager.provisioner, "process")  # noqa: B009
        _running.add(self)

    def last_words(self) -> str:
        """The end of what the process wrote outside any cell, such as a crash's message."""
        lines = Masker().text(self._log.read_text(encoding="utf-8", errors="replace")).strip().splitlines()
        return "\n".join(lines[-5:])

    def interrupt(self, *, kill: bool) -> None:
        """Stop the busy cell, from any thread."""
        if kill:
            self._process.kill()
        else:
            run_sync(self.manager.interrupt_kernel)()

    def stop(self) -> None:
        """Interrupt a busy cell, so that its run is closed properly, and end the kernel with all that it started."""
        _running.discard(self)
        try:
            run_sync(self.manager.shutdown_kernel)()
        finally:
            if self._group and sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self._group, signal.SIGKILL)


def interrupt_all(*, kill: bool) -> None:
    """Pass an interrupt on to the kernels that other threads wait for: Ctrl-C reaches only the main thread."""
    for kernel in list(_running):
        with suppress(RuntimeError):  # it has just ended
            kernel.interrupt(kill=kill)
