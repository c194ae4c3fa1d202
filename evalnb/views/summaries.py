"""The tables that every view shows of runs, comparisons and verdicts."""

from collections.abc import Iterable, Sequence

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.deltas import SLIGHT, Direction, MeasureDelta, MetricDelta
from evalnb.analysis.estimates import MeanEstimate, mean_of
from evalnb.analysis.verdicts import RuleResult, VerdictRecord
from evalnb.project.language import cases_count, said, tr
from evalnb.records import MEASURES, MetricInfo
from evalnb.runs.baselines import Promotion, promotions
from evalnb.runs.record import MetricSummary, Spend
from evalnb.runs.run import Run, run_names
from evalnb.views import numbers
from evalnb.views.numbers import NONE, number, short
from evalnb.views.tables import Cell, Table, Tone, one_line

MARKS = {"worse": "▼", "better": "▲"}
"""Worse and better, whichever way the number went."""

_STATUS_TONES: dict[str, Tone] = {"block": "worse", "pass": "better", "warn": "warn", "undecided": "warn"}
_NOTICEABLE = 0.1
"""Cost and latency never repeat exactly, so a smaller relative change is shown without a colour."""


def notes(*parts: object) -> str:
    """The parts that say something, side by side."""
    return " · ".join(str(part) for part in parts if part)


def is_lexical(info: MetricInfo) -> bool:
    """Whether the offline judge gave a metric's scores."""
    return info.pin is not None and info.pin.judge == "offline"


def metric_label(info: MetricInfo) -> str:
    """A metric's name where there is no room for a note."""
    return f"{info.name} ({tr('lexical')})" if is_lexical(info) else info.name


def _metric_cell(info: MetricInfo) -> Cell:
    scale = f"{info.scale[0]:g}–{info.scale[1]:g}" if info.scale else ""
    lower = not info.higher_is_better and tr("lower is better")
    return Cell(info.name, notes(is_lexical(info) and tr("lexical"), scale, lower))


def _of(part: int, whole: int) -> str:
    return tr("{part:,} of {whole:,}", part=part, whole=whole)


def _gaps(found: MetricSummary) -> str:
    never_ran = found.total - found.scored - found.not_applicable - found.system_errors - found.judge_errors
    return notes(
        found.system_errors and tr("{n:,} with a system error", n=found.system_errors),
        found.judge_errors and tr("{n:,} with a judge error", n=found.judge_errors),
        found.not_applicable and tr("{n:,} not applicable", n=found.not_applicable),
        never_ran and tr("{n:,} not run", n=never_ran),
    )


def run_metrics(run: Run) -> Table:
    """A row a metric, and one each for cost and latency where they are known."""
    rows = [_run_row(run, info) for info in run.metrics.values() if info.name not in MEASURES]
    rows += [_run_row(run, info) for name, info in MEASURES.items() if run.summary_of(name).scored]
    head = [tr("Metric"), tr("Mean"), tr("SD"), tr("95% interval"), tr("Cases scored"), tr("Worst case")]
    return Table(head, rows, numeric=(1, 2, 3))


def _run_row(run: Run, info: MetricInfo) -> list[Cell | str]:
    name, found = info.name, run.summary_of(info.name)
    places = numbers.decimals(found.mean, found.sd, found.se)
    low, high = found.lowest_possible, found.highest_possible
    note = tr("could be {low}–{high}", low=number(low, places), high=number(high, places)) if low != high else ""
    if name == "latency":
        note = f"p95 {number(found.p95, places, metric=name)}"
    whole = found.scored + found.not_applicable == found.total
    worst = number(found.worst, places, metric=name) if name in MEASURES else short(found.worst)
    return [
        _metric_cell(info),
        Cell(number(found.mean, places, metric=name), note),
        number(found.sd, places, metric=name),
        "" if name in MEASURES else _mean_interval(mean_of(run, name), places),
        Cell(_of(found.scored, found.total), _gaps(found), "" if whole else "warn"),
        NONE if found.worst_case is None or found.sd == 0 else Cell(one_line(found.worst_case, 120), worst),
    ]


def _mean_interval(found: MeanEstimate, places: int) -> Cell:
    ends = NONE if found.low is None else f"[{number(found.low, places)}, {number(found.high, places)}]"
    return Cell(ends, f"se {number(found.se, places)}" if found.se else "")


