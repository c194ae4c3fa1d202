"""`labels.jsonl`: grades that were given to a run's answers by someone other than its judge."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from evalnb.project.secrets import Masker
from evalnb.records import MEASURES, EvalnbError, did_you_mean, fingerprint
from evalnb.runs import journal
from evalnb.runs.journal import Journal
from evalnb.runs.lineage import Kin, first_source
from evalnb.runs.locking import holding
from evalnb.runs.lookup import read_records, run_folders
from evalnb.runs.record import FORMAT_VERSION, Versioned, refuse_later_format
from evalnb.runs.run import Run

LABELS = "labels.jsonl"
AnswerId = tuple[str, int]
"""A case's id and a trial."""


class Label(msgspec.Struct, frozen=True, kw_only=True):
    """One grade of one answer. A later line replaces an earlier one of the same answer, metric and labeller."""

    format_version: int = FORMAT_VERSION
    case_id: str
    trial: int
    metric: str
    value: float | None
    """None where the labeller could not tell."""
    scale: tuple[float, float]
    answer: str
    """A fingerprint of the question and answer that were graded; empty where the run holds neither."""
    random: bool
    """The answer was drawn at random from the run. Only such labels may correct the judge's mean."""
    by: str
    """Who or what labelled."""
    source: Literal["widget", "imported"]
    time: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    note: str = ""


def add_labels(run: Run, labels: Iterable[Label]) -> None:
    """Store labels beside a run. They are on disk when this returns."""
    with holding(run.folder, wait=5):
        file: Journal[Label] = Journal(run.folder / LABELS, Masker())
        try:
            file.extend(labels)
        finally:
            file.close()


def read_labels(folder: Path) -> list[Label]:
    """The labels that stand in one run's folder."""
    path = folder / LABELS
    refuse_later_format(max((line.format_version for line in journal.read(path, Versioned)), default=0), path)
    return standing(journal.read(path, Label))


def standing(labels: Iterable[Label]) -> list[Label]:
    """Each labeller's last word on each answer and metric. An answer that was once drawn at random stays so."""
    latest: dict[tuple[str, int, str, str], Label] = {}
    for label in labels:
        key = label.case_id, label.trial, label.metric, label.by
        drawn = key in latest and latest[key].random
        latest[key] = msgspec.structs.replace(label, random=True) if drawn else label
    return list(latest.values())


def answer_fingerprints(run: Run, case_ids: Iterable[str]) -> dict[AnswerId, str]:
    """What `Label.answer` holds, for the answers of these cases."""
    return {
        (answer.case_id, answer.trial): fingerprint(
            [run.keys[answer.case_id].content, trace.output, trace.contexts, trace.tool_calls]
        )
        for answer in run.read_answers(set(case_ids))
        if (trace := answer.trace)
    }


def labels_fitting(run: Run, labels: list[Label]) -> list[Label]:
    """Those of another run's labels that were given to the very answers which this run holds."""
    answers = answer_fingerprints(run, (label.case_id for label in labels)) if labels else {}
    return [
        label
        for label in labels
        if label.case_id in run.keys and answers.get((label.case_id, label.trial), "") == label.answer
    ]


class LabelStore:
    """The labels in one experiments folder. They follow the answers: a regraded run shares those of its source."""

    def __init__(self, store: Path) -> None:
        self.store = store
        self.labelled = sorted(path.parent.name for path in store.glob(f"*/{LABELS}"))

    @cached_property
    def runs(self) -> dict[str, Kin]:
        """Every run, by the name of its folder, newest first."""
        return {folder.name: kin for folder, kin in read_records(run_folders(self.store), Kin)}

    def origin(self, run_id: str) -> str:
        """The run, or file of traces, that a run's answers first came from."""
        return first_source(run_id, self.runs)

    def of(self, run: Run) -> list[Label]:
        """The labels on a run's answers, whichever run they were stored with."""
        found: list[Label] = []
        for relative in self._labelled_relatives(run):
            labels = read_labels(self.store / relative)
            fitting = labels_fitting(run, labels)
            # A file of traces may have changed between two gradings, and a sample of the one is none of the other.
            alike = len(fitting) == len(labels) and Run(self.store / relative).record.dataset == run.record.dataset
            found += fitting if alike else [msgspec.structs.replace(label, random=False) for label in fitting]
        return standing(sorted([*found, *read_labels(run.folder)], key=lambda label: label.time))

    def _labelled_relatives(self, run: Run) -> Iterator[str]:
        own = run.folder.name
        return (other for other in self.labelled if other != own and self.origin(other) == self.origin(own))


def labelled_metric(run: Run, metric: str | None) -> str:
    """The metric that labels are about. It may go unnamed where the run has only one, or one that a judge grades."""
    graded = [name for name in run.metrics if name not in MEASURES]
    if metric is not None:
        if metric not in graded:
            raise EvalnbError(f"Run {run.name} has no metric {metric!r} to label.{did_you_mean(metric, graded)}")
        return metric
    judged = [name for name in graded if (pin := run.metrics[name].pin) and pin.judge]
    if len(choices := judged or graded) != 1:
        raise EvalnbError(f"Say which metric the labels are about, with metric= (--metric): {', '.join(graded)}.")
    return choices[0]
