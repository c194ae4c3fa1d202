"""A pipeline's outcome as a pull-request comment or job summary, and as plain text for a log or an alert."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.phrases import listed
from evalnb.analysis.verdicts import RuleResult
from evalnb.gating.outcome import Outcome, SuiteOutcome
from evalnb.gating.verdict import Verdict
from evalnb.project.language import cases_count, said, speaking, tr
from evalnb.records import MEASURES
from evalnb.views import numbers, summaries
from evalnb.views.failing import FailingCases
from evalnb.views.markdown import bullets, escape, table_markdown
from evalnb.views.tables import Cell, Table, one_line

MOST_CHARACTERS = 60_000
"""GitHub refuses a comment of over 65,536."""
MOST_CASES = 8
_MOST_LINES = 12
_LONGEST_LINE = 600
_COMMAND = re.compile(r"\\`(\w[\w ./=-]*)\\`")
_SIGNS = {"pass": "✅", "warn": "⚠️", "block": "⛔", "undecided": "❓"}


def title(outcome: Outcome) -> str:
    """The pipeline and how it ended."""
    if outcome.skipped:
        return f"➖ evalnb {outcome.pipeline}: {tr('nothing to evaluate')}"
    if outcome.broken:
        return f"❌ evalnb {outcome.pipeline}: {tr('the job broke')}"
    return f"{_SIGNS[outcome.status]} evalnb {outcome.pipeline}: {_ending(outcome.status)}"


def _ending(status: str) -> str:
    endings = {"pass": tr("passed"), "warn": tr("passed with a warning"), "block": tr("blocked")}
    return endings.get(status) or tr("undecided")


@speaking()
def markdown(outcome: Outcome, folder: str) -> str:
    """All that a reviewer needs, within the size of a comment. `folder` has the reports, where no job page does."""
    blocks = [f"## {title(outcome)}", *(_prose(said(each)) for each in (outcome.problem, outcome.skipped))]
    for found in outcome.suites:
        if len(outcome.suites) > 1:
            name = escape(tr("suite {name}", name=found.suite))
            blocks.append(f"### {_SIGNS[found.status]} {name}: {_ending(found.status)}")
        blocks += _suite_blocks(outcome, found)
    body = "\n\n".join(filter(None, blocks))
    if len(body) > MOST_CHARACTERS:
        body = body[:MOST_CHARACTERS].rpartition("\n")[0] + "\n\n…"
    return "\n\n".join(filter(None, [body, _way_to_report(outcome, folder)])) + "\n"


def _prose(text: str) -> str:
    """Escaped text, in which a plain command between backticks is still code."""
    return _COMMAND.sub(r"`\1`", escape(text, 2000))


def _way_to_report(outcome: Outcome, folder: str) -> str:
    has_report = any(found.verdict for found in outcome.suites)
    if outcome.link:
        label = tr("Full report, among the job's artifacts") if has_report else tr("The job's log")
        return f"[{label}]({quote(outcome.link, safe=':/?&=%#')})"
    return escape(tr("Full report: in {folder}", folder=folder)) if has_report else ""


def _suite_blocks(outcome: Outcome, found: SuiteOutcome) -> Iterator[str]:
    conclusion, *more = conclusions(found)
    yield f"**{_prose(conclusion)}**" if found.verdict else _prose(conclusion)
    yield "\n".join(f"- {_prose(line)}" for line in _few(more))
    if (verdict := found.verdict) is None:
        return
    yield escape(_facts(outcome, found, verdict))
    yield table_markdown(metrics_table(verdict, found.last_green))
    if failing := FailingCases(verdict):
        rows: list[list[Cell | str]] = [
            ["" if n else each.label, each.metric, each.score, one_line(each.evidence, 240)]
            for case in failing.first(MOST_CASES)
            for n, each in enumerate(case)
        ]
        table = Table([tr("Case"), tr("Metric"), tr("Score"), tr("Evidence")], rows).without_empty_columns()
        yield from (f"#### {tr('Failing cases')}", table_markdown(table))
        yield tr("… and {n:,} more.", n=len(failing) - MOST_CASES) if len(failing) > MOST_CASES else ""
    if leads := _few(_where_to_look(verdict, answers=True)):
        yield from (f"#### {tr('Where to look')}", bullets(leads))
    if notes := _few(_notes(found, verdict)):
        yield from (f"#### {tr('Notes')}", bullets(notes))


def _few(lines: Iterable[str]) -> list[str]:
    found = list(dict.fromkeys(filter(None, lines)))
    rest = [tr("… and {n:,} more.", n=len(found) - _MOST_LINES)] * (len(found) > _MOST_LINES)
    return [one_line(line, _LONGEST_LINE) for line in found[:_MOST_LINES]] + rest


def conclusions(found: SuiteOutcome) -> list[str]:
    """The one thing to read, then the other reasons for the status and what the pipeline adds."""
    lines = [said(each) for each in (found.problem, found.headline) if each]
    if (verdict := found.verdict) is None:
        return lines
    failures, remarks, opening = _failures(verdict), list(map(said, found.remarks)), said(verdict.sentence)
    leading = [each for each in failures if said(each.sentence) in opening][:1]
    listed_below = verdict.status == "pass" or leading or any(remark in opening for remark in remarks)
    # A verdict's own advice on a missing baseline names a run that is gone with the runner.
    if not (lines and (listed_below or verdict.needs_baseline)):
        lines.append(" ".join([opening, *map(_reason, leading)]).strip())
        failures = [each for each in failures if each not in leading]
        remarks = [remark for remark in remarks if remark not in opening]
    return lines + [f"{_status(f.status)} · {said(f.sentence)} {_reason(f)}".strip() for f in failures] + remarks


def _failures(verdict: Verdict) -> list[RuleResult]:
    return [each for each in verdict.failures if verdict.comparison or each.rule.kind == "threshold"]


def _reason(result: RuleResult) -> str:
    return tr("Why this rule: {reason}", reason=result.rule.reason) if result.rule.reason else ""


def _status(status: str) -> str:
    return f"{_SIGNS[status]} {tr('warning') if status == 'warn' else _ending(status)}"


def _facts(outcome: Outcome, found: SuiteOutcome, verdict: Verdict) -> str:
    spend, baseline = found.spend, verdict.baseline
    paid = spend.cost or spend.usage.input_tokens
    commits = [each.record.git.commit if each and each.record.git else None for each in (verdict.run, baseline)]
    return summaries.notes(
        numbers.moment(outcome.started),
        cases_count(verdict.run.record.dataset.count),
        numbers.duration(found.seconds),
        tr("price unknown") if spend.cost is None else numbers.money(spend.cost) if paid else tr("no model cost seen"),
        commits[0] and tr("commit {commit}", commit=commits[0][:10]),
        commits[1] and tr("baseline from {commit}", commit=commits[1][:10]),
    )


def metrics_table(verdict: Verdict, last_green: Comparison | None = None) -> Table:
    """A row a metric. The numbers are the very cells of the report's table."""
    run, compared, green = verdict.run, _compared(verdict.comparison), _compared(last_green)
    rows: list[list[Cell | str]] = []
    for metric in dict.fromkeys([*(name for name in run.metrics if name not in MEASURES), *compared]):
        if metric in compared:
            label, before, after, change = compared[metric]
        else:
            label, before, change = Cell(metric), Cell(""), Cell("")
            after = Cell(numbers.number(run.summary_of(metric).mean))
        name = label.text if metric in MEASURES else summaries.metric_label(run.metrics[metric])
        status = _metric_status(verdict, metric, improved=change.tone == "better")
        since = green[metric][3].text if metric in green else ""
        rows.append([name, Cell(after.text, _count(verdict, metric)), before.text, change.text, since, status])
    baseline = tr("Baseline, regraded") if _is_regraded(verdict) else tr("Baseline")
    head = [tr("Metric"), tr("Current"), baseline, tr("Change"), tr("Since last green"), tr("Status")]
    return Table(head, rows, numeric=(1, 2, 3, 4)).without_empty_columns()


