"""The report: one page that is written as a stream, so that its size costs no memory.

The first cases are plain HTML. The rest follow the script in batches that a browser need not lay out: at first in
`<noscript>`, where a reader without scripts gets them whole, and then compressed, with a line each for that reader.
"""

import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec
from markupsafe import Markup, escape

from evalnb.analysis.evidence_listing import STATES, Listing, Row
from evalnb.project.language import said, tr
from evalnb.project.secrets import Masker
from evalnb.views.case_lines import state_labels
from evalnb.views.cases import CaseViews
from evalnb.views.fragments import overview_markup, tally
from evalnb.views.html import environment
from evalnb.views.overview import Shown, overview, subject_of
from evalnb.views.tables import one_line

PAGE = 50
BATCH = 100
PLAIN_CHARACTERS = 8_000_000


def report_page(shown: Shown, *, answers: bool = True) -> Iterator[bytes]:
    """The page in the current language, in pieces and without credentials."""
    listing, view, masker = Listing(subject_of(shown)), overview(shown), Masker()
    views = CaseViews(listing, answers=answers)
    values = {
        "title": view.title,
        "overview": overview_markup(view, listing, answers=answers),
        "answers": answers,
        "listing": listing,
        "views": views,
        "tally": tally(listing),
        "numbered": enumerate,
        "page": PAGE,
        "states": state_labels(),
        "findings": [label for label, _ in _findings(views)],
        "first": views.rows(listing.rows[:PAGE]),
        "index": _index(views),
        "batches": _batches(views, masker),
    }
    for piece in environment().get_template("report.html").generate(values):
        yield masker.text(piece).encode("utf-8", "replace")


def _findings(views: CaseViews) -> list[tuple[str, list[str]]]:
    pairs = views.listing.comparison.pairs if views.listing.comparison else []
    return [
        (f"{name}: {said(finding.label)}" if len(pairs) > 1 else said(finding.label), finding.case_ids)
        for name, pair in zip(views.names[1:], pairs, strict=True)
        for finding in pair.diagnosis.findings
    ]


def _index(views: CaseViews) -> Markup:
    """What the script filters and sorts by, as JSON. A case is known by its place in the listing."""
    listing = views.listing
    places = {row.case_id: place for place, row in enumerate(listing.rows)}
    categories: dict[str | None, int] = {name: n for n, name in enumerate(listing.categories)}

    def ranking(rows: Sequence[Row]) -> dict[str, Any]:
        states = "".join(str(STATES.index(row.state)) for row in rows)
        return {"order": [places[row.case_id] for row in rows], "states": states}

    by_metric = [listing.matching(metric=metric) for metric in listing.metrics] if len(listing.metrics) > 1 else []
    index = {
        "page": PAGE,
        "batch": BATCH,
        "states": STATES,
        "ids": list(places),
        "categories": [categories.get(row.category, -1) for row in listing.rows],
        "rankings": list(map(ranking, [listing.rows, *by_metric])),
        "findings": [[places[case] for case in cases] for _, cases in _findings(views)],
    }
    return Markup(msgspec.json.encode(index).decode().replace("<", "\\u003c"))


def _batches(views: CaseViews, masker: Masker) -> Iterator[Markup]:
    rest, room = views.listing.materials(views.listing.rows[PAGE:]), PLAIN_CHARACTERS
    while batch := list(islice(rest, BATCH)):
        html = "".join(views.case(views.line(row, found), views.body(row, found)) for row, found in batch)
        was_plain, room = room >= 0, room - len(html)
        if room >= 0:
            yield Markup(f'<noscript class="ev-batch">{html}</noscript>')
            continue
        if was_plain:
            notice = tr("The remaining cases show their scores here, and open where scripts are on.")
            yield Markup('<noscript><p class="ev-notice">{}</p></noscript>').format(notice)
        packed = b64encode(zlib.compress(masker.text(html).encode("utf-8", "replace"), 4)).decode()
        lines = escape("\n".join(_plain_line(views, row) for row, _ in batch))
        yield Markup(
            f'<script class="ev-batch" type="application/octet-stream">{packed}</script>'
            f'<noscript><div class="ev-plain">{lines}</div></noscript>'
        )


def _plain_line(views: CaseViews, row: Row) -> str:
    cells = (str(cell) for _, line in views.cells(row) for cell in line)
    return "  ·  ".join([one_line(row.case_id), *cells])
