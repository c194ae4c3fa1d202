"""The charts of a comparison, all of its leading metric."""

from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix
from typing import TYPE_CHECKING

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.deltas import PairedScores
from evalnb.analysis.evidence_listing import Column, Listing, leading_metric
from evalnb.project.language import cases_count, tr
from evalnb.runs.run import run_names
from evalnb.views.drawing import BETTER, INK, WORSE, Chart, draw_chart, label, label_pixels
from evalnb.views.numbers import NONE, number, short
from evalnb.views.summaries import MARKS, metric_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FEWEST_CASES = 13
"""Fewer fit on a screen as rows, which say all that a chart of two runs would."""
_MOST_ROWS = 14
_WIDTH, _ROW, _AXIS = 480, 22, 34
_MOST_STEPS = 400
_COLOURS = {"worse": WORSE, "better": BETTER}


def charts(listing: Listing) -> list[Chart]:
    """For two runs, how cases and categories moved. For more, a heat map of cases by runs, and the categories."""
    if (comparison := listing.comparison) is None:
        return []
    if len(comparison.pairs) == 1 and len(comparison.pairing.paired) < FEWEST_CASES:
        return []
    pair = next((each for each in comparison.pairs if _moved(each)), None)
    if pair is None or (metric := leading_metric(pair)) is None:
        return []
    scores, several = pair.scores(metric), len(comparison.pairs) > 1
    found = [_heat_map(listing, metric) if several else _movement(scores)]
    if len(scores.categories) > 1 and len(scores.deltas) >= FEWEST_CASES:
        found.append(_categories(scores, pair.candidate.name if several else ""))
    return found


def _moved(pair: Comparison) -> bool:
    metric = leading_metric(pair)
    return metric is not None and any(pair.scores(metric).deltas.values())


def _axes(figure: "Figure", left: float, *, top: float = 8, bottom: float = _AXIS, right: float = 14) -> "Axes":
    """Placed by hand, since a layout engine would double the time to draw."""
    width, height = figure.bbox.size
    return figure.add_axes((left / width, bottom / height, 1 - (left + right) / width, 1 - (top + bottom) / height))


def _labelled_rows(figure: "Figure", names: Sequence[str], **margins: float) -> "Axes":
    axes = _axes(figure, label_pixels(list(names)), **margins)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    return axes


def _movement(scores: PairedScores) -> Chart:
    found = scores.overall
    moved = sorted(filter(scores.deltas.get, scores.deltas), key=lambda case: scores.sign * scores.deltas[case])
    counts = tr(
        "{worse:,} worse, {same:,} unchanged, {better:,} better",
        worse=found.regressed,
        same=found.unchanged,
        better=found.improved,
    )
    few = len(moved) <= _MOST_ROWS
    return draw_chart(
        lambda figure: _draw_arrows(figure, scores, moved) if few else _draw_waterfall(figure, scores),
        (_WIDTH, len(moved) * _ROW + _AXIS + 8 if few else 230),
        title=tr("{metric}: how each case moved", metric=metric_label(scores.info)),
        note=counts,
        description=counts,
    )


def _draw_arrows(figure: "Figure", scores: PairedScores, cases: Sequence[str]) -> None:
    axes = _labelled_rows(figure, list(map(label, cases)))
    for row, case in enumerate(cases):
        before, after = scores.before.means[case], scores.after.means[case]
        colour = WORSE if scores.sign * scores.deltas[case] < 0 else BETTER
        axes.plot([before, after], [row, row], color=colour, linewidth=2, clip_on=False)
        axes.plot(before, row, "o", color=INK, markersize=6, clip_on=False)
        axes.plot(after, row, "<" if after < before else ">", color=colour, markersize=9, clip_on=False)
    if scale := scores.info.scale:
        margin = (scale[1] - scale[0]) * 0.02
        axes.set_xlim(scale[0] - margin, scale[1] + margin)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")
    axes.set_xlabel(tr("from the baseline (dot) to the candidate (arrow)"), labelpad=2)


