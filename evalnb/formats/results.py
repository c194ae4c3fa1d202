"""Scores that were given elsewhere, from a wide or a long table."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evalnb.formats import cells, scales
from evalnb.formats.datasets import dataset_of
from evalnb.formats.documents import ReadOptions
from evalnb.formats.entries import Entry, by_variant, distinct_cases, measures, read_entries, trial_numbers
from evalnb.formats.fields import field_name, find_column, plain_name
from evalnb.formats.files import Source, path_of, read_table
from evalnb.formats.layout import lay_out
from evalnb.formats.nested_scores import spread_scores
from evalnb.formats.sheets import MAX_COLUMNS
from evalnb.formats.table import Row, Table, first_of, some
from evalnb.formats.traces import answer_of
from evalnb.records import MEASURES, Answer, Cases, EvalnbError, MetricInfo, Score, Status, did_you_mean

MAX_METRICS = 200
MAX_VARIANTS = 1_000
_STATUSES: dict[str, Status] = {
    "notapplicable": "not_applicable",
    "systemerror": "system_error",
    "judgeerror": "judge_error",
    "error": "judge_error",
    "errored": "judge_error",
    "timeout": "judge_error",
}
_REASON_ENDINGS = ("reason", "explanation", "reasoning", "rationale", "理由", "原因")
_ERROR_ENDINGS = ("error", "errormessage", "exception", "报错")
_JUDGES = ("judge", "grader", "grading", "eval", "evaluation", "scorer", "评分", "裁判")
_FAILURE = re.compile(r"(?<!no)(error|exception|timeout|timedout)$")
_GRADE = re.compile(r"\s*(\d.{0,9}|[A-F][+-]?)\s*")


@dataclass
class Results:
    """One system's part of a file."""

    cases: Cases
    metrics: dict[str, MetricInfo]
    answers: list[Answer]
    scores: list[Score]


