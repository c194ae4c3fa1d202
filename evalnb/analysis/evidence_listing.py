"""A row a case, worst first, for one run or for several against a baseline."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Literal

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.deltas import PairedScores
from evalnb.analysis.evidence_reader import Material, RunReader
from evalnb.analysis.trials import is_flaky
from evalnb.records import MEASURES, MetricInfo
from evalnb.records.wording import Text
from evalnb.runs.run import Run
from evalnb.runs.table import ScoreTable

State = Literal["worse", "unscored", "better", "same", "unpaired", "scored"]
STATES: tuple[State, ...] = ("worse", "unscored", "better", "same", "unpaired", "scored")
"""In the order of the listing. `unscored` is an error or a lost score; `scored` is for a run on its own."""

Value = float | str
"""A case's mean, or why it has none: a status, `never_ran`, or `absent` where the run lacks the case."""

_BATCH = 500


class Entry(msgspec.Struct, frozen=True, gc=False):
    """One case on one metric in one run. `before` is the baseline's, and None for a run on its own."""

    before: Value | None
    after: Value
    state: State
    merit: float | None
    """As a share of the scale, higher being better: the change or, for a run on its own, the score."""
    flaky: bool


class Row(msgspec.Struct, frozen=True, gc=False):
    """One case over all columns: the gravest of their states, and the least of their merits."""

    case_id: str
    category: str | None
    state: State
    merit: float


class Column:
    """One metric of one run, against the baseline if there is one."""

    def __init__(self, run: Run, table: ScoreTable, paired: PairedScores | None = None) -> None:
        self.run, self.table, self.paired = run, table, paired
        self.info: MetricInfo = paired.info if paired else table.info
        seen = self.info.scale or table.means.values()
        self._least = min(seen, default=0)
        self._span = (paired.span if paired else max(seen, default=0) - self._least) or 1
        self._pairs = set(paired.pairing.paired) - paired.deltas.keys() if paired else set()

    def standing(self, case_id: str) -> tuple[State, float | None]:
        """The state and merit of `entry`, which are all that ranking needs."""
        if self.paired is None:
            if (value := self.table.means.get(case_id)) is None:
                return ("scored" if self.table.gap(case_id) == "not_applicable" else "unscored"), None
            return "scored", self.share_of_scale(value)
        if (delta := self.paired.deltas.get(case_id)) is not None:
            gain = self.paired.sign * delta / self._span
            return ("worse" if gain < 0 else "better" if gain else "same"), gain
        if case_id not in self._pairs:
            return "unpaired", None
        never_applies = value_of(self.paired.before, case_id) == value_of(self.table, case_id) == "not_applicable"
        return ("same" if never_applies else "unscored"), None

    def share_of_scale(self, value: float) -> float:
        """0 for the worst score, 1 for the best."""
        share = (value - self._least) / self._span
        return share if self.info.higher_is_better else 1 - share

    def typical_trial(self, case_id: str, *, before: bool = False) -> int:
        """The first of the trials that lie nearest to the case's mean, in this run or in the baseline."""
        table = self.paired.before if before and self.paired else self.table
        outcomes, centre = table.outcomes.get(case_id, ()), table.means.get(case_id, 0)
        distances = {trial: abs(value - centre) for trial, value in enumerate(outcomes) if isinstance(value, float)}
        return min(distances, key=lambda trial: round(distances[trial], 9), default=0)

    def entry(self, case_id: str) -> Entry:
        """What to show of one case."""
        tables = [self.paired.before, self.table] if self.paired else [self.table]
        repeated = [table for table in tables if len(table.outcomes.get(case_id, ())) > 1]
        flaky = bool(repeated) and any(is_flaky(table.values(case_id), self._span) for table in repeated)
        before = value_of(self.paired.before, case_id) if self.paired else None
        return Entry(before, value_of(self.table, case_id), *self.standing(case_id), flaky)


def value_of(table: ScoreTable, case_id: str) -> Value:
    """A case's mean, or why it has none."""
    if (value := table.means.get(case_id)) is not None:
        return value
    return (table.gap(case_id) or "never_ran") if case_id in table.outcomes else "absent"


def graded_metrics(metrics: Collection[str]) -> list[str]:
    """The metrics that rank cases. Latency and cost differ on every case, so they count only where alone."""
    return [metric for metric in metrics if metric not in MEASURES] or list(metrics)


def leading_metric(comparison: Comparison) -> str | None:
    """The metric to look at first: that of the gravest failed rule, else the one that fell or moved most."""
    metrics = graded_metrics(comparison.infos)
    failed = [result.rule.metric for result in comparison.verdict.failures] if comparison.verdict else []

    def rank(metric: str) -> tuple[int, float]:
        scores = comparison.scores(metric)
        found = scores.overall
        still = not (found.regressed or found.improved or found.lost)
        order = 4 if still else ("worse", "unknown", "same", "better").index(found.direction)
        return order, -abs(found.delta or 0) / (scores.span or 1)

    return min([metric for metric in metrics if metric in failed[:1]] or metrics, key=rank, default=None)