def _draw_waterfall(figure: "Figure", scores: PairedScores) -> None:
    deltas = sorted(scores.deltas.values(), key=lambda delta: scores.sign * delta)
    worse, better = scores.overall.regressed, scores.overall.improved
    axes = _axes(figure, 48)
    for start, stop, state in ((0, worse, "worse"), (len(deltas) - better, len(deltas), "better")):
        if start < stop:
            edges = [*range(start, stop, (stop - start) // _MOST_STEPS + 1), stop]
            heights = [deltas[edge if state == "worse" else end - 1] for edge, end in pairwise(edges)]
            axes.stairs(heights, edges, fill=True, color=_COLOURS[state], linewidth=0.8, edgecolor=_COLOURS[state])
    axes.axhline(0, color=INK, linewidth=1)
    axes.set_xlim(0, len(deltas))
    axes.locator_params(nbins=5)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(lambda value, _: short(value, signed=True))
    axes.grid(axis="y")
    axes.set_axisbelow(True)
    axes.set_xlabel(tr("cases, from the worst change to the best"), labelpad=2)


def _categories(scores: PairedScores, run_name: str) -> Chart:
    found = scores.categories[:_MOST_ROWS]

    def draw(figure: "Figure") -> None:
        axes = _labelled_rows(figure, [f"{label(each.category, 18)} ({each.paired:,})" for each in found])
        for row, each in enumerate(found):
            colour = _COLOURS.get(each.direction, INK)
            if each.low is not None and each.high is not None:
                axes.plot([each.low, each.high], [row, row], color=colour, linewidth=2, alpha=0.4)
            axes.plot(each.delta, row, "o", color=colour, markersize=8, fillstyle="full" if each.general else "none")
        axes.axvline(0, color=INK, linewidth=1)
        axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter(lambda value, _: short(value, signed=True))
        axes.grid(axis="x")
        axes.set_xlabel(tr("change in the mean"), labelpad=2)

    title = tr("{metric} by category", metric=metric_label(scores.info))
    cut = len(found) < len(scores.categories) and tr("The {n} worst categories.", n=len(found))
    return draw_chart(
        draw,
        (_WIDTH, len(found) * (_ROW if len(found) > 6 else 34) + _AXIS + 8),
        title=f"{title}: {run_name}" if run_name else title,
        note=f"{cut or ''} {tr('A dot is filled where its 95% interval excludes zero.')}".strip(),
        description="; ".join(f"{label(each.category)} {number(each.delta, signed=True)}" for each in found),
    )


def _heat_map(listing: Listing, metric: str) -> Chart:
    columns = [column for column in listing.columns if column.info.name == metric]
    every = listing.ranked(columns)
    cases = [row.case_id for row in every if row.state != "same" or len(every) <= _MOST_ROWS][:_MOST_ROWS]
    names = dict(zip(listing.runs, _telling_ends(run_names(listing.runs)), strict=True))
    runs = [listing.runs[0], *(column.run for column in columns)]
    rows = list(map(label, cases))
    cell = 120 if len(runs) <= 4 else 92
    width = int(label_pixels(rows)) + cell * len(runs)

    def draw(figure: "Figure") -> None:
        axes = _labelled_rows(figure, rows, top=24, bottom=2, right=0)
        axes.set_xticks(range(len(runs)), [label(names[run], cell // 7 - 1) for run in runs])
        axes.xaxis.tick_top()
        axes.set_xlim(-0.5, len(runs) - 0.5)
        before = runs[0].table(metric).means
        for row, case in enumerate(cases):
            _draw_cell(axes, 0, row, short(before.get(case)), INK, 0.1)
            for place, column in enumerate(columns, 1):
                _draw_cell(axes, place, row, *_heat(column, case))

    return draw_chart(
        draw,
        (width, len(cases) * 28 + 26),
        title=tr("{metric}: cases by runs", metric=metric_label(columns[0].info)),
        note=tr("The {n} that stand worst.", n=len(cases)) if len(cases) < len(every) else "",
        description=tr("The scores of {cases} in each run, as in the list of cases.", cases=cases_count(len(cases))),
    )


def _telling_ends(names: list[str]) -> list[str]:
    """Names without most of a long beginning that they share, as those of files do."""
    shared = len(commonprefix(names))  # noqa: RUF071 (these are not paths)
    return [f"…{name[shared - 3 :]}" for name in names] if shared > 8 else names


def _heat(column: Column, case: str) -> tuple[str, str, float]:
    state, merit = column.standing(case)
    value = short(column.table.means[case]) if case in column.table.means else NONE
    if state in MARKS:
        return f"{value} {MARKS[state]}", _COLOURS[state], 0.14 + 0.86 * min(1, abs(merit or 0))
    return value, INK, 0.1


def _draw_cell(axes: "Axes", place: int, row: int, text: str, colour: str, strength: float) -> None:
    from matplotlib.patches import Rectangle

    # Grey text is lost on a middling fill, and white on a pale one, so a changed cell is never pale.
    changed = colour != INK
    alpha = 0.6 + 0.4 * strength if changed else strength
    axes.add_artist(Rectangle((place - 0.485, row - 0.45), 0.97, 0.9, color=colour, alpha=alpha, linewidth=0))
    weight = "bold" if changed else "normal"
    axes.text(place, row, text, ha="center", va="center_baseline", color="white" if changed else INK, weight=weight)