class ResultsFile:
    """A file of scores, for one system or several."""

    def __init__(
        self, source: Source, options: ReadOptions, metrics: Sequence[str] | None, meanings: scales.Meanings
    ) -> None:
        """`metrics` names the scores to take; None takes all."""
        self._path = path_of(source)
        self._table = table = read_table(source, options)
        self._nested = set() if "scores" in {*table.columns, *options.columns} else spread_scores(table)
        self._mapping = mapping = lay_out(table, options.columns, "results")
        _refuse_excess(len(table.headers), MAX_COLUMNS, "columns", table)
        self._wanted = None if metrics is None else list(metrics)
        self._columns = {} if {"metric", "scores"} & mapping.keys() else self._score_columns(meanings)
        unscored = [header for header in table.headers if header not in self._columns.values()]
        self._reasons = _columns_beside(unscored, self._columns, _REASON_ENDINGS)
        self._errors = _columns_beside(unscored, self._columns, _ERROR_ENDINGS, _JUDGES)
        used = [*self._columns.values(), *self._reasons.values(), *self._errors.values(), "cached", "confirmation"]
        self._measured = {field: mapping[field] for field in (*MEASURES, "latency_ms") if field in mapping}
        self.where = table.where
        self.variants = by_variant(read_entries(table, mapping, "results", used), mapping.get("variant"))
        _refuse_excess(len(self.variants), MAX_VARIANTS, "variants", table)
        self._headers = dict(self._columns)
        self._spellings: dict[str, str] = {}
        self._grades = [self._grades_of(index, row) for index, row in enumerate(table.rows)]
        self._infos = self._describe(meanings)

    def results(self, variant: str | None) -> Results:
        """The cases, answers and scores of one of `variants`."""
        entries = self.variants[variant]
        cases = dataset_of(distinct_cases(entries, self._table), self._table, self._path)
        has_answers = any(entry.trace for entry in entries)
        answers: dict[tuple[str, int], Answer] = {}
        scores: list[Score] = []
        graded: dict[tuple[str, int], tuple[Entry, tuple[str, ...]]] = {}
        for entry, trial in zip(entries, trial_numbers(entries), strict=True):
            key = entry.case.id, trial
            if (has_answers or entry.error) and (entry.trace or key not in answers):
                answers[key] = answer_of(entry, trial)
            first, named = graded.get(key, (entry, ()))
            new = [score for score in self._scores(entry, trial) if score.metric not in named]
            scores += new
            graded[key] = first, (*named, *(score.metric for score in new))
        present = {score.metric for score in scores}
        metrics = {name: info for name, info in self._infos.items() if name in present}
        for (_, trial), (entry, named) in graded.items():
            scores += [self._absent(entry, trial, metric) for metric in metrics if metric not in named]
        return Results(cases, metrics, list(answers.values()), scores)

    def _absent(self, entry: Entry, trial: int, metric: str) -> Score:
        status = _status({"value": None}, "", entry.error, entry)
        if self._table.sparse and self._grades[entry.index] and not entry.error:
            status = "not_applicable"
        return Score(entry.case.id, trial, metric, None, status, entry.error or "Not in the file.")

    def _score_columns(self, meanings: scales.Meanings) -> dict[str, str]:
        """The metrics of a wide table, each with its column."""
        table, headers = self._table, self._table.headers
        if self._wanted is not None:
            by_name = {scales.metric_name(header): header for header in headers}
            chosen = [by_name.get(name) or find_column(name, headers, table.where) for name in self._wanted]
        else:
            said = set(map(plain_name, (*meanings.scales, *meanings.higher_is_better)))
            said |= set(map(plain_name, self._nested))
            free = [header for header in headers if header not in self._mapping.values()]
            chosen = [header for header in free if plain_name(header) in said or self._holds_scores(header)]
        columns = {scales.metric_name(header): header for header in chosen}
        if len(columns) < len(set(chosen)):
            raise EvalnbError(f"{table.where} has two columns for one metric among: {some(chosen)}. Rename one.")
        return columns

    def _holds_scores(self, header: str) -> bool:
        if scales.is_known(header) and plain_name(header) not in ("errors", "checks"):
            return True
        filled = (row[header] for row in self._table.rows if not cells.is_blank(row.get(header)))
        sample = list(islice(filled, 200))
        if sum(map(cells.is_outcome, sample)) * 2 > len(sample) and field_name(header) in (None, "value", "status"):
            self._table.metrics.setdefault(name := scales.metric_name(header), MetricInfo(name, scales.UNIT))
            return True
        numbers = verdicts = others = 0
        for cell in sample:
            try:
                value = cells.number(
                    first_of(cell, "score", "value") if isinstance(cell, dict) else cell, decimal_comma=True
                )
                verdicts += isinstance(value, bool)
                numbers += isinstance(value, float)
            except ValueError:
                others += 1
        sounds_so = scales.sounds_like_a_score(header)
        readable = numbers + (verdicts if sounds_so else 0) >= max(others, 1)
        if readable and not scales.is_bookkeeping(header) and field_name(header) in (None, "value"):
            return True
        if readable or (sounds_so and sample and all(_GRADE.fullmatch(cells.text(cell)) for cell in sample)):
            self._table.notice(f"{header!r} was kept as metadata. If it is a score, name it in metrics= (--metric).")
        return False

    def _grades_of(self, index: int, row: Row) -> dict[str, Any]:
        """A row's cell for each metric, with the number read."""
        mapping = self._mapping
        if "metric" in mapping:
            if not (header := cells.label(row.get(mapping["metric"]))):
                raise self._table.problem(index, f"{mapping['metric']!r} is empty. Name the metric.")
            name = self._spellings.setdefault((name := scales.metric_name(header)).casefold(), name)
            self._headers.setdefault(name, header)
            given = {name: row.get(mapping["value"])}
        elif "scores" in mapping:
            given = found if isinstance(found := cells.structure(row.get(mapping["scores"])), dict) else {}
        else:
            given = {name: row.get(column) for name, column in self._columns.items()}
        wanted = None if self._wanted is None or self._columns else set(map(plain_name, self._wanted))
        if wanted is not None:
            self._headers |= {name: self._headers.get(name, name) for name in given}
            given = {name: cell for name, cell in given.items() if plain_name(name) in wanted}
        return {name: self._grade(index, name, cell) for name, cell in given.items()}

    def _grade(self, index: int, name: str, cell: Any) -> Any:
        if isinstance(cell, dict):
            given = first_of(cell, "value", "score")
            found = self._grade(index, name, cells.text(given) if isinstance(given, dict) else given)
            return cell | (found if isinstance(found, dict) else {"value": found})
        try:
            return cells.number(cell, decimal_comma=self._table.decimal_comma)
        except ValueError as error:
            if plain_name(cells.text(cell)) in _STATUSES:
                return {"value": None, "status": cell}
            raise self._table.problem(
                index,
                f"{name}: {error}. Correct it, empty the cell if grading failed, "
                "or choose the scores with metrics= (--metric).",
            ) from None

    def _describe(self, meanings: scales.Meanings) -> dict[str, MetricInfo]:
        values: dict[str, list[float]] = {}
        for grades in self._grades:
            for name, grade in grades.items():
                value = grade["value"] if isinstance(grade, dict) else grade
                values.setdefault(name, []).extend(() if value is None else (value,))
        for name in self._wanted or () if not self._columns else ():
            if plain_name(name) not in map(plain_name, values):
                raise EvalnbError(f"{self.where} has no metric {name!r}.{did_you_mean(name, self._headers)}")
        if not values:
            raise EvalnbError(
                f"{self.where} has no scores; its columns are: {some(self._table.headers, 20)}. Name them with "
                "metrics= (--metric), or grade its answers with `evalnb grade`."
            )
        _refuse_excess(len(values), MAX_METRICS, "metrics", self._table)
        meanings.refuse_unknown(values, self.where)
        return {
            name: scales.describe(name, self._headers.get(name, name), found, meanings, self._table)
            for name, found in values.items()
        }

    def _scores(self, entry: Entry, trial: int) -> Iterator[Score]:
        row, grades = self._table.rows[entry.index], self._grades[entry.index]
        bare = not (entry.error or self._reasons or self._errors or {"reason", "status"} & self._mapping.keys())
        for name, grade in grades.items():
            if bare and type(grade) is float:
                yield Score(entry.case.id, trial, name, grade, "scored")
                continue
            told = grade if isinstance(grade, dict) else {"value": grade}
            reason = first_of(told, "reason", "explanation") or row.get(
                self._reasons.get(name) or self._mapping.get("reason", "")
            )
            stated = told.get("status") or row.get(self._mapping.get("status", ""))
            judges = cells.error_text(row.get(self._errors.get(name, "")))
            if judges and _is_about(judges, name, grades) and not told["value"]:
                told = told | {"error": judges}
            error = entry.error if entry.error and _is_about(entry.error, name, grades) else None
            status = _status(told, cells.text(stated), error, entry)
            if status != "scored":
                reason = told.get("error") or reason or error or ("No score in the file." * (status == "judge_error"))
            value = float(told["value"]) if status == "scored" else None
            details = told["details"] if isinstance(told.get("details"), dict) else None
            judge = cells.label(told["judge"]) if "judge" in told else None
            yield Score(entry.case.id, trial, name, value, status, cells.text(reason), details, judge)
        if not entry.trace and self._measured:  # else the store takes them from the trace
            try:
                found = measures({field: row.get(column) for field, column in self._measured.items()}, self._table)
            except EvalnbError as error:
                raise self._table.problem(entry.index, error) from None
            yield from (Score(entry.case.id, trial, name, found[name], "scored") for name in MEASURES if name in found)


