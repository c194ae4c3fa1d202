"""A grid of runs: which setting is best, and which are worth their cost and latency."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from evalnb.analysis.pairing import shared_metrics
from evalnb.analysis.statistics import paired_estimate
from evalnb.records import MEASURES, EvalnbError, MetricInfo, did_you_mean
from evalnb.records.wording import Text, joined
from evalnb.runs.run import Run
from evalnb.runs.table import mean

if TYPE_CHECKING:
    import pandas as pd

Measure = Literal["cost", "latency"]
_LONGEST_VALUE = 40


@dataclass(frozen=True, eq=False)
class SweepCell:
    """One combination of the grid's values, and what came of it."""

    parameters: dict[str, Any]
    run: Run | None
    status: str | None = None
    """The gate's verdict, if the notebook asked for one."""
    error: str | None = None
    quality: float | None = None
    """None where the cell is not ranked. A case that an error left without a score counts at its worst."""
    unranked: Text | None = None
    """Why a cell with a run has no quality."""

    @property
    def label(self) -> str:
        """The cell's values, as a short name."""
        return label_of(self.parameters)

    def measure(self, name: Measure) -> float | None:
        """Dollars a case, or p95 latency in seconds. None unless it is known for every answered case."""
        found = self.run.summary_of(name) if self.run else None
        if found is None or found.not_applicable:
            return None
        return found.p95 if name == "latency" else found.mean


def value_label(value: Any) -> str:
    """A grid's value, short enough for a name. A whole prompt keeps both ends, since variants tend to share one."""
    text, half = " ".join(str(value).split()), _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[:half]}…{text[-half:]}"


def label_of(parameters: Mapping[str, Any]) -> str:
    """`model=small, prompt=brief`."""
    return ", ".join(f"{name}={value_label(value)}" for name, value in parameters.items())