def comparison_metrics(comparison: Comparison) -> Table:
    """A row for each metric and candidate, then cost and p95 latency."""
    pairs, several = comparison.pairs, len(comparison.pairs) > 1
    named = list(zip(run_names(comparison.runs)[1:], pairs, strict=True))
    metrics = dict.fromkeys(metric for pair in pairs for metric in pair.infos if metric not in MEASURES)
    rows = [
        [_metric_cell(pair.infos[metric]), name if several else "", *_delta_cells(pair, pair.metrics[metric])]
        for metric in metrics
        for name, pair in named
        if metric in pair.infos
    ] + [
        [_measure_label(measure), name if several else "", *_measure_cells(pair.measures[measure])]
        for measure in MEASURES
        for name, pair in named
        if measure in pair.measures
    ]
    head = [tr("Metric"), tr("Run"), tr("Baseline"), tr("Candidate"), tr("Change"), tr("95% interval")]
    return Table([*head, tr("Cases paired"), tr("Worst case")], rows, numeric=(2, 3, 4, 5)).without_empty_columns()


def change_cell(text: str, direction: Direction) -> Cell:
    """A change, marked as worse or better in sign, word and colour."""
    if direction == "worse":
        return Cell(f"{MARKS[direction]} {text}", tr("worse"), direction)
    return Cell(f"{MARKS[direction]} {text}", tr("better"), direction) if direction == "better" else Cell(text)


def _delta_cells(pair: Comparison, found: MetricDelta) -> list[Cell | str]:
    places = numbers.decimals(found.baseline, found.candidate, found.delta)
    owns = [run.summary_of(found.metric) for run in (pair.baseline, pair.candidate)]
    means = [
        # A run's own spread belongs beside the mean only where both are over the same cases.
        Cell(number(value, places), f"sd {number(own.sd, places)}" if own.sd and own.scored == found.paired else "")
        for value, own in zip((found.baseline, found.candidate), owns, strict=True)
    ]
    moves = notes(
        found.regressed and tr("{n:,} worse", n=found.regressed),
        found.improved and tr("{n:,} better", n=found.improved),
        _gaps(owns[1]),
    )
    scores, worst = pair.scores(found.metric), found.worst_case
    change = change_cell(number(found.delta, places, signed=True), found.direction)
    slight = not found.general and abs(found.delta or 0) < SLIGHT * (scores.span or 0)
    return [
        *means,
        Cell(change.text, change.note) if slight else change,
        Cell(numbers.interval(found.low, found.high, places), f"se {number(found.se, places)}" if found.se else ""),
        Cell(_of(found.paired, found.paired + found.unpaired), moves, "warn" if found.lost else ""),
        NONE
        if worst is None
        else Cell(
            one_line(worst, 120), " → ".join(numbers.both(scores.before.means[worst], scores.after.means[worst]))
        ),
    ]


def _measure_label(name: str) -> Cell:
    return Cell(tr("p95 latency") if name == "latency" else tr("cost a case"))


def _measure_cells(found: MeasureDelta) -> list[Cell | str]:
    places = numbers.decimals(found.baseline, found.candidate)
    floor = 0.01 if found.name == "latency" else 0
    noticeable = abs(found.delta) > max(floor, _NOTICEABLE * found.baseline)
    change = number(found.delta, places, metric=found.name, signed=True)
    return [
        *(number(value, places, metric=found.name) for value in (found.baseline, found.candidate)),
        change_cell(change, found.direction if noticeable else "same"),
        "",
        f"{found.paired:,}",
        "",
    ]


def status_label(status: str) -> str:
    """A verdict's or a rule's status as a word for people."""
    labels = {"pass": tr("Pass"), "warn": tr("Warn"), "block": tr("Block"), "undecided": tr("Undecided")}
    return labels.get(status) or tr("Skipped")


def rules_table(verdict: VerdictRecord) -> Table:
    """A row for each rule that applied, the failed ones first."""
    results = verdict.failures + [result for result in verdict.results if result.status == "pass"]
    return Table([tr("Status"), tr("Rule")], list(map(_rule_row, results)))


def _rule_row(result: RuleResult) -> list[Cell | str]:
    reason = result.rule.reason if result.status != "pass" else None
    return [
        status_cell(result.status),
        Cell(said(result.sentence), reason or ""),
    ]


def _spend(spend: Spend) -> Cell:
    tokens = spend.usage.input_tokens + spend.usage.output_tokens
    if not (tokens or spend.cost):
        return Cell("")
    dollars = tr("price unknown") if spend.cost is None else numbers.money(spend.cost)
    return Cell(dollars, tr("{n:,} tokens", n=tokens) if tokens else "")


def run_facts(runs: Iterable[Run]) -> Table:
    """A row a run: when it was made, of what, by which judge and at what cost."""
    head = [tr("Run"), tr("Made"), tr("Cases"), tr("System"), tr("Judge"), tr("System cost"), tr("Judge cost")]
    return Table(head, list(map(_facts_row, runs)), numeric=(5, 6)).without_empty_columns()


