"""What the diagnosis says of real changes, and how often it speaks up about noise.

    python benchmarks/diagnosis.py OUTPUTS_FOLDER

The folder holds AlpacaEval's three gpt-3.5-turbo-1106 files and tau-bench's airline trials. A pair of unchanged runs
is made by dealing each case's recorded answers to two runs at random, so whatever differs between them is noise.
"""

import argparse
import contextlib
import json
import random
import tempfile
from collections import Counter, defaultdict
from itertools import permutations
from pathlib import Path
from typing import Any

from timing import table

import evalnb
from evalnb.analysis.diagnosis import Diagnosis
from evalnb.records import Answer, Cases, MetricInfo, Pin
from evalnb.runs.store import store_results

Row = dict[str, Any]
PAIRS = 200


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def stored(rows: list[Row]) -> evalnb.Run:
    def trace(row: Row) -> evalnb.Trace:
        said = [each["content"] for each in row.get("messages", ()) if each["role"] == "assistant" and each["content"]]
        return evalnb.Trace(said[-1] if said else row.get("output", ""), tool_calls=row.get("tool_calls", []))

    return store_results(
        "recorded",
        Cases(evalnb.Case(row["id"], row["input"], category=row.get("category")) for row in rows),
        {"score": MetricInfo("score", (0, 1), True, Pin("recorded"))},
        [Answer(row["id"], 0, trace(row)) for row in rows],
        [evalnb.Score(row["id"], 0, "score", row["score"], "scored") for row in rows],
        git=None,
    )


def diagnosed(before: list[Row], after: list[Row]) -> Diagnosis:
    return evalnb.compare(stored(before), stored(after)).diagnosis


def on_noise(name: str, rows: list[Row], size: int) -> list[object]:
    by_case = defaultdict(list)
    for row in rows:
        by_case[row["id"]].append(row)
    chance, kinds, spoke = random.Random(size), Counter[str](), 0
    for _ in range(PAIRS):
        dealt = [chance.sample(answers, 2) for answers in chance.sample(list(by_case.values()), size)]
        findings = diagnosed([pair[0] for pair in dealt], [pair[1] for pair in dealt]).findings
        kinds.update({finding.kind for finding in findings})
        spoke += bool(findings)
    return [name, size, f"{spoke} of {PAIRS}", ", ".join(f"{kind} {n}" for kind, n in kinds.most_common())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    plain, concise, verbose = (
        read(folder / f"alpacaeval_gpt-3.5-turbo-1106{prompt}.jsonl") for prompt in ("", "_concise", "_verbose")
    )
    airline = read(folder / "taubench_airline_gpt-4o.jsonl")
    with tempfile.TemporaryDirectory() as project, contextlib.chdir(project):
        print(f"AlpacaEval, concise prompt:\n{diagnosed(plain, concise)}\n")
        trials = [[row for row in airline if row["trial"] == trial] for trial in range(4)]
        spoke = sum(bool(diagnosed(*pair).findings) for pair in permutations(trials, 2))
        print(f"tau-bench: a finding in {spoke} of the 12 ordered pairs of trials.")
        rows = [on_noise("tau-bench", airline, size) for size in (4, 12, 34)]
        rows += [on_noise("AlpacaEval", plain + concise + verbose, size) for size in (4, 12, 34, 100)]
        table("Unchanged systems", ["answers", "cases", "pairs with a finding", "kinds"], rows)


if __name__ == "__main__":
    main()
