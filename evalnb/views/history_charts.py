"""One metric of one suite over time."""

from typing import TYPE_CHECKING, Any

from evalnb.analysis.trends import Track
from evalnb.project.language import tr
from evalnb.records import MEASURES
from evalnb.views.drawing import ACCENT, BETTER, INK, WORSE, Chart, draw_chart
from evalnb.views.numbers import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTTED_RUNS = 60
_DATES = 4


def trend_chart(track: Track, metric: str, title: str) -> Chart:
    """Runs stand evenly, as a day may have dozens and a month none. Unlike judges' points are never joined."""
    places = {entry.id: n for n, entry in enumerate(track.entries)}
    lines, latest = track.lines[metric], track.latest[metric]
    points = [(entry, places[entry.id], line.value(entry)) for line in lines for entry in line.entries]
    marks: dict[str, tuple[list[tuple[int, float]], dict[str, Any]]] = {
        tr("baseline"): (
            [(x, y) for entry, x, y in points if entry.id in track.baselines],
            {"marker": "D", "color": BETTER},
        ),
        tr("blocked or rejected"): (
            [(x, y) for entry, x, y in points if entry.refused],
            {"marker": "X", "color": WORSE, "markersize": 8, "markeredgewidth": 0},
        ),
    }
    rules = [("dataset", tr("dataset"), ":"), ("model", tr("model"), "-.")]
    rules += [("judge", tr("judge"), "--")] * (len(lines) > 1)

    def draw(figure: "Figure") -> None:
        axes = figure.add_axes((0.12, 0.12, 0.85, 0.74))
        for line in lines:
            look: dict[str, Any] = {"marker": "o" if len(places) <= _DOTTED_RUNS or len(line.values) < 2 else ""}
            xs = [places[entry.id] for entry in line.trend]
            axes.plot(xs, line.values, color=ACCENT if line is latest else INK, markersize=3.5, linewidth=1.4, **look)
        for label, (marked, look) in marks.items():
            if marked:
                axes.plot(*zip(*marked, strict=True), linestyle="", label=label, **look)
        for kind, label, dashes in rules:
            if xs := [places[change.run_id] for change in track.changes if change.kind == kind]:
                look = {"color": INK, "linestyle": dashes, "linewidth": 1, "transform": axes.get_xaxis_transform()}
                axes.vlines([x - 0.5 for x in xs], 0, 1, label=label, **look)
        if axes.get_legend_handles_labels()[0]:
            look = {"fontsize": 11, "handlelength": 1.4, "handletextpad": 0.4, "columnspacing": 1, "borderpad": 0}
            axes.legend(loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=5, **look)
        ticks = sorted({round(n * (len(places) - 1) / (_DATES - 1)) for n in range(_DATES)})
        days = (track.entries[-1].created - track.entries[0].created).days
        spelling = "%H:%M" if days < 1 else "%m-%d" if days < 300 else "%Y-%m"
        axes.set_xticks(ticks, [f"{track.entries[n].created:{spelling}}" for n in ticks])
        axes.set_xlim(-0.04 * len(places), 1.04 * len(places) - 1)
        axes.set_ylim(*_limits([y for *_, y in points], metric, latest.info.scale))
        axes.locator_params(axis="y", nbins=4)
        axes.ticklabel_format(axis="y", style="plain", useOffset=False)
        axes.grid(axis="y")

    first, last = (number(latest.values[end], metric=metric) for end in (0, -1))
    description = tr("{metric} went from {first} to {last}.", metric=title, first=first, last=last)
    unit = {"latency": tr("seconds"), "cost": tr("US dollars")}.get(metric)
    return draw_chart(draw, (500, 200), title=f"{title} ({unit})" if unit else title, description=description)


def _limits(values: list[float], metric: str, scale: tuple[float, float] | None) -> tuple[float, float]:
    """At least a fifth of the scale, so that a tremor does not look like a fall."""
    low, high = 0 if metric in MEASURES else min(values), max(values)
    if scale and (lacking := (scale[1] - scale[0]) / 5 - (high - low)) > 0:
        low = max(scale[0], min(low - lacking / 2, scale[1] - (scale[1] - scale[0]) / 5))
        high = max(high, low + (scale[1] - scale[0]) / 5)
    margin = (high - low) * 0.08 or 0.1
    return low - margin, high + margin
