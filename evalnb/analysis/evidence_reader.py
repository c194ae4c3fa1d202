"""Reading what a run holds about some of its cases, without loading the rest."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Generic

import msgspec

from evalnb.project.secrets import Masker
from evalnb.records import Answer, Case, Score, Trace
from evalnb.runs import journal
from evalnb.runs import record as names
from evalnb.runs.run import AnswerKey, Run, score_file
from evalnb.runs.table import CaseKey


class Material(msgspec.Struct, frozen=True, gc=False):
    """One case in one run: its answers in trial order, and their scores. `case` is None where the run lacks it."""

    case: Case | None
    answers: list[Answer]
    scores: list[Score]

    @property
    def traces(self) -> list[Trace]:
        """The trials that did not end in an error."""
        return [answer.trace for answer in self.answers if answer.trace]

    def reason(self, metric: str, trial: int) -> str:
        """A trial's error, or else why it got its score."""
        errors = (answer.error for answer in self.answers if answer.trial == trial and answer.error)
        reasons = (score.reason for score in self.scores if (score.metric, score.trial) == (metric, trial))
        return next(errors, None) or next(reasons, "")


NOTHING = Material(None, [], [])


class _Index(Generic[journal.T]):
    """Where each case's lines begin in a journal, so that reading a run in any order stays linear."""

    def __init__(self, path: Path, kind: type[journal.T]) -> None:
        self._path, self._kind = path, kind
        self._decode = msgspec.json.Decoder(kind).decode
        self._starts: dict[str, list[int]] = {}
        self._indexed: tuple[int, int] | None = None

    def read(self, ids: Collection[str]) -> dict[str, list[journal.T]]:
        if not self._path.exists():
            return {}
        status = self._path.stat()
        if self._indexed != (state := (status.st_size, status.st_mtime_ns)):  # a gate may have drawn more trials
            self._starts, self._indexed = self._scan(), state
        # A credential that was unknown when the run was stored goes now, before a diff or a cut can split it.
        found, masker = defaultdict(list), Masker()
        with self._path.open("rb") as file:
            for case_id in ids:
                for start in self._starts.get(case_id, ()):
                    file.seek(start)
                    found[case_id].append(self._decode(masker.text(file.readline().decode())))
        return found

    def _scan(self) -> dict[str, list[int]]:
        if self._kind is Case:
            ids = (key.id for key in journal.read(self._path, CaseKey))
        else:
            ids = (key.case_id for key in journal.read(self._path, AnswerKey))
        starts = defaultdict(list)
        for case_id, start in zip(ids, _line_starts(self._path), strict=False):
            starts[case_id].append(start)
        return starts


def _line_starts(path: Path) -> Iterator[int]:
    position = 0
    with path.open("rb", buffering=1 << 18) as file:
        for line in file:
            if not line.isspace():
                yield position
            position += len(line)


class RunReader:
    """One run's cases, answers and scores by case id."""

    def __init__(self, run: Run) -> None:
        self._places = {metric: place for place, metric in enumerate(run.metrics)}
        self._cases = _Index(run.folder / names.CASES, Case)
        self._answers = _Index(run.folder / names.TRACES, Answer)
        self._scores = [_Index(run.folder / file, Score) for file in sorted(set(map(score_file, run.metrics)))]

    def read(self, ids: Collection[str]) -> dict[str, Material]:
        """The material of each of these cases. Of two records of one trial, the later stands."""
        cases, answers = self._cases.read(ids), self._answers.read(ids)
        scores = [index.read(ids) for index in self._scores]
        found = dict.fromkeys(ids, NOTHING)
        for case_id, (case, *_) in cases.items():
            by_trial = {answer.trial: answer for answer in answers.get(case_id, ())}
            own = (score for file in scores for score in file.get(case_id, ()) if score.metric in self._places)
            graded = {(score.trial, self._places[score.metric]): score for score in own}
            found[case_id] = Material(
                case,
                [by_trial[trial] for trial in sorted(by_trial)],
                [graded[key] for key in sorted(graded)],
            )
        return found
