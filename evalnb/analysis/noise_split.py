"""How much of the noise is the system's and how much the judge's, from grading the same answers again."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from evalnb.analysis.comparison import as_run, records_frame
from evalnb.analysis.pairing import same_answers, shared_metrics
from evalnb.analysis.phrases import number
from evalnb.analysis.remedy import unconfigured_url
from evalnb.analysis.statistics import squares
from evalnb.metrics.judge import Judge
from evalnb.records import MEASURES, EvalnbError
from evalnb.records.wording import Text
from evalnb.runs.lookup import RunLike
from evalnb.runs.regrading import grade
from evalnb.runs.run import Run
from evalnb.runs.starting import require_count
from evalnb.runs.table import ScoreTable, mean

if TYPE_CHECKING:
    import pandas as pd

MAX_REGRADINGS = 100


class _Split(msgspec.Struct, frozen=True):
    metric: str
    judge_sd: float | None
    system_sd: float | None
    judge_share: float | None
    answers: int
    conclusion: Text


def split_noise(
    run: RunLike,
    *,
    regradings: int | Sequence[RunLike] = 2,
    metrics: Sequence[Any] | None = None,
    judge: Judge | str | None = None,
) -> "pd.DataFrame":
    """By metric, how far one trial's score strays by the judge's doing (`judge_sd`) and the system's (`system_sd`).

    The stored answers are graded `regradings` more times without the cache, each time into a new run; or name such
    runs. The system is not called, and its part needs a run with several trials a case. `metrics` and `judge` are
    for a run from disk that `evalnb.yaml` does not describe.
    """
    first = as_run(run)
    if isinstance(regradings, int):
        require_count("regradings", regradings, MAX_REGRADINGS)
        others = (_regraded(first, metrics, judge) for _ in range(regradings))
    else:
        others = (as_run(each) for each in ([regradings] if isinstance(regradings, Run | str) else regradings))
    runs = [first, *(_like(first, other) for other in others)]
    graded = (name for name in first.metrics if name not in MEASURES)
    rows = [_split(name, [each.table(name) for each in runs if name in each.metrics]) for name in graded]
    frame = records_frame(_Split, rows).set_index("metric")
    return frame.assign(conclusion=frame["conclusion"].map(str))


def _regraded(run: Run, metrics: Sequence[Any] | None, judge: Judge | str | None) -> Run:
    if run.source and metrics is None and judge is None:
        return run.source.regrade(run)
    if judge is None and (url := unconfigured_url(run)):
        raise EvalnbError(f"The judge of run {run.id} was served at {url}. Pass judge=Judge(..., base_url=...).")
    return grade(run, metrics=metrics or list(run.metrics), judge=judge or run.record.judge, cache=False, fresh=True)


def _like(first: Run, other: Run) -> Run:
    if not same_answers(first, other):
        raise EvalnbError(f"Run {other.id} is not a regrading of {first.id}. Make one with `evalnb grade --no-cache`.")
    if other.record.cached_scores:
        raise EvalnbError(f"Run {other.id} reused cached verdicts, which hides the judge's noise. Use --no-cache.")
    shared_metrics(first, other)
    return other


def _split(metric: str, tables: Sequence[ScoreTable]) -> _Split:
    """A nested analysis of variance: gradings within answers, answers within cases."""
    cases = []
    for case, trials in tables[0].outcomes.items():
        gradings = ([table.outcome(case, trial) for table in tables] for trial in range(len(trials)))
        cases.append([found for each in gradings if (found := [score for score in each if isinstance(score, float)])])
    regraded = [scores for case in cases for scores in case if len(scores) > 1]
    if not regraded:
        nothing = Text(f"No answer was scored twice on {metric}.", f"没有回答在 {metric} 上被评分两次。")
        return _Split(metric, None, None, None, 0, nothing)
    judge, system = _variance(regraded), None
    if repeated := [case for case in cases if len(case) > 1]:
        left_in_means = judge * mean([1 / len(scores) for case in repeated for scores in case])
        system = max(0.0, _variance([list(map(mean, case)) for case in repeated]) - left_in_means)
    share = judge / (judge + system) if system is not None and judge + system else None
    judge_sd, system_sd = math.sqrt(judge), None if system is None else math.sqrt(system)
    return _Split(metric, judge_sd, system_sd, share, len(regraded), _conclusion(metric, judge_sd, system_sd))


def _variance(samples: Sequence[Sequence[float]]) -> float:
    return sum(map(squares, samples)) / sum(len(sample) - 1 for sample in samples)


def _conclusion(metric: str, judge: float, system: float | None) -> Text:
    en = f"The same answer's {metric} varies by {number(judge)} (sd): that is the judge's noise, not the system's."
    zh = f"同一回答的 {metric} 波动为 {number(judge)}（标准差）：这是评判模型的噪声，与系统无关。"
    if not judge:
        en, zh = f"The same answer always got the same {metric}.", f"同一回答的 {metric} 始终相同。"
    if system is None:
        return Text(f"{en} The system's noise needs trials=2 or more.", f"{zh}测量系统的噪声需要 trials 至少为 2。")
    return Text(f"{en} The system's own noise is {number(system)}.", f"{zh}系统自身的噪声为 {number(system)}。")
