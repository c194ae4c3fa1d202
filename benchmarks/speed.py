"""Time every feature through Python, the command line, a notebook and a browser, on small and large inputs.

    python benchmarks/speed.py                      # all parts
    python benchmarks/speed.py python commands      # some
    python benchmarks/speed.py peers --shared DIR   # DIR holds peers/side_by_side.py

Each figure is a whole process unless it says otherwise. Needs Linux or macOS, and the dev extra.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import EVALNB, Timing, table, timed

HERE = Path(__file__).resolve().parent
SMALL, MEDIUM, LARGE = 100, 10_000, 100_000
BLOCKED = (1,)


def step(name: str, size: int, scratch: Path) -> Timing:
    """A step of workload.py in the project of that size, which is made on first use."""
    return timed([sys.executable, HERE / "workload.py", name, size], project(size, scratch))


def project(size: int, scratch: Path) -> Path:
    folder = scratch / f"cases-{size}"
    if not folder.exists():
        folder.mkdir()
        for name in ("inputs", "evaluate", "evaluate_candidate"):
            step(name, size, scratch)
    return folder


def by_size(title: str, jobs: dict[str, Callable[[int], Timing]]) -> None:
    rows = []
    for name, job in jobs.items():
        # The sizes take turns, so that a slow minute of the machine does not fall on one alone.
        rounds = [[job(size) for size in (SMALL, MEDIUM, LARGE)] for _ in range(3)]
        small, medium, large = (sorted(runs)[1] for runs in zip(*rounds, strict=True))
        seconds = [small.seconds, medium.seconds, large.seconds]
        rows.append([name, *seconds, f"{large.seconds / medium.seconds:.1f}", f"{large.megabytes:.0f}"])
    table(title, ["", f"{SMALL} cases, s", f"{MEDIUM:,}, s", f"{LARGE:,}, s", "last ratio", "peak MB"], rows)


def python(scratch: Path, options: argparse.Namespace) -> None:
    def inside(name: str) -> Callable[[int], Timing]:
        def job(size: int) -> Timing:
            run = step(name, size, scratch)
            return run._replace(seconds=float(run.said.split()[-1]))

        return job

    names = ("load_cases", "evaluate", "load_run", "compare", "gate", "report", "import_run", "grade")
    by_size("Python: the call with its imports, without start-up", {name: inside(name) for name in names})


def commands(scratch: Path, options: argparse.Namespace) -> None:
    def command(*words: str, codes: tuple[int, ...] = (0,)) -> Callable[[int], Timing]:
        return lambda size: timed([*EVALNB, *words], project(size, scratch), codes=codes)

    gate = ("gate", "candidate", "--baseline", "base", "--rules", "rules.yaml")
    jobs = {
        "show": command("show", "base"),
        "compare": command("compare", "base", "candidate"),
        "compare --html": command("compare", "base", "candidate", "--html", "report.html"),
        "gate": command(*gate, codes=BLOCKED),
        "import": command("import", "results.jsonl", "--name", "imported"),
        "review": command("review"),
    }
    by_size("Command line", jobs)


def start_up(scratch: Path, options: argparse.Namespace) -> None:
    folder = project(SMALL, scratch)
    pandas = timed([sys.executable, "-c", "import pandas"], folder, repeats=15).seconds
    rows: list[list[object]] = [['`python -c "import pandas"`', pandas, 1.0]]
    for words in (["--help"], ["list"], ["gate", "candidate", "--baseline", "base", "--rules", "rules.yaml"]):
        seconds = timed([*EVALNB, *words], folder, repeats=15, codes=(0, 1)).seconds
        rows.append([f"`evalnb {words[0]}`", seconds, seconds / pandas])
    table(f"Start-up, with runs of {SMALL} cases", ["", "s", "ratio"], rows)


def history(scratch: Path, options: argparse.Namespace) -> None:
    origin = next(project(SMALL, scratch).glob("experiments/*-base-*"))
    record = json.loads((origin / "run.json").read_bytes())
    jobs = {
        "`evalnb history`": [*EVALNB, "history"],
        "`evalnb.history().to_frame()`": [sys.executable, "-c", "import evalnb; evalnb.history().to_frame()"],
        "`evalnb list`": [*EVALNB, "list"],
    }
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for count in (10, 1000):
        for n in range(count):
            run_id = f"20260101-00{n // 60:02}{n % 60:02}-nightly-{n:06x}"
            folder = shutil.copytree(origin, scratch / f"runs-{count}" / "experiments" / run_id)
            dated = {"id": run_id, "created": f"2026-01-01T00:{n // 60:02}:{n % 60:02}Z"}
            (folder / "run.json").write_text(json.dumps(record | dated, indent=1), encoding="utf-8")
        for name, job in jobs.items():
            seconds[name].append(timed(job, scratch / f"runs-{count}", repeats=7).seconds)
    rows = [[name, few, many, many / few] for name, (few, many) in seconds.items()]
    table("History", ["", "10 runs, s", "1,000 runs, s", "ratio"], rows)


def script(name: str, *arguments: str) -> Callable[[Path, argparse.Namespace], None]:
    def run(scratch: Path, options: argparse.Namespace) -> None:
        print(f"\n### {name}\n", flush=True)
        subprocess.run([sys.executable, HERE / name, *arguments], check=True)

    return run


def peers(scratch: Path, options: argparse.Namespace) -> None:
    if options.shared is None:
        print("\nPeers skipped: give --shared.")
        return
    for cases, at_once, latency in ((2000, 64, 0), (1000, 256, 200), (10, 64, 0)):
        print(f"\n### {cases:,} cases, {latency} ms, {at_once} at once\n", flush=True)
        work = [f"--cases={cases}", f"--concurrency={at_once}", f"--latency-ms={latency}", f"--python={sys.executable}"]
        every = ["--peers", "ragas", "phoenix", "deepeval", "pydantic_evals", "inspect_ai"]
        subprocess.run([sys.executable, options.shared / "peers" / "side_by_side.py", *work, *every], check=True)


PARTS = {
    "start-up": start_up,
    "python": python,
    "commands": commands,
    "history": history,
    "notebook": script("notebook.py"),
    "browser": script("report.py"),
    "widget": script("widget.py", "--browser"),
    "cluster": script("cluster.py"),
    "peers": peers,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--shared", type=Path, metavar="DIR")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or PARTS:
            PARTS[name](Path(scratch), options)


if __name__ == "__main__":
    main()
