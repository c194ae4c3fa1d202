"""How each case of a dataset fared over many runs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalnb.analysis.pairing import pin_difference
from evalnb.records import MEASURES, MetricInfo
from evalnb.runs.run import Run
from evalnb.runs.scales import Scale
from evalnb.runs.table import CaseKey, ScoreTable

Array = NDArray[Any]

RUN_FELL = 0.05
"""A run is a regression if it was blocked, or a metric's mean fell by more than this share of its scale."""
CASE_FELL = 0.25
"""A case caught that regression if it fell by at least this share."""
_ROUNDING = 1e-6


class CaseRecords:
    """Arrays with a row a run, oldest first, and a column a case. Scores go from 0 (worst) to 1 (best).

    A score counts only if the case was then as it is now, and its run graded every metric as `infos` do.
    """

    def __init__(
        self,
        keys: Mapping[str, CaseKey],
        runs: Iterable[Run],
        infos: Mapping[str, MetricInfo],
        scales: Mapping[str, Scale],
        pass_mark: float,
        refused_ids: Collection[str],
    ) -> None:
        self._keys, self._columns = keys, {case: column for column, case in enumerate(keys)}
        self._infos, self._scales, self._mark = infos, scales, pass_mark - _ROUNDING
        self.unlike = 0
        """Runs that graded some metric differently."""
        self.edited: set[str] = set()
        self._measures = {name: np.zeros((2, len(keys))) for name in MEASURES}
        rows = [(*self._read(run), run.id in refused_ids) for run in runs]
        self.scores: Array = np.zeros((len(infos), len(rows), len(keys)), np.float32)
        """By metric, then run, then case; NaN where there is none."""
        self.split: Array = np.zeros((len(rows), len(keys)), bool)
        """Some trials of that run passed and some failed. A refused run has none: its system is to blame."""
        unsure = self.split.copy()
        for row, (scores, split, errors, _) in enumerate(rows):
            self.scores[:, row], self.split[row], unsure[row] = scores, split, errors
        self.refused: Array = np.array([refused for *_, refused in rows], bool)
        """The run was blocked or rejected, so its system never stood."""
        self.split[self.refused] = False
        self.failed: Array = np.asarray((self.scores < self._mark).any(axis=0))
        self.passed: Array = ~np.isnan(self.scores).all(axis=0) & ~self.failed & ~unsure
        """An error on one metric is no pass, whatever the others say."""
        self.scored: Array = self.passed | self.failed

    def _read(self, run: Run) -> tuple[Array, Array, Array]:
        scores = np.full((len(self._infos), len(self._keys)), np.nan, np.float32)
        split, errors = np.zeros((2, len(self._keys)), bool)
        if any(pin_difference(run.metrics[name], info) for name, info in self._infos.items() if name in run.metrics):
            self.unlike += 1
            return scores, split, errors
        columns = self._unedited(run)
        for row, metric in enumerate(self._infos):
            if metric in run.metrics:
                table, found, share = run.table(metric), run.summary_of(metric), self._scales[metric].share
                scores[row] = share(self._row(table.means, columns))
                if found.trials > found.scored:
                    ends = [share(self._row(end, columns)) < self._mark for end in _ends(table)]
                    split |= ends[0] != ends[1]
                if found.scored + found.not_applicable < found.total:
                    gaps = (case for case in columns if case not in table.means)
                    errors[[columns[case] for case in gaps if table.gap(case) != "not_applicable"]] = True
        for name, totals in self._measures.items():
            if run.summary_of(name).scored:
                row_of_run = self._row(run.table(name).means, columns)
                # As a share of its run's mean, so that a dearer model does not make the cases it ran look dear.
                if np.nansum(row_of_run) > 0:
                    totals += [np.nan_to_num(row_of_run / np.nanmean(row_of_run)), ~np.isnan(row_of_run)]
        return scores, split, errors

    def _unedited(self, run: Run) -> dict[str, int]:
        columns = {}
        for case, key in run.keys.items():
            if (now := self._keys.get(case)) is not None:
                if key.content and now.content and key.content != now.content:
                    self.edited.add(case)
                else:
                    columns[case] = self._columns[case]
        return columns

    def _row(self, values: Mapping[str, float], columns: Mapping[str, int]) -> Array:
        row, cases = np.full(len(self._keys), np.nan), [case for case in values if case in columns]
        row[[columns[case] for case in cases]] = [values[case] for case in cases]
        return row

    def relative_costs(self) -> Array:
        """Each case's cost against the average case's: in dollars where known, else in latency, else all alike."""
        for name in ("cost", "latency"):
            total, count = self._measures[name]
            if count.any():
                return np.asarray(np.where(count > 0, total / np.maximum(count, 1), 1.0))
        return np.ones(len(self._keys))

    def flips(self) -> Array:
        """How often each case went from passing to failing or back, over the runs that were not refused."""
        flips, last = np.zeros(len(self._keys), int), np.zeros(len(self._keys), int)
        for outcome in (self.passed * 1 - self.failed)[~self.refused]:
            flips += outcome * last < 0
            last = np.where(outcome, outcome, last)
        return flips

    def regressions(self) -> tuple[int, Array]:
        """How many runs were regressions, and how many of those each case caught."""
        count, caught = 0, np.zeros(len(self._keys), int)
        standing = np.full((len(self._infos), len(self._keys)), np.nan)
        for row, refused in enumerate(self.refused):
            scores = self.scores[:, row]
            falls = standing - scores
            fell = (_mean(falls, axis=1) > RUN_FELL + _ROUNDING) | refused
            if fell.any() and not np.isnan(falls).all():
                count += 1
                caught += (falls[fell] >= CASE_FELL - _ROUNDING).any(axis=0)
            if not refused:
                standing = np.where(np.isnan(scores), standing, scores)
        return count, caught

    def sensitivity(self) -> Array:
        """How far each case moves when the whole dataset does: its covariance with the runs' levels."""
        moves = self.scores - _mean(self.scores, axis=1)[:, np.newaxis]
        levels = _mean(moves, axis=2)[:, :, np.newaxis]
        return np.asarray(np.nan_to_num(_mean(moves * levels, axis=1)).sum(axis=0))

    def weakest(self) -> tuple[Sequence[str | None], Array]:
        """Each case's lowest metric on average, and that average."""
        if not self._infos:
            return [None] * len(self._keys), np.full(len(self._keys), np.nan)
        means, names = _mean(self.scores, axis=1), list(self._infos)
        rows = np.nan_to_num(means, nan=np.inf).argmin(axis=0)
        lowest = means[rows, np.arange(len(rows))]
        return [None if np.isnan(value) else names[row] for row, value in zip(rows, lowest, strict=True)], lowest


def _ends(table: ScoreTable) -> list[dict[str, float]]:
    trials = {case: table.values(case) for case in table.means}
    return [{case: end(values) for case, values in trials.items()} for end in (min, max)]


def _mean(values: Array, axis: int) -> Array:
    """The mean of what is not NaN; NaN, without a warning, where nothing is."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis))
