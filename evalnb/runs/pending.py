"""What a run still lacks."""

from collections.abc import Collection, Iterator

from evalnb.records import Cases
from evalnb.runs.loop import Job
from evalnb.runs.store import Recorder

Trial = tuple[str, int]

UNFINISHED = (None, "system_error", "judge_error")


def ungraded(recorder: Recorder, metrics: Collection[str], *, of_errors: bool = False) -> dict[Trial, tuple[str, ...]]:
    """The stored answers that lack a verdict on some of these metrics; with `of_errors`, stored errors too."""
    tables, every = {metric: recorder.run.table(metric) for metric in metrics}, tuple(metrics)
    found = {}
    for trial, has_trace in recorder.answered.items():
        if has_trace or of_errors:
            lacking = tuple(metric for metric, table in tables.items() if table.outcome(*trial) in UNFINISHED)
            if lacking:
                found[trial] = every if lacking == every else lacking
    return found


def outdated(recorder: Recorder) -> dict[Trial, tuple[str, ...]]:
    """Verdicts that the cache gave before a live reply showed that another model now answers as the judge."""
    found: dict[Trial, tuple[str, ...]] = {}
    for (case_id, trial, metric), model in recorder.cached_by.items():
        if model and recorder.live_judges and model not in recorder.live_judges:
            found[case_id, trial] = (*found.get((case_id, trial), ()), metric)
    return found


def unanswered(recorder: Recorder) -> list[Trial]:
    """The trials that never ran or ended in the system's error. Every case gets one before any gets another."""
    run = recorder.run
    first_pass = ((case_id, trial) for trial in range(run.record.trials) for case_id in run.keys)
    failed_draws = (
        key for key, has_trace in recorder.answered.items() if not has_trace and key[1] >= run.record.trials
    )
    return [*(key for key in first_pass if not recorder.answered.get(key)), *failed_draws]


def grading_jobs(recorder: Recorder, cases: Cases, lacking: dict[Trial, tuple[str, ...]]) -> Iterator[Job]:
    """Jobs for stored answers, which are read as they are needed."""
    remaining = dict(lacking)
    for answer in recorder.run.read_answers() if remaining else ():
        key = answer.case_id, answer.trial
        if key in remaining and recorder.answered[key] == (answer.trace is not None):
            yield Job(cases[answer.case_id], answer.trial, remaining.pop(key), answer.confirmation, answer)
