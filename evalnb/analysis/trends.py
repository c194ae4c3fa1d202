"""Runs over time, from `run.json` alone: which points may join a line, and what changed between them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Literal

import msgspec

from evalnb.analysis.pairing import pin_difference
from evalnb.analysis.versions import unraised_version
from evalnb.records import MEASURES, MetricInfo
from evalnb.records.wording import Text
from evalnb.runs.baselines import Promotion
from evalnb.runs.lineage import Kin
from evalnb.runs.record import DatasetInfo, MetricSummary


class _System(msgspec.Struct, frozen=True):
    answered_by: list[str] = []


class Entry(Kin, frozen=True, kw_only=True):
    """The part of `run.json` that trends need."""

    dataset: DatasetInfo
    system: _System
    summary: dict[str, MetricSummary] = msgspec.field(default_factory=dict)
    categories: dict[str, dict[str, float]] = msgspec.field(default_factory=dict)
    verdict: str | None = None
    decision: str | None = None

    @property
    def refused(self) -> bool:
        """Whether the run was blocked or rejected, so that its system never stood."""
        return self.verdict == "block" or self.decision == "rejected"


class Line:
    """One metric's runs under one pin, oldest first. Only these may be joined or subtracted."""

    def __init__(self, info: MetricInfo) -> None:
        self.info = info
        self.entries: list[Entry] = []
        self.origins: set[str] = set()

    def accepts(self, info: MetricInfo) -> bool:
        """Whether a run graded the metric alike. Scores from elsewhere never join pinned ones."""
        return info == self.info or (
            (info.pin is None) == (self.info.pin is None) and not pin_difference(self.info, info)
        )

    def value(self, entry: Entry) -> float:
        """The mean; for latency the 95th percentile."""
        found = entry.summary[self.info.name]
        return (found.p95 if self.info.name == "latency" else found.mean) or 0.0

    @cached_property
    def trend(self) -> list[Entry]:
        """The runs whose system stood, and the last one. A refused experiment would dwarf a slow slide."""
        return [entry for entry in self.entries[:-1] if not entry.refused] + self.entries[-1:]

    @cached_property
    def values(self) -> list[float]:
        """A value for each run of `trend`."""
        return list(map(self.value, self.trend))

    @property
    def categories(self) -> dict[str, list[float]]:
        """The means of each category that the latest run has, over the runs of `trend` that have it."""
        means = [entry.categories.get(self.info.name, {}) for entry in self.trend]
        return {category: [each[category] for each in means if category in each] for category in means[-1]}


class Change(msgspec.Struct, frozen=True):
    """Something besides the system's own code that changed, and the first run that it concerns."""

    time: datetime
    run_id: str
    kind: Literal["baseline", "judge", "dataset", "model"]
    sentence: Text
    unversioned: bool = False
    """The dataset was edited without raising its version."""


