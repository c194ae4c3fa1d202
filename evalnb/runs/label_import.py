"""Labels that were made elsewhere: in a spreadsheet, a DataFrame or a dict."""

import re
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

from evalnb.formats import cells
from evalnb.formats.documents import ReadOptions
from evalnb.formats.fields import find_column, map_columns, option, plain_name
from evalnb.formats.files import path_of, read_table
from evalnb.formats.row_numbers import row_number_columns, undo_float_ids
from evalnb.formats.table import Row, Table, some
from evalnb.records import EvalnbError
from evalnb.runs.labels import AnswerId, Label, add_labels, answer_fingerprints, labelled_metric
from evalnb.runs.lookup import RunLike, load_run
from evalnb.runs.run import Run
from evalnb.runs.scales import scale_of

_OWN_COLUMNS = {
    "label": "label human_label human human_score human_rating human_grade manual_label "
    "人工标注 人工评分 人工判断 标注 标注结果",
    "by": "by labelled_by labeled_by labeller labeler annotator rater reviewer 标注人 标注者",
    "note": "note notes comment comments 备注",
}
_BY_A_PERSON = re.compile(r"human|manual|expert|label|人工|人评|专家|标注|复核")
_NOT_A_GRADE = re.compile(r"(note|comment|reason|answer|name|date|time|id|by|er)s?$|备注|理由|原因|答案|时间|[人员者]$")
_FEWEST_COPIES = 5
_GOOD = ("pass", "passed", "good", "correct", "通过", "正确", "合格", "好")
_BAD = ("fail", "failed", "bad", "incorrect", "wrong", "不通过", "未通过", "错误", "不合格", "差")


class LabelOptions(TypedDict, total=False):
    """How to read a table of labels, where it does not speak for itself."""

    columns: Mapping[str, str | None] | None
    """The column of `id`, `input`, `output`, `label`, `trial`, `by` or `note`, as in `{"label": "QA result"}`."""
    sheet: str | None
    scale: tuple[float, float] | None
    """That of the labels, where it is not the metric's."""
    random: bool
    """The labelled answers were drawn at random from the run's, so the labels may correct the judge's mean."""
    by: str | None
    """Who or what labelled. By default the table's own column, else the file's name."""
    first_trial: int | None
    """Whether the table counts trials from 0 or from 1, where its numbers fit both."""


def import_labels(run: RunLike, source: Any, *, metric: str | None = None, **options: Unpack[LabelOptions]) -> int:
    """Store labels beside a run, and return their number.

    `source` is a file or DataFrame with a row a label, or a dict from case id to label. A label is a number on the
    metric's scale or a verdict such as `pass`, `no` or `正确`. Without ids, rows are matched by question and answer.
    """
    target = load_run(run)
    labels = read_label_table(target, source, labelled_metric(target, metric), options)
    add_labels(target, labels)
    return len(labels)


def read_label_table(run: Run, source: Any, metric: str, options: LabelOptions) -> list[Label]:
    """A table's labels for one metric of a run. Rows that fit no answer are warned of."""
    chosen = dict(options.get("columns") or {})
    if isinstance(source, Mapping) or (hasattr(source, "iloc") and not hasattr(source, "columns")):
        source = [{"id": case_id, "label": label} for case_id, label in source.items()]
    table = read_table(source, ReadOptions(chosen, options.get("sheet")))
    path = path_of(source)
    is_named = "label" in chosen
    columns = _columns(table, chosen, metric)
    reader = _Reader(run, table, metric, columns, options, path.name if path else "imported")
    labels: dict[tuple[str, int, str], Label] = {}
    for index in range(len(table.rows)):
        if label := reader.label(index):
            earlier = labels.setdefault((label.case_id, label.trial, label.by), label)
            if earlier.value != label.value:
                advice = "Keep one, or say who gave each in a column named by."
                raise table.problem(index, f"{label.case_id} has two different labels. {advice}")
    left_out = " ".join(f"{len(places):,} {why} ({some(places, 3)})." for why, places in reader.left_out.items())
    if not labels:
        if left_out and columns.get("id") in row_number_columns(table, table.headers, chosen):
            left_out += f" {columns['id']!r} only counts rows: add a column with the question, or with the case's id."
        raise EvalnbError(f"{table.where} has no label for an answer of {run.name}. {left_out or 'Fill some in.'}")
    if not (is_named or _BY_A_PERSON.search(plain_name(columns["label"]))):
        _refuse_the_judges_own(run, list(labels.values()), table, columns["label"])
    if left_out:
        warnings.warn(f"{table.where}: labels were left out. {left_out}", stacklevel=3)
    return list(labels.values())