def _is_regraded(verdict: Verdict) -> bool:
    return verdict.baseline is not None and verdict.baseline.record.kind == "regraded"


def _compared(comparison: Comparison | None) -> dict[str, list[Cell]]:
    """By metric: its label, the baseline's value, the candidate's and the change."""
    if comparison is None:
        return {}
    names = [name for name in comparison.infos if name not in MEASURES]
    names += [name for name in MEASURES if name in comparison.measures]
    rows = summaries.comparison_metrics(comparison).rows
    return {
        name: [cell if isinstance(cell, Cell) else Cell(cell) for cell in row[:4]]
        for name, row in zip(names, rows, strict=True)
    }


def _count(verdict: Verdict, metric: str) -> str:
    """How many cases a mean is over, where that is not all."""
    if metric in MEASURES:
        return ""
    own, paired = verdict.run.summary_of(metric), verdict.comparison and verdict.comparison.metrics.get(metric)
    count = paired.paired if paired else own.scored
    return tr("{part:,} of {whole:,}", part=count, whole=own.total) if count != own.total else ""


def _metric_status(verdict: Verdict, metric: str, *, improved: bool) -> str:
    if failed := [each for each in _failures(verdict) if each.rule.metric == metric]:
        return _status(failed[0].status)
    if improved:
        return f"{_SIGNS['pass']} {tr('improved')}"
    statuses = {each.status for each in verdict.results if each.rule.metric == metric}
    if "pass" in statuses:
        return f"{_SIGNS['pass']} {tr('within range')}"
    return tr("no baseline") if "undecided" in statuses else tr("no limit")


