"""Published figures, reproduced from their per-case scores by `import_run`, `estimates` and `pass_rates`.

    python benchmarks/published.py SCORES

SCORES is the folder with the AlpacaEval, HalluQA and tau-bench scores and their `*_published.csv`.
"""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import evalnb

Pairs = Iterator[tuple[float, float]]
"""evalnb's figure and the published one."""


def runs(scores: Path, name: str) -> Iterator[tuple[evalnb.Run, pd.DataFrame]]:
    """Each system's run, and its published rows."""
    rows = pd.read_csv(scores / f"{name}_scores.csv").groupby("system")
    for system, published in pd.read_csv(scores / f"{name}_published.csv").groupby("system"):
        frame = rows.get_group(system).drop(columns="system")
        yield evalnb.import_run(frame, name=system, scales={"score": (0, 1)}), published


def alpaca_eval(scores: Path) -> Pairs:
    for run, published in runs(scores, "alpacaeval"):
        found = evalnb.estimates(run).loc["score"]
        yield 100 * found["mean"], published["win_rate"].item()
        yield 100 * found["se"], published["standard_error"].item()


def hallu_qa(scores: Path) -> Pairs:
    for run, published in runs(scores, "halluqa"):
        yield 100 * evalnb.estimates(run).loc["score", "mean"], published["total"].item()
        for category, rate in evalnb.estimates(run, by_category=True).loc["score", "mean"].items():
            yield 100 * rate, published[category].item()


def tau_bench(scores: Path) -> Pairs:
    for run, published in runs(scores, "taubench_airline"):
        yield from zip(evalnb.pass_rates(run)["pass_hat_k"], published["pass_hat_k"], strict=True)


def main() -> None:
    scores = Path(sys.argv[1]).resolve()
    sources = {
        "AlpacaEval win rates and standard errors, in points": alpaca_eval,
        "HalluQA rates, overall and by category, in points": hallu_qa,
        "tau-bench pass^1 to pass^4": tau_bench,
    }
    print("| source | figures | largest difference | the first four |\n|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, source in sources.items():
            pairs = list(source(scores))
            largest = max(abs(ours - theirs) for ours, theirs in pairs)
            first = ", ".join(f"{ours:.3f}" for ours, _ in pairs[:4])
            print(f"| {name} | {len(pairs)} | {largest:.6f} | {first} |")


if __name__ == "__main__":
    main()
