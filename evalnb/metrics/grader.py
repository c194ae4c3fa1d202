"""Grading one answer with a run's metrics."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Any

from evalnb.metrics.catalog import find_metrics
from evalnb.metrics.judge import OFFLINE, Judge, Ruling, find_judge
from evalnb.metrics.judged import JudgedMetric
from evalnb.metrics.metric import FunctionMetric, Grade, Metric, PlainMetric, Ungradable
from evalnb.models.background import as_async, in_thread, is_cancelling
from evalnb.project.config import load_config
from evalnb.records import MEASURES, Case, EvalnbError, MetricInfo, Pin, RunStopped, Score, Trace, describe_error

_REPAIRED = "(The judge's JSON was repaired.)"


class Grader:
    """A run's metrics and its judge, checked before any model is paid."""

    def __init__(self, metrics: Iterable[Any], judge: Judge | str | None = None) -> None:
        self._metrics = _by_name([metrics] if isinstance(metrics, str | Mapping | Metric) else metrics)
        judged = [metric for metric in self._metrics.values() if isinstance(metric, JudgedMetric)]
        self._judge = _judge_for(judged, judge) if judged else None
        self.judge_name = self._judge.name if self._judge else None
        self.judge_url = self._judge.base_url if self._judge else None
        self.language = load_config().language
        """Of the reasons that built-in metrics write."""
        self.infos = {name: self._info(metric) for name, metric in self._metrics.items()}

    def _info(self, metric: Metric) -> MetricInfo:
        spec = metric.spec
        if isinstance(metric, JudgedMetric) and self._judge:
            definition = metric.offline_definition() if self._judge.offline else metric.definition()
            pin = Pin(definition, self._judge.name, self._judge.settings)
        else:
            pin = Pin(metric.definition())
        if spec is None and isinstance(metric, FunctionMetric):
            spec = metric.importable_spec()
        return MetricInfo(metric.name, metric.scale, metric.higher_is_better, pin, spec)

    async def prepare(self) -> None:
        """Get the judge ready, so that a missing key stops the run before any answer is paid for."""
        if self._judge:
            await self._judge.prepare()

    async def grade(
        self, case: Case, trace: Trace, trial: int, names: Iterable[str], emit: Callable[[Score], object]
    ) -> None:
        """Emit one score for each of `names`, as each is ready. Raises only RunStopped and cancellation."""
        sheet = _Sheet(case, trace, trial, emit)
        calls: dict[object, list[JudgedMetric]] = {}
        slow: list[FunctionMetric | PlainMetric] = []
        for name in names:
            metric = self._metrics[name]
            if isinstance(metric, JudgedMetric):
                if not sheet.settle(metric, offline=self.judge_name == OFFLINE):
                    calls.setdefault(metric.ask, []).append(metric)
            elif isinstance(metric, PlainMetric) and not metric.blocks:
                sheet.record(name, _attempt(metric.grade, case, trace))
            elif isinstance(metric, FunctionMetric | PlainMetric):
                slow.append(metric)
        jobs = [sheet.ask(self._judge, sharing) for sharing in calls.values() if self._judge]
        if slow:
            jobs.append(sheet.call_each(slow))
        await _all_of(jobs)


class _Sheet:
    """One answer while it is being graded."""

    __slots__ = ("case", "emit", "trace", "trial")

    def __init__(self, case: Case, trace: Trace, trial: int, emit: Callable[[Score], object]) -> None:
        self.case, self.trace, self.trial, self.emit = case, trace, trial, emit

    def record(self, name: str, outcome: Grade | str, **judging: Any) -> None:
        """Emit a grade, or the text of an error."""
        if isinstance(outcome, str):
            self.emit(Score(self.case.id, self.trial, name, None, "judge_error", outcome, **judging))
        else:
            status: Any = "not_applicable" if outcome.value is None else "scored"
            found = (outcome.value, status, outcome.reason, outcome.details)
            self.emit(Score(self.case.id, self.trial, name, *found, **judging))

    def settle(self, metric: JudgedMetric, *, offline: bool) -> bool:
        """Grade without a call where that can be done, and say whether it could."""
        outcome = _attempt(metric.settle, self.case, self.trace)
        if outcome is None and offline and metric.offline:
            outcome = _attempt(metric.offline, self.case, self.trace)
        if outcome is not None:
            self.record(metric.name, outcome)
        return outcome is not None

    async def ask(self, judge: Judge, sharing: list[JudgedMetric]) -> None:
        """One call, and a score for each metric that reads it."""
        try:
            ruling = await judge.ask(sharing[0].ask(self.case, self.trace), self.trial)
        except RunStopped:
            raise
        except Exception as error:
            ruling = Ruling(error=describe_error(error))
        paid = {"usage": ruling.usage, "cost": ruling.cost}
        for metric in sharing:
            if ruling.reply is None:
                raw = None if ruling.raw is None else {"raw": ruling.raw}
                self.record(metric.name, ruling.error, details=raw, judge_model=ruling.model, **paid)
            else:
                outcome = _attempt(metric.read, self.case, self.trace, ruling.reply)
                if ruling.repaired and isinstance(outcome, Grade):
                    outcome = Grade(outcome.value, f"{outcome.reason} {_REPAIRED}".lstrip(), outcome.details)
                self.record(metric.name, outcome, judge_model=ruling.model, cached=ruling.cached, **paid)
            paid = {}

    async def call_each(self, metrics: list[FunctionMetric | PlainMetric]) -> None:
        """Functions that may block, one after another: the run's other cases keep the threads busy."""
        for metric in metrics:
            outcome: Grade | str
            try:
                if isinstance(metric, PlainMetric):
                    outcome = await in_thread(metric.grade, self.case, self.trace)
                else:
                    outcome = metric.read(await as_async(metric.function)(self.case, self.trace))
            except RunStopped:
                raise
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                if is_cancelling():
                    raise
                outcome = _cause(error)
            self.record(metric.name, outcome)


def _attempt(grade: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return grade(*arguments)
    except Exception as error:
        return _cause(error)


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, Ungradable) else describe_error(error)


async def _all_of(jobs: list[Coroutine[Any, Any, None]]) -> None:
    if len(jobs) == 1:
        await jobs[0]
    elif jobs:
        # When one call stops the run the others are let finish, as they are paid for.
        for outcome in await asyncio.gather(*jobs, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome


def _by_name(given: Iterable[Any]) -> dict[str, Metric]:
    found: dict[str, Metric] = {}
    for metric in (metric for item in given for metric in find_metrics(item)):
        if metric.name in found:
            raise EvalnbError(f"Two metrics are named {metric.name!r}. Drop one, or give it another name with name=.")
        if metric.name in MEASURES:
            raise EvalnbError(f"evalnb measures {metric.name!r} itself. Give your metric another name with name=.")
        found[metric.name] = metric
    return found


def _judge_for(metrics: list[JudgedMetric], given: Judge | str | None) -> Judge:
    judge = find_judge(given)
    if judge is None:
        raise EvalnbError(
            f"No judge is named for {', '.join(metric.name for metric in metrics)}. Pass judge='openai:gpt-4o' or "
            "another model, or set `judge:` in evalnb.yaml. judge='offline' compares words and needs no model."
        )
    if judge.offline and (beyond := [metric.name for metric in metrics if metric.offline is None]):
        lexical = "faithfulness, answer_relevancy, context_recall, context_precision and answer_correctness"
        raise EvalnbError(
            f"The offline judge only compares words, so it cannot grade {', '.join(beyond)}. "
            f"Name a model as the judge, or keep to {lexical}."
        )
    return judge
