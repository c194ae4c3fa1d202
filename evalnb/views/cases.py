"""Cases as HTML: a row each, which opens to the evidence. The notebook, the widget and the report share them."""

from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup, escape

from evalnb.analysis.evidence_case import Trial, case_evidence, latest_case
from evalnb.analysis.evidence_diff import Piece
from evalnb.analysis.evidence_line import evidence_line
from evalnb.analysis.evidence_listing import Column, Listing, Row
from evalnb.analysis.evidence_reader import Material
from evalnb.project.language import said, tr
from evalnb.records import Score, Trace
from evalnb.records.trace import as_text
from evalnb.runs.run import run_names
from evalnb.views.case_lines import entry_cell, value_text
from evalnb.views.html import environment, left_out
from evalnb.views.numbers import money, number
from evalnb.views.summaries import is_lexical, metric_label, notes
from evalnb.views.tables import Cell, one_line

_MOST_RUNS_ABREAST = 5
_MOST_CELLS_ABREAST = 11


class CaseViews:
    """Draws a listing's cases in the current language. `longest` cuts each text, for a notebook's sake."""

    def __init__(self, listing: Listing, *, answers: bool = True, longest: int | None = None) -> None:
        self.listing, self.answers, self.longest = listing, answers, longest
        self.names = run_names(listing.runs)
        self.metrics = {column.info.name: metric_label(column.info) for column in listing.columns}
        self.heads, self._lines = self._layout()
        many = " ev-many" * (len(self.heads) > _MOST_CELLS_ABREAST)
        helpers = {"views": self, "longest": longest, "as_text": as_text, "many": many}
        self._macros: Any = environment().get_template("cases.html").make_module(helpers)

    def _layout(self) -> tuple[list[Cell], list[tuple[str, Sequence[Column | None]]]]:
        """The heads of a row's cells, and its lines of cells. With several candidates and metrics, a line a run."""
        columns, candidates = self.listing.columns, list(zip(self.names, self.listing.runs, strict=True))[1:]
        infos = {column.info.name: column.info for column in columns}
        heads = [Cell(name, tr("lexical") if is_lexical(info) else "") for name, info in infos.items()]
        if len(candidates) < 2:
            return heads, [("", columns)]
        if len(self.metrics) == 1 and len(candidates) == len(columns) <= _MOST_RUNS_ABREAST:
            return [Cell(name, metric_label(columns[0].info)) for name, _ in candidates], [("", columns)]
        placed = {(column.run.id, column.info.name): column for column in columns}
        lines = [(name, [placed.get((run.id, metric)) for metric in self.metrics]) for name, run in candidates]
        return heads, [*lines]

    def head(self) -> Markup:
        """The line above the rows."""
        return Markup(self._macros.head(len(self._lines) > 1))

    def rows(self, rows: Sequence[Row]) -> Iterator[Markup]:
        """Each row with its evidence."""
        return (self.case(self.line(row, found), self.body(row, found)) for row, found in self.listing.materials(rows))

    def case(self, line: Markup, body: Markup) -> Markup:
        """A line that opens to a body."""
        return Markup(self._macros.case(line, body))

    def line(self, row: Row, materials: Sequence[Material]) -> Markup:
        """A case's id, question, reason and scores."""
        why = one_line(said(evidence_line(self.listing, row.case_id, materials, answers=self.answers)), 200)
        if why and len(self.names) > 2 and (column := self.listing.gravest(row.case_id)):
            why = f"{self.names[self.listing.runs.index(column.run)]}: {why}"
        question = one_line(latest_case(row.case_id, materials).input, 200)
        return Markup(self._macros.line(row, question, why, self.cells(row)))

    def cells(self, row: Row) -> list[tuple[str, list[Cell]]]:
        """A case's scores, laid out under `heads`."""
        return [
            (name, [entry_cell(column.entry(row.case_id)) if column else Cell("") for column in columns])
            for name, columns in self._lines
        ]

    def body(self, row: Row, materials: Sequence[Material]) -> Markup:
        """The question, and what each run answered."""
        if not self.answers:
            return Markup(self._macros.question(latest_case(row.case_id, materials)))
        evidence = case_evidence(self.listing, row.case_id, materials)
        return Markup(self._macros.question(evidence.case) + self._macros.sides(evidence))

    @staticmethod
    def score_label(score: Score) -> str:
        """A metric with its value, or with why it has none."""
        return f"{score.metric}: {value_text(score.status if score.value is None else score.value)}"

    def trial_label(self, trial: Trial, leading: Trial) -> str:
        """Which trials these are and, under the leading one, the scores in which they differ from it."""
        numbers = sorted(answer.trial + 1 for answer in (trial.answer, *trial.repeats))
        which = tr("Trial {n}", n=numbers[0])
        if trial.repeats:
            which = tr("Trials {numbers}, identical", numbers=", ".join(map(str, numbers)))
        if trial is leading:
            return which
        known = {self.score_label(mark.score) for mark in leading.marks} if len(leading.marks) > 1 else ()
        scores = [label for mark in trial.marks if (label := self.score_label(mark.score)) not in known]
        drawn = trial.answer.confirmation and tr("drawn by the gate")
        return notes(which, drawn, *(scores if trial.answer.trace else [tr("error")]))

    @staticmethod
    def about(trace: Trace) -> str:
        """What is known of an answer beside its text."""
        return notes(
            trace.finish_reason and tr("ended by: {reason}", reason=trace.finish_reason),
            trace.model,
            (trace.latency or 0) >= 0.005 and number(trace.latency, 2, metric="latency"),
            trace.cost and money(trace.cost),
        )

    def marked(self, pieces: Sequence[Piece], is_baseline: bool) -> Markup:
        """An answer with its changes and its unsupported claims marked."""
        changed = '<del class="ev-gone">{}</del>' if is_baseline else "<ins>{}</ins>"
        whole = sum(len(piece.text) for piece in pieces)
        room = shown = self.longest or whole
        parts = []
        for piece in pieces:
            if room <= 0:
                break
            html = str(escape(piece.text[:room]))
            html = changed.format(html) if piece.changed else html
            parts.append(f"<mark>{html}</mark>" if piece.unsupported else html)
            room -= len(piece.text)
        return Markup("".join(parts)) + (left_out(whole - shown) if whole > shown else "")
