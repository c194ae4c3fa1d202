"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

EVALNB = (sys.executable, "-m", "evalnb")


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    said: str


def timed(command: Sequence[object], folder: Path, *, repeats: int = 1, codes: Sequence[int] = (0,)) -> Timing:
    """The median wall time and the peak memory of a command, which must end with one of these exit codes."""
    runs = [_once([str(word) for word in command], folder, codes) for _ in range(repeats)]
    return Timing(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[-1].said)


def _once(command: list[str], folder: Path, codes: Sequence[int]) -> Timing:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        said = log.read()
    if process.returncode not in codes:
        sys.exit(f"{' '.join(command)} ended with {process.returncode}:\n{said[-3000:]}")
    return Timing(seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10), said)


def table(title: str, head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table."""
    lines = [
        head,
        ["---"] * len(head),
        *([f"{c:.2f}" if isinstance(c, float) else str(c) for c in row] for row in rows),
    ]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
