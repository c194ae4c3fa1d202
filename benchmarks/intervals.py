"""How often the 95% interval of a paired difference covers the truth, and how wide it is beside the t interval.

    python benchmarks/intervals.py SCORES [--samples 4000]

SCORES is the folder with the SWE-bench and AlpacaEval scores. The truth is the difference over all of a pair's
cases, and samples are drawn from them with replacement. `compare` takes its interval from the function measured here.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import fmean

from gate_scenarios import graded, normal

from evalnb.analysis.statistics import Estimate, paired_estimate

WIDEST = {10: 2.75, 30: 1.75, 100: 1.3}
"""By number of cases, the target for the mean width, in mean widths of the t interval."""


def differences(path: Path, before: str, after: str) -> list[float]:
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            scores[row["system"]][row["case_id"]] = float(row["score"])
    return [scores[after][case] - score for case, score in scores[before].items() if case in scores[after]]


def simulated(sd: float, condition: str) -> list[float]:
    """Scenario A, with five trials in the baseline and one in the candidate."""
    suite = graded(20_000, normal(sd)).draw(Random(sd))
    pairs = zip(suite["baseline"], suite[condition], strict=True)
    return [after()[0] - fmean(before()[0] for _ in range(5)) for before, after in pairs]


def populations(scores: Path) -> dict[str, tuple[list[float], float]]:
    """Each pair's differences, and the width of its scale."""
    alpaca, model = scores / "alpacaeval_scores.csv", "gpt-3.5-turbo-1106"
    conditions = [(sd, condition) for sd in (0.5, 0.8) for condition in ("unchanged", "all lose 0.6")]
    return {
        "SWE-bench, gpt-5 to mini": (differences(scores / "swebench_verified_scores.csv", "gpt-5", "gpt-5-mini"), 1),
        **{
            f"AlpacaEval, {kind}": (differences(alpaca, model, f"{model}_{kind}"), 1) for kind in ("concise", "verbose")
        },
        **{f"A sd {sd}, {condition}": (simulated(sd, condition), 4) for sd, condition in conditions},
    }


def coverage_and_width(estimates: list[Estimate], truth: float) -> tuple[float, float]:
    return fmean(each.low <= truth <= each.high for each in estimates), fmean(
        each.high - each.low for each in estimates
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scores", type=Path)
    parser.add_argument("--samples", type=int, default=4000)
    options = parser.parse_args()
    print("| pair | cases | covers | t covers | width / t | targets |\n|---|--:|--:|--:|--:|---|")
    for name, (deltas, span) in populations(options.scores).items():
        for count, widest in WIDEST.items():
            random = Random(f"{name} {count}")
            samples = [random.choices(deltas, k=count) for _ in range(options.samples)]
            (covers, width), (t_covers, t_width) = (
                coverage_and_width([paired_estimate(sample, span=each) for sample in samples], fmean(deltas))
                for each in (span, None)
            )
            met = "met" if covers >= 0.94 and width / t_width <= widest else "missed"
            print(f"| {name} | {count} | {covers:.1%} | {t_covers:.1%} | {width / t_width:.2f} | {met} |", flush=True)


if __name__ == "__main__":
    main()
