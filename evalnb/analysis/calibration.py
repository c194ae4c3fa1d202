"""Whether a judge deserves trust: its scores beside labels on the same answers."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import msgspec

from evalnb.analysis.agreement import FEWEST_LABELS, MIDDLE, by_answer
from evalnb.analysis.comparison import as_run, records_frame
from evalnb.analysis.history import as_names
from evalnb.analysis.judge_check import Disagreement, JudgeCheck
from evalnb.analysis.phrases import counted
from evalnb.analysis.resampling import Interval
from evalnb.analysis.study import Study
from evalnb.records import EvalnbError
from evalnb.records.wording import Text
from evalnb.runs.label_import import LabelOptions, read_label_table
from evalnb.runs.labels import Label, LabelStore, labelled_metric, labels_fitting
from evalnb.runs.lookup import RunLike
from evalnb.runs.run import Run
from evalnb.runs.scales import scale_of

if TYPE_CHECKING:
    import pandas as pd

_ENOUGH_LABELS = 50


class Calibration(Study):
    """One judge or several against the same labels. `judge` is the first of `judges`."""

    kind = "calibration"

    def __init__(self, judges: list[JudgeCheck]) -> None:
        self.judges, self.judge = judges, judges[0]
        shared = set.intersection(*({(pair.case_id, pair.trial) for pair in each.pairs} for each in judges))
        units = {pair.case_id: pair.unit for pair in self.judge.pairs}
        for each in judges:
            # All judges share the first's units, so that the bootstrap weighs their answers alike.
            each.pairs = [
                msgspec.structs.replace(pair, unit=units[pair.case_id])
                for pair in each.pairs
                if (pair.case_id, pair.trial) in shared
            ]

    @property
    def labellers(self) -> list[str]:
        """Who or what labelled."""
        return sorted({label.by for label in self.judge.labels})

    def lead(self, other: JudgeCheck, statistic: str = "kappa") -> Interval | None:
        """Another judge's statistic less the first's, with an interval that knows they graded the same answers."""
        return other.resampled.lead_over(self.judge.resampled, statistic) if other.pairs else None

    @property
    def notices(self) -> list[Text]:
        """What weakens the numbers."""
        judge, count, found = self.judge, len(self.judge.pairs), []
        if unscored := len(by_answer(judge.labels, judge.metric)) - count:
            en = f"{counted(unscored, 'labelled answer')} left out, for want of a judge's score."
            found.append(Text(en, f"有 {unscored} 个已标注的回答没有评判分数，未计入。"))
        if 0 < count < _ENOUGH_LABELS:
            en = f"With {counted(count, 'label')} the intervals are wide. Label {_ENOUGH_LABELS} to 100 answers."
            found.append(Text(en, f"只有 {count} 条标注，区间很宽。建议标注 {_ENOUGH_LABELS} 至 100 个回答。"))
        if count and "auroc" not in judge.statistics:
            en = "The labels all pass or all fail, so they cannot show whether the judge tells the two apart."
            found.append(Text(en, "标注全部通过或全部不通过，无法判断评判能否区分好坏。"))
        if count and not judge.correction:
            found.append(
                Text(
                    f"No corrected mean: that takes {FEWEST_LABELS} or more labels on answers drawn at random. "
                    "The widget draws them so; for imported ones that were, say random=True (--random).",
                    f"没有校正均值：需要至少 {FEWEST_LABELS} 条随机抽样的标注。"
                    "标注控件会随机抽样；导入的标注若是随机抽取的，请指定 random=True（--random）。",
                )
            )
        return found

    def _estimates(self) -> Iterator[tuple[str, str, float, float, float, int]]:
        for judge in self.judges:
            found = judge.statistics | {"length_bias": judge.length_bias}
            rows = [(name, each, len(judge.pairs)) for name, each in found.items()]
            if fix := judge.correction:
                rows += [("corrected_mean", fix.corrected, fix.labels), ("labels_alone", fix.labels_alone, fix.labels)]
            yield from ((judge.name, name, each.value, each.low, each.high, n) for name, each, n in rows if each)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each judge and statistic: `judge, statistic, value, low, high, labels`."""
        import pandas as pd

        return pd.DataFrame(self._estimates(), columns=["judge", "statistic", "value", "low", "high", "labels"])

    def summary(self) -> "pd.DataFrame":
        """A row a judge: `accuracy, kappa, auroc, rank_correlation, length_bias, corrected_mean, labels_alone`."""
        frame = self.to_frame()
        table = frame.pivot(index="judge", columns="statistic", values="value")
        return table.reindex(index=frame["judge"].unique(), columns=frame["statistic"].unique())

    def disagreements(self) -> "pd.DataFrame":
        """Every answer on which the first judge and the labels disagree, with the judge's reason; widest gap first."""
        return records_frame(Disagreement, self.judge.disagreements())

    def to_data(self) -> dict[str, Any]:
        """Each judge's statistics, confusion matrix and corrected mean, and the ids that it disputes."""
        judges = [
            {"name": each.name, "run": each.run.id, "metric": each.metric, "labels": len(each.pairs)}
            | {name: getattr(each, name) for name in ("statistics", "confusion", "length_bias", "correction")}
            | {"kappa_lead": None if each is self.judge else self.lead(each)}
            | {"disagreements": [{"case_id": pair.case_id, "trial": pair.trial} for pair in each.disputed]}
            for each in self.judges
        ]
        return {"judges": judges, "labelled_by": self.labellers, "notices": self.notices}


