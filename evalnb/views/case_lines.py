"""A case's scores in a few characters, and the table of the worst cases."""

from evalnb.analysis.evidence_line import evidence_line
from evalnb.analysis.evidence_listing import Column, Entry, Listing, State, Value
from evalnb.views.language import said, tr
from evalnb.views.numbers import NONE, short
from evalnb.views.summaries import MARKS, metric_label, run_names
from evalnb.views.tables import Cell, Table, one_line


def value_text(value: Value | None) -> str:
    """A score, or in a word why there is none."""
    if not isinstance(value, str):
        return short(value)
    gaps = {
        "system_error": tr("error"),
        "judge_error": tr("judge error"),
        "not_applicable": tr("n/a"),
        "never_ran": tr("not run"),
    }
    return gaps.get(value, NONE)


def entry_cell(entry: Entry) -> Cell:
    """`4 → 2 ▼`, or the one value where nothing changed."""
    note, after = tr("flaky") if entry.flaky else "", value_text(entry.after)
    both = f"{value_text(entry.before)} → {after}"
    if entry.state == "worse" or entry.state == "better":
        return Cell(f"{both} {MARKS[entry.state]}", note, entry.state)
    if entry.state == "unscored":
        return Cell(after if entry.before is None else both, note, "warn")
    if entry.state == "unpaired":
        return Cell(both, tr("not paired"), "muted")
    return Cell(after, note, "muted" if entry.state == "same" or entry.merit is None else "")


def column_heads(listing: Listing) -> list[Cell]:
    """Each column's metric and, with several candidates, its run."""
    names = dict(zip(map(id, listing.runs), run_names(listing.runs), strict=True))

    def head(column: Column) -> Cell:
        metric = metric_label(column.info)
        return Cell(names[id(column.run)], metric) if len(listing.runs) > 2 else Cell(metric)

    return list(map(head, listing.columns))


def worst_cases(listing: Listing, most: int, *, answers: bool = True) -> tuple[Table, int]:
    """The cases that got worse or lost a score, or a lone run's lowest, and how many more there are."""
    rows = [
        row for row in listing.rows if row.state in ("worse", "unscored") or (row.state == "scored" and row.merit < 1)
    ]
    heads = dict(zip(listing.columns, map(str, column_heads(listing)), strict=True))
    lines: list[list[Cell | str]] = []
    for row, materials in listing.materials(rows[:most]):
        column = listing.gravest(row.case_id) or listing.columns[0]
        why = evidence_line(listing, row.case_id, materials, answers=answers)
        lines.append([row.case_id, heads[column], entry_cell(column.entry(row.case_id)), one_line(said(why), 160)])
    table = Table([tr("Case"), tr("Metric"), tr("Score"), tr("Evidence")], lines)
    return table.without_empty_columns(), len(rows) - len(lines)


def state_labels() -> dict[State, str]:
    """Each state of a case in a word or two, in the order of the listing."""
    return {
        "worse": tr("worse"),
        "unscored": tr("without a score"),
        "better": tr("better"),
        "same": tr("unchanged"),
        "unpaired": tr("not paired"),
        "scored": tr("scored"),
    }
