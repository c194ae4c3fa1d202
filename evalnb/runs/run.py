"""A stored run. Each part is read from its folder when first asked for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import msgspec

from evalnb.project.launch import Event, current_launch
from evalnb.project.root import shown
from evalnb.project.writing import write_json, write_text
from evalnb.records import MEASURES, Answer, Case, Cases, EvalnbError, MetricInfo, Score, Status, did_you_mean
from evalnb.runs import journal
from evalnb.runs import record as names
from evalnb.runs.record import MetricSummary, RunRecord, read_record
from evalnb.runs.table import CaseKey, ScoreTable

if TYPE_CHECKING:
    import pandas as pd


class Source(Protocol):
    """The system and metrics behind a run that `evaluate` has just returned.

    Its methods bypass every cache and leave the run's tables and record up to date. They raise `RunStopped` when
    no further call can succeed or `max_cost`, in US dollars over all of the run's confirmation, is reached.
    """

    def retry_errors(self, *, max_cost: float | None = None) -> None:
        """Redo each errored answer and verdict, once."""

    def draw(self, counts: Mapping[str, int], *, max_cost: float | None = None) -> None:
        """Append so many more trials for each named case, graded on every metric and marked as confirmation."""

    def regrade(self, other: "Run") -> "Run":
        """Grade another run's answers into a new run, with this run's very metrics and judge."""


class AnswerKey(msgspec.Struct, frozen=True, gc=False):
    """The first fields of a stored answer."""

    case_id: str
    trial: int


class ScoreCell(AnswerKey, frozen=True, gc=False):
    """A stored score without its text."""

    metric: str
    value: float | None
    status: Status


class Run:
    """One evaluation of one system: its cases, answers and scores."""

    def __init__(self, folder: Path, record: RunRecord | None = None) -> None:
        self.folder = folder
        self.record = record or read_record(folder, RunRecord)
        self.source: Source | None = None
        """Set while more trials can be drawn: in the process that evaluated the run, until it is promoted."""
        self._tables: dict[str, ScoreTable] = {}

    @property
    def id(self) -> str:
        """The name of the run's folder."""
        return self.record.id

    @property
    def name(self) -> str:
        """The name that the user gave; several runs may share it."""
        return self.record.name

    @property
    def suite(self) -> str:
        """The suite whose baseline the run is gated against."""
        return self.record.suite

    @property
    def params(self) -> dict[str, Any]:
        """What the user said was being tried."""
        return self.record.params

    @property
    def metrics(self) -> dict[str, MetricInfo]:
        """The metrics that were asked for. `table` also knows `latency` and `cost`."""
        return self.record.metrics

    @property
    def status(self) -> Literal["complete", "incomplete", "running"]:
        """`complete` once every trial has a score or a named error."""
        if self.record.status == "incomplete" and (self.folder / names.LOCK).exists():
            from evalnb.runs.locking import is_held

            if is_held(self.folder):
                return "running"
        return self.record.status

    @cached_property
    def keys(self) -> dict[str, CaseKey]:
        """The cases by id, without their text."""
        keys = {key.id: key for key in journal.read(self.folder / names.CASES, CaseKey)}
        if len(keys) != self.record.dataset.count:
            raise EvalnbError(
                f"{shown(self.folder / names.CASES)} has {len(keys)} of the run's {self.record.dataset.count} cases. "
                "Restore it from git, or delete the run."
            )
        return keys

    @cached_property
    def cases(self) -> Cases:
        """The cases as they were when the run was made."""
        dataset = self.record.dataset
        return Cases(
            self.read_cases(),
            name=dataset.name,
            version=dataset.version,
            path=dataset.path,
            suite=self.suite,
            retired=dataset.retired,
            partial=dataset.partial,
        )

    def table(self, metric: str) -> ScoreTable:
        """One metric's outcomes by case and trial. Reads no answer."""
        infos = MEASURES | self.metrics
        if metric not in infos:
            raise EvalnbError(f"Run {self.name} has no metric {metric!r}.{did_you_mean(metric, infos)}")
        if metric not in self._tables:
            file = score_file(metric)
            tables = {name: ScoreTable(info, self.keys) for name, info in infos.items() if score_file(name) == file}
            for cell in journal.read(self.folder / file, ScoreCell):
                if cell.metric not in tables or cell.case_id not in self.keys or cell.trial < 0:
                    raise EvalnbError(f"{shown(self.folder / file)} has a score that is not this run's: {cell}.")
                tables[cell.metric].put(cell.case_id, cell.trial, cell.status if cell.value is None else cell.value)
            self._tables |= tables
        return self._tables[metric]

    def summary_of(self, metric: str) -> MetricSummary:
        """One metric's mean, counts and worst case; also for `latency` and `cost`."""
        if self.record.status == "complete" and metric in self.record.summary:
            return self.record.summary[metric]
        return self.table(metric).summary()

    def summary(self) -> "pd.DataFrame":
        """A row a metric: `mean, sd, se, scored, total, ...`. Counts are of cases, not trials."""
        import pandas as pd

        rows = [msgspec.structs.astuple(self.summary_of(metric)) for metric in self.metrics]
        index = pd.Index(list(self.metrics), name="metric")
        frame = pd.DataFrame(rows, index=index, columns=list(MetricSummary.__struct_fields__))
        return frame.astype(dict.fromkeys(["mean", "sd", "se", "lowest_possible", "highest_possible", "p95"], float))

    @cached_property
    def scores(self) -> list[Score]:
        """Every score, by case in dataset order, then trial, then metric."""
        cases, metrics = ({name: n for n, name in enumerate(listed)} for listed in (self.keys, self.metrics))
        latest = {(cases[s.case_id], s.trial, metrics[s.metric]): s for s in self.read_scores()}
        return [latest[key] for key in sorted(latest)]

    @cached_property
    def answers(self) -> list[Answer]:
        """Every answer or system error, by case in dataset order, then trial."""
        cases = {case_id: n for n, case_id in enumerate(self.keys)}
        latest = {(cases[answer.case_id], answer.trial): answer for answer in self.read_answers()}
        return [latest[key] for key in sorted(latest)]

    def read_cases(self, ids: Collection[str] | None = None) -> Iterator[Case]:
        """Stream the cases, or those with these ids."""
        path, decode = self.folder / names.CASES, msgspec.json.Decoder(Case).decode
        if ids is None:
            return journal.read(path, Case)
        wanted = set(ids)
        return (decode(line) for key, line in journal.read_lines(path, CaseKey) if key.id in wanted)

    def read_answers(self, ids: Collection[str] | None = None) -> Iterator[Answer]:
        """Stream the answers, or those of these cases, as written. A later one replaces an earlier of its trial."""
        return self._read(names.TRACES, Answer, ids)

    def read_scores(self, ids: Collection[str] | None = None) -> Iterator[Score]:
        """Stream the scores, or those of these cases, as written. A later one replaces an earlier of its key."""
        for file in sorted(set(map(score_file, self.metrics))):
            yield from (score for score in self._read(file, Score, ids) if score.metric in self.metrics)

    def _read(self, file: str, kind: type[journal.T], ids: Collection[str] | None) -> Iterator[journal.T]:
        path, decode = self.folder / file, msgspec.json.Decoder(kind).decode
        if ids is None:
            return journal.read(path, kind)
        wanted = set(ids)
        return (decode(line) for key, line in journal.read_lines(path, AnswerKey) if key.case_id in wanted)

    @property
    def files(self) -> dict[str, str]:
        """Fingerprints, by path from the project root, of the system's source files and the files that it uses."""
        return {row["path"]: row["fingerprint"] for row in journal.read(self.folder / names.FILES, dict[str, str])}

    def to_frame(self) -> "pd.DataFrame":
        """A row a score: `case_id, trial, metric, value, status, reason`, and how it was made."""
        import pandas as pd

        columns = ["case_id", "trial", "metric", "value", "status", "reason", "cached", "confirmation"]
        frame = pd.DataFrame({column: [getattr(score, column) for score in self.scores] for column in columns})
        meaning = ("scale", "higher_is_better", "direction_assumed")  # for `import_run` to read back
        frame.attrs["metrics"] = {
            name: {field: getattr(info, field) for field in meaning} for name, info in self.metrics.items()
        }
        return frame.astype({"value": float})

    def update(self, **changes: Any) -> None:
        """Change fields of `run.json`, keeping what another process changed meanwhile."""
        stored = read_record(self.folder, RunRecord)
        self.record = msgspec.structs.replace(stored, **changes)
        if self.record != stored:
            write_json(self.folder / names.RECORD, self.record)

    def store_verdict(self, status: str, verdict: Any) -> None:
        """Keep a gate's verdict, as plain data, in `verdict.json`."""
        write_json(self.folder / names.VERDICT, verdict)
        self.update(verdict=status)
        current_launch().announce(Event(str(self.folder), status))

    def keep(self, note: str | None = None) -> None:
        """Let git see the run's folder, answers included."""
        write_text(self.folder / ".gitignore", names.KEPT_IGNORES)
        self.update(decision="kept", note=note or self.record.note)

    def reject(self, note: str | None = None) -> None:
        """Mark the run as a change that was not taken. The note shows in `list_runs`."""
        self.update(decision="rejected", note=note or self.record.note)

    def forget_texts(self) -> None:
        """Drop the loaded scores and answers, after more were written."""
        for loaded in ("scores", "answers"):
            vars(self).pop(loaded, None)

    def __repr__(self) -> str:
        means = ", ".join(
            f"{metric} {'-' if found.mean is None else f'{found.mean:.3g}'} on {found.scored} of {found.total}"
            for metric in self.metrics
            for found in [self.summary_of(metric)]
        )
        return f"<Run {self.id}, {self.status}: {means}>"

    def _repr_html_(self) -> str:
        from evalnb.views.fragments import run_html

        return run_html(self)


def run_names(runs: Sequence[Run]) -> list[str]:
    """What to call each run: its name, with the end of its id where two share one."""
    names = [run.name for run in runs]
    return [run.name if names.count(run.name) == 1 else f"{run.name} ({run.id[-6:]})" for run in runs]


def score_file(metric: str) -> str:
    """The journal that holds a metric's scores."""
    return names.MEASUREMENTS if metric in MEASURES else names.SCORES
