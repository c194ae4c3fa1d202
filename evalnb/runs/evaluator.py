"""Driving the loop for one run: its first pass, its resumption and the gate's confirmation."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from evalnb.metrics.grader import Grader
from evalnb.models.background import run_blocking
from evalnb.models.session import Session
from evalnb.models.system import System as BuiltIn
from evalnb.project.config import Price
from evalnb.project.launch import current_launch
from evalnb.project.root import cache_folder
from evalnb.records import MEASURES, Answer, Case, Cases, EvalnbError, RunStopped
from evalnb.runs import pending
from evalnb.runs.baselines import is_promoted
from evalnb.runs.identity import Identity
from evalnb.runs.locking import holding
from evalnb.runs.loop import Job, Loop
from evalnb.runs.progress import progress_bar
from evalnb.runs.record import Spend
from evalnb.runs.run import Run
from evalnb.runs.store import Recorder, measures_of
from evalnb.runs.system import Answering, Caller

DEFAULT_CONCURRENCY = 64
FUNCTION_CONCURRENCY = 16
"""For a user's function, behind which evalnb cannot see a rate limit."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a run is carried out. None of this bears on its results."""

    concurrency: int | None
    cache: bool
    max_cost: float | None
    prices: Mapping[str, Price]
    progress: bool | None
    timeout: float | None = None
    client: Any = None