class Track:
    """The runs of one suite of one dataset, oldest first."""

    def __init__(self, suite: str, dataset: str | None, promotions: Sequence[Promotion]) -> None:
        self.suite, self.dataset, self._promotions = suite, dataset, promotions
        self.entries: list[Entry] = []
        self.lines: dict[str, list[Line]] = {}
        """By metric, in the order in which they began."""
        self.latest: dict[str, Line] = {}
        """By metric, the line of the last run that has it."""
        self._regradings: dict[str, dict[Text, list[str]]] = defaultdict(dict)

    def add(self, entry: Entry, origin: str, metrics: Sequence[str] | None) -> bool:
        """Add a run whose answers came from `origin`, and say whether it gave any point.

        Answers count once on a line, so regrading old answers every night does not make the trend zigzag.
        """
        added = False
        for metric, found in entry.summary.items():
            info = entry.metrics.get(metric) or MEASURES.get(metric)
            if info and found.scored and (metrics is None or metric in metrics):
                line = self._line(info)
                if origin not in line.origins:
                    line.origins.add(origin)
                    line.entries.append(entry)
                    self._note_switch(line, entry)
                    added = True
        if added:
            self.entries.append(entry)
        return added

    def _line(self, info: MetricInfo) -> Line:
        lines = self.lines.setdefault(info.name, [])
        for line in reversed(lines):
            if line.accepts(info):
                if info.pin and info.pin.answered_by:
                    line.info = info  # a pin that names no model must not bridge two that name different ones
                return line
        lines.append(Line(info))
        return lines[-1]

    def _note_switch(self, line: Line, entry: Entry) -> None:
        metric = line.info.name
        if (previous := self.latest.get(metric, line)) is not line:
            if entry.regrades:  # trying another judge on stored answers is not adopting it
                return
            how = _regraded(previous.info, line.info)
            self._regradings[entry.id].setdefault(how, []).append(metric)
        self.latest[metric] = line

    @property
    def last(self) -> Entry:
        """The newest run that gave answers of its own, if any did."""
        return next((entry for entry in reversed(self.entries) if not entry.regrades), self.entries[-1])

    @property
    def metrics(self) -> list[str]:
        """The graded metrics, then the measures."""
        return sorted(self.latest, key=MEASURES.__contains__)

    @cached_property
    def baselines(self) -> dict[str, Promotion]:
        """By run id, the last promotion of each run here that is or was the baseline."""
        here = {entry.id for entry in self.entries}
        return {promotion.run: promotion for promotion in self._promotions if promotion.run in here}

    @property
    def baseline_id(self) -> str | None:
        """The run that is the suite's baseline now."""
        return self._promotions[-1].run if self._promotions else None

    @cached_property
    def changes(self) -> list[Change]:
        """Oldest first."""
        found = [*self._dataset_changes(), *self._judge_changes(), *self._model_changes()]
        found += [_promoted(promotion) for promotion in self._promotions if promotion.run in self.baselines]
        return sorted(found, key=lambda change: change.time)

    def _dataset_changes(self) -> Iterator[Change]:
        # A regraded run repeats an older one's dataset, which is no change.
        first_of_version: dict[str | None, DatasetInfo] = {}
        for before, after in pairwise(entry for entry in self.entries if not entry.regrades):
            old, new = before.dataset, after.dataset
            first_of_version.setdefault(old.version, old)
            if (old.fingerprint, old.version) != (new.fingerprint, new.version):
                unraised = unraised_version(first_of_version.get(new.version, old), new)
                yield Change(after.created, after.id, "dataset", unraised or _edited(old, new), bool(unraised))

    def _judge_changes(self) -> Iterator[Change]:
        for entry in self.entries:
            for how, metrics in self._regradings.get(entry.id, {}).items():
                sentence = Text(f"{', '.join(metrics)}: {how.en}.", f"{'、'.join(metrics)}：{how.zh}。")
                yield Change(entry.created, entry.id, "judge", sentence)

    def _model_changes(self) -> Iterator[Change]:
        named = (entry for entry in self.entries if entry.system.answered_by and not entry.regrades)
        for before, after in pairwise(named):
            if before.system != after.system:
                old, new = (", ".join(entry.system.answered_by) for entry in (before, after))
                sentence = Text(
                    f"The system answered as {new}, no longer {old}.", f"系统的应答模型由 {old} 变为 {new}。"
                )
                yield Change(after.created, after.id, "model", sentence)


def _regraded(old: MetricInfo, new: MetricInfo) -> Text:
    before, after = (info.pin and info.pin.judge for info in (old, new))
    if before and after and before != after:
        return Text(f"judged by {after}, no longer {before}", f"评判由 {before} 换为 {after}")
    how = pin_difference(old, new) or "imported scores against evalnb's own"
    return Text(how, f"评分方式有变（{how}）")


def _edited(old: DatasetInfo, new: DatasetInfo) -> Text:
    en, zh = "Cases were edited", "用例有改动"
    if old.version != new.version:
        en, zh = (
            f"Version {old.version or '?'} to {new.version or '?'}",
            f"版本 {old.version or '?'} → {new.version or '?'}",
        )
    if old.count != new.count:
        return Text(f"{en}; {old.count:,} to {new.count:,} cases.", f"{zh}；用例数 {old.count} → {new.count}。")
    return Text(f"{en}.", f"{zh}。")


def _promoted(promotion: Promotion) -> Change:
    en, zh = {
        "manual": ("was promoted by hand", "被手动设为基线"),
        "automatic": ("was promoted automatically", "被自动设为基线"),
        "rollback": ("was restored by a rollback", "经回滚恢复为基线"),
    }[promotion.how]
    why = promotion.override or promotion.note
    sentence = Text(
        f"{promotion.name} {en}{f': {why}' if why else '.'}", f"{promotion.name} {zh}{f'：{why}' if why else '。'}"
    )
    return Change(promotion.promoted, promotion.run, "baseline", sentence)
