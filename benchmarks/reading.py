"""Time `load_cases` and `import_run` at two sizes, each in a process of its own.

python benchmarks/reading.py [--cases 10000 100000] [--formats jsonl csv]

JSON Lines is left out by default, as speed.py times it.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

METRICS = ("faithfulness", "answer_relevancy", "context_recall", "context_precision", "answer_correctness")
WORDS = ["refund", "order", "delivery", "within", "days", "tent", "warranty", "the", "of", "退款", "订单", "发票"]
MEASURE = """
import resource, sys, time, warnings, evalnb
warnings.simplefilter("ignore")
call = getattr(evalnb, sys.argv[1])
started = time.process_time()
call(sys.argv[2])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(time.process_time() - started, peak)
"""


def rows(count: int) -> Iterator[dict[str, Any]]:
    """Cases with five scores and 2 KB of English and Chinese text each."""
    draw = random.Random(0)
    for number in range(count):
        texts = {
            field: " ".join(draw.choices(WORDS, k=words))
            for field, words in (("input", 40), ("reference", 80), ("output", 180))
        }
        scores = {metric: round(draw.random(), 3) for metric in METRICS}
        yield {"id": f"case-{number}", "category": f"topic-{number % 8}", **texts, **scores}


def write(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, next(rows(1)))
            writer.writeheader()
            writer.writerows(rows(count))
        elif path.suffix == ".yaml":
            for row in rows(count):
                file.write("- " + "  ".join(f"{key}: {value}\n" for key, value in row.items()))
        elif path.suffix == ".json":
            for number, row in enumerate(rows(count)):
                file.write((",\n" if number else "[\n") + json.dumps(row, ensure_ascii=False))
            file.write("\n]")
        else:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(count))


def measure(call: str, path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, call, path.name], cwd=path.parent, text=True)
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "json", "yaml"])
    options = parser.parse_args()
    print("| call | format | {:,} cases | {:,} cases | ratio | peak memory |".format(*options.cases))
    print("|---|---|---|---|---|---|")
    for suffix in options.formats:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{count}.{suffix}") for count in options.cases]
            for path, count in zip(paths, options.cases, strict=True):
                write(path, count)
            for call in ("load_cases", "import_run"):
                (small, _), (large, peak) = (measure(call, path) for path in paths)
                figures = f"{small:.2f} s | {large:.2f} s | {large / small:.1f} | {peak:.0f} MB"
                print(f"| `{call}` | {suffix} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