class Sweep:
    """The cells of a grid, ranked by `metric` or else by the mean of all metrics, each scaled to 0-1."""

    def __init__(self, name: str, cells: Sequence[SweepCell], *, metric: str | None = None) -> None:
        self.name = name
        self.report: Path | None = None
        """The HTML file that was written when the grid was run."""
        reference = _reference([cell.run for cell in cells if cell.run and cell.run.status == "complete"])
        self.infos = _ranked_metrics(reference, [cell.run for cell in cells if cell.run], metric) if reference else []
        """The metrics that make up quality. One keeps its own scale and direction."""
        self.cells = [self._ranked(cell, reference) for cell in cells]

    def ranked_by(self, metric: str | None) -> "Sweep":
        """The same runs with another measure of quality. Nothing is run again."""
        return Sweep(self.name, self.cells, metric=metric)

    @property
    def axes(self) -> list[str]:
        """The parameters that vary, `model` first."""
        return sorted(self.cells[0].parameters, key=lambda name: name != "model")

    @property
    def higher_is_better(self) -> bool:
        """The direction of `quality`."""
        return len(self.infos) != 1 or self.infos[0].higher_is_better

    @cached_property
    def ranking(self) -> list[SweepCell]:
        """The cells that have a quality, best first. Of equals, the cheaper comes first."""
        ranked = [cell for cell in self.cells if cell.quality is not None]
        return sorted(ranked, key=lambda cell: (-self._gain(cell), _or_infinite(cell.measure("cost"))))

    @property
    def best(self) -> SweepCell | None:
        """The first of the ranking."""
        return self.ranking[0] if self.ranking else None

    def best_of_each(self, axis: str | None = None) -> list[SweepCell]:
        """Each value of an axis at its own best setting of the others, best first. By default: each model."""
        axis = axis or self.axes[0]
        if axis not in self.axes:
            raise EvalnbError(f"The sweep has no axis {axis!r}.{did_you_mean(axis, self.axes)}")
        firsts: dict[str, SweepCell] = {}
        for cell in self.ranking:
            firsts.setdefault(repr(cell.parameters[axis]), cell)
        return list(firsts.values())

    def frontier(self, measure: Measure) -> list[SweepCell]:
        """The cells that no other beats on one of quality and cost (or latency) without losing on the other."""
        points = [(m, -self._gain(cell), cell) for cell in self.ranking if (m := cell.measure(measure)) is not None]
        kept: list[tuple[float, float, SweepCell]] = []
        for point in sorted(points, key=lambda point: point[:2]):
            if not kept or point[1] < kept[-1][1] or point[:2] == kept[-1][:2]:
                kept.append(point)
        return [cell for *_, cell in kept]

    @property
    def conclusion(self) -> Text:
        """Which cell is best, and whether its lead would hold on other cases."""
        if not self.best:
            return Text("No cell gave a complete run with scores.", "没有任何组合得到带分数的完整运行。")
        best = self.best.label
        sentences = [Text(f"Best on these cases: {best}.", f"在这些用例上表现最好的是：{best}。")]
        if self.best.status == "block":
            sentences.append(Text("The gate blocked it all the same.", "但它仍被门禁拦截。"))
        return joined(sentences + [self._lead(self.best, second) for second in self.ranking[1:2]])

    @property
    def exit_code(self) -> int:
        """2 if a cell is broken, else that of the best verdict: a sweep looks for one setting that passes."""
        statuses = {cell.status for cell in self.cells}
        if any(cell.error for cell in self.cells):
            return 2
        return 0 if statuses - {"block", "undecided"} else 2 if "undecided" in statuses else 1

    def rows(self) -> list[dict[str, Any]]:
        """Plain data, a row a cell in the grid's order."""
        cost, latency = self.frontier("cost"), self.frontier("latency")
        return [
            {
                "parameters": cell.parameters,
                "run_id": cell.run and cell.run.id,
                "status": cell.status,
                "error": cell.error,
                "quality": cell.quality,
                "cost": cell.measure("cost"),
                "p95_latency": cell.measure("latency"),
                "cost_frontier": cell in cost,
                "latency_frontier": cell in latency,
                "metrics": {name: cell.run.summary_of(name) for name in cell.run.metrics} if cell.run else {},
            }
            for cell in self.cells
        ]

    def to_frame(self) -> "pd.DataFrame":
        """A row a cell: its parameters, `quality, cost, p95_latency, status, ...`, and each metric with its count."""
        import pandas as pd

        rows = []
        for row in self.rows():
            parameters, metrics = row.pop("parameters"), row.pop("metrics")
            for name, found in metrics.items():
                row |= {name: found.mean, f"{name}_scored": found.scored}
            rows.append(parameters | row)
        return pd.DataFrame(rows)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the view as one HTML file."""
        from evalnb.views.sweep import save_sweep

        save_sweep(self, Path(path))
        return Path(path)

    def __repr__(self) -> str:
        return f"<Sweep of {self.name}, {len(self.cells)} cells. {self.conclusion}>"

    def _repr_html_(self) -> str:
        from evalnb.views.sweep import sweep_html

        return sweep_html(self)

    def _gain(self, cell: SweepCell) -> float:
        return round(cell.quality or 0.0, 12) * (1 if self.higher_is_better else -1)

    def _ranked(self, cell: SweepCell, reference: Run | None) -> SweepCell:
        run, cell = cell.run, replace(cell, quality=None, unranked=None)
        if run is None:
            return cell
        if reference is None or run.status != "complete":
            return replace(cell, unranked=Text("its run is incomplete", "运行未完成"))
        if reason := _unlike(run, reference, self.infos):
            return replace(cell, unranked=reason)
        quality = self._quality(lambda info: _cautious_mean(run, info))
        if quality is None or not any(run.summary_of(info.name).scored for info in self.infos):
            return replace(cell, unranked=Text("it lacks scores", "缺少分数"))
        return replace(cell, quality=quality)

    def _quality(self, value_of: Callable[[MetricInfo], float | None]) -> float | None:
        if len(self.infos) == 1:
            return value_of(self.infos[0])
        shares = [_share(value, info) for info in self.infos if (value := value_of(info)) is not None]
        return mean(shares) if shares else None

    def _lead(self, best: SweepCell, second: SweepCell) -> Text:
        other = second.label
        if self._gain(best) == self._gain(second):
            return Text(f"It is level with {other}.", f"它与 {other} 持平。")
        ahead, behind = self._by_case(best), self._by_case(second)
        paired = [case for case in ahead if case in behind]
        scale = self.infos[0].scale if len(self.infos) == 1 else (0, 1)
        sign = 1 if self.higher_is_better else -1
        if paired and best.run:
            deltas = [sign * (ahead[case] - behind[case]) for case in paired]
            groups = [best.run.keys[case].group for case in paired]
            # The best was picked from many, so its lead must survive as many comparisons.
            confidence = 1 - 0.05 / (len(self.ranking) - 1)
            found = paired_estimate(deltas, span=scale and scale[1] - scale[0], groups=groups, confidence=confidence)
            if found.low is not None and found.low > 0:
                return Text(
                    f"Its lead over the next ({other}) should hold on other cases like these.",
                    f"它对第二名（{other}）的领先在类似的其他用例上也应成立。",
                )
        return Text(
            f"{len(paired):,} cases are too few to say that its lead over the next ({other}) holds in general.",
            f"仅凭 {len(paired):,} 个用例，还不能说它对第二名（{other}）的领先普遍成立。",
        )

    def _by_case(self, cell: SweepCell) -> dict[str, float]:
        if (run := cell.run) is None:
            return {}

        def quality(case: str) -> float | None:
            return self._quality(lambda info: run.table(info.name).means.get(case))

        return {case: value for case in run.keys if (value := quality(case)) is not None}


def _reference(runs: list[Run]) -> Run | None:
    """A run with the cases and the judge that most cells have."""
    kinds = [(run.record.dataset.fingerprint, run.record.judge) for run in runs]
    return runs[kinds.index(Counter(kinds).most_common(1)[0][0])] if runs else None


def _ranked_metrics(reference: Run, runs: list[Run], metric: str | None) -> list[MetricInfo]:
    if metric is not None:
        if metric not in reference.metrics:
            raise EvalnbError(f"The sweep's runs have no metric {metric!r}.{did_you_mean(metric, reference.metrics)}")
        return [reference.metrics[metric]]
    infos = [
        info
        for name, info in reference.metrics.items()
        if name not in MEASURES and any(name in run.metrics and run.summary_of(name).scored for run in runs)
    ]
    return [info for info in infos if info.scale] or infos[:1]


def _unlike(run: Run, reference: Run, infos: list[MetricInfo]) -> Text | None:
    if run.record.dataset.fingerprint != reference.record.dataset.fingerprint:
        return Text("it ran other cases than the rest", "所用用例与其余组合不同")
    try:
        shared = shared_metrics(reference, run)
    except EvalnbError:
        shared = {}
    if any(info.name not in shared for info in infos):
        return Text("it was graded otherwise than the rest", "评分方式与其余组合不同")
    return None


def _cautious_mean(run: Run, info: MetricInfo) -> float | None:
    """The mean at its worst, so that failing on the hard cases, or leaving nothing to grade, cannot win."""
    found = run.summary_of(info.name)
    if not found.scored:
        return info.scale and info.scale[0 if info.higher_is_better else 1]
    return found.lowest_possible if info.higher_is_better else found.highest_possible


def _share(value: float, info: MetricInfo) -> float:
    low, high = info.scale or (0, 1)
    return (value - low if info.higher_is_better else high - value) / (high - low)


def _or_infinite(value: float | None) -> float:
    return float("inf") if value is None else value
