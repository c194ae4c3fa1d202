"""Trends over a project's runs, by metric, category and case."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evalnb.analysis.best import Distance
from evalnb.analysis.best import distance_from_best as distance_from_best
from evalnb.analysis.comparison import records_frame
from evalnb.analysis.phrases import counted
from evalnb.analysis.study import Study
from evalnb.analysis.trends import Entry, Line, Track
from evalnb.project.root import experiments_folder
from evalnb.records import MEASURES, EvalnbError, did_you_mean
from evalnb.records.wording import Text
from evalnb.runs.baselines import promotions
from evalnb.runs.labels import first_source
from evalnb.runs.lookup import read_records, run_folders
from evalnb.runs.run import Run

if TYPE_CHECKING:
    import pandas as pd

_LEFT_OUT = {
    "incomplete": Text("unfinished", "未完成"),
    "partial": Text("on part of a suite", "只含部分用例"),
    "repeated": Text("with no new scores", "没有新的分数"),
}


class _Place(msgspec.Struct, frozen=True, gc=False):
    run_id: str
    name: str
    created: datetime
    suite: str
    dataset: str | None
    metric: str
    line: int
    """Counts a metric's pins within a suite and dataset. Values of different lines must not be compared."""


class Point(_Place, frozen=True, gc=False):
    """One metric of one run."""

    mean: float | None
    se: float | None
    p95: float | None
    scored: int
    total: int
    dataset_version: str | None
    judge: str | None
    verdict: str | None
    baseline: bool
    """The run is or was its suite's baseline."""


class CategoryPoint(_Place, frozen=True, gc=False):
    """One metric of one run, in one category."""

    category: str
    mean: float


class CasePoint(_Place, frozen=True, gc=False):
    """One metric of one run, on one case."""

    case_id: str
    value: float
    content: str
    """A fingerprint of the case as that run had it. It changes when the case is edited."""


class History(Study):
    """The trends of each suite. Nothing is read until it is asked for, and only `by_case` reads more than `run.json`."""

    def __init__(
        self, store: Path, suite: str | None, metrics: Sequence[str] | None, cases: bool | list[str], last: int | None
    ) -> None:
        self.store, self.suite, self.cases, self._metrics, self._last = store, suite, cases, metrics, last
        self._left_out: Counter[str] = Counter()

    @cached_property
    def tracks(self) -> list[Track]:
        """One for each suite and dataset, the one that ran last first."""
        stored = stored_entries(self.store)
        entries = of_suite(list(stored.values()), self.suite)[-(self._last or 0) :]
        refuse_unknown_metrics(self._metrics, entries)
        promoted = promotions(store=self.store)
        tracks: dict[tuple[str, str | None], Track] = {}
        for entry in entries:
            if entry.status != "complete" or entry.dataset.partial:
                self._left_out["partial" if entry.status == "complete" else "incomplete"] += 1
                continue
            if (key := (entry.suite, dataset_name(entry))) not in tracks:
                tracks[key] = Track(*key, [each for each in promoted if each.suite == entry.suite])
            # Two files of one name may hold different answers, so only a stored run counts as a shared origin.
            origin = first_source(entry.id, stored)
            if not tracks[key].add(entry, origin if origin in stored else entry.id, self._metrics):
                self._left_out["repeated"] += 1
        found = (track for track in tracks.values() if track.entries)
        return sorted(found, key=lambda track: track.entries[-1].created, reverse=True)

    @property
    def notices(self) -> list[Text]:
        """Datasets that were edited under one version, and the runs that are not shown."""
        edits = (change.sentence for track in self.tracks for change in track.changes if change.unversioned)
        found = list(dict.fromkeys(edits))
        if left_out := [(count, _LEFT_OUT[why]) for why, count in self._left_out.items()]:
            en = ", ".join(f"{counted(count, 'run')} {why.en}" for count, why in left_out)
            zh = "、".join(f"{count} 次运行{why.zh}" for count, why in left_out)
            found.append(Text(f"Left out: {en}.", f"未计入：{zh}。"))
        return found

    def distances(self, track: Track) -> dict[str, Distance]:
        """The last run of a track against its best baseline. Empty where telling that would take its cases."""
        return distance_from_best(Run(self.store / track.entries[-1].id), by_case=False) if track.baselines else {}

    def _places(self) -> Iterator[tuple[Track, Line, Entry, tuple[Any, ...]]]:
        for track in self.tracks:
            for metric in track.metrics:
                for number, line in enumerate(track.lines[metric], 1):
                    for run in line.entries:
                        yield (
                            track,
                            line,
                            run,
                            (run.id, run.name, run.created, run.suite, track.dataset, metric, number),
                        )

    @cached_property
    def points(self) -> list[Point]:
        """Every metric of every run, with latency and cost."""
        return [
            Point(
                *place,
                *(found.mean, found.se, found.p95, found.scored, found.total),
                *(entry.dataset.version, line.info.pin and line.info.pin.judge, entry.verdict),
                entry.id in track.baselines,
            )
            for track, line, entry, place in self._places()
            for found in [entry.summary[line.info.name]]
        ]

    @cached_property
    def category_points(self) -> list[CategoryPoint]:
        """Every category of every point."""
        return [
            CategoryPoint(*place, category, mean)
            for _, line, entry, place in self._places()
            for category, mean in entry.categories.get(line.info.name, {}).items()
        ]

    @cached_property
    def case_points(self) -> list[CasePoint]:
        """The cases that were asked for, or all, run by run. Latency and cost count only if named in `metrics`."""
        by_run = defaultdict(list)
        for _, line, entry, place in self._places():
            if line.info.name not in MEASURES or self._metrics:
                by_run[entry.created, entry.id].append((line.info.name, place))
        points, known = [], set[str]()
        for (_, run_id), places in sorted(by_run.items()):
            run = Run(self.store / run_id)
            known.update(run.keys)
            for metric, place in places:
                means = run.table(metric).means
                wanted = filter(means.__contains__, self.cases) if isinstance(self.cases, list) else means
                points += [CasePoint(*place, case, means[case], run.keys[case].content) for case in wanted]
        for case in self.cases if isinstance(self.cases, list) and known else ():
            if case not in known:
                raise EvalnbError(f"No run has a case {case!r}.{did_you_mean(case, known)}")
        return points

    def case_trends(self, track: Track) -> dict[tuple[str, str], list[float]]:
        """By case and metric, the values under the latest pin since the case was last edited."""
        lines = {metric: track.lines[metric].index(line) + 1 for metric, line in track.latest.items()}
        trends: dict[tuple[str, str], list[float]] = {}
        contents: dict[tuple[str, str], str] = {}
        for point in self.case_points:
            if (point.suite, point.dataset, point.line) == (track.suite, track.dataset, lines.get(point.metric)):
                if contents.get(key := (point.case_id, point.metric)) != point.content:
                    contents[key], trends[key] = point.content, []
                trends[key].append(point.value)
        return trends

    def to_frame(self) -> "pd.DataFrame":
        """A row for each run and metric: `run_id, name, created, suite, metric, line, mean, se, scored, total, ...`."""
        return records_frame(Point, self.points)

    def by_category(self) -> "pd.DataFrame":
        """A row for each run, metric and category."""
        return records_frame(CategoryPoint, self.category_points)

    def by_case(self) -> "pd.DataFrame":
        """A row for each run, metric and case. This reads every run's scores."""
        return records_frame(CasePoint, self.case_points)

    def changes(self) -> "pd.DataFrame":
        """A row for each change of baseline, judge, dataset or answering model."""
        import pandas as pd

        rows = [
            (each.time, track.suite, track.dataset, each.run_id, each.kind, str(each.sentence), each.unversioned)
            for track in self.tracks
            for each in track.changes
        ]
        return pd.DataFrame(rows, columns=["time", "suite", "dataset", "run_id", "kind", "what", "unversioned"])

    def to_data(self) -> dict[str, Any]:
        """For each suite its runs, its changes and each metric's lines, whose lists run parallel to their `runs`."""
        tracks = [
            {
                "suite": track.suite,
                "dataset": track.dataset,
                "baseline": track.baseline_id,
                "runs": [
                    {"id": each.id, "name": each.name, "created": each.created, "verdict": each.verdict}
                    for each in track.entries
                ],
                "metrics": {metric: list(map(_line_data, track.lines[metric])) for metric in track.metrics},
                "distance_from_best": self.distances(track),
                "changes": track.changes,
            }
            for track in self.tracks
        ]
        return {"suites": tracks, "notices": self.notices} | ({"cases": self.case_points} if self.cases else {})


