"""A 20-case suite proposed from some systems, measured on the others against random picks.

    python benchmarks/fast_suite.py DATA [--splits 30]

DATA/scores holds per-case scores that GPT-4 gave in AlpacaEval 2 (tatsu-lab/alpaca_eval, CC BY-NC 4.0) and HalluQA
(OpenMOSS/HalluQA, Apache-2.0). Each split stores half of the systems as runs in a random order, and reviews them.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import table

import evalnb

SIZE, RANDOM_SUITES, LIMIT = 20, 200, 0.05
MEASURES = ["regressions caught", "false alarms", "pairs in the right order", "error of the mean"]


def proposal(scores: pd.DataFrame, systems: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for system in systems:
            rows = scores[scores["system"] == system].drop(columns="system")
            evalnb.import_run(rows, name=system, scales={"score": (0, 1)})
        return evalnb.review(size=SIZE).fast_suite


def measured(whole: np.ndarray, suite: np.ndarray) -> list[float]:
    """Over ordered pairs of systems. A regression is a fall of over 0.05 on all cases; an alarm is one on the suite."""
    true, seen = (means[:, None] - means for means in (whole, suite))
    alarm = seen > LIMIT + 1e-9
    no_worse = (true <= 0) & ~np.eye(len(whole), dtype=bool)
    in_order = (np.sign(seen.round(9))[true > 0].mean() + 1) / 2
    return [alarm[true > LIMIT].mean(), alarm[no_worse].mean(), in_order, np.abs(whole - suite).mean()]


def rows_of(name: str, scores: pd.DataFrame, splits: int) -> list[list[object]]:
    chance, wide = np.random.default_rng(0), scores.pivot(index="system", columns="case_id", values="score")
    proposed, drawn = [], []
    for _ in range(splits):
        seen, unseen = np.array_split(chance.permutation(wide.index), 2)
        others = wide.loc[unseen]
        values, whole = others.to_numpy(), others.mean(axis=1).to_numpy()
        proposed.append(measured(whole, others[proposal(scores, list(seen))].mean(axis=1).to_numpy()))
        picks = (chance.choice(values.shape[1], SIZE, replace=False) for _ in range(RANDOM_SUITES))
        drawn.append(np.mean([measured(whole, np.nanmean(values[:, pick], axis=1)) for pick in picks], axis=0))
    higher = (np.array(proposed) > np.array(drawn)).sum(axis=0)
    return [
        [name, measure, f"{ours:.3f}", f"{theirs:.3f}", f"{count} of {splits}"]
        for measure, ours, theirs, count in zip(MEASURES, np.mean(proposed, 0), np.mean(drawn, 0), higher, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, default=30)
    options = parser.parse_args()
    rows = []
    for name in ("AlpacaEval", "HalluQA"):
        rows += rows_of(name, pd.read_csv(options.data / "scores" / f"{name.lower()}_scores.csv"), options.splits)
    table("A proposed fast suite", ["data", "", "proposed", "random", "splits where proposed is higher"], rows)


if __name__ == "__main__":
    main()
