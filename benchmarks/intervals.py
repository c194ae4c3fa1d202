"""How often the 95% interval of a paired difference covers the truth, and how wide it is beside the t interval.

    python benchmarks/intervals.py SCORES [--samples 4000]

SCORES is the folder with the SWE-bench and AlpacaEval scores. The truth is the difference over all of a pair's
cases, and samples are drawn from them with replacement. `compare` takes its interval from the functions measured here.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean

from gate_scenarios import graded, normal

from evalnb.analysis.statistics import Estimate, paired_estimate, room_to_move

Pairs = list[tuple[float, float]]
WIDEST = {10: 2.75, 30: 1.75, 100: 1.3}
"""By number of cases, the target for the mean width, in mean widths of the t interval."""


def published(path: Path, before: str, after: str) -> Pairs:
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            scores[row["system"]][row["case_id"]] = float(row["score"])
    return [(score, scores[after][case]) for case, score in scores[before].items() if case in scores[after]]


def simulated(sd: float, condition: str) -> Pairs:
    """Scenario A, with five trials in the baseline and one in the candidate."""
    suite = graded(20_000, normal(sd)).draw(Random(sd))
    pairs = zip(suite["baseline"], suite[condition], strict=True)
    return [(fmean(before()[0] for _ in range(5)), after()[0]) for before, after in pairs]


def populations(scores: Path) -> dict[str, tuple[Pairs, tuple[float, float]]]:
    """Each pair of systems' scores, and their scale."""
    alpaca, model = scores / "alpacaeval_scores.csv", "gpt-3.5-turbo-1106"
    real = {f"AlpacaEval, {kind}": published(alpaca, model, f"{model}_{kind}") for kind in ("concise", "verbose")}
    real["SWE-bench, gpt-5 to mini"] = published(scores / "swebench_verified_scores.csv", "gpt-5", "gpt-5-mini")
    conditions = [(sd, condition) for sd in (0.5, 0.8) for condition in ("unchanged", "all lose 0.6")]
    return {name: (pairs, (0, 1)) for name, pairs in real.items()} | {
        f"A sd {sd}, {condition}": (simulated(sd, condition), (1, 5)) for sd, condition in conditions
    }


def estimates(sample: Pairs, scale: tuple[float, float]) -> tuple[Estimate, Estimate]:
    """evalnb's interval, and the t interval."""
    deltas, room = [after - before for before, after in sample], room_to_move([*chain(*sample)], scale)
    return paired_estimate(deltas, span=scale[1] - scale[0], room=room), paired_estimate(deltas, span=None)


def coverage_and_width(found: Sequence[Estimate], truth: float) -> tuple[float, float]:
    return fmean(each.low <= truth <= each.high for each in found), fmean(each.high - each.low for each in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scores", type=Path)
    parser.add_argument("--samples", type=int, default=4000)
    options = parser.parse_args()
    print("| pair | cases | covers | t covers | width / t | targets |\n|---|--:|--:|--:|--:|---|")
    for name, (pairs, scale) in populations(options.scores).items():
        truth = fmean(after - before for before, after in pairs)
        for count, widest in WIDEST.items():
            random = Random(f"{name} {count}")
            both = zip(*(estimates(random.choices(pairs, k=count), scale) for _ in range(options.samples)), strict=True)
            (covers, width), (t_covers, t_width) = (coverage_and_width(found, truth) for found in both)
            met = "met" if covers >= 0.94 and width / t_width <= widest else "missed"
            print(f"| {name} | {count} | {covers:.1%} | {t_covers:.1%} | {width / t_width:.2f} | {met} |", flush=True)


if __name__ == "__main__":
    main()
