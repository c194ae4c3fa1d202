"""HTML for a notebook. Each fragment is complete without scripts or a stylesheet, and bounded in size."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from markupsafe import Markup

from evalnb.analysis.evidence_listing import Listing, Row
from evalnb.formats.notices import is_routine
from evalnb.project.language import cases_count, speaking, tr
from evalnb.records import Cases
from evalnb.runs.run import Run
from evalnb.views.case_lines import state_labels
from evalnb.views.cases import CaseViews
from evalnb.views.categories import categories_table
from evalnb.views.charts import charts
from evalnb.views.html import fragment, render
from evalnb.views.overview import Overview, Shown, overview, prompt_diff, subject_of
from evalnb.views.summaries import notes, runs_table
from evalnb.views.tables import Cell, Table, one_line

if TYPE_CHECKING:
    from evalnb.analysis.diagnosis import Diagnosis

_CASES, _RUN_CASES, _RUNS, _DATASET_ROWS = 20, 10, 50, 10
_CASES_BYTES = 300_000
_LONGEST_TEXT = 6000


def overview_markup(view: Overview, listing: Listing, *, answers: bool = True) -> Markup:
    """All that stands above the cases, to pass to `fragment` or a page."""
    return render(
        "overview.html",
        view=view,
        answers=answers,
        charts=charts(listing),
        categories=categories_table(listing.comparison or listing.runs[0]),
        compared=listing.comparison is not None,
        named=lambda title, part: f"{title}: {part.name}" if part.name else title,
        prompt_diff=prompt_diff,
    )


@speaking()
def overview_html(shown: Shown) -> str:
    """A run, a comparison or a verdict without its cases."""
    return fragment(overview_markup(overview(shown), Listing(subject_of(shown))))


@speaking()
def rows_html(listing: Listing, rows: Sequence[Row]) -> str:
    """The column heads and these cases, each of which opens to all its evidence."""
    views = CaseViews(listing)
    return fragment(Markup("").join([views.head(), *views.rows(rows)]))


@speaking()
def result_html(shown: Shown) -> str:
    """A run, a comparison or a verdict with its worst cases."""
    listing = Listing(subject_of(shown))
    views = CaseViews(listing, longest=_LONGEST_TEXT)
    rows, room = [], _CASES_BYTES
    for row, materials in listing.materials(listing.rows[: _CASES if listing.comparison else _RUN_CASES]):
        line = views.line(row, materials)
        whole = views.case(line, views.body(row, materials))
        if (size := len(fragment(whole).encode())) > room:
            whole, size = views.case(line, Markup("<p>{}</p>").format(tr("Too long to keep in a notebook."))), 0
        rows.append(whole)
        room -= size
    rest = len(listing.rows) - len(rows)
    more = tr("… and {n:,} more, which the report has.", n=rest) if rest else ""
    cases = render("worst.html", head=views.head(), rows=rows, tally=tally(listing), rest=more)
    return fragment(overview_markup(overview(shown), listing) + cases)


run_html = comparison_html = verdict_html = result_html


def tally(listing: Listing) -> str:
    """How many cases are in each state."""
    counts = Counter(row.state for row in listing.rows)
    labels = state_labels()
    if len(listing.columns) > 1:
        labels["worse"] = tr("worse in at least one score")
    return notes(*(tr("{n:,} {state}", n=counts[state], state=labels[state]) for state in labels if counts[state]))


@speaking()
def diagnosis_html(diagnosis: "Diagnosis") -> str:
    """The findings, and where to look."""
    return fragment(render("diagnosis.html", shown=diagnosis))


def runs_markup(runs: Sequence[Run], *, title: str = "", most: int | None = None) -> Markup:
    """The experiment list, to pass to `fragment` or a page."""
    shown = runs[:most]
    rest = tr("… and {n:,} more.", n=len(runs) - len(shown)) if len(shown) < len(runs) else ""
    rest = rest if runs else tr("No runs yet.")
    return render("listed.html", title=title, subtitle="", warnings=[], shown=runs_table(shown), rest=rest)


@speaking()
def runs_html(runs: Sequence[Run]) -> str:
    """The newest runs, with baselines and notes marked."""
    return fragment(runs_markup(runs, most=_RUNS))


@speaking()
def cases_html(cases: Cases) -> str:
    """A dataset's size and categories, and its first cases."""
    rows: list[list[Cell | str]] = [
        [
            one_line(case.id, 80),
            one_line(case.category or "", 80),
            Cell(one_line(case.input, 200), tr("Earlier turns ({n})", n=len(case.history)) if case.history else ""),
            one_line(" | ".join(case.references), 200),
            one_line(", ".join(call.name for call in case.expected_tools or ()), 200),
        ]
        for case in cases[:_DATASET_ROWS]
    ]
    head = [tr("Case"), tr("Category"), tr("Question"), tr("Reference"), tr("Expected tools")]
    categories = Counter(case.category for case in cases if case.category is not None)
    sizes = [f"{one_line(name, 40)} {count:,}" for name, count in categories.most_common(_DATASET_ROWS)]
    subtitle = notes(
        cases_count(len(cases)),
        cases.version and tr("version {version}", version=cases.version),
        cases.suite and tr("suite {name}", name=cases.suite),
        cases.retired and tr("{n:,} retired", n=len(cases.retired)),
        ", ".join([*sizes, "…"] if len(categories) > len(sizes) else sizes),
    )
    rest = tr("… and {n:,} more.", n=len(cases) - len(rows)) if len(cases) > len(rows) else ""
    table = Table(head, rows).without_empty_columns()
    reading = list(filter(is_routine, cases.notices))
    notices = {"warnings": [each for each in cases.notices if each not in reading], "reading": reading}
    return fragment(render("listed.html", title=cases.name, subtitle=subtitle, shown=table, rest=rest, **notices))
