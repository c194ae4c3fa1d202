"""The table of categories by metrics."""

from collections import Counter

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.deltas import CategoryDelta
from evalnb.analysis.evidence_listing import graded_metrics, leading_metric
from evalnb.project.language import cases_count, tr
from evalnb.runs.run import Run, run_names
from evalnb.views.numbers import NONE, both, decimals, number
from evalnb.views.summaries import change_cell, metric_label
from evalnb.views.tables import Cell, Table, one_line

_MOST_ROWS = 30


def categories_table(subject: Run | Comparison) -> Table:
    """A row a category, the worst on the leading metric first. It has no rows where there is only one category."""
    run = subject if isinstance(subject, Run) else subject.candidate
    if len({key.category for key in run.keys.values()} - {None}) < 2:
        return Table([], [])
    return _of_run(subject) if isinstance(subject, Run) else _of_comparison(subject)


def _of_run(run: Run) -> Table:
    columns = {}
    for table in map(run.table, graded_metrics(run.metrics)):
        means, counts = table.category_means(run.keys), Counter(run.keys[case].category for case in table.means)
        worst = sorted(means, key=means.__getitem__, reverse=not table.info.higher_is_better)
        places = decimals(*means.values())
        columns[metric_label(table.info)] = {
            (name, ""): Cell(number(means[name], places), cases_count(counts[name])) for name in worst
        }
    return _table(columns)


def _of_comparison(comparison: Comparison) -> Table:
    names = run_names(comparison.runs)[1:] if len(comparison.pairs) > 1 else [""]
    lead = leading_metric(comparison)
    columns: dict[str, dict[tuple[str, str], Cell]] = {}
    for name, pair in zip(names, comparison.pairs, strict=True):
        for metric in sorted(graded_metrics(pair.infos), key=lambda metric: metric != lead):
            found = pair.scores(metric).categories
            places = decimals(pair.metrics[metric].baseline, max((abs(each.delta) for each in found), default=0))
            cells = columns.setdefault(metric_label(pair.infos[metric]), {})
            cells |= {(each.category, name): _change(each, places) for each in found}
    return _table(columns)


def _change(found: CategoryDelta, places: int) -> Cell:
    """Coloured only where the interval excludes zero, as some category always moves by chance."""
    change = change_cell(number(found.delta, places, signed=True), found.direction)
    means = " → ".join(both(found.baseline, found.candidate)) if found.delta else number(found.candidate, 2)
    text = f"{change.text} *" if found.general else change.text
    return Cell(text, f"{means} · {cases_count(found.paired)}", change.tone if found.general else "")


def _table(columns: dict[str, dict[tuple[str, str], Cell]]) -> Table:
    keys = list(dict.fromkeys(key for cells in columns.values() for key in cells))
    rows: list[list[Cell | str]] = [
        [one_line(key[0], 80), key[1], *(cells.get(key, NONE) for cells in columns.values())]
        for key in keys[:_MOST_ROWS]
    ]
    if rest := len(keys) - len(rows):
        rows.append([tr("… and {n:,} more.", n=rest), *[""] * (len(columns) + 1)])
    head = [tr("Category"), tr("Run"), *columns]
    return Table(head, rows, numeric=range(2, len(head))).without_empty_columns()
