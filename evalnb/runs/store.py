"""Making a run's folder and writing to it."""

import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import msgspec

from evalnb.project.launch import Event, current_launch
from evalnb.project.root import experiments_folder, ignored_folder, shown
from evalnb.project.secrets import MASK, Masker
from evalnb.project.stamps import stamped
from evalnb.project.writing import write_atomically, write_json
from evalnb.records import (
    MEASURES,
    Answer,
    Case,
    Cases,
    EvalnbError,
    MetricInfo,
    RunStopped,
    Score,
    describe_error,
    fingerprint,
)
from evalnb.runs import journal
from evalnb.runs import record as names
from evalnb.runs.environment import git_info, installed_packages
from evalnb.runs.journal import Journal
from evalnb.runs.locking import holding
from evalnb.runs.record import Confirmation, DatasetInfo, RunRecord, Spend, SystemInfo
from evalnb.runs.run import AnswerKey, Run, ScoreCell, score_file
from evalnb.runs.table import CaseKey


def dataset_info(cases: Cases) -> DatasetInfo:
    """What a run records of its cases. The fingerprint does not depend on their order."""
    digest = fingerprint(sorted(map(fingerprint, cases)))
    return DatasetInfo(len(cases), digest, cases.name, cases.version, cases.path, cases.partial, cases.retired)


def create_run(
    name: str,
    cases: Cases,
    metrics: Mapping[str, MetricInfo],
    system: SystemInfo,
    held: ExitStack,
    *,
    dataset: DatasetInfo | None = None,
    **fields: Any,
) -> Run:
    """A new, incomplete run with its cases, locked until `held` closes. `fields` are more of `RunRecord`."""
    if not cases:
        raise EvalnbError("There are no cases. Check the dataset and its filters.")
    masker, created, launch = Masker(), datetime.now(UTC), current_launch()
    _refuse_secret_names([*(case.id for case in cases), *metrics], masker)
    spellable = masker.text(name).encode(encoding := sys.getfilesystemencoding(), "ignore").decode(encoding)
    slug = re.sub(r"[\W_]+", "-", spellable.lower()).strip("-")[:40] or "run"
    folder = experiments_folder() / stamped(slug, moment=created)
    try:
        folder.mkdir(parents=True)
        ignored_folder(folder)
    except OSError as error:
        raise EvalnbError(f"Cannot make {shown(folder)}: {error.strerror}. Mend that and try again.") from None
    held.enter_context(holding(folder))
    fields = {"suite": cases.suite or names.WHOLE_DATASET, "notices": cases.notices, **fields}
    fields["labels"] = launch.labels | fields.get("labels", {})
    if "git" not in fields:
        fields["git"] = git_info()
    record = RunRecord(
        format_version=names.FORMAT_VERSION,
        id=folder.name,
        name=name,
        created=created,
        metrics=dict(metrics),
        dataset=dataset or dataset_info(cases),
        system=system,
        packages=installed_packages(),
        **fields,
    )
    keys = {case.id: _key(case) for case in cases}
    write_atomically(folder / names.CASES, (_case_line(case, keys[case.id], masker) for case in cases))
    write_json(folder / names.RECORD, record)
    run = Run(folder)
    run.keys = keys
    return run


def _refuse_secret_names(names: list[str], masker: Masker) -> None:
    """Masked, a name would no longer lead to its case or metric."""
    if masker.text(every := "\n".join(names)) != every:
        masked = next(filter(lambda name: name not in names, map(masker.text, names)), MASK)
        raise EvalnbError(
            f"The case id or metric name {masked!r} holds the value of a variable that is named like a secret, and "
            "secrets are never saved. Rename it, or unset that variable."
        )


def _key(case: Case) -> CaseKey:
    metadata = fingerprint(case.metadata) if case.metadata else ""
    return CaseKey(case.id, case.content, metadata, case.category, case.group)


def _case_line(case: Case, key: CaseKey, masker: Masker) -> bytes:
    """The case with its fingerprints, so that pairing never has to load or hash text."""
    return (
        masker.json(case)[:-1] + f',"content":"{key.content}","metadata_content":"{key.metadata_content}"}}\n'.encode()
    )


