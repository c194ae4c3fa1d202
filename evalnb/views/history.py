"""A history: for each suite its metrics over time, its categories and cases, and what changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from evalnb.analysis.best import Distance
from evalnb.analysis.history import History
from evalnb.analysis.trends import Change, Line, Track
from evalnb.project.language import said, tr
from evalnb.records import MEASURES
from evalnb.views.numbers import decimals, moment, number, short
from evalnb.views.outline import Outline, Row, Section, listing
from evalnb.views.summaries import metric_label, notes
from evalnb.views.tables import Cell, Table

if TYPE_CHECKING:
    from evalnb.views.drawing import Chart

_BARS = "▁▂▃▄▅▆▇"
_MOST_BARS = 16


def outline(history: History) -> Outline:
    """A history's sections."""
    if not history.tracks:
        return Outline(tr("History"), "", [tr("No finished run of a whole suite yet.")], history.notices)
    entries = [entry for track in history.tracks for entry in track.entries]
    first, last = (end(entry.created for entry in entries) for end in (min, max))
    subtitle = notes(runs_count(len(entries)), f"{first:%Y-%m-%d} – {last:%Y-%m-%d}")
    slides = [f"{_title(track)}: {said(each.sentence)}" for track in history.tracks for each in history.slides(track)]
    lead = [tr("The latest scores are below those of an earlier baseline."), *slides] if slides else []
    sections = [each for track in history.tracks for each in _sections(history, track)]
    return Outline(tr("History"), subtitle, lead, history.notices, sections)


def runs_count(count: int) -> str:
    """`1 run`, `1,200 runs`."""
    return tr("1 run") if count == 1 else tr("{n:,} runs", n=count)


def _title(track: Track) -> str:
    return notes(track.dataset, tr("suite {suite}", suite=track.suite))


def _sections(history: History, track: Track) -> list[Section]:
    def charts() -> list["Chart"]:
        from evalnb.views.history_charts import trend_chart

        return [trend_chart(track, metric, _name(track.latest[metric])) for metric in track.metrics]

    latest, distances = track.last, history.distances[track]
    note = notes(runs_count(len(track.entries)), tr("latest: {name}", name=f"{latest.name}, {moment(latest.created)}"))
    head = [tr("Metric"), tr("Latest"), tr("Baseline"), tr("From the best baseline"), tr("Range"), tr("Trend")]
    rows = [_metric_row(track, track.latest[metric], distances.get(metric)) for metric in track.metrics]
    table = Table(head, rows, range(1, 5)).without_empty_columns()
    changes = listing(
        tr("What changed"), "", [tr("When"), tr("What"), ""], track.changes[::-1], _change_row, minor=True
    )
    overview = Section(_title(track), note, table, charts=charts if len(track.entries) > 1 else tuple)
    return [overview, *changes, *_categories(track), *(_cases(history, track) if history.cases else ())]


def _name(line: Line) -> str:
    measures = {"latency": tr("p95 latency"), "cost": tr("Cost a case")}
    return measures.get(line.info.name) or metric_label(line.info)


def _metric_row(track: Track, line: Line, distance: Distance | None) -> Row:
    metric, values = line.info.name, line.values
    baseline = next((line.value(entry) for entry in line.entries if entry.id == track.baseline_id), None)
    places, found = decimals(values[-1], baseline), line.entries[-1].summary[metric]
    gap = Cell("")
    if distance:
        text = number(distance.delta, places, signed=True)
        gap = Cell(text, distance.name, "worse" if distance.gain < 0 else "better" if distance.gain else "")
    return [
        Cell(_name(line), tr("lower is better") if not line.info.higher_is_better and metric not in MEASURES else ""),
        Cell(
            number(values[-1], places, metric=metric), tr("{part:,} of {whole:,}", part=found.scored, whole=found.total)
        ),
        "" if baseline is None else number(baseline, places, metric=metric),
        gap,
        " – ".join(number(end(values), places, metric=metric) for end in (min, max)) if len(values) > 1 else "",
        Cell(_bars(values, line), tone="muted"),
    ]


def _bars(values: Sequence[float], line: Line) -> str:
    """The last values. The bars span at least a twentieth of the scale, so that a tremor does not look like a fall."""
    shown = values[-_MOST_BARS:]
    low, high = line.info.scale or (0, max(map(abs, shown)))
    middle, span = (max(shown) + min(shown)) / 2, max(max(shown) - min(shown), (high - low) / 20) or 1
    steps = (round(((value - middle) / span + 0.5) * (len(_BARS) - 1)) for value in shown)
    return "".join(_BARS[step] for step in steps) if len(shown) > 1 else ""


def _change_row(change: Change) -> Row:
    kinds = {"baseline": tr("Baseline"), "judge": tr("Judge"), "dataset": tr("Dataset"), "model": tr("Model")}
    return [
        moment(change.time),
        Cell(kinds[change.kind], tone="warn" if change.unversioned else ""),
        said(change.sentence),
    ]


def _categories(track: Track) -> list[Section]:
    trends = {metric: found for metric in track.metrics if (found := track.latest[metric].categories)}
    lines = [track.latest[metric] for metric in trends if metric not in MEASURES]

    def row(category: str) -> Row:
        found = ((trends[line.info.name].get(category), line) for line in lines)
        return [category, *(Cell(number(each[-1], 2), _bars(each, line)) if each else "" for each, line in found)]

    names = sorted({category for line in lines for category in trends[line.info.name]})
    head = [tr("Category"), *map(_name, lines)]
    return listing(tr("By category"), tr("The latest mean, and its trend."), head, names, row, minor=True)


def _cases(history: History, track: Track) -> list[Section]:
    trends = history.case_trends(track)

    def row(key: tuple[str, str]) -> Row:
        values, line = trends[key], track.latest[key[1]]
        bars = Cell(_bars(values, line), tone="muted")
        return [key[0], _name(line), str(len(values)), short(values[0]), short(values[-1]), bars]

    title = tr("By case") if isinstance(history.cases, list) else tr("The cases that moved most")
    head = [tr("Case"), tr("Metric"), tr("Runs"), tr("First"), tr("Latest"), tr("Trend")]
    note = tr("Under the latest judge, and since each case was last edited.")
    return listing(title, note, head, list(trends), row, numeric=(2, 3, 4), minor=True)
