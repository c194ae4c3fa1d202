"""How far a run is from the best baseline so far, so that refreshed baselines cannot hide a slow slide."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from evalnb.analysis.deltas import difference
from evalnb.analysis.pairing import pair_cases, pin_difference
from evalnb.analysis.phrases import counted, number
from evalnb.records import MEASURES
from evalnb.records.wording import Text
from evalnb.runs.baselines import Promotion, promotions
from evalnb.runs.lookup import read_records
from evalnb.runs.record import RunRecord
from evalnb.runs.run import Run
from evalnb.runs.table import mean


class Distance(msgspec.Struct, frozen=True):
    """One metric of a run against the baseline that did best on it. The means are over the cases that both scored."""

    metric: str
    best: float
    current: float
    delta: float
    gain: float
    """The delta signed by the metric's direction: below zero is worse than the best."""
    paired: int
    run_id: str
    name: str
    promoted: datetime
    in_force: bool
    """The best is the present baseline, so a comparison with the baseline already shows this distance."""

    @property
    def sentence(self) -> Text:
        """The distance in words."""
        best, now = number(self.best, apart_from=self.current), number(self.current, apart_from=self.best)
        gap, which = number(abs(self.delta)), f"{self.name}, {self.promoted:%Y-%m-%d}"
        en, zh = f"{gap} worse than", f"比历史最佳基线（{which}）差 {gap}"
        if self.gain > 0:
            en, zh = f"{gap} better than", f"比历史最佳基线（{which}）好 {gap}"
        elif not self.gain:
            en, zh = "level with", f"与历史最佳基线（{which}）持平"
        return Text(
            f"{self.metric} is {en} the best baseline so far ({which}): {best} to {now} on {counted(self.paired)}.",
            f"{self.metric} {zh}：{self.paired} 个用例上 {best} → {now}。",
        )


def distance_from_best(run: Run, *, store: Path | None = None) -> dict[str, Distance]:
    """By metric, against every present or former baseline of the run's suite that was graded alike.

    Baselines are looked for beside the run, or in `store`. A metric that none of them shares is left out.
    Scores are read only of a baseline that did not score the very same cases.
    """
    store = store or run.folder.parent
    promoted = promotions(run.suite, store=store)
    by_run = {promotion.run: promotion for promotion in promoted}
    found: dict[str, list[Distance]] = {}
    for folder, record in read_records((store / run_id for run_id in by_run), RunRecord):
        in_force = folder.name == promoted[-1].run
        for each in _distances(Run(folder, record), run, by_run[folder.name], in_force):
            found.setdefault(each.metric, []).append(each)
    return {metric: _best(found[metric]) for metric in run.metrics if metric in found}


def _best(distances: list[Distance]) -> Distance:
    """A baseline that shares only a few cases with the run could be best by luck, and is passed over."""
    enough = max(each.paired for each in distances) / 2
    return min((each for each in distances if each.paired >= enough), key=lambda each: (each.gain, not each.in_force))


def _distances(baseline: Run, run: Run, promotion: Promotion, in_force: bool) -> Iterator[Distance]:
    paired: list[str] | None = None
    same_cases = baseline.record.dataset.fingerprint == run.record.dataset.fingerprint
    for metric, info in run.metrics.items():
        if metric in MEASURES or metric not in baseline.metrics or pin_difference(baseline.metrics[metric], info):
            continue
        before, after = baseline.summary_of(metric), run.summary_of(metric)
        best, current, count = before.mean, after.mean, after.scored
        if not (same_cases and before.scored == after.scored == after.total):
            paired = pair_cases(baseline, run).paired if paired is None else paired
            old, new = baseline.table(metric).means, run.table(metric).means
            if not (both := [case for case in paired if case in old and case in new]):
                continue
            best, current, count = mean([old[case] for case in both]), mean([new[case] for case in both]), len(both)
        if best is not None and current is not None:
            delta = difference(best, current)
            gain = delta if info.higher_is_better else -delta
            yield Distance(
                metric, best, current, delta, gain, count, baseline.id, baseline.name, promotion.promoted, in_force
            )