def _facts_row(run: Run) -> list[Cell | str]:
    record, dataset = run.record, run.record.dataset
    origins = {
        "evaluated": tr("took {time}", time=numbers.duration(record.duration)),
        "imported": tr("imported from {source}", source=record.source) if record.source else tr("imported"),
        "regraded": tr("regraded from {source}", source=record.source),
    }
    commit = record.git.commit[:10] + "*" * record.git.dirty if record.git and record.git.commit else ""
    trials = record.trials > 1 and tr("{n} trials each", n=record.trials)
    version = dataset.version and f"v{dataset.version.lstrip('v')}"
    reused = record.cached_scores and tr("{n:,} verdicts reused", n=record.cached_scores)
    system = ", ".join(record.system.answered_by) or (record.system.name if record.kind != "imported" else "")
    return [
        Cell(run.name, run.id),
        Cell(numbers.moment(record.created), origins[record.kind]),
        Cell(f"{dataset.count:,}", notes(trials, dataset.name, version, tr("suite {name}", name=run.suite))),
        Cell(system, notes(commit, record.cached_answers and tr("{n:,} answers reused", n=record.cached_answers))),
        Cell(record.judge or "", notes(record.judge == "offline" and tr("lexical"), reused)),
        _spend(record.system_spend),
        _spend(record.judge_spend),
    ]


def runs_table(runs: Sequence[Run]) -> Table:
    """The experiment list: a row a run, with each mean and its count."""
    metrics = list(dict.fromkeys(metric for run in runs for metric in run.metrics))
    roles = _baseline_roles(each for store in {run.folder.parent for run in runs} for each in promotions(store=store))
    head = [tr("Run"), tr("Suite"), tr("Status"), *metrics, tr("Note")]
    rows: list[list[Cell | str]] = [
        [
            Cell(run.name, run.id),
            run.suite,
            _standing(run, roles.get(run.id)),
            *(_mean_cell(run, m) for m in metrics),
            run.record.note or "",
        ]
        for run in runs
    ]
    return Table(head, rows, numeric=range(3, 3 + len(metrics))).without_empty_columns()


def _baseline_roles(history: Iterable[Promotion]) -> dict[str, str]:
    oldest_first = list(history)
    in_force = {each.suite: each.run for each in oldest_first}
    former = {each.run: tr("former baseline") for each in oldest_first}
    return former | dict.fromkeys(in_force.values(), f"★ {tr('baseline')}")


def promotions_table(history: Sequence[Promotion]) -> Table:
    """A row a promotion, newest first, from a list that is oldest first."""
    in_force = {each.suite: each for each in history}
    ways = {"manual": tr("by hand"), "automatic": tr("automatically"), "rollback": tr("by rollback")}
    rows: list[list[Cell | str]] = [
        [
            each.suite,
            Cell(each.name, each.run),
            f"★ {tr('baseline')}" if in_force[each.suite] is each else tr("former baseline"),
            Cell(numbers.moment(each.promoted), ways[each.how]),
            (each.commit or "")[:10],
            notes(each.note, each.override and tr("overridden: {reason}", reason=each.override)),
        ]
        for each in reversed(history)
    ]
    head = [tr("Suite"), tr("Run"), tr("Status"), tr("Promoted"), tr("Commit"), tr("Note")]
    return Table(head, rows).without_empty_columns()


def status_cell(status: str, note: str = "") -> Cell:
    """A verdict's or a rule's status, in its colour."""
    return Cell(status_label(status), note, _STATUS_TONES[status])


def _standing(run: Run, role: str | None) -> Cell:
    record = run.record
    decisions = {"kept": "" if role else tr("kept"), "rejected": tr("rejected"), None: ""}
    decision = notes(role, decisions[record.decision])
    if (status := run.status) != "complete":
        return Cell(tr("running") if status == "running" else tr("incomplete"), decision, "warn")
    if record.verdict and not (role and record.verdict == "undecided"):  # as each first baseline's is
        return status_cell(record.verdict, decision)
    if role:
        return Cell(role, decisions[record.decision])
    return Cell(tr("complete"), decision, "muted")


def _mean_cell(run: Run, metric: str) -> Cell:
    if metric not in run.metrics:
        return Cell("")
    found = run.summary_of(metric)
    lexical = is_lexical(run.metrics[metric]) and tr("lexical")
    count = cases_count(found.total) if found.scored == found.total else _of(found.scored, found.total)
    return Cell(number(found.mean, metric=metric), notes(count, lexical))
