"""The evaluation loop: answer, store, grade, store, for many trials at once."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple

import msgspec

from evalnb.metrics.grader import Grader
from evalnb.project.language import speaking
from evalnb.project.secrets import MASK
from evalnb.records import Answer, Case, RunStopped, Score, Trace
from evalnb.runs.files import WATCH, FileWatch
from evalnb.runs.store import Recorder, measures_of
from evalnb.runs.system import Answering

_GRACE_SECONDS = 10
"""How long calls that are under way, and will be charged, may take to finish once a run must stop."""
UNUSABLE_LIMIT = 100
"""Answers for which a judge that has never given a verdict may be paid, before it and not the cases is blamed."""
_decode_answer = msgspec.json.Decoder(Answer).decode


class Job(NamedTuple):
    """One trial's remaining work. With a stored `answer`, that is only grading."""

    case: Case
    trial: int
    metrics: Sequence[str]
    confirmation: bool = False
    answer: Answer | None = None


class Loop:
    """One pass over some jobs."""

    def __init__(
        self, recorder: Recorder, grader: Grader, answering: Answering | None, watch: FileWatch | None
    ) -> None:
        self._recorder, self._grader, self._answering, self._watch = recorder, grader, answering, watch
        self._stopping = False
        self._unusable = 0
        self.done = 0
        self.with_errors = 0

    async def run(self, jobs: Iterator[Job], workers: int, session: AbstractAsyncContextManager[Any]) -> None:
        """Do the jobs, at most `workers` at a time."""
        async with session:
            await self._grader.prepare()
            with speaking(self._grader.language):
                tasks = [asyncio.create_task(self._work(jobs)) for _ in range(workers)]
            try:
                ended, working = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
                if errors := [error for task in ended if (error := task.exception())]:
                    if working and isinstance(errors[0], RunStopped):
                        await asyncio.wait(working, timeout=_GRACE_SECONDS)
                    raise errors[0]
            finally:
                self._stopping = True
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, jobs: Iterator[Job]) -> None:
        try:
            while not self._stopping and (job := next(jobs, None)):
                await self._do(job)
                self.done += 1
                if self.done % 64 == 0:  # work that never waits must still let an interrupt through
                    await asyncio.sleep(0)
        except BaseException:
            self._stopping = True
            raise

    async def _do(self, job: Job) -> None:
        answer, errors = job.answer or await self._answer(job), []

        def emit(score: Score) -> None:
            if answer.confirmation:
                score = msgspec.structs.replace(score, confirmation=True)
            if score.status in ("system_error", "judge_error"):
                errors.append(score)
            self._recorder.add_score(score)

        if answer.trace is None:
            for metric in job.metrics:
                emit(Score(answer.case_id, answer.trial, metric, None, "system_error", answer.error or ""))
        elif job.metrics:
            await self._grader.grade(
                self._as_graded(job.case, answer.trace), answer.trace, job.trial, job.metrics, emit
            )
        self.with_errors += bool(errors)
        if paid := next((score for score in errors if score.usage), None):
            self._note_unusable(paid)

    def _as_graded(self, case: Case, trace: Trace) -> Case:
        """Where the answer was masked, so is what it is held against."""
        if MASK not in trace.output:
            return case
        stored = msgspec.json.decode(self._recorder.masker.json(case), type=Case)
        return msgspec.structs.replace(stored, metadata=case.metadata)

    def _note_unusable(self, score: Score) -> None:
        self._unusable += 1
        if self._unusable >= UNUSABLE_LIMIT and not self._recorder.judge_has_ruled:
            raise RunStopped(
                f"{self._grader.judge_name} could grade none of {UNUSABLE_LIMIT} answers. {score.reason.rstrip('.')}. "
                "Choose another judge, or check its settings."
            )

    async def _answer(self, job: Job) -> Answer:
        assert self._answering, "only a run with a system has jobs without answers"
        watching = WATCH.set(self._watch)
        try:
            answer = await self._answering(job.case, job.trial, job.confirmation)
        finally:
            WATCH.reset(watching)
        if self._watch and (files := self._watch.take_new()):
            self._recorder.add_files(files)
        # Metrics get the answer as it was stored, so that no credential in it reaches a judge or its cache.
        stored = _decode_answer(self._recorder.add_answer(answer))
        for score in measures_of(stored):
            self._recorder.add_score(score)
        if stored.trace and answer.trace:
            stored.trace.metadata.update(answer.trace.metadata)  # objects, where the file has only their text
        return stored
