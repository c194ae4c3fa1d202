"""A recorded judge against people's labels, and the corrected mean from 100 of them.

    python benchmarks/calibration.py DATA [--draws 2000]

DATA/labels/nq301_correctness.jsonl holds answers to Natural Questions that the authors of NQ301 (ehsk/OpenQA-eval,
MIT licence) labelled, with the verdicts that they recorded from GPT-4 and BEM.
"""

import argparse
import contextlib
import json
import math
import random
import statistics
import tempfile
from pathlib import Path

import pandas as pd
from timing import table

import evalnb

JUDGES = ("judge_gpt4", "judge_bem")


def agreement(run: evalnb.Run, labels: dict[str, int]) -> None:
    rows = []
    for judge in JUDGES:
        found = evalnb.calibrate(run, metric=judge, labels=labels).to_frame().set_index("statistic")
        estimates = [found.loc[name] for name in ("accuracy", "kappa")]
        rows.append(
            [judge, found["labels"].iloc[0], *(f"{e.value:.3f} ({e.low:.3f} to {e.high:.3f})" for e in estimates)]
        )
    table("Agreement", ["judge", "answers", "accuracy", "kappa"], rows)


def correction(run: evalnb.Run, labels: dict[str, int], judge: str, count: int, draws: int) -> list[object]:
    chance, truth = random.Random(0), statistics.mean(labels.values())
    covered, widths, alone, textbook = 0, [], [], []
    for _ in range(draws):
        sample = dict(chance.sample(sorted(labels.items()), count))
        found = evalnb.calibrate(run, metric=judge, labels=sample, random=True).judge.correction
        covered += found.corrected.low <= truth <= found.corrected.high
        widths.append(found.corrected.high - found.corrected.low)
        alone.append(found.labels_alone.high - found.labels_alone.low)
        textbook.append(2 * 1.96 * statistics.stdev(sample.values()) / math.sqrt(count))
    ratios = (sum(widths) / sum(other) for other in (alone, textbook))
    return [judge, count, f"{covered / draws:.1%}", f"{statistics.mean(widths):.3f}", *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=2000)
    options = parser.parse_args()
    rows = list(map(json.loads, (options.data / "labels" / "nq301_correctness.jsonl").read_bytes().splitlines()))
    fields = ("id", "input", "output", "group")
    scores = pd.DataFrame({key: (row | row["meta"])[key] for key in (*fields, *JUDGES)} for row in rows)
    labels = {row["id"]: row["label"] for row in rows}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        run = evalnb.import_run(
            scores, name="nq301", scales=dict.fromkeys(JUDGES, (0, 1)), higher_is_better=dict.fromkeys(JUDGES, True)
        )
        agreement(run, labels)
        trials = [(JUDGES[0], 100), (JUDGES[0], 30), (JUDGES[1], 100)]
        head = ["judge", "labels", "covers", "width", "against the labels alone", "against their normal interval"]
        table("The corrected mean", head, [correction(run, labels, *each, options.draws) for each in trials])


if __name__ == "__main__":
    main()