class Recorder:
    """Writes answers and scores to a run's folder as they come, and keeps its tables and totals in step."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.masker = Masker()
        self.answered: dict[tuple[str, int], bool] = {}
        """Each stored trial, and whether it has a trace rather than an error."""
        self.cached_by: dict[tuple[str, int, str], str | None] = {}
        """The model behind each stored score that came from the cache."""
        self.live_judges: set[str] = set()
        self.judge_has_ruled = False
        """Whether any score rests on a reply of the judge."""
        self._cached_answers = 0
        self.spend = dict.fromkeys(("system", "judge"), Spend())
        so_far = run.record.confirmation or Confirmation(max_trials=0)
        self.confirmation_spend = {"system": so_far.system_spend, "judge": so_far.judge_spend}
        self.confirming = False
        self._tables = {metric: run.table(metric) for metric in MEASURES | run.metrics}
        self._system_models: set[str] = set()
        self._judged_by: dict[str, set[str]] = defaultdict(set)
        self._superseded: set[str] = set()
        files = (names.TRACES, names.SCORES, names.MEASUREMENTS, names.FILES)
        self._journals: dict[str, Journal[Any]] = {file: Journal(run.folder / file, self.masker) for file in files}
        for answer in run.read_answers():
            self._count_answer(answer)
        for score in journal.read(run.folder / names.SCORES, Score):
            self._count_score(score)
        if self.answered:  # a killed process may have left records that others replace
            self._superseded.update(files[:3])

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Write to a run that the caller holds. It is complete if the block ends normally, else it says why not."""
        started = time.perf_counter()
        if self.run.record.status == "complete":
            self.run.update(status="incomplete", message=None, verdict=None)
            (self.run.folder / names.VERDICT).unlink(missing_ok=True)
        if not self.confirming:
            current_launch().announce(Event(str(self.run.folder)))
        try:
            yield
        except BaseException as error:
            message = str(error) if isinstance(error, EvalnbError) else f"Stopped by {describe_error(error)}"
            with suppress(EvalnbError):  # a full disk must not hide the first error
                # A confirmation that is cut short leaves the first pass whole; the gate records why.
                self._finish(started, None if self.confirming and isinstance(error, RunStopped) else message)
            raise
        self._finish(started, None)

    def add_answer(self, answer: Answer) -> bytes:
        """Store an answer, and return it as stored."""
        line = self._journals[names.TRACES].append(answer)
        self._count_answer(answer)
        return line

    def add_score(self, score: Score) -> None:
        """Store a score."""
        self._journals[score_file(score.metric)].append(score)
        self._table_score(score)

    def add_all(self, answers: Iterable[Answer], scores: Iterable[Score]) -> None:
        """Store many finished records in few writes, the answers first."""
        self._journals[names.TRACES].extend(map(self._count_answer, answers))
        measures: list[Score] = []

        def graded() -> Iterator[Score]:
            for score in map(self._table_score, scores):
                if score.metric in MEASURES:
                    measures.append(score)
                else:
                    yield score

        self._journals[names.SCORES].extend(graded())
        self._journals[names.MEASUREMENTS].extend(measures)

    def add_files(self, files: Mapping[str, str]) -> None:
        """Store fingerprints of files that the system uses."""
        self._journals[names.FILES].extend({"path": path, "fingerprint": digest} for path, digest in files.items())

    def _count_answer(self, answer: Answer) -> Answer:
        key = answer.case_id, answer.trial
        if key in self.answered:
            self._superseded.add(names.TRACES)
        self.answered[key] = answer.trace is not None
        if trace := answer.trace:
            if trace.model:
                self._system_models.add(trace.model)
            self._cached_answers += trace.metadata.get("cached") is True
            # Answers taken from another run or a file were paid for there.
            if (trace.usage or trace.cost is not None) and self.run.record.kind == "evaluated":
                self._pay("system", trace.usage, trace.cost)
        return answer

    def _table_score(self, score: Score) -> Score:
        outcome = score.status if score.value is None else float(score.value)
        if self._tables[score.metric].put(score.case_id, score.trial, outcome):
            self._superseded.add(score_file(score.metric))
        self._count_score(score)
        return score

    def _count_score(self, score: Score) -> None:
        if (score.cached or score.usage) and score.status != "judge_error":
            self.judge_has_ruled = True
        if score.cached:
            self.cached_by[score.case_id, score.trial, score.metric] = score.judge_model
            return
        if self.cached_by:
            self.cached_by.pop((score.case_id, score.trial, score.metric), None)
        if score.judge_model and score.status != "judge_error":  # only a model that gave a verdict is pinned
            self.live_judges.add(score.judge_model)
            self._judged_by[score.metric].add(score.judge_model)
        if score.usage:
            self._pay("judge", score.usage, score.cost)

    def _pay(self, side: str, usage: Any, cost: float | None) -> None:
        self.spend[side] = self.spend[side].plus(usage, cost)
        if self.confirming:
            self.confirmation_spend[side] = self.confirmation_spend[side].plus(usage, cost)

    def _finish(self, started: float, message: str | None) -> None:
        for each in self._journals.values():
            each.close()
        run = self.run
        run.forget_texts()
        for file in sorted(self._superseded):
            if file == names.TRACES:
                journal.drop_superseded(run.folder / file, AnswerKey, lambda key: key)
            else:
                journal.drop_superseded(run.folder / file, ScoreCell, lambda c: (c.case_id, c.trial, c.metric))
        self._superseded.clear()
        confirmation, replace = run.record.confirmation, msgspec.structs.replace
        if confirmation and self.confirming:
            spent = self.confirmation_spend
            confirmation = replace(confirmation, system_spend=spent["system"], judge_spend=spent["judge"])
        run.update(
            status="incomplete" if message else "complete",
            message=message,
            duration=round(run.record.duration + time.perf_counter() - started, 3),
            metrics=self._pinned_metrics(),
            system=replace(run.record.system, answered_by=sorted(self._system_models)),
            summary={metric: table.summary() for metric, table in self._tables.items()},
            categories={metric: self._tables[metric].category_means(run.keys) for metric in run.metrics},
            system_spend=self.spend["system"],
            judge_spend=self.spend["judge"],
            cached_answers=self._cached_answers,
            cached_scores=len(self.cached_by),
            confirmation=confirmation,
        )

    def _pinned_metrics(self) -> dict[str, MetricInfo]:
        """The run's metrics, each pin naming the models that gave its verdicts."""
        models = {metric: set(self._judged_by[metric]) for metric in self.run.metrics}
        for (_, _, metric), model in self.cached_by.items():
            if model:
                models[metric].add(model)
        replace = msgspec.structs.replace
        return {
            metric: replace(info, pin=replace(info.pin, answered_by=sorted(models[metric]))) if info.pin else info
            for metric, info in self.run.metrics.items()
        }


