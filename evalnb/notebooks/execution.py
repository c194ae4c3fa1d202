"""papermill, with few saves, masked output, and failures as sentences. Importing this takes about two seconds."""

import re
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import nbformat
from jupyter_core.utils import ensure_async, run_sync
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager

from evalnb.notebooks.kernel import Kernel
from evalnb.notebooks.parameters import TAG, Notebook, assignments
from evalnb.project.root import portable, shown
from evalnb.project.secrets import Masker, mask
from evalnb.records import EvalnbError

INJECTED = "injected-parameters"
SAVE_EVERY = 30.0
"""Seconds. papermill's own habit is twice a cell."""
LOG_PROGRESS_EVERY = 30.0


@dataclass(frozen=True)
class Failure:
    """Why a notebook did not reach its end."""

    message: str
    exception: str | None = None
    """The name of the class, where a cell raised."""
    exit_zero: bool = False


class Executor(NotebookExecutionManager):  # type: ignore[misc]
    """One execution of a notebook. `keep` gets the masked notebook now and then while it runs."""

    def __init__(self, notebook: Notebook, parameters: Mapping[str, Any], keep: Callable[[str], object]) -> None:
        self.pbar = None  # the base class's destructor reads it, also when the notebook is refused
        super().__init__(_prepared(notebook, parameters), progress_bar=False, autosave_cell_every=SAVE_EVERY)
        self._name, self._keep, self._saved = shown(notebook.path), keep, time.monotonic()

    def save(self, **_: Any) -> None:
        """Called by papermill at each step."""
        if time.monotonic() - self._saved >= SAVE_EVERY:
            self._keep(self.text())
            self._saved, self.last_save_time = time.monotonic(), self.now()

    def text(self) -> str:
        """The notebook as it stands, without credentials."""
        cells = [cell | {"outputs": _joined(cell.outputs)} if "outputs" in cell else cell for cell in self.nb.cells]
        masked = nbformat.from_dict(Masker().data({**self.nb, "cells": cells}))  # type: ignore[no-untyped-call]
        return f"{nbformat.v4.writes(masked)}\n"  # type: ignore[no-untyped-call]

    def execute(self, kernel: Kernel, *, timeout: float | None, echo: bool) -> Failure | None:
        """Run every cell. `timeout` is in seconds for them all; `echo` shows what they print."""
        end = time.monotonic() + (timeout or 0)
        client = PapermillNotebookClient(
            self,
            km=kernel.manager,
            timeout_func=(lambda _: max(end - time.monotonic(), 0.01)) if timeout else None,
            stdout_file=_Echo("stdout") if echo else None,
            stderr_file=_Echo("stderr") if echo else None,
            startup_timeout=120,
            store_widget_state=False,
        )
        self.notebook_start()
        try:
            client.execute()
        except CellTimeoutError:
            return self._stopped(f"it was still running after {timeout:g} s. Allow it more time with --timeout.")
        except DeadKernelError:
            return self._stopped("the kernel died. Finished cases are saved; run it again to resume.", kernel)
        except RuntimeError as error:
            return Failure(f"{self._name}: the kernel did not answer ({error}).\n{kernel.last_words()}".strip())
        finally:
            self.notebook_complete()
            if client.kc:
                run_sync(_close)(client.kc)
        return self._raised()

    def _stopped(self, problem: str, kernel: Kernel | None = None) -> Failure:
        """Note in the notebook itself why its last started cell has no result."""
        cell = next(cell for cell in reversed(self.nb.cells) if cell.metadata.papermill["start_time"])
        message = f"{self._place(cell)}: {problem}\n{kernel.last_words() if kernel else ''}".strip()
        self.cell_exception(cell)
        error = {"output_type": "error", "ename": "EvalnbError", "evalue": message, "traceback": [message]}
        cell.get("outputs", []).append(nbformat.NotebookNode(error))  # type: ignore[no-untyped-call]
        return Failure(message)

    def _raised(self) -> Failure | None:
        cell = next((cell for cell in self.nb.cells if cell.metadata.papermill["exception"]), None)
        if cell is None:
            return None
        errors = [(output.ename, output.evalue) for output in cell.outputs if output.output_type == "error"]
        name, value = errors[-1] if errors else ("Exception", "")
        said = value if name in ("EvalnbError", "RunStopped") else f"{name}: {value}".removesuffix(": ")
        return Failure(mask(f"{self._place(cell)}: {said}"), name, name == "SystemExit" and value in ("", "0"))

    def _place(self, cell: Any) -> str:
        """The cell as its author counts them, and how it begins."""
        own = [id(each) for each in self.nb.cells if each is cell or INJECTED not in each.metadata.tags]
        line = cell.source.strip().partition("\n")[0]
        return f"{self._name}, cell {own.index(id(cell)) + 1} (`{line[:50]}{'...' if line[50:] else ''}`)"


