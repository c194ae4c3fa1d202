"""A sweep as one view: the grid, each model at its best, and quality against cost and latency."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from evalnb.analysis.sweep import Measure, Sweep, SweepCell, label_of, value_label
from evalnb.project.language import cases_count, said, speaking, tr
from evalnb.project.writing import write_text
from evalnb.views.drawing import ACCENT, INK, Chart, draw_chart
from evalnb.views.numbers import NONE, decimals, number
from evalnb.views.summaries import metric_label, notes, runs_table, status_cell, status_label
from evalnb.views.tables import Cell, Table, one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURED: tuple[Measure, ...] = ("cost", "latency")


@speaking()
def sweep_html(sweep: Sweep) -> str:
    """The view for a notebook."""
    from evalnb.views.html import fragment

    return fragment(_body(sweep))


@speaking()
def save_sweep(sweep: Sweep, path: Path) -> None:
    """The view as a file that needs no network."""
    from evalnb.views.html import page

    write_text(path, page(_title(sweep), _body(sweep)))


@speaking()
def sweep_text(sweep: Sweep) -> str:
    """The conclusion and the ranking, for a terminal."""
    from evalnb.views.terminal import table_text

    blocks = [
        f"{_title(sweep)}\n{_subtitle(sweep)}",
        one_line(said(sweep.conclusion)),
        table_text(_ranking(sweep, _ordered(sweep))),
        "\n".join(f"! {one_line(notice)}" for notice in _notices(sweep)),
    ]
    return "\n\n".join(filter(None, blocks))


def _body(sweep: Sweep) -> Markup:
    from evalnb.views.html import render

    crossed = len(sweep.axes) > 1 and bool(sweep.ranking)
    return render(
        "sweep.html",
        title=_title(sweep),
        subtitle=_subtitle(sweep),
        conclusion=sweep.conclusion,
        notices=_notices(sweep),
        axis=sweep.axes[0],
        grid=_grid(sweep) if crossed else None,
        best=_ranking(sweep, sweep.best_of_each()) if crossed else None,
        charts=[chart for measure in MEASURED if (chart := _chart(sweep, measure))],
        ranking=_ranking(sweep, _ordered(sweep)),
        metrics=runs_table([cell.run for cell in _ordered(sweep) if cell.run]),
    )


def _title(sweep: Sweep) -> str:
    return tr("Sweep of {name}", name=sweep.name)


def _subtitle(sweep: Sweep) -> str:
    names = ", ".join(map(metric_label, sweep.infos))
    several = tr("quality is the mean of {metrics}, each scaled to 0–1", metrics=names)
    return notes(
        tr("{n} combinations of {axes}", n=len(sweep.cells), axes=" × ".join(sweep.axes)),
        sweep.best and sweep.best.run and cases_count(sweep.best.run.record.dataset.count),
        several if len(sweep.infos) > 1 else names and tr("quality is {metric}", metric=names),
        not sweep.higher_is_better and tr("lower is better"),
    )


def _notices(sweep: Sweep) -> list[str]:
    found = []
    for cell in sweep.cells:
        if cell.error:
            found.append(tr("{cell} failed: {error}", cell=cell.label, error=one_line(cell.error, 400)))
        elif cell.unranked:
            found.append(tr("{cell} is not ranked: {reason}.", cell=cell.label, reason=said(cell.unranked)))
    if any(_errors(sweep, cell) for cell in sweep.ranking):
        found.append(tr("In quality, a case that an error left without a score counts at its worst."))
    if sweep.ranking and not sweep.frontier("cost"):
        found.append(tr("No cost is known, so there is no cost frontier. Prices can be given in evalnb.yaml."))
    return found


def _errors(sweep: Sweep, cell: SweepCell) -> int:
    found = [cell.run.summary_of(info.name) for info in sweep.infos] if cell.run else []
    return max((each.total - each.scored - each.not_applicable for each in found), default=0)


def _ordered(sweep: Sweep) -> list[SweepCell]:
    return sweep.ranking + [cell for cell in sweep.cells if cell.quality is None]


def _rank(sweep: Sweep, cell: SweepCell) -> str:
    return NONE if cell.quality is None else str(sweep.ranking.index(cell) + 1)


def _quality(sweep: Sweep, cell: SweepCell) -> Cell:
    if cell.quality is None:
        return Cell(NONE)
    errors = _errors(sweep, cell)
    places = decimals(*(each.quality for each in sweep.ranking))
    return Cell(number(cell.quality, places), tr("{n:,} with errors", n=errors) if errors else "")


def _verdict(cell: SweepCell) -> Cell:
    if cell.error:
        return Cell(tr("Failed"), tone="warn")
    return status_cell(cell.status) if cell.status else Cell("")


def _grid(sweep: Sweep) -> Table:
    """A row for each value of the first axis, and a column for each combination of the others."""
    first, *others = sweep.axes
    best = {repr(cell.parameters[first]): cell.quality for cell in sweep.best_of_each()}
    rows: dict[str, list[SweepCell]] = defaultdict(list)
    for cell in sweep.cells:
        rows[repr(cell.parameters[first])].append(cell)

    def shown(cell: SweepCell) -> Cell:
        quality = _quality(sweep, cell)
        note = notes(tr("Failed") if cell.error else cell.status and status_label(cell.status), quality.note)
        is_best = cell.quality is not None and cell.quality == best[repr(cell.parameters[first])]
        text = f"★ {quality.text}" if is_best else quality.text
        if cell.status in ("block", "undecided"):
            return Cell(text, note, "worse" if cell.status == "block" else "warn")
        return Cell(text, note, "better") if is_best else Cell(text, note)

    head = [label_of({axis: cell.parameters[axis] for axis in others}) for cell in next(iter(rows.values()))]
    body = [[Cell(value_label(row[0].parameters[first])), *map(shown, row)] for row in rows.values()]
    return Table([first, *head], body, numeric=range(1, len(head) + 1))


def _ranking(sweep: Sweep, cells: list[SweepCell]) -> Table:
    frontiers = {measure: sweep.frontier(measure) for measure in MEASURED}

    def measured(cell: SweepCell, measure: Measure) -> Cell:
        places = decimals(*(each.measure(measure) for each in sweep.cells))
        text = number(cell.measure(measure), places, metric=measure)
        return Cell(text, tr("on the frontier") if cell in frontiers[measure] else "")

    rows: list[list[Cell | str]] = [
        [
            _rank(sweep, cell),
            *(value_label(cell.parameters[axis]) for axis in sweep.axes),
            _quality(sweep, cell),
            *(measured(cell, measure) for measure in MEASURED),
            _verdict(cell),
        ]
        for cell in cells
    ]
    head = ["#", *sweep.axes, tr("Quality"), tr("Cost a case"), tr("p95 latency"), tr("Gate")]
    return Table(head, rows, numeric=range(len(head) - 4, len(head) - 1)).without_empty_columns()


def _plain(tick: float, _: object) -> str:
    return f"{tick:.10f}".rstrip("0").rstrip(".")


def _chart(sweep: Sweep, measure: Measure) -> Chart | None:
    """Points carry their ranks, since names would overlap."""
    points = {cell: (x, cell.quality or 0.0) for cell in sweep.ranking if (x := cell.measure(measure)) is not None}
    if len(points) < 2:
        return None
    frontier = sweep.frontier(measure)

    def draw(figure: "Figure") -> None:
        axes = figure.add_axes((0.13, 0.17, 0.84, 0.79))
        axes.plot(*zip(*(points[cell] for cell in frontier), strict=True), color=ACCENT, drawstyle="steps-post")
        for cell, (x, y) in reversed(points.items()):
            chosen = cell in frontier
            look = {"marker": "o" if chosen else "s", "color": ACCENT if chosen else INK, "markeredgecolor": "white"}
            axes.plot(x, y, markersize=20 if chosen else 17, zorder=3 + chosen, clip_on=False, **look)  # type: ignore[arg-type]
            rank = _rank(sweep, cell)
            axes.text(x, y, rank, color="white", ha="center", va="center_baseline", size=11, zorder=3 + chosen)
        axes.margins(x=0.1, y=0.15)
        axes.locator_params(nbins=5)
        axes.ticklabel_format(style="plain", useOffset=False)
        unit = tr("US dollars a case") if measure == "cost" else tr("seconds")
        least, most = (extreme(x for x, _ in points.values()) for extreme in (min, max))
        if least and most > 10 * least:  # prices differ by such factors, and the cheap ones would lie in one heap
            axes.set_xscale("log", subs=[3])
            axes.xaxis.set_major_formatter(_plain)
            axes.xaxis.set_minor_formatter(_plain if most < 1000 * least else "")
            axes.tick_params(which="minor", length=0)
            unit = tr("{unit}, log scale", unit=unit)
        else:
            axes.set_xlim(0, most * 1.1 or 1)
        axes.set(xlabel=unit, ylabel=tr("Quality"))
        axes.grid()

    return draw_chart(
        draw,
        (480, 290),
        title=tr("Quality against cost") if measure == "cost" else tr("Quality against p95 latency"),
        note=tr("Numbers are ranks. Circles are on the frontier: nothing better costs as little.")
        if measure == "cost"
        else tr("Numbers are ranks. Circles are on the frontier: nothing better is as quick."),
        description=tr("On the frontier: {cells}", cells="; ".join(cell.label for cell in frontier)),
    )