def _refuse_excess(count: int, limit: int, what: str, table: Table) -> None:
    if count > limit:
        raise EvalnbError(
            f"{table.where} has {count:,} {what}, and the limit is {limit:,}. "
            "Split it, or correct which column is which with columns= (--column)."
        )


def _status(grade: Row, stated: str, error: str | None, entry: Entry) -> Status:
    """Some tools write 0 beside an error. That is still an error."""
    if stated and plain_name(stated) in _STATUSES:
        return _STATUSES[plain_name(stated)]
    if error and not grade["value"]:
        return "judge_error" if entry.trace else "system_error"
    failed = grade["value"] is None or grade.get("error") or _FAILURE.search(plain_name(stated))
    return "judge_error" if failed else "scored"


def _is_about(error: str, metric: str, grades: Row) -> bool:
    """Whether a row's error concerns a metric. One that names other metrics leaves this one's 0 a real score."""
    named = [name for name in grades if re.search(rf"(?<![a-z]){re.escape(name)}(?![a-z])", error, re.IGNORECASE)]
    return metric in named or not named


def _columns_beside(
    headers: Collection[str], metrics: Collection[str], endings: Sequence[str], shared: Sequence[str] = ()
) -> dict[str, str]:
    """For each metric, a column such as `faithfulness_reason`, or else one that begins with a `shared` word."""
    plain = {plain_name(header): header for header in headers}
    stems = {name: (*shared, plain_name(name), plain_name(name).removesuffix("score")) for name in metrics}
    return {
        name: plain[stem + ending]
        for name in metrics
        for stem in filter(None, stems[name])
        for ending in endings
        if stem + ending in plain
    }