class Listing:
    """The cases of a run or a comparison. Their text is read only when asked for."""

    def __init__(self, subject: Run | Comparison) -> None:
        self.comparison = subject if isinstance(subject, Comparison) else None
        if isinstance(subject, Run):
            self.runs = [subject]
            self.columns = [Column(subject, subject.table(metric)) for metric in graded_metrics(subject.metrics)]
        else:
            self.runs = subject.runs
            self.columns = [
                Column(pair.candidate, scores.after, scores)
                for pair in subject.pairs
                for scores in map(pair.scores, graded_metrics(pair.infos))
            ]
        self.metrics = list(dict.fromkeys(column.info.name for column in self.columns))
        self._readers = [RunReader(run) for run in self.runs]
        self._findings: dict[str, dict[str, list[Text]]] = {}
        self._texts: dict[str, str] = {}

    @cached_property
    def rows(self) -> list[Row]:
        """Every case of any run, worst first."""
        return self.ranked(self.columns)

    @cached_property
    def categories(self) -> list[str]:
        """The categories in use, sorted."""
        return sorted({row.category for row in self.rows if row.category is not None})

    def gravest(self, case_id: str, among: Sequence[Column] = ()) -> Column | None:
        """The column in which a case stands worst or, where it only got better, gained most."""

        def rank(column: Column) -> tuple[int, float]:
            state, merit = column.standing(case_id)
            return STATES.index(state), 1 if merit is None else -merit if state == "better" else merit

        return min(among or self.columns, key=rank, default=None)

    def findings_of(self, run: Run) -> dict[str, list[Text]]:
        """The labels of a candidate's diagnosis, by case."""
        if run.id not in self._findings:
            labels = self._findings[run.id] = {}
            for pair in self.comparison.pairs if self.comparison else ():
                for finding in pair.diagnosis.findings if pair.candidate is run else ():
                    for case_id in finding.case_ids:
                        labels.setdefault(case_id, []).append(finding.label)
        return self._findings[run.id]

    def ranked(self, columns: Sequence[Column]) -> list[Row]:
        """Every case, worst first by these columns alone. Among the better ones, those that gained most lead.

        Ties, which any pass/fail metric makes, go to the case that fared worst over all the columns.
        """
        keys = {case_id: key for run in self.runs for case_id, key in run.keys.items()}
        ranked = []
        for case_id, key in keys.items():
            standings = [column.standing(case_id) for column in columns]
            state = min((state for state, _ in standings), key=STATES.index, default=STATES[4])
            merits = [merit for _, merit in standings if merit is not None] or [1.0]
            row = Row(case_id, key.category, state, max(merits) if state == "better" else min(merits))
            sign = -1 if state == "better" else 1
            ranked.append(((STATES.index(state), sign * row.merit, sign * sum(merits) / len(merits)), row))
        return [row for _, row in sorted(ranked, key=itemgetter(0))]

    def matching(
        self,
        *,
        metric: str | None = None,
        category: str | None = None,
        state: State | None = None,
        ids: Collection[str] | None = None,
        text: str = "",
    ) -> list[Row]:
        """The rows that pass every given filter. A `metric` ranks them, and decides their states, by itself."""
        rows = self.ranked([each for each in self.columns if each.info.name == metric]) if metric else self.rows
        rows = [row for row in rows if category in (None, row.category) and state in (None, row.state)]
        if ids is not None:
            chosen = set(ids)
            rows = [row for row in rows if row.case_id in chosen]
        if wanted := text.strip().casefold():
            for row, materials in self.materials([row for row in rows if row.case_id not in self._texts]):
                self._texts[row.case_id] = "\n".join([row.case_id, *_texts(materials)]).casefold()
            rows = [row for row in rows if wanted in self._texts[row.case_id]]
        return rows

    def materials(self, rows: Sequence[Row]) -> Iterator[tuple[Row, list[Material]]]:
        """Each row with what every run holds about it, a few hundred in memory at a time."""
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            found = [reader.read([row.case_id for row in batch]) for reader in self._readers]
            yield from ((row, [of_run[row.case_id] for of_run in found]) for row in batch)


def _texts(materials: Sequence[Material]) -> Iterator[str]:
    if case := next((material.case for material in reversed(materials) if material.case), None):
        yield from (case.input, case.category or "", *case.references)
    for material in materials:
        yield from (answer.error for answer in material.answers if answer.error)
        yield from (score.reason for score in material.scores)
        for trace in material.traces:
            yield from (trace.output, *trace.contexts, *(f"{call.name} {call.arguments}" for call in trace.tool_calls))
