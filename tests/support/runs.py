"""Stored runs from a few numbers, and the command line as a user calls it."""

import os
import subprocess
import sys
from pathlib import Path

from evalnb.records import Answer, Case, Cases, MetricInfo, Pin, Score, Trace
from evalnb.runs.store import store_results

REPOSITORY = Path(__file__).resolve().parents[2]


def stored_run(
    name, scores, *, metric="quality", scale=(0, 1), higher_is_better=True, traces=None, cases=None, **fields
):
    """`scores` maps a case id to a value, a status such as "judge_error", or a list of those, one a trial."""
    trials = {case: found if isinstance(found, list) else [found] for case, found in scores.items()}
    rows = [
        Score(case, trial, metric, None, outcome)
        if isinstance(outcome, str)
        else Score(case, trial, metric, outcome, "scored")
        for case, outcomes in trials.items()
        for trial, outcome in enumerate(outcomes)
    ]
    answers = [
        Answer(row.case_id, row.trial, error="RuntimeError: down")
        if row.status == "system_error"
        else Answer(row.case_id, row.trial, (traces or {}).get(row.case_id) or Trace(f"answer to {row.case_id}"))
        for row in rows
    ]
    cases = cases or [Case(case, f"question {case}") for case in scores]
    info = MetricInfo(metric, scale, higher_is_better, Pin("test"))
    fields = {"trials": max(map(len, trials.values())), "kind": "evaluated"} | fields
    return store_results(
        name, cases if isinstance(cases, Cases) else Cases(cases), {metric: info}, answers, rows, **fields
    )


def command(*arguments, env=None, cwd=None):
    return subprocess.run(
        [sys.executable, "-m", "evalnb", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONUTF8": "1"} | (env or {}),
        cwd=cwd,
    )
