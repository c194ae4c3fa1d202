"""Two runs or several, side by side. The records are in `deltas`, `pairing`, `differences` and `verdicts`."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakSet, WeakValueDictionary

import msgspec

from evalnb.analysis.deltas import CaseDelta, CategoryDelta, MeasureDelta, MetricDelta, PairedScores
from evalnb.analysis.differences import Difference, differences
from evalnb.analysis.notices import JUDGE_MOVED, comparison_notices
from evalnb.analysis.pairing import pair_cases, same_answers, shared_metrics
from evalnb.analysis.phrases import counted, listed
from evalnb.analysis.verdicts import VerdictRecord, stored_verdict
from evalnb.records import MEASURES, EvalnbError, did_you_mean
from evalnb.records.bulk import in_bulk
from evalnb.records.wording import Text, joined
from evalnb.runs.lookup import RunLike
from evalnb.runs.run import Run

if TYPE_CHECKING:
    import pandas as pd

    from evalnb.analysis.diagnosis import Diagnosis

_STATE_ORDER = {
    state: rank
    for rank, state in enumerate(
        ["regressed", "unscored", "improved", "unchanged", "edited", "new", "missing", "retired"]
    )
}


class Comparison:
    """A candidate against a baseline. Each part is computed when first asked for, and once.

    With several candidates the attributes describe the first, `pairs` has a comparison for each, and the frames and
    `to_data` cover them all.
    """

    def __init__(self, baseline: Run, candidate: Run, pairs: Sequence["Comparison"] = ()) -> None:
        self.baseline, self.candidate, self._pairs = baseline, candidate, list(pairs)
        self.infos = shared_metrics(baseline, candidate)
        """Scale, direction and pin of each metric that both runs have."""
        self.pairing = pair_cases(baseline, candidate)
        """Case ids: `paired`, `new`, `edited`, `missing`, and `retired` with reasons."""
        self._scores: dict[str, PairedScores] = {}
        _OPEN.add(self)

    @property
    def pairs(self) -> list["Comparison"]:
        """Each candidate against the baseline; `[self]` for two runs."""
        return self._pairs or [self]

    @property
    def runs(self) -> list[Run]:
        """The baseline, then each candidate."""
        return [self.baseline, *(pair.candidate for pair in self.pairs)]

    def scores(self, metric: str) -> PairedScores:
        """One metric's two tables and its deltas by case; also for `latency` and `cost`."""
        if self._pairs:
            return self._pairs[0].scores(metric)
        if metric not in self._scores:
            if metric not in (infos := MEASURES | self.infos):
                raise EvalnbError(f"The two runs do not share a metric {metric!r}.{did_you_mean(metric, infos)}")
            with in_bulk():
                tables = self.baseline.table(metric), self.candidate.table(metric)
                self._scores[metric] = PairedScores(infos[metric], *tables, self.pairing, self.candidate.keys)
        return self._scores[metric]

    @property
    @in_bulk()
    def metrics(self) -> dict[str, MetricDelta]:
        """Each shared metric over the cases that both runs scored."""
        return {metric: self.scores(metric).overall for metric in self.infos}

    @cached_property
    @in_bulk()
    def cases(self) -> list[CaseDelta]:
        """Every case of either run on every shared metric, worst first by its share of the metric's scale.

        Regressed cases come first, then unscored, improved, unchanged and unpaired ones.
        """
        spans = {metric: self.scores(metric).span or 1 for metric in self.infos}
        rows = [row for metric in self.infos for row in self.scores(metric).case_deltas(self.baseline.keys)]
        rows.sort(key=lambda row: (row.gain or 0) / spans[row.metric])
        rows.sort(key=lambda row: _STATE_ORDER[row.state])
        return rows

    @property
    def categories(self) -> list[CategoryDelta]:
        """By metric, then worst category first."""
        return [row for metric in self.infos for row in self.scores(metric).categories]

    @cached_property
    def measures(self) -> dict[str, MeasureDelta]:
        """`cost` (dollars a case) and `latency` (p95, seconds), where both runs know them."""
        names: tuple[Literal["cost", "latency"], ...] = ("cost", "latency")
        known = [name for name in names if all(run.summary_of(name).scored for run in (self.baseline, self.candidate))]
        return {name: self.scores(name).measure(name) for name in known if self.scores(name).deltas}

    @cached_property
    def differences(self) -> list[Difference]:
        """What was changed: prompt, model, parameters, dataset, files, commit, packages."""
        return differences(self.baseline, self.candidate)

    @cached_property
    def notices(self) -> list[Text]:
        """What the numbers leave out: unpaired cases, lost scores, unshared metrics, unknown pins."""
        return comparison_notices(self)

    @property
    def conclusion(self) -> Text:
        """The result in plain words: a sentence for each metric that moved, worst first."""
        found = list(self.metrics.values())
        if not found:
            return Text("The runs share no metric.", "两次运行没有共同的指标。")
        moved = [each for each in found if each.regressed or each.improved or each.lost or not each.paired]
        if not moved and len(found) > 1:
            return Text("No case changed on any metric.", "所有用例在各项指标上都没有变化。")
        order = ("worse", "unknown", "same", "better")
        ranked = sorted(moved or found, key=lambda each: (order.index(each.direction), not each.general))
        still = [each for each in moved if each.paired and not (each.regressed or each.improved)]
        sentences = [each.conclusion for each in ranked if len(still) < 2 or each not in still]
        if len(still) > 1:  # as after crashes, which cost every metric the same cases
            names, lost = listed([each.metric for each in still]), max(each.lost for each in still)
            en = f"Where both runs have a score, {names.en} are unchanged. That leaves out {counted(lost)}"
            zh = f"在两次运行都有分数的用例上，{names.zh} 没有变化。另有 {lost} 个用例只有基线有分数，未计入。"
            sentences.append(Text(f"{en} that only the baseline scored.", zh))
        of_judge = self.same_answers and any(each.regressed or each.improved for each in found)
        return joined([*[JUDGE_MOVED] * of_judge, *sentences])

    @cached_property
    def same_answers(self) -> bool:
        """Whether the runs are two gradings of the same answers, so that only the judge can have moved."""
        return same_answers(self.baseline, self.candidate)

    @cached_property
    def verdict(self) -> VerdictRecord | None:
        """What the gate last said of this very pair, if it was asked."""
        found = stored_verdict(self.candidate)
        return found if found and found.baseline_id == self.baseline.id else None

    @cached_property
    def diagnosis(self) -> "Diagnosis":
        """What changed in the cases that got worse, from their traces."""
        from evalnb.analysis.diagnosis import diagnose

        return diagnose(self)

    def cases_needed(self, metric: str, effect: float, *, power: float = 0.8) -> int:
        """How many cases like these it takes to show that a true change of `effect` holds in general."""
        return self.scores(metric).cases_needed(effect, power)

    def summary(self) -> "pd.DataFrame":
        """A row a metric: `baseline, candidate, delta, se, paired, low, high, ...`; with several candidates, `run`."""
        frame = self._frame(MetricDelta, [list(pair.metrics.values()) for pair in self.pairs]).set_index("metric")
        return frame.assign(conclusion=frame["conclusion"].map(str))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each case and metric, worst first: `case_id, metric, baseline, candidate, delta, ...`."""
        return self._frame(CaseDelta, [pair.cases for pair in self.pairs])

    def by_category(self) -> "pd.DataFrame":
        """A row for each metric and category, with intervals corrected for the number of categories."""
        return self._frame(CategoryDelta, [pair.categories for pair in self.pairs])

    def _frame(self, kind: type[msgspec.Struct], rows: Sequence[Sequence[msgspec.Struct]]) -> "pd.DataFrame":
        frame = records_frame(kind, [row for of_pair in rows for row in of_pair])
        if self._pairs:
            names = [pair.candidate.name for pair in self._pairs]
            labels = names if len(set(names)) == len(names) else [pair.candidate.id for pair in self._pairs]
            frame["run"] = [label for label, of_pair in zip(labels, rows, strict=True) for _ in of_pair]
        return frame

    def to_data(self) -> dict[str, Any]:
        """Everything as plain data, for JSON. With several candidates, `comparisons` lists that for each."""
        if self._pairs:
            return {"comparisons": [pair.to_data() for pair in self._pairs]}
        runs = {"baseline": self.baseline, "candidate": self.candidate}
        parts = (
            "conclusion",
            "verdict",
            "metrics",
            "measures",
            "categories",
            "differences",
            "notices",
            "pairing",
            "cases",
        )
        data = {side: {"id": run.id, "name": run.name} for side, run in runs.items()}
        return data | {part: msgspec.to_builtins(getattr(self, part)) for part in parts}

    def save(self, path: str | os.PathLike[str], *, answers: bool = True) -> Path:
        """Write a report, as `.html`, `.md`, `.csv` or `.xlsx`. `answers=False` leaves the answers out."""
        from evalnb.views.report import save

        save(self, Path(path), answers=answers)
        return Path(path)

    def explore(self) -> Any:
        """The widget: filter, search and page through the cases in a live notebook."""
        from evalnb.views.notebook import explore

        return explore(self)

    def _forget(self) -> None:
        self._scores = {}
        for name, member in vars(Comparison).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)

    def __repr__(self) -> str:
        lines = (f"{pair.candidate.name} against {self.baseline.name}: {pair.conclusion}" for pair in self.pairs)
        return f"<Comparison of {' '.join(lines)}>"

    def _repr_html_(self) -> str:
        from evalnb.views.fragments import comparison_html

        return comparison_html(self)

    def _ipython_display_(self) -> None:
        from evalnb.views.notebook import display_comparison

        display_comparison(self)


@in_bulk()
def records_frame(kind: type[msgspec.Struct], rows: Sequence[msgspec.Struct]) -> "pd.DataFrame":
    """A column a field. A number that is None becomes NaN."""
    import numpy as np
    import pandas as pd

    fields = msgspec.structs.fields(kind)
    columns = zip(*map(msgspec.structs.astuple, rows), strict=True) if rows else [()] * len(fields)
    return pd.DataFrame(
        {
            field.name: np.array(column, dtype=float) if field.type == float | None else column
            for field, column in zip(fields, columns, strict=True)
        }
    )


_IN_USE: WeakValueDictionary[tuple[Any, ...], Comparison] = WeakValueDictionary()
_OPEN: WeakSet[Comparison] = WeakSet()


def refresh_comparisons(run: Run) -> None:
    """After a run has gained trials, have the comparisons that someone still holds compute their parts anew."""
    for comparison in list(_OPEN):
        if any(each is run for each in comparison.runs):
            comparison._forget()


def compare(baseline: RunLike, candidate: RunLike, *more: RunLike) -> Comparison:
    """Compare runs case by case. Each may be a `Run`, an id, a name, a folder or a file of results.

    `"baseline"` is the baseline of the candidate's suite. Raises `EvalnbError` where a metric was graded differently.
    """
    candidates = [as_run(each) for each in (candidate, *more)]
    first = as_run(baseline, suite=candidates[0].suite if baseline == "baseline" else None)
    pairs = [_shared(first, each) for each in candidates]
    return Comparison(first, candidates[0], pairs) if more else pairs[0]


def as_run(run: RunLike, *, suite: str | None = None) -> Run:
    """A run, from whatever a user may name one by."""
    if isinstance(run, Run):
        return run
    from evalnb.runs.importing import open_run

    return open_run(run, suite=suite)


def _shared(baseline: Run, candidate: Run) -> Comparison:
    """The comparison that a verdict or a notebook already holds, unless a run has gained trials since."""
    if "incomplete" in (baseline.record.status, candidate.record.status):
        return Comparison(baseline, candidate)
    key = tuple((run.folder, *run.record.summary.items()) for run in (baseline, candidate))
    if (found := _IN_USE.get(key)) is None:
        found = _IN_USE[key] = Comparison(baseline, candidate)
    return found
