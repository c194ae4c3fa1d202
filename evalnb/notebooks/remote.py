"""Running notebooks on Dask workers that share no disk: the project goes out as an archive, and run folders come back.

Keys never travel. A worker uses those of its own environment.
"""

import io
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalnb.notebooks.runner import EXECUTED, Execution, Job, Outcomes, quick_start, run_notebook
from evalnb.project.root import experiments_folder, project_root, shown
from evalnb.project.secrets import mask
from evalnb.records import EvalnbError, describe_error
from evalnb.runs.baselines import BASELINES, promoted_run, promotions
from evalnb.runs.environment import git_info
from evalnb.runs.lookup import load_run
from evalnb.runs.run import Run

LARGEST_PROJECT = 500 << 20
STORE = "experiments"
_NOT_SENT = ("__pycache__", "node_modules")


@dataclass(frozen=True)
class _Returned:
    """An execution in terms of names within the store, with the files that it added there."""

    runs: list[str]
    gated: list[str]
    error: str | None
    notebook: Path
    first_run: bool
    files: bytes


def run_on_cluster(client: Any, work: list[Job], at_once: int) -> Outcomes:
    """Each job's position and outcome, as they finish. Dask repeats the job of a worker that dies."""
    from distributed import as_completed

    named = {reference: load_run(reference) for job in work if (reference := job.parameters.get("baseline"))}
    waiting = [(n, _for_worker(job, named)) for n, job in enumerate(work)]
    # A task and not scattered data, so that it can be made again when the worker that holds it dies.
    project = client.submit(bytes, _archive(_project_files(named.values())), pure=False)
    running: Any = as_completed(loop=client.loop)  # type: ignore[no-untyped-call]
    positions: dict[Any, int] = {}

    def submit(count: int) -> None:
        for n, job in waiting[len(positions) : len(positions) + count]:
            future = client.submit(_work, project, job, pure=False)
            positions[future] = n
            running.add(future)

    submit(at_once)
    try:
        for future in running:
            submit(1)
            yield positions[future], _received(future)
    finally:
        client.cancel(list(positions))


def _for_worker(job: Job, named: dict[str, Run]) -> Job:
    if not job.path.is_relative_to(project_root()):
        raise EvalnbError(f"{shown(job.path)} lies outside the project, which is all that workers get. Move it inside.")
    baseline = {"baseline": named[reference].id} if (reference := job.parameters.get("baseline")) else {}
    return replace(job, path=job.path.relative_to(project_root()), parameters=job.parameters | baseline)


def _project_files(named: Iterable[Run]) -> dict[str, Path]:
    """By name in the archive: the project's visible files, and of its runs only the baselines."""
    root, store = project_root(), experiments_folder()
    files = {path.relative_to(root).as_posix(): path for path in _visible(root, {store, root / STORE})}
    current = {promotion.suite: promotion for promotion in promotions()}.values()
    for folder in (store / BASELINES, *(run.folder for run in (*map(promoted_run, current), *named))):
        files |= {f"{STORE}/{folder.name}/{path.name}": path for path in _visible(folder, set())}
    sizes = {name: path.stat().st_size for name, path in files.items()}
    if sum(sizes.values()) > LARGEST_PROJECT:
        raise EvalnbError(
            f"The project is larger than the {LARGEST_PROJECT >> 20} MB that can be sent to workers; its largest file "
            f"is {max(sizes, key=sizes.__getitem__)}. Keep large data where the workers can fetch it."
        )
    return files


def _visible(top: Path, skipped: set[Path]) -> Iterator[Path]:
    """Hidden files stay behind, since `.env` is one. So do virtual environments."""
    for path in sorted(top.iterdir()) if top.is_dir() else ():
        if path.name.startswith(".") or path.name in _NOT_SENT or path in skipped or (path / "pyvenv.cfg").exists():
            continue
        if path.is_file():
            yield path
        elif not top.resolve().is_relative_to(path.resolve()):  # a link that leads back up would never end
            yield from _visible(path, skipped)


def _archive(files: dict[str, Path]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)
    return packed.getvalue()


def _unpack(files: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(files)) as archive:
        archive.extractall(folder)


def _received(future: Any) -> Execution | str:
    try:
        returned: _Returned = future.result()
    except Exception as error:  # whatever befell one job must not end the others
        return mask(str(error) if isinstance(error, EvalnbError) else f"On the cluster: {describe_error(error)}")
    store = experiments_folder()
    _unpack(returned.files, store)
    runs = [Run(store / name) for name in returned.runs]
    for run in runs:
        run.update(git=git_info())  # the worker had the files but not their history
    gated = [Run(store / name) for name in returned.gated]
    return Execution(runs, gated, returned.error, store / returned.notebook, returned.first_run)


def _work(project: bytes, job: Job) -> _Returned:
    """On a worker. The project root follows the working directory, so each job needs a process of its own."""
    with tempfile.TemporaryDirectory(prefix="evalnb-", ignore_cleanup_errors=True) as temporary:
        root, message, log = (Path(temporary, name) for name in ("project", "message", "log"))
        _unpack(project, root)
        message.write_bytes(pickle.dumps(job))
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", str(message)]
        environment = os.environ | {"EVALNB_EXPERIMENTS": STORE}
        with (
            log.open("wb") as errors,
            subprocess.Popen(command, cwd=root, env=environment, stdin=subprocess.PIPE, stderr=errors) as process,
        ):
            process.wait()
        if process.returncode:
            said = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            raise EvalnbError(mask(f"On a worker: {said or f'the process ended with code {process.returncode}'}"))
        returned: _Returned = pickle.loads(message.read_bytes())
        return returned


@quick_start()
def serve() -> None:
    """The process of one job, whose first argument is a file that holds the job and then takes the result."""
    threading.Thread(target=_end_with_worker, daemon=True).start()
    message, store = Path(sys.argv[1]), experiments_folder()
    job: Job = pickle.loads(message.read_bytes())
    done = run_notebook(job.path, job.parameters, launch=job.launch, timeout=job.timeout)
    folders = [store / EXECUTED, *(run.folder for run in done.runs)]
    files = {path.relative_to(store).as_posix(): path for folder in folders for path in folder.rglob("*")}
    runs, gated = ([run.folder.name for run in each] for each in (done.runs, done.gated))
    returned = _Returned(runs, gated, done.error, done.notebook.relative_to(store), done.first_run, _archive(files))
    message.write_bytes(pickle.dumps(returned))


def _end_with_worker() -> None:
    """The input closes when the worker dies. Nobody could collect the answers then, so stop paying for them."""
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGINT)
