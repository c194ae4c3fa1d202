"""The widget's cases: filters, and a page at a time."""

import math
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import ipywidgets
from markupsafe import Markup

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.evidence_listing import Listing, Row
from evalnb.project.language import cases_count, said, tr
from evalnb.records import Case
from evalnb.runs.run import Run, run_names
from evalnb.views import fragments
from evalnb.views.case_lines import state_labels
from evalnb.views.controls import Panel, bar, heading, offer, set_visible, styled
from evalnb.views.html import fragment
from evalnb.views.notebook import is_live
from evalnb.views.summaries import notes

PAGE = 10
_MOST_READ_AHEAD = 20_000


class CaseBrowser(Panel):
    """Only the page in view is drawn, so a long run costs the browser no more than a short one."""

    def __init__(self, on_page: Callable[[list[Case]], None]) -> None:
        super().__init__()
        self._on_page = on_page
        self._live = is_live()
        self._matches: list[Row] = []
        self.search = styled(ipywidgets.Text(description=tr("Search")), "ev-field", "ev-grow")
        self.search.placeholder = tr("Id, question, answer or reason")
        self.metric, self.category, self.direction, self.diagnosis = self._dropdowns = [
            styled(ipywidgets.Dropdown(description=label), "ev-field")
            for label in (tr("Metric"), tr("Category"), tr("Direction"), tr("Diagnosis"))
        ]
        self.clear = ipywidgets.Button(description=tr("Clear filters"))
        self.rows = ipywidgets.HTML()
        self.count = styled(ipywidgets.Label(), "ev-count")
        self.previous, self.next = (ipywidgets.Button(description=label) for label in (tr("Previous"), tr("Next")))
        self.page = styled(ipywidgets.BoundedIntText(1, min=1, max=1, description=tr("Page")), "ev-page")
        self._pages = ipywidgets.Label()
        self._pager = bar(self.previous, self.page, self._pages, self.next)
        for control in (self.search, *self._dropdowns):
            self.on(control, self._filter)
        self.on(self.clear, self._clear)
        self.on(self.page, self._draw)
        self.on(self.previous, lambda: self._turn_to(self.page.value - 1))
        self.on(self.next, lambda: self._turn_to(self.page.value + 1))
        self.children = [
            heading(tr("Cases")),
            bar(self.search, *self._dropdowns),
            styled(bar(self.count, self.clear, self._pager), "ev-status"),
            self.message,
            self.rows,
        ]

    @property
    def case_ids(self) -> list[str]:
        """The cases that pass the filters, on every page."""
        return [row.case_id for row in self._matches]

    def browse(self, subject: Run | Comparison) -> None:
        """Show these runs' cases, keeping the filters that still make sense."""
        with self.updating():
            self._subject = subject
            self._listing = listing = Listing(subject)
            self._tally = fragments.tally(listing) if listing.comparison else ""
            self._findings = _findings(subject)
            choices = (
                [(name, name) for name in listing.metrics] if len(listing.metrics) > 1 else [],
                [(name, name) for name in listing.categories],
                _directions(listing),
                [(f"{label} ({len(ids):,})", label) for label, ids in self._findings.items()],
            )
            for dropdown, options in zip(self._dropdowns, choices, strict=True):
                offer(dropdown, [(tr("All"), ""), *options], dropdown.value)
                set_visible(dropdown, options)
            self._filter()
        if self._live and len(listing.rows) <= _MOST_READ_AHEAD:
            _searchable(subject)  # while the verdict is being read

    def _clear(self) -> None:
        for control in (self.search, *self._dropdowns):
            control.value = ""
        self._filter()

    def _filter(self) -> None:
        ids: Collection[str] | None = self._findings.get(self.diagnosis.value)
        if self.search.value.strip():
            ids = [row.case_id for row in _searchable(self._subject).result().matching(ids=ids, text=self.search.value)]
        self._matches = self._listing.matching(
            metric=self.metric.value or None,
            category=self.category.value or None,
            state=self.direction.value or None,
            ids=ids,
        )
        self.page.max = max(1, math.ceil(len(self._matches) / PAGE))
        self._pages.value = f"/ {self.page.max:,}"
        set_visible(self._pager, self.page.max > 1)
        set_visible(self.clear, any(control.value for control in (self.search, *self._dropdowns)))
        found, total = len(self._matches), len(self._listing.rows)
        self.count.value = (
            notes(cases_count(total), self._tally)
            if found == total
            else tr("{n:,} of {total:,} cases", n=found, total=total)
        )
        self._turn_to(1)

    def _turn_to(self, page: int) -> None:
        self.page.value = page
        self._draw()

    def _draw(self) -> None:
        rows = self._matches[(self.page.value - 1) * PAGE :][:PAGE]
        nothing = Markup('<p class="ev-banner ev-muted">{}</p>').format(tr("No case matches these filters."))
        self.rows.value = fragments.rows_html(self._listing, rows) if rows else fragment(nothing)
        self.previous.disabled, self.next.disabled = self.page.value == 1, self.page.value == self.page.max
        self._on_page([each.case for _, materials in self._listing.materials(rows) for each in materials if each.case])


@lru_cache(maxsize=2)
def _searchable(subject: Run | Comparison) -> Future[Listing]:
    """The cases with all their text loaded. It is kept apart from the widgets, which a kernel never frees."""

    def load() -> Listing:
        listing = Listing(subject)
        listing.matching(text="?")
        return listing

    return ThreadPoolExecutor(1).submit(load)


def _directions(listing: Listing) -> list[tuple[str, str]]:
    present = {row.state for row in listing.rows}
    usual = ("worse", "better", "same") if listing.comparison else ()
    options: list[tuple[str, str]] = [
        (label.capitalize(), state) for state, label in state_labels().items() if state in usual or state in present
    ]
    return options if len(options) > 1 else []


def _findings(subject: Run | Comparison) -> dict[str, list[str]]:
    """The cases of each finding, by its label."""
    found: dict[str, list[str]] = {}
    if isinstance(subject, Comparison):
        for name, pair in zip(run_names(subject.runs)[1:], subject.pairs, strict=True):
            for finding in pair.diagnosis.findings:
                label = f"{name}: {said(finding.label)}" if len(subject.pairs) > 1 else said(finding.label)
                found[label] = list(dict.fromkeys([*found.get(label, ()), *finding.case_ids]))
    return found
