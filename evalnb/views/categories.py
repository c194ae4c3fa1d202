"""The table of each metric by category."""

from collections import Counter

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.evidence_listing import graded_metrics
from evalnb.runs.run import Run
from evalnb.views.language import tr
from evalnb.views.numbers import decimals, interval, number
from evalnb.views.summaries import change_cell, metric_label, run_names
from evalnb.views.tables import Cell, Table

MOST_CATEGORIES = 60
"""A metric's worst. More than that are labels of single cases, which the list of cases shows better."""


def categories_table(subject: Run | Comparison) -> Table:
    """By metric, the worst category first. It has no rows where there is only one category."""
    run = subject if isinstance(subject, Run) else subject.candidate
    if len({key.category for key in run.keys.values()} - {None}) < 2:
        return Table([], [])
    return _of_run(subject) if isinstance(subject, Run) else _of_comparison(subject)


def _of_run(run: Run) -> Table:
    rows = []
    for metric in graded_metrics(run.metrics):
        table = run.table(metric)
        means, counts = table.category_means(run.keys), Counter(run.keys[case].category for case in table.means)
        worst = sorted(means, key=means.__getitem__, reverse=not table.info.higher_is_better)[:MOST_CATEGORIES]
        places = decimals(*means.values())
        rows += [[metric_label(table.info), name, number(means[name], places), f"{counts[name]:,}"] for name in worst]
    return Table([tr("Metric"), tr("Category"), tr("Mean"), tr("Cases scored")], rows, numeric=(2, 3))


def _of_comparison(comparison: Comparison) -> Table:
    names = run_names(comparison.runs)[1:] if len(comparison.pairs) > 1 else [""]
    rows: list[list[Cell | str]] = [
        [
            metric_label(pair.infos[metric]),
            name,
            found.category,
            number(found.baseline, places),
            number(found.candidate, places),
            change_cell(number(found.delta, places, signed=True), found.direction),
            interval(found.low, found.high, places),
            f"{found.paired:,}",
        ]
        for name, pair in zip(names, comparison.pairs, strict=True)
        for metric in graded_metrics(pair.infos)
        for found in pair.scores(metric).categories[:MOST_CATEGORIES]
        for places in [decimals(found.baseline, found.candidate, found.delta)]
    ]
    head = [tr("Metric"), tr("Run"), tr("Category"), tr("Baseline"), tr("Candidate"), tr("Change")]
    return Table([*head, tr("95% interval"), tr("Cases paired")], rows, numeric=range(3, 8)).without_empty_columns()