async def _close(client: Any) -> None:
    await ensure_async(client.stop_channels())


def _prepared(notebook: Notebook, parameters: Mapping[str, Any]) -> Any:
    try:
        document = nbformat.v4.upgrade(nbformat.v4.reads(notebook.text))  # type: ignore[no-untyped-call]
    except (AttributeError, KeyError, ValueError) as error:
        raise EvalnbError(f"{shown(notebook.path)} is damaged ({error}). Open it in JupyterLab and save it.") from None
    for cell in document.cells:
        cell.metadata.setdefault("tags", [])
    if parameters:
        last = max(n for n, cell in enumerate(document.cells) if {TAG, INJECTED} & set(cell.metadata.tags))
        injected = {"cell_type": "code", "id": f"injected-{len(document.cells)}", "metadata": {"tags": [INJECTED]}}
        cell = nbformat.from_dict(injected | {"source": assignments(parameters)})  # type: ignore[no-untyped-call]
        document.cells.insert(last + 1, cell)
    document.metadata.pop("widgets", None)
    document.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    document.metadata.papermill = {
        "input_path": portable(notebook.path),
        "parameters": dict(parameters),
        "version": version("papermill"),
    }
    return document


def _joined(outputs: list[Any]) -> list[Any]:
    """Neighbouring pieces of a stream as one, so that a key in two pieces is masked, and a redrawn line kept once."""
    groups: list[list[Any]] = []
    for output in outputs:
        if groups and output.output_type == "stream" and output.name == groups[-1][0].get("name"):
            groups[-1].append(output)
        else:
            groups.append([output])
    return [
        group[0] | {"text": _last_drawn("".join(piece.text for piece in group))}
        if group[0].output_type == "stream"
        else group[0]
        for group in groups
    ]


def _last_drawn(text: str) -> str:
    return re.sub(r"(?m)^.*\r(?=[^\r\n])", "", text)


class _Echo:
    """Passes a cell's stream to the terminal by whole lines, so that no key is cut in two before it is masked."""

    def __init__(self, stream: str) -> None:
        self._stream, self._rest, self._logged = getattr(sys, stream), "", time.monotonic()

    def write(self, text: str) -> None:
        lines, end, self._rest = (self._rest + text).rpartition("\n")
        if not self._stream.isatty():  # a log cannot redraw, so a progress bar gets a line now and then
            is_bar, self._rest = "\r" in self._rest, _last_drawn(self._rest)
            self._stream.write(mask(_last_drawn(lines) + end))
            if is_bar and time.monotonic() - self._logged >= LOG_PROGRESS_EVERY:
                self._stream.write(mask(self._rest.strip()) + "\n")
                self._logged = time.monotonic()
        elif "\r" in self._rest:  # a progress bar, which is whole without a line end
            self._stream.write(mask(lines + end + self._rest))
            self._rest = ""
        else:
            self._stream.write(mask(lines + end))

    def flush(self) -> None:
        self._stream.flush()