class Evaluator:
    """Fills one run. Without an `identity` there is no system, and stored answers are graded."""

    def __init__(self, run: Run, cases: Cases, grader: Grader, identity: Identity | None, options: Options) -> None:
        self.recorder = Recorder(run)
        self._run, self._cases, self._grader, self._identity, self._options = run, cases, grader, identity, options
        self._metrics = tuple(grader.infos)

    def complete(self) -> None:
        """Do all that the run lacks, errors included. The caller holds the run."""
        try:
            with self._recording():
                self._fill(self._run.name, cache=self._options.cache, max_cost=self._options.max_cost)
        except RunStopped as error:
            raise RunStopped(f"{error} Finished work is saved in run {self._run.id}.") from None

    def retry_errors(self, *, max_cost: float | None = None) -> None:
        """Redo each errored answer and verdict, once."""
        lacking = pending.unanswered(self.recorder) or pending.ungraded(self.recorder, self._metrics)
        if lacking or self._run.record.status != "complete":
            with self._confirming(max_cost) as cap:
                self._fill("retrying errors", cache=False, max_cost=cap)

    def draw(self, counts: Mapping[str, int], *, max_cost: float | None = None) -> None:
        """Append fresh trials for the named cases."""
        tables = [self._run.table(metric) for metric in (*self._metrics, *MEASURES)]
        taken = {case_id: max(len(table.outcomes[case_id]) for table in tables) for case_id in counts}
        jobs = [
            Job(self._cases[case_id], taken[case_id] + extra, self._metrics, confirmation=True)
            for extra in range(max(counts.values(), default=0))
            for case_id, count in counts.items()
            if extra < count
        ]
        with self._confirming(max_cost) as cap:
            self._pass(iter(jobs), len(jobs), "confirming", cache=False, max_cost=cap)
            self._regrade_outdated(cache=False, max_cost=cap)

    def regrade(self, other: Run) -> Run:
        """Grade another run's answers into a new run, with this run's very metrics and judge."""
        from evalnb.runs.regrading import regrade_like

        return regrade_like(other, self._grader, self._run.metrics, replace(self._options, cache=False, client=None))

    @contextmanager
    def _confirming(self, max_cost: float | None) -> Iterator[float | None]:
        """Reopen the finished run, and give the cap on its whole spend that both budgets allow."""
        assert self._identity
        if is_promoted(self._run):
            raise RunStopped(f"Run {self._run.id} is a baseline, and a baseline gets no more trials.")
        if changes := self._identity.changes_since(self._run):
            raise RunStopped(f"The system changed after it was evaluated ({'; '.join(changes)}). Evaluate it again.")
        first_pass = _dollars(self.recorder.spend) - _dollars(self.recorder.confirmation_spend)
        caps = [self._options.max_cost, None if max_cost is None else first_pass + max_cost]
        self.recorder.confirming = True
        with holding(self._run.folder), self._recording():
            yield min((cap for cap in caps if cap is not None), default=None)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        with self.recorder.recording():
            try:
                yield
            finally:
                if self._identity:
                    with suppress(EvalnbError):  # a full disk is reported by the write that matters
                        self._identity.settle(self._run)

    def _fill(self, label: str, *, cache: bool, max_cost: float | None) -> None:
        recorder, first_pass = self.recorder, self._run.record.trials
        self._take_missing_measures()
        ungraded = pending.ungraded(recorder, self._metrics, of_errors=not self._identity)
        unanswered = pending.unanswered(recorder) if self._identity else []
        # Stored answers come first, so that their file is read to its end before it grows.
        jobs = chain(
            pending.grading_jobs(recorder, self._cases, ungraded),
            (Job(self._cases[case], trial, self._metrics, trial >= first_pass) for case, trial in unanswered),
        )
        self._pass(jobs, len(ungraded) + len(unanswered), label, cache=cache, max_cost=max_cost)
        self._regrade_outdated(cache=cache, max_cost=max_cost)

    def _regrade_outdated(self, *, cache: bool, max_cost: float | None) -> None:
        outdated = pending.outdated(self.recorder)
        jobs = pending.grading_jobs(self.recorder, self._cases, outdated)
        self._pass(jobs, len(outdated), "regrading", cache=cache, max_cost=max_cost)

    def _take_missing_measures(self) -> None:
        lacking = pending.ungraded(self.recorder, MEASURES, of_errors=not self._identity)
        jobs = pending.grading_jobs(self.recorder, self._cases, lacking)
        self.recorder.add_all((), (s for job in jobs if job.answer for s in measures_of(job.answer, job.metrics)))

    def _pass(self, jobs: Iterator[Job], count: int, label: str, *, cache: bool, max_cost: float | None) -> None:
        if not count:
            return
        options = self._options
        concurrency = options.concurrency or DEFAULT_CONCURRENCY
        settings: dict[str, Any] = {
            "concurrency": concurrency,
            "max_cost": max_cost,
            "spent": _dollars(self.recorder.spend),
            "share": current_launch().share,
            "prices": options.prices,
        }
        session = Session(cache=cache, cache_folder=cache_folder(), **settings)
        with self._answering(session, settings) as answering:
            loop = Loop(self.recorder, self._grader, answering, self._identity.watch if self._identity else None)
            with progress_bar(label, count, lambda: (loop.done, loop.with_errors), options.progress) as redraw:
                run_blocking(loop.run(jobs, min(concurrency, count), session), on_tick=redraw)

    @contextmanager
    def _answering(self, session: Session, settings: dict[str, Any]) -> Iterator[Answering | None]:
        options = self._options
        if not self._identity:
            yield None
        elif options.client is not None:
            from evalnb.runs.cluster import remote_answering

            with remote_answering(options.client, self._identity.system, options.timeout, session, settings) as remote:
                yield remote
        elif options.concurrency or isinstance(self._identity.system, BuiltIn):
            yield Caller(self._identity.system, options.timeout)
        else:
            yield _at_most(FUNCTION_CONCURRENCY, Caller(self._identity.system, options.timeout))


def _at_most(at_once: int, answering: Answering) -> Answering:
    slots = asyncio.Semaphore(at_once)

    async def in_turn(case: Case, trial: int, confirmation: bool) -> Answer:
        async with slots:
            return await answering(case, trial, confirmation)

    return in_turn


def _dollars(spend: Mapping[str, Spend]) -> float:
    return sum(side.cost or 0.0 for side in spend.values())