def _line_data(line: Line) -> dict[str, Any]:
    metric = line.info.name
    summaries = [entry.summary[metric] for entry in line.entries]
    categories = [entry.categories.get(metric, {}) for entry in line.entries]
    return {
        "info": line.info,
        "runs": [entry.id for entry in line.entries],
        **{field: [getattr(each, field) for each in summaries] for field in ("mean", "p95", "scored", "total")},
        "categories": {name: [each.get(name) for each in categories] for name in sorted(set().union(*categories))},
    }


def stored_entries(store: Path) -> dict[str, Entry]:
    """A store's runs by id, oldest first."""
    found = [
        entry if entry.id == folder.name else msgspec.structs.replace(entry, id=folder.name)
        for folder, entry in read_records(run_folders(store), Entry)
    ]
    return {entry.id: entry for entry in sorted(found, key=lambda entry: entry.created)}


def dataset_name(entry: Entry) -> str | None:
    """The dataset that a run belongs to. A file of results or traces lends its name to its cases, but is none."""
    return None if entry.source is not None and entry.source == entry.dataset.path else entry.dataset.name


def of_suite(entries: list[Entry], suite: str | None) -> list[Entry]:
    """The runs of a suite. Where there are runs, a suite that none has is a mistake."""
    chosen = [entry for entry in entries if suite in (None, entry.suite)]
    if suite is not None and entries and not chosen:
        raise EvalnbError(f"No run is of the suite {suite!r}.{did_you_mean(suite, {each.suite for each in entries})}")
    return chosen


def refuse_unknown_metrics(metrics: Sequence[str] | None, entries: Collection[Entry]) -> None:
    """Raise for a metric that none of the runs has."""
    known = set(MEASURES).union(*(entry.metrics for entry in entries)) if metrics and entries else set()
    for metric in metrics or ():
        if known and metric not in known:
            raise EvalnbError(f"No run has a metric {metric!r}.{did_you_mean(metric, known)}")


def as_names(given: str | Sequence[str] | None) -> list[str] | None:
    """One name or several, as a list."""
    return None if not given else [given] if isinstance(given, str) else list(map(str, given))


def history(
    *,
    suite: str | None = None,
    metrics: str | Sequence[str] | None = None,
    cases: bool | str | Sequence[str] = False,
    last: int | None = None,
    store: Path | None = None,
) -> History:
    """Trends of every metric, of cost and of latency, with the changes of baseline, judge and dataset marked.

    `cases=True` adds the cases that moved most, and a list of ids adds those; either reads the runs' scores.
    `last` takes only the newest runs. `store` names another experiments folder.
    """
    if last is not None and last < 1:
        raise EvalnbError(f"last must be 1 or more, not {last}.")
    chosen = cases if isinstance(cases, bool) else as_names(cases) or False
    return History(Path(store or experiments_folder()), suite, as_names(metrics), chosen, last)
