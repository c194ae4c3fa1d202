"""How well the offline judge agrees with labels made by people.

    python benchmarks/offline_judge.py LABELS_FOLDER

Each file is split by group: every second group, in sorted order, was used to choose the judge's formulas, and the
others are held out. A row that the judge finds not applicable is counted against it.
"""

import argparse
import contextlib
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import evalnb

FILES = {
    "mtrag_faithfulness": "faithfulness",
    "begin_wow_faithfulness": "faithfulness",
    "faithbench_faithfulness": "faithfulness",
    "ocnli_zh_entailment": "faithfulness",
    "evouna_nq_correctness": "answer_correctness",
    "nq301_correctness": "answer_correctness",
    "qbqtc_zh_context_relevance": "context_precision",
}
RESAMPLES = 1000


def judged(rows: list[dict[str, Any]], metric: str) -> np.ndarray:
    """The offline judge's score for each row; NaN where it gave none."""
    cases = [evalnb.Case(str(number), row["input"] or "", row["reference"]) for number, row in enumerate(rows)]
    traces = [evalnb.Trace(row["output"] or "", row["contexts"]) for row in rows]
    run = evalnb.evaluate(lambda case: traces[int(case.id)], cases, metrics=[metric], judge="offline", progress=False)
    values = {score.case_id: score.value for score in run.scores}
    return np.array([values[case.id] for case in cases], dtype=float)


def auroc(scores: np.ndarray, good: np.ndarray) -> float:
    margins = scores[good][:, None] - scores[~good][None, :]
    return float(np.mean((margins > 0) + 0.5 * (margins == 0)))


def accuracy(scores: np.ndarray, good: np.ndarray) -> float:
    return float(np.mean((scores >= 0.5) == good))


def interval(measure: Callable[..., float], scores: np.ndarray, good: np.ndarray, groups: np.ndarray) -> str:
    """A 95% bootstrap interval that resamples whole groups."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    picks = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    samples = (np.concatenate([members[pick] for pick in row]) for row in picks)
    values = [measure(scores[rows], good[rows]) for rows in samples if 0 < good[rows].mean() < 1]
    return "{:.2f}-{:.2f}".format(*np.percentile(values, [2.5, 97.5]))


def report(path: Path, metric: str) -> str:
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    scores, good = judged(rows, metric), np.array([bool(row["label"]) for row in rows])
    groups = np.array([row["group"] for row in rows])
    held, scored = np.isin(groups, np.unique(groups)[1::2]), ~np.isnan(scores)
    worst = np.where(scored, scores, np.where(good, -1.0, 2.0))
    measure = accuracy if metric == "answer_correctness" else auroc
    cells = [
        f"{path.stem} | {metric} | {measure.__name__} | {held.sum()} | {(held & ~scored).sum()}",
        f"{measure(worst[held], good[held]):.3f} ({interval(measure, worst[held], good[held], groups[held])})",
        *(f"{measure(worst[part], good[part]):.3f}" for part in (held & scored, ~held & scored, scored)),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    folder = parser.parse_args().labels.resolve()
    print(
        "| labels | metric | measure | held-out rows | not applicable | held out, those counted wrong (95%) "
        "| held out, scored rows | tuning half, scored rows | all scored rows |\n" + "|---" * 9 + "|"
    )
    with tempfile.TemporaryDirectory() as project, contextlib.chdir(project):
        for name, metric in FILES.items():
            print(report(folder / f"{name}.jsonl", metric))


if __name__ == "__main__":
    main()