def _where_to_look(verdict: Verdict, *, answers: bool) -> Iterator[str]:
    if not (verdict.comparison and verdict.failures):
        return
    if _is_regraded(verdict) and verdict.comparison.diagnosis:
        yield tr(
            "Both runs were graded by today's judge, the baseline for a second time. "
            "What follows compares their answers, and leaves out any shift in the judge."
        )
    yield from map(said, verdict.comparison.diagnosis.sentences(answers=answers))
    causes = [each for each in verdict.comparison.differences if each.kind not in ("commit", "package")]
    names = [
        f"{each.name} ({one_line(each.baseline, 40)} → {one_line(each.candidate, 40)})"
        if each.kind not in ("prompt", "file")
        else each.name
        for each in causes
    ]
    if names:
        yield tr("Changed since the baseline: {names}.", names=said(listed(names)))


def _notes(found: SuiteOutcome, verdict: Verdict) -> Iterator[str]:
    promoting = f"baseline promote {verdict.run.id}"
    yield from (said(each) for each in verdict.notices if each not in found.remarks and promoting not in each.en)
    yield from _lexical_notice(verdict)


def _lexical_notice(verdict: Verdict) -> Iterator[str]:
    if lexical := [name for name, info in verdict.run.metrics.items() if summaries.is_lexical(info)]:
        yield tr(
            "Lexical scores ({names}): the offline judge counts shared words, and cannot see a negation.",
            names=", ".join(lexical),
        )


@speaking()
def plain_text(outcome: Outcome) -> str:
    """What matters most comes first, since a chat service may cut the rest. No answer is quoted."""
    lines = [title(outcome), *(one_line(said(each), 2000) for each in (outcome.problem, outcome.skipped) if each)]
    for found in sorted(outcome.suites, key=lambda each: not each.needs_attention):
        conclusion, *more = conclusions(found)
        if len(outcome.suites) > 1:
            lines += ["", f"{_SIGNS[found.status]} {tr('suite {name}', name=found.suite)}: {_ending(found.status)}"]
        if found.verdict:
            more += [*_where_to_look(found.verdict, answers=False), *_lexical_notice(found.verdict)]
        lines += [one_line(conclusion, 2000), *(f"- {line}" for line in _few(more))]
        lines += [_facts(outcome, found, found.verdict)] if found.verdict else []
    return "\n".join(lines)
