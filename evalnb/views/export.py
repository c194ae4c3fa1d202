"""Results as rows for a spreadsheet. Columns are named as in the DataFrames, in any language."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.evidence_case import latest_case
from evalnb.analysis.evidence_listing import Column, Listing
from evalnb.analysis.evidence_reader import Material
from evalnb.project.language import said, tr
from evalnb.records.wording import Text
from evalnb.runs.lookup import Runs
from evalnb.runs.record import MetricSummary
from evalnb.runs.run import Run, run_names
from evalnb.views.overview import Shown, overview, subject_of
from evalnb.views.spreadsheets import Rows

_CHANGE = ("baseline", "candidate", "delta", "low", "high", "paired")
_METRIC_FIELDS = ("metric", *_CHANGE, "se", "unpaired", "regressed", "improved", "worst_case", "conclusion")
_CATEGORY_FIELDS = ("metric", "category", *_CHANGE)


def sheets_of(shown: Shown | Runs, *, answers: bool = True) -> dict[str, Rows]:
    """The cases first, as a CSV file holds only those. Nothing is read until its rows are asked for."""
    if isinstance(shown, Runs):
        return {tr("Runs"): _runs(shown)}
    subject = subject_of(shown)
    sheets: dict[str, Rows]
    if isinstance(subject, Run):
        sheets = {tr("Cases"): _trials(subject, answers), tr("Metrics"): _run_metrics(subject)}
    else:
        sheets = {
            tr("Cases"): _cases(subject, answers),
            tr("Metrics"): _records(subject, _METRIC_FIELDS, (pair.metrics.values() for pair in subject.pairs)),
            tr("Categories"): _records(subject, _CATEGORY_FIELDS, (pair.categories for pair in subject.pairs)),
        }
    return sheets | {tr("Notes"): _notes(shown, answers)}


def _runs(runs: Runs) -> Rows:
    rows = runs.rows()
    metrics = list(dict.fromkeys(metric for row in rows for metric in row["metrics"]))
    fields = [field for field in (rows[0] if rows else ["id"]) if field != "metrics"]
    yield [*fields, *(name for metric in metrics for name in (metric, f"{metric}_scored"))]
    for row in rows:
        means = (row["metrics"].get(metric, {}).get(part) for metric in metrics for part in ("mean", "scored"))
        yield [*map(row.get, fields), *means]


def _run_metrics(run: Run) -> Rows:
    yield ["metric", *MetricSummary.__struct_fields__]
    yield from ([metric, *msgspec.structs.astuple(run.summary_of(metric))] for metric in run.metrics)


def _trials(run: Run, answers: bool) -> Rows:
    listing = Listing(run)
    texts = ["output", "reason"] if answers else []
    yield ["case_id", "trial", "metric", "value", "status", "category", "input", *texts]
    for row, (material,) in listing.materials(listing.rows):
        question = latest_case(row.case_id, [material]).input
        for score in material.scores:
            outcome = [row.case_id, score.trial, score.metric, score.value, score.status, row.category, question]
            yield [*outcome, *(_texts(material, score.metric, score.trial) if answers else ())]


def _cases(comparison: Comparison, answers: bool) -> Rows:
    listing = Listing(comparison)
    names = dict(zip(listing.runs, run_names(listing.runs), strict=True))
    texts = ["baseline_output", "baseline_reason", "candidate_output", "candidate_reason"] if answers else []
    yield ["case_id", "metric", "baseline", "candidate", "delta", "state", "run", "category", "input", *texts]
    found = {(pair.candidate, each.case_id, each.metric): each for pair in comparison.pairs for each in pair.cases}
    for row, materials in listing.materials(listing.rows):
        question = latest_case(row.case_id, materials).input
        for column in listing.columns:
            if each := found.get((column.run, row.case_id, column.info.name)):
                yield [
                    *(each.case_id, each.metric, each.baseline, each.candidate, each.delta, each.state),
                    *(names[column.run], each.category, question),
                    *(_both_texts(listing, column, row.case_id, materials) if answers else ()),
                ]


def _both_texts(listing: Listing, column: Column, case_id: str, materials: Sequence[Material]) -> Iterator[str]:
    yield from _texts(materials[0], column.info.name, column.typical_trial(case_id, before=True))
    yield from _texts(materials[listing.runs.index(column.run)], column.info.name, column.typical_trial(case_id))


def _texts(material: Material, metric: str, trial: int) -> tuple[str, str]:
    outputs = (each.trace.output for each in material.answers if each.trial == trial and each.trace)
    return next(outputs, ""), material.reason(metric, trial)


def _records(comparison: Comparison, fields: Sequence[str], by_pair: Iterable[Iterable[object]]) -> Rows:
    yield [*fields, "run"]
    for name, records in zip(run_names(comparison.runs)[1:], by_pair, strict=True):
        for record in records:
            values = (getattr(record, field) for field in fields)
            yield [*(said(value) if isinstance(value, Text) else value for value in values), name]


def _notes(shown: Shown, answers: bool) -> Rows:
    view = overview(shown)
    yield from ([view.title], [view.subtitle])
    for part in view.parts:
        findings = part.diagnosis.sentences(answers=answers) if part.diagnosis else []
        rules = [result.sentence for result in part.verdict.failures] if part.verdict else []
        lines = [part.name, part.headline, part.more, *map(said, [*rules, *findings])]
        yield from ([line] for line in lines if line)
    yield from ([line] for line in (*view.notices, *view.remarks, *view.reading))