def measures_of(answer: Answer, wanted: Iterable[str] = MEASURES) -> Iterator[Score]:
    """An answer's latency and cost as scores. An unknown one is not applicable, never zero."""
    for measure in wanted:
        value = getattr(answer.trace, measure) if answer.trace else None
        known = value is not None and 0 <= value < float("inf")
        yield Score(
            answer.case_id,
            answer.trial,
            measure,
            value if known else None,
            "scored" if known else "not_applicable" if answer.trace else "system_error",
            confirmation=answer.confirmation,
        )


def store_results(
    name: str,
    cases: Cases,
    metrics: Mapping[str, MetricInfo],
    answers: Iterable[Answer],
    scores: Iterable[Score],
    **fields: Any,
) -> Run:
    """Store results that were made elsewhere as a complete run. Each case's trials are numbered from 0.

    Latency and cost are taken from the traces, unless they are among `metrics`.
    """
    fields = {"kind": "imported", "git": None, **fields}
    untaken = [measure for measure in MEASURES if measure not in metrics]
    measured: list[Score] = []

    def measuring(answer: Answer) -> Answer:
        measured.extend(score for score in measures_of(answer, untaken) if score.value is not None)
        return answer

    with ExitStack() as held:
        run = create_run(name, cases, metrics, SystemInfo(name), held, **fields)
        recorder = Recorder(run)
        with recorder.recording():
            recorder.add_all(map(measuring, answers), chain(scores, measured))
    return run
