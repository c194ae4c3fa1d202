"""How often the gate blocks noisy systems with a known truth, through `evaluate` and `gate`.

    python benchmarks/gate.py SCORES --out gate.jsonl [--gates 1000] [--only "A sd" tau] [--baseline-trials 5 1]

SCORES is the folder with taubench_airline_scores.csv. Each gate has its own seed, cases and baseline, and a line in
the output file, so that a benchmark that was stopped goes on where it ended. `--gates 0` only prints the table.
Run folders are temporary: point TMPDIR at a disk in memory.
"""

import argparse
import contextlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from gate_scenarios import Scenario, scenarios
from gate_system import System, metric_at

import evalnb
from evalnb.gating.verdict import Verdict

Row = dict[str, Any]


def gates(scenario: Scenario, metrics: list[Any], seed: str, baseline_trials: int) -> Iterator[Row]:
    """One suite, gated unchanged and under each regression."""
    suite = scenario.draw(Random(seed))
    cases = evalnb.Cases(evalnb.Case(str(number), f"question {number}") for number in range(len(suite["baseline"])))

    def evaluate(system: System, trials: int = 1) -> evalnb.Run:
        return evalnb.evaluate(system, cases, metrics=metrics, trials=trials, fresh=True, progress=False, timeout=None)

    baselines = {name: evaluate(System(suite[name]), baseline_trials) for name in suite if name.startswith("baseline")}
    for condition in (name for name in suite if name not in baselines):
        system, baseline = System(suite[condition]), baselines.get(f"baseline of {condition}", baselines["baseline"])
        run = evaluate(system)
        # Opened from its folder, a run cannot be run again, so its one trial is judged literally.
        literal, verdict = (evalnb.gate(each, baseline=baseline, rules=scenario.rules) for each in (run.folder, run))
        yield outcome(verdict) | {"condition": condition, "literal": literal.status, "calls": system.calls / len(cases)}


def outcome(verdict: Verdict) -> Row:
    if verdict.drawn is None or verdict.drawn.cut_short:
        raise SystemExit(f"The gate could not confirm: {verdict.sentence}")
    return {"status": verdict.status}


def measure(name: str, scenario: Scenario, baseline_trials: int, count: int, out: Path) -> None:
    done = {row["seed"] for row in read(out) if (row["scenario"], row["baseline_trials"]) == (name, baseline_trials)}
    metrics = [metric_at(number, scenario.scale) for number in range(scenario.metrics)]
    for seed in (seed for seed in range(count) if seed not in done):
        key = {"scenario": name, "baseline_trials": baseline_trials, "seed": seed}
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            rows = [key | row for row in gates(scenario, metrics, f"{name} {seed}", baseline_trials)]
        with out.open("a", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in rows)


def read(out: Path) -> list[Row]:
    return [json.loads(line) for line in out.read_text(encoding="utf-8").splitlines()] if out.exists() else []


def print_tables(rows: list[Row], order: list[str]) -> None:
    cells = defaultdict(list)
    for row in sorted(rows, key=lambda row: order.index(row["scenario"])):
        cells[row["baseline_trials"], row["scenario"], row["condition"]].append(row)
    for trials in sorted({key[0] for key in cells}, reverse=True):
        print(f"\nA baseline of {trials} trial(s) a case\n")
        print("| scenario | system | gates | blocked | undecided | warned | calls a case | literal rules block |")
        print("|---|---|--:|--:|--:|--:|--:|--:|")
        for (_, name, condition), cell in (each for each in cells.items() if each[0][0] == trials):
            shares = [f"{fmean(row['status'] == each for row in cell):.1%}" for each in ("block", "undecided", "warn")]
            calls, literal = fmean(row["calls"] for row in cell), fmean(row["literal"] == "block" for row in cell)
            print(f"| {name} | {condition} | {len(cell):,} | {' | '.join(shares)} | {calls:.2f} | {literal:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scores", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--gates", type=int, default=1000)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of scenarios' names")
    parser.add_argument("--baseline-trials", nargs="+", type=int, default=[5, 1])
    options = parser.parse_args()
    known, out = scenarios(options.scores), options.out.resolve()
    for trials in options.baseline_trials:
        for name in (name for name in known if any(part in name for part in options.only)):
            measure(name, known[name], trials, options.gates, out)
    print_tables(read(out), list(known))


if __name__ == "__main__":
    main()
