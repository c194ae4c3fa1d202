"""The cases behind the rules that failed, each with its evidence."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from evalnb.analysis.evidence_line import evidence_line
from evalnb.analysis.evidence_listing import Column, Listing
from evalnb.analysis.verdicts import RuleStatus
from evalnb.gating.verdict import Verdict
from evalnb.project.language import said
from evalnb.views.case_lines import case_cell, entry_cell
from evalnb.views.summaries import metric_label, notes
from evalnb.views.tables import Cell


class Failing(msgspec.Struct, frozen=True):
    """One case on one metric. `status` is that of the gravest rule that it stands behind."""

    case_id: str
    label: Cell
    """The id, with the start of the question."""
    status: RuleStatus
    metric: str
    score: str
    evidence: str


class FailingCases:
    """Those behind a block first, and among them the worst."""

    def __init__(self, verdict: Verdict) -> None:
        self._listing = listing = Listing(verdict.comparison or verdict.run)
        self._statuses: dict[str, dict[str, RuleStatus]] = defaultdict(dict)
        for result in verdict.failures:
            for case in result.cases if result.rule.metric in listing.metrics else ():
                self._statuses[case.case_id].setdefault(result.rule.metric, result.status)
        rows = [row for row in listing.rows if row.case_id in self._statuses] if self._statuses else []
        self._rows = sorted(rows, key=lambda row: "block" not in self._statuses[row.case_id].values())

    def __len__(self) -> int:
        return len(self._rows)

    def first(self, count: int | None = None) -> Iterator[list[Failing]]:
        """For each case, the metrics on which it fails. Only these cases' answers are read."""
        listing = self._listing
        columns = {column.info.name: column for column in listing.columns}
        for row, materials in listing.materials(self._rows[:count]):
            case, found = row.case_id, list[Failing]()
            for metric, status in self._statuses[case].items():
                column = columns[metric]
                changes = "" if found else said(evidence_line(listing, case, materials, answers=False))
                evidence = notes(changes, materials[-1].reason(metric, _worst_trial(column, case)))
                # Without spaces, a narrow column keeps it on one line.
                score = re.sub(r" ?([→▼▲]) ?(?!\()", r"\1", str(entry_cell(column.entry(case))))
                found.append(
                    Failing(case, case_cell(case, materials), status, metric_label(column.info), score, evidence)
                )
            yield found


def _worst_trial(column: Column, case_id: str) -> int:
    """A flaky case's usual trial may well have passed, and would explain nothing."""
    outcomes = enumerate(column.table.outcomes.get(case_id, ()))
    scored = {trial: column.share_of_scale(value) for trial, value in outcomes if isinstance(value, float)}
    return min(scored, key=scored.__getitem__, default=0)
