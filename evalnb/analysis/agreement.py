"""How well a judge's scores agree with labels on the same answers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from evalnb.analysis.pairing import pin_difference
from evalnb.analysis.phrases import counted, listed
from evalnb.records import MetricInfo
from evalnb.records.wording import Text
from evalnb.runs.labels import AnswerId, Label, LabelStore
from evalnb.runs.run import Run
from evalnb.runs.scales import Scale, scale_of
from evalnb.runs.table import mean

if TYPE_CHECKING:
    from evalnb.analysis.resampling import Interval

MIDDLE = 0.5
"""An answer passes when it lies on the better side of its scale's middle."""
FEWEST_LABELS = 10


class Pair(msgspec.Struct, frozen=True, gc=False):
    """A judge's score and the labels' mean for one answer, each from 0 (the worst of the scale) to 1 (the best)."""

    case_id: str
    trial: int
    judge: float
    label: float
    unit: str
    """The case's group, or else the case. Answers of one unit are not independent."""
    random: bool


class Agreement(msgspec.Struct, frozen=True):
    """How often a pinned judge and the labels gave the same verdict, pass or fail."""

    metric: str
    labels: int
    accuracy: "Interval"
    kappa: "Interval | None"
    """None where judge and labels gave one and the same verdict throughout."""
    by: list[str]
    """Who or what labelled."""

    @property
    def sentence(self) -> Text:
        """The agreement in words."""
        share, by, en, zh = f"{self.accuracy.value:.0%}", listed(self.by), "", ""
        if kappa := self.kappa:
            en = f" (kappa {kappa.value:.2f}, 95% interval {kappa.low:.2f} to {kappa.high:.2f})"
            zh = f"（kappa {kappa.value:.2f}，95% 区间 {kappa.low:.2f} 至 {kappa.high:.2f}）"
        return Text(
            f"{self.metric}: this judge agreed with {share} of {counted(self.labels, 'label')} by {by.en}{en}.",
            f"{self.metric}：此评判与 {by.zh} 的 {self.labels} 条标注有 {share} 一致{zh}。",
        )


def by_answer(labels: Iterable[Label], metric: str) -> dict[AnswerId, list[Label]]:
    """A metric's labels that give a grade."""
    found = defaultdict(list)
    for label in labels:
        if label.metric == metric and label.value is not None:
            found[label.case_id, label.trial].append(label)
    return found


def pairs_of(run: Run, metric: str, labels: Iterable[Label], scale: Scale) -> list[Pair]:
    """The labelled answers that the judge scored, in a fixed order."""
    table, pairs = run.table(metric), []
    for (case_id, trial), given in sorted(by_answer(labels, metric).items()):
        if case_id in run.keys and isinstance(score := table.outcome(case_id, trial), float):
            label = mean([Scale.between(*each.scale, table.info).share(each.value or 0.0) for each in given])
            group = run.keys[case_id].group
            unit = f"case {case_id}" if group is None else f"group {group}"
            drawn = any(each.random for each in given)
            pairs.append(Pair(case_id, trial, scale.share(score), label, unit, drawn))
    return pairs


def measured_agreement(run: Run, *, store: Path | None = None) -> dict[str, Agreement]:
    """By metric, the agreement of the run's judge over all answers in the store that were graded under the same pin.

    Metrics with fewer than ten labels are left out. Where the store has no labels, no file is read.
    """
    labels = LabelStore(store or run.folder.parent)
    pairs: dict[str, list[Pair]] = defaultdict(list)
    labellers: dict[str, set[str]] = defaultdict(set)
    for graded, metrics in _graded_alike(run, labels):
        given = labels.of(graded)
        for metric in {label.metric for label in given}.intersection(metrics):
            pairs[metric] += pairs_of(graded, metric, given, scale_of(graded, metric))
            labellers[metric].update(label.by for label in given if label.metric == metric)
    return {
        metric: _agreement(metric, pairs[metric], sorted(labellers[metric]))
        for metric in run.metrics
        if len(pairs[metric]) >= FEWEST_LABELS
    }


def _graded_alike(run: Run, labels: LabelStore) -> Iterator[tuple[Run, list[str]]]:
    """For each labelled set of answers, the newest run that graded it as `run` would, with the metrics it did so on."""
    origins = set(map(labels.origin, labels.labelled))
    taken: set[tuple[str, str]] = set()
    for run_id, other in labels.runs.items() if origins else ():
        if other.status == "complete" and (origin := labels.origin(run_id)) in origins:
            metrics = [
                metric
                for metric, info in run.metrics.items()
                if (origin, metric) not in taken and (run_id == run.id or _same_pin(info, other.metrics.get(metric)))
            ]
            taken.update((origin, metric) for metric in metrics)
            if metrics:
                yield run if run_id == run.id else Run(labels.store / run_id), metrics


def _same_pin(info: MetricInfo, other: MetricInfo | None) -> bool:
    return bool(other and info.pin and other.pin and not pin_difference(info, other))


def _agreement(metric: str, pairs: list[Pair], by: list[str]) -> Agreement:
    from evalnb.analysis.resampling import Resampled

    found = Resampled(pairs, MIDDLE).intervals("accuracy", "kappa")
    return Agreement(metric, len(pairs), found["accuracy"], found.get("kappa"), by)