def _refuse_the_judges_own(run: Run, labels: list[Label], table: Table, column: str) -> None:
    """Labelling often starts from an export, whose scores would show a perfect judge."""
    outcomes = run.table(labels[0].metric).outcomes
    pairs = ((outcomes[label.case_id][label.trial], label.value or 0) for label in labels)
    copied = (isinstance(score, float) and abs(score - value) < 0.006 for score, value in pairs)  # to two decimals
    if len(labels) >= _FEWEST_COPIES and all(copied):
        raise EvalnbError(
            f"{table.where}: {column!r} holds the judge's own scores. Name the column of labels among "
            f"{some(table.headers, 20)}, even if it is this one: {option('label', 'NAME')}."
        )


def _columns(table: Table, chosen: dict[str, str | None], metric: str) -> dict[str, str]:
    headers, found = table.headers, {}
    for field, names in _OWN_COLUMNS.items():
        if field in chosen:
            matches = [find_column(column, headers, table.where)] if (column := chosen.pop(field)) else []
        else:
            known = set(map(plain_name, names.split()))
            matches = [header for header in headers if plain_name(header) in known]
            if field == "label" and not matches:
                matches = [header for header in headers if _sounds_like_a_label(plain_name(header))]
        if len(matches) > 1 and field == "label":
            raise EvalnbError(
                f"{table.where}: {some(matches)} could each be the label. Choose one: {option(field, matches[0])}."
            )
        if matches:
            found[field] = matches[0]
    fields = ("id", "trial", "metric", "input", "output", *(() if "label" in found else ("value",)))
    found |= map_columns([header for header in headers if header not in found.values()], fields, chosen, table.where)
    undo_float_ids(table, found.get("id"))
    if "input" in found and found.get("id") in row_number_columns(table, headers, chosen):
        del found["id"]
    of_metric = next((header for header in headers if plain_name(header) == plain_name(metric)), None)
    if not (label := found.get("label") or of_metric or found.get("value")):
        raise EvalnbError(
            f"{table.where} has no column of labels among {some(headers)}. Name it: {option('label', 'NAME')}."
        )
    if "id" not in found and "input" not in found:
        raise EvalnbError(f"{table.where} has neither ids nor questions. Name the column: {option('id', 'NAME')}.")
    return found | {"label": label}


def _sounds_like_a_label(name: str) -> bool:
    return bool(_BY_A_PERSON.search(name)) and not _NOT_A_GRADE.search(name)