def calibrate(
    run: RunLike,
    *others: RunLike,
    metric: str | Sequence[str] | None = None,
    labels: Any = None,
    threshold: float | None = None,
    **options: Unpack[LabelOptions],
) -> Calibration:
    """Hold a run's judge against the labels on its answers.

    `others` are the same answers under other judges, as `grade` makes them; several metrics of one run also stand
    side by side. `labels`, with the options of `import_labels`, are used in place of the stored ones, and not kept.
    An answer passes when it is better than `threshold`, by default the middle of the scale.
    """
    if labels is None and any(options.values()):
        raise EvalnbError(f"{', '.join(options)} describe labels that are passed with labels=. Pass them too.")
    runs = [as_run(each) for each in (run, *others)]
    first, stored = runs[0], [] if labels is not None else LabelStore(runs[0].folder.parent).of(runs[0])
    labelled = {label.metric for label in stored}.intersection(first.metrics)
    names = as_names(metric) or [labelled.pop() if len(labelled) == 1 else labelled_metric(first, None)]
    main = labelled_metric(first, names[0])
    given = (
        [each for each in stored if each.metric == main]
        if labels is None
        else read_label_table(first, labels, main, options)
    )
    pass_above = _pass_above(first, main, threshold)
    graded = [(each, labelled_metric(each, name)) for each in runs for name in names]
    return Calibration(
        [
            JudgeCheck(title, each, name, _carried(given, first, each, name), pass_above)
            for (each, name), title in zip(graded, _titles(graded), strict=True)
        ]
    )


def _pass_above(run: Run, metric: str, threshold: float | None) -> float:
    if threshold is None:
        return MIDDLE
    scale = scale_of(run, metric)
    if not 0 <= (share := round(scale.share(threshold), 12)) < 1:
        low, high = scale.ends
        raise EvalnbError(f"No score from {low:g} to {high:g} is better than the threshold {threshold:g}, or all are.")
    return share


def _carried(labels: list[Label], source: Run, target: Run, metric: str) -> list[Label]:
    """The labels as they apply to another judge of the same answers."""
    fitting = labels if target is source else labels_fitting(target, labels)
    if labels and not fitting:
        raise EvalnbError(
            f"{target.name} does not hold the answers that were labelled in {source.name}. "
            f"Let the other judge grade those: evalnb grade {source.id} --judge MODEL"
        )
    alike = len(fitting) == len(labels) and target.keys.keys() == source.keys.keys()
    direction = target.metrics[metric].higher_is_better
    return [
        msgspec.structs.replace(
            label,
            metric=metric,
            random=label.random and alike,
            value=label.value
            if label.value is None or source.metrics[label.metric].higher_is_better == direction
            else sum(label.scale) - label.value,
        )
        for label in fitting
    ]


def _titles(graded: list[tuple[Run, str]]) -> list[str]:
    """The plainest names that tell the judges apart."""
    choices = [
        [(pin.judge if (pin := run.metrics[metric].pin) else None) or metric for run, metric in graded],
        [run.name for run, _ in graded],
        [f"{run.id} {metric}" for run, metric in graded],
    ]
    if not (distinct := [titles for titles in choices if len(set(titles)) == len(titles)]):
        raise EvalnbError("The same run and metric were given twice. Name each judge once.")
    return distinct[0]
