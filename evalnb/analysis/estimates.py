"""What one run says beyond its means: intervals, pass@k and pass^k, and the cases that flip."""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

import msgspec

from evalnb.analysis.comparison import as_run, records_frame
from evalnb.analysis.pairing import case_groups
from evalnb.analysis.phrases import listed
from evalnb.analysis.statistics import mean_estimate, pass_all, pass_any
from evalnb.analysis.trials import flaky_cases
from evalnb.records import EvalnbError
from evalnb.runs.lookup import RunLike
from evalnb.runs.run import Run
from evalnb.runs.table import ScoreTable, mean

if TYPE_CHECKING:
    import pandas as pd


class MeanEstimate(msgspec.Struct, frozen=True):
    """One metric of one run. `low` and `high` are the 95% interval on other cases like these."""

    metric: str
    category: str | None
    mean: float | None
    se: float | None
    low: float | None
    high: float | None
    scored: int
    total: int
    units: int


class _PassRate(msgspec.Struct, frozen=True):
    k: int
    pass_at_k: float
    pass_hat_k: float
    cases: int
    total: int


class _Flaky(msgspec.Struct, frozen=True):
    case_id: str
    metric: str
    mean: float
    lowest: float
    highest: float
    trials: int


def estimates(run: RunLike, *, by_category: bool = False) -> "pd.DataFrame":
    """Each metric's mean with its 95% interval on other cases like these: `mean, se, low, high, scored, total, units`.

    Indexed by metric, and by category too if asked. `units` counts a group of cases once.
    """
    found = as_run(run)
    members = defaultdict(list)
    for case, key in found.keys.items():
        members[key.category if by_category else None].append(case)
    rows = [mean_of(found, metric, category, cases) for metric in found.metrics for category, cases in members.items()]
    frame = records_frame(MeanEstimate, rows)
    return (
        frame.set_index(["metric", "category"]) if by_category else frame.set_index("metric").drop(columns="category")
    )


def mean_of(run: Run, metric: str, category: str | None = None, cases: Collection[str] = ()) -> MeanEstimate:
    """Over all cases, or over the `cases` of one category."""
    table, cases = run.table(metric), cases or run.keys
    if not (scored := [case for case in cases if case in table.means]):
        return MeanEstimate(metric, category, None, None, None, None, 0, len(cases), 0)
    values = [table.means[case] for case in scored]
    found = mean_estimate(values, scale=table.info.scale, groups=case_groups(run.keys, scored))
    return MeanEstimate(
        metric, category, found.mean, found.se, found.low, found.high, len(scored), len(cases), found.units
    )


def pass_rates(run: RunLike, metric: str | None = None, *, passing: float | None = None) -> "pd.DataFrame":
    """By k, the chance that a case passes some of k trials (`pass_at_k`) and all of them (`pass_hat_k`).

    A trial passes if it reaches `passing`, which a pass/fail metric does not need. `cases` counts those of the `total`
    that have k scored trials. The trials that a gate added are left out, since it chose the cases by their scores.
    """
    found = as_run(run)
    table = found.table(metric or _only_metric(found))
    bar, sign = _top_score(table) if passing is None else passing, 1 if table.info.higher_is_better else -1
    planned = (outcomes[: found.record.trials] for outcomes in table.outcomes.values())
    passed = [[sign * each >= sign * bar for each in outcomes if isinstance(each, float)] for outcomes in planned]
    tallies = [(sum(trials), len(trials)) for trials in passed]
    rows = []
    for k in range(1, max(map(len, passed)) + 1):
        enough = [(passes, trials) for passes, trials in tallies if trials >= k]
        some, every = (mean([chance(*tally, k) for tally in enough]) for chance in (pass_any, pass_all))
        rows.append(_PassRate(k, some, every, len(enough), len(tallies)))
    return records_frame(_PassRate, rows).set_index("k")


def _only_metric(run: Run) -> str:
    if len(run.metrics) != 1:
        raise EvalnbError(f"Run {run.name} has the metrics {listed(run.metrics)}. Name one with metric=.")
    return next(iter(run.metrics))


def _top_score(table: ScoreTable) -> float:
    info = table.info
    if not info.scale or any(value not in info.scale for case in table.means for value in table.values(case)):
        raise EvalnbError(f"{info.name} is not pass or fail. Say which score counts as a pass, as in passing=4.")
    return info.scale[info.higher_is_better]


def flakiness(run: RunLike) -> "pd.DataFrame":
    """A row for each case and metric whose trials lie half the scale apart: `mean, lowest, highest, trials`."""
    found = as_run(run)
    rows = [
        _Flaky(case, metric, mean(values), min(values), max(values), len(values))
        for metric in found.metrics
        for case in flaky_cases(found.table(metric))
        for values in [found.table(metric).values(case)]
    ]
    return records_frame(_Flaky, rows)