class _Reader:
    """Finds each row's answer in the run, and reads its label."""

    def __init__(
        self, run: Run, table: Table, metric: str, columns: dict[str, str], options: LabelOptions, default_by: str
    ) -> None:
        self._run, self._table, self._metric, self._columns = run, table, metric, columns
        self._options, self._default_by = options, default_by
        self._scale = _checked_scale(options.get("scale")) or scale_of(run, metric).ends
        self.left_out: dict[str, list[str]] = defaultdict(list)
        self._by_question: dict[str, list[str]] = defaultdict(list)
        for case in () if "id" in columns else run.read_cases():
            self._by_question[_squeezed(case.input)].append(case.id)
        named = {case_id for row in table.rows for case_id in self._cases(row)}
        self._fingerprints = answer_fingerprints(run, named)
        answers = run.read_answers(named) if "output" in columns else ()
        self._outputs = {(each.case_id, each.trial): _squeezed(each.trace.output) for each in answers if each.trace}
        stated = options.get("first_trial")
        self._first_trial = self._counted_from() if stated is None else stated

    def _counted_from(self) -> int:
        """Stored files count trials from 0; reports, and most other tools, from 1."""
        outcomes = self._run.table(self._metric).outcomes
        trials = [
            (self._text(row, "trial"), len(outcomes[case])) for row in self._table.rows for case in self._cases(row)
        ]
        numbers = {trial for trial, _ in trials if trial}
        if not numbers or "0" in numbers:
            return 0
        if any(trial == str(count) for trial, count in trials):
            return 1
        raise EvalnbError(
            f"{self._table.where} may count its trials from 0 or from 1. Say which: first_trial=1 (--first-trial 1)."
        )

    def label(self, index: int) -> Label | None:
        row = self._table.rows[index]
        if plain_name(self._text(row, "metric") or self._metric) != plain_name(self._metric):
            return None
        if (value := self._value(index)) is None or (answer := self._answer(index)) is None:
            return None
        return Label(
            case_id=answer[0],
            trial=answer[1],
            metric=self._metric,
            value=value,
            scale=self._scale,
            answer=self._fingerprints.get(answer, ""),
            random=bool(self._options.get("random")),
            by=self._options.get("by") or self._text(row, "by") or self._default_by,
            source="imported",
            note=self._text(row, "note"),
        )

    def _text(self, row: Row, field: str) -> str:
        return cells.label(row.get(self._columns.get(field, ""))) or ""

    def _cases(self, row: Row) -> list[str]:
        if "id" not in self._columns:
            return self._by_question.get(_squeezed(self._text(row, "input")), [])
        return [case_id] if (case_id := self._text(row, "id")) in self._run.keys else []

    def _value(self, index: int) -> float | None:
        cell, (low, high) = self._table.rows[index].get(self._columns["label"]), self._scale
        if (word := cells.text(cell).strip().casefold()) in _GOOD + _BAD:
            return high if (word in _GOOD) == self._run.metrics[self._metric].higher_is_better else low
        try:
            value = cells.number(cell, decimal_comma=self._table.decimal_comma)
        except ValueError as error:
            raise self._table.problem(index, f"{error}. A label is a number, pass or fail.") from None
        if isinstance(value, bool):
            return high if value else low
        if value is not None and not low <= value <= high:
            raise self._table.problem(
                index,
                f"the label {value:g} is outside {low:g} to {high:g}. "
                "Correct it, or give the labels' own scale, as in scale=(0, 1) (--scale 0 1).",
            )
        return value

    def _answer(self, index: int) -> AnswerId | None:
        row, outcomes = self._table.rows[index], self._run.table(self._metric).outcomes
        trial, output = self._text(row, "trial"), _squeezed(self._text(row, "output"))
        every = ((case, n) for case in self._cases(row) for n in range(len(outcomes[case])))
        answers = [(case, n) for case, n in every if trial in ("", str(n + self._first_trial))]
        # A label of another answer to the same question says nothing of this one.
        fitting = [answer for answer in answers if not output or self._outputs.get(answer, output) == output]
        if len({self._outputs.get(each) or self._fingerprints.get(each, each) for each in fitting}) > 1:
            advice = (
                f"If a column has the answer, name it: {option('output', 'NAME')}. "
                "Otherwise add one, or a column trial."
            )
            raise self._table.problem(index, f"{fitting[0][0]} has {len(fitting)} answers in this run. {advice}")
        if not fitting:
            why = "for another answer than the run's" if answers else "for a case or trial that the run lacks"
            self.left_out[why].append(self._table.place(index))
        return next(iter(fitting), None)


def _checked_scale(scale: Sequence[float] | None) -> tuple[float, float] | None:
    if scale is not None and (len(scale) != 2 or not scale[0] < scale[1]):
        raise EvalnbError("The labels' scale must be its lowest and then its highest value, such as (1, 5).")
    return None if scale is None else (float(scale[0]), float(scale[1]))


def _squeezed(text: str) -> str:
    """Spreadsheets alter spaces and line ends, and guard a formula with an apostrophe."""
    return "".join((cells.label(text) or "").split()).removeprefix("'")
