"""A case's scores in a few characters, and the table of the worst cases."""

from collections.abc import Sequence

from evalnb.analysis.evidence_line import evidence_line
from evalnb.analysis.evidence_listing import Entry, Listing, State, Value
from evalnb.analysis.evidence_reader import Material
from evalnb.project.language import said, tr
from evalnb.runs.run import run_names
from evalnb.views.numbers import NONE, both, short
from evalnb.views.summaries import MARKS, metric_label
from evalnb.views.tables import Cell, Table, one_line, width

_QUESTION_WIDTH = 40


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
    if entry.state == "worse" or entry.state == "better":
        return Cell(
            f"{' → '.join(both(float(entry.before or 0), float(entry.after)))} {MARKS[entry.state]}", note, entry.state
        )
    change = f"{value_text(entry.before)} → {after}"
    if entry.state == "unscored":
        return Cell(after if entry.before is None else change, note, "warn")
    if entry.state == "unpaired":
        return Cell(change, tr("not paired"), "muted")
    return Cell(after, note, "muted" if entry.state == "same" or entry.merit is None else "")


def case_cell(case_id: str, materials: Sequence[Material]) -> Cell:
    """A case's id with the start of its question, since an id such as 7 says nothing."""
    question = next((one_line(each.case.input, _QUESTION_WIDTH) for each in reversed(materials) if each.case), "")
    while width(question) > _QUESTION_WIDTH:
        question = f"{question[:-2]}…"
    return Cell(one_line(case_id, 120), "" if question == case_id else question)


def worst_cases(listing: Listing, most: int, *, answers: bool = True) -> tuple[Table, int]:
    """The cases that got worse or lost a score, or a lone run's lowest, and how many more there are."""
    rows = [
        row for row in listing.rows if row.state in ("worse", "unscored") or (row.state == "scored" and row.merit < 1)
    ]
    names = dict(zip(listing.runs, run_names(listing.runs), strict=True)) if len(listing.runs) > 2 else {}
    lines: list[list[Cell | str]] = []
    for row, materials in listing.materials(rows[:most]):
        column = listing.gravest(row.case_id) or listing.columns[0]
        why = evidence_line(listing, row.case_id, materials, answers=answers)
        where: list[Cell | str] = [
            case_cell(row.case_id, materials),
            names.get(column.run, ""),
            metric_label(column.info),
        ]
        lines.append([*where, entry_cell(column.entry(row.case_id)), one_line(said(why), 160)])
    table = Table([tr("Case"), tr("Run"), tr("Metric"), tr("Score"), tr("Evidence")], lines)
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
