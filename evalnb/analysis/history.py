"""Trends over a project's runs, by metric, category and case."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evalnb.analysis.best import Distance, distance_from_best
from evalnb.analysis.phrases import counted
from evalnb.analysis.study import Study
from evalnb.analysis.trends import Entry, Line, Track
from evalnb.project.root import experiments_folder
from evalnb.records import MEASURES, EvalnbError, did_you_mean
from evalnb.records.wording import Text
from evalnb.runs.baselines import promotions
from evalnb.runs.lineage import first_run
from evalnb.runs.lookup import read_records, run_folders
from evalnb.runs.run import Run
from evalnb.runs.scales import working_scale

if TYPE_CHECKING:
    import pandas as pd

_LEFT_OUT = {
    "incomplete": Text("unfinished", "未完成"),
    "partial": Text("on part of a suite", "只含部分用例"),
    "repeated": Text("with no new scores", "没有新的分数"),
}


_SLIDE = 0.02
"""Of a scale."""
_PLACE = ["run_id", "name", "created", "suite", "dataset", "metric", "line"]


class CasePoint(msgspec.Struct, frozen=True, gc=False):
    """One metric of one run, on one case."""

    run_id: str
    metric: str
    case_id: str
    value: float
    content: str
    """A fingerprint of the case as that run had it. It changes when the case is edited."""


class History(Study):
    """The trends of each suite. In its tables, `line` counts a metric's pins: compare values only within a line."""

    kind = "history"

    def __init__(
        self, store: Path, suite: str | None, metrics: Sequence[str] | None, cases: bool | list[str], last: int | None
    ) -> None:
        self.store, self.suite, self.cases, self._metrics, self._last = store, suite, cases, metrics, last
        self._left_out: Counter[str] = Counter()
        self.tracks = self._read_tracks()
        """One for each suite and dataset, the one that ran last first."""

    def _read_tracks(self) -> list[Track]:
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
            if not tracks[key].add(entry, first_run(entry.id, stored), self._metrics):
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

    @cached_property
    def distances(self) -> dict[Track, dict[str, Distance]]:
        """The last run of each track against its best baseline, by metric."""
        return {
            track: distance_from_best(Run(self.store / track.last.id)) if track.baselines else {}
            for track in self.tracks
        }

    def slides(self, track: Track) -> list[Distance]:
        """The metrics that lie clearly below a baseline that is no longer in force."""

        def fall(each: Distance) -> float:
            low, high = working_scale(track.last.metrics[each.metric], [0, each.best]).ends
            return -each.gain / (high - low)

        return [each for each in self.distances[track].values() if not each.in_force and fall(each) > _SLIDE]

    def _places(self) -> Iterator[tuple[Track, Line, Entry, tuple[Any, ...]]]:
        """Each point, with its values for the columns of `_PLACE`."""
        for track in self.tracks:
            for metric in track.metrics:
                for number, line in enumerate(track.lines[metric], 1):
                    for run in line.entries:
                        place = run.id, run.name, run.created, run.suite, track.dataset, metric, number
                        yield track, line, run, place

    @cached_property
    def case_points(self) -> list[CasePoint]:
        """The cases that were asked for, or all, run by run. Latency and cost count only if named in `metrics`."""
        by_run = defaultdict(list)
        for _, line, entry, _ in self._places():
            if line.info.name not in MEASURES or self._metrics:
                by_run[entry.created, entry.id].append(line.info.name)
        points, known = [], set[str]()
        for (_, run_id), metrics in sorted(by_run.items()):
            run = Run(self.store / run_id)
            known.update(run.keys)
            for metric in metrics:
                means = run.table(metric).means
                wanted = filter(means.__contains__, self.cases) if isinstance(self.cases, list) else means
                points += [CasePoint(run_id, metric, case, means[case], run.keys[case].content) for case in wanted]
        for case in self.cases if isinstance(self.cases, list) and known else ():
            if case not in known:
                raise EvalnbError(f"No run has a case {case!r}.{did_you_mean(case, known)}")
        return points

    def case_trends(self, track: Track) -> dict[tuple[str, str], list[float]]:
        """By case and metric, the values under the latest pin since the case was last edited.

        Where no cases were named, only those that moved, the furthest on their scale first.
        """
        on_line = {(entry.id, metric) for metric, line in track.latest.items() for entry in line.entries}
        trends: dict[tuple[str, str], list[float]] = {}
        contents: dict[tuple[str, str], str] = {}
        for point in self.case_points:
            if (point.run_id, point.metric) in on_line:
                if contents.get(key := (point.case_id, point.metric)) != point.content:
                    contents[key], trends[key] = point.content, []
                trends[key].append(point.value)
        if isinstance(self.cases, list):
            return trends

        def movement(key: tuple[str, str]) -> tuple[float, float]:
            shares = list(map(working_scale(track.latest[key[1]].info, trends[key]).share, trends[key]))
            return abs(shares[-1] - shares[0]), max(shares) - min(shares)

        moved = (key for key, values in trends.items() if min(values) < max(values))
        return {key: trends[key] for key in sorted(moved, key=movement, reverse=True)}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each run and metric, with latency and cost. `baseline` marks a run that is or was one."""
        import pandas as pd

        figures = ["mean", "se", "p95", "scored", "total"]
        of_summary = attrgetter(*figures)
        rows = [
            (
                *place,
                *of_summary(entry.summary[line.info.name]),
                *(entry.dataset.version, line.info.pin and line.info.pin.judge, entry.verdict),
                entry.id in track.baselines,
            )
            for track, line, entry, place in self._places()
        ]
        frame = pd.DataFrame(rows, columns=[*_PLACE, *figures, "dataset_version", "judge", "verdict", "baseline"])
        return frame.astype(dict.fromkeys(figures[:3], float))

    def by_category(self) -> "pd.DataFrame":
        """A row for each run, metric and category."""
        import pandas as pd

        rows = [
            (*place, *found)
            for _, line, entry, place in self._places()
            for found in entry.categories.get(line.info.name, {}).items()
        ]
        return pd.DataFrame(rows, columns=[*_PLACE, "category", "mean"])

    def by_case(self) -> "pd.DataFrame":
        """A row for each run, metric and case. This reads every run's scores."""
        import pandas as pd

        points = pd.DataFrame(map(msgspec.structs.astuple, self.case_points), columns=list(CasePoint.__struct_fields__))
        return self.to_frame()[_PLACE].merge(points, on=["run_id", "metric"])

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
                "distance_from_best": self.distances[track],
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
    """A store's runs by id, oldest first. A regraded run takes the time of its answers, and follows their run."""
    replace = msgspec.structs.replace
    found = {
        folder.name: entry if entry.id == folder.name else replace(entry, id=folder.name)
        for folder, entry in read_records(run_folders(store), Entry)
    }
    dated = [
        replace(entry, created=found.get(first_run(entry.id, found), entry).created) if entry.regrades else entry
        for entry in sorted(found.values(), key=attrgetter("created"))
    ]
    return {entry.id: entry for entry in sorted(dated, key=attrgetter("created"))}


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
