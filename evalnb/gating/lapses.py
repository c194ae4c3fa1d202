"""Failures that no rule sees: trials without a score inside cases that have one, and cases that pair with none."""

from collections.abc import Collection, Iterator, Sequence

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.distributions import beta_cdf
from evalnb.analysis.phrases import counted, listed
from evalnb.analysis.verdicts import RuleStatus
from evalnb.gating.checks import Check
from evalnb.gating.sentences import UNKNOWN_COST
from evalnb.gating.sequential import FALSE_BLOCKS
from evalnb.records import MEASURES
from evalnb.records.wording import Text, joined
from evalnb.runs.run import Run
from evalnb.runs.table import ScoreTable

MANY = 0.2
"""The share of a metric's trials beyond which those that are left no longer speak for the system."""
USUAL = 0.1
"""A rate of lapses that must not raise an alarm by bad luck."""


def lapses(checks: Sequence[Check], run: Run, comparison: Comparison | None) -> Iterator[tuple[RuleStatus, Text]]:
    """What to say of them, and the status that each sentence brings."""
    ruled = dict.fromkeys(each.rule.metric for each in checks if each.scored or each.gaps)
    if comparison:
        yield from _unpaired_errors([check for check in checks if check.rule.metric in ruled], comparison)
    if run.record.system_spend.cost is None and any(c.rule.metric == "cost" and c.state == "absent" for c in checks):
        yield "warn", joined([Text("The limit on cost was not checked.", "未检查成本限值。"), UNKNOWN_COST])
    for metric in ruled:
        table = run.table(metric)
        yield from _errors(table)
        if comparison and metric in comparison.infos and metric not in MEASURES:
            yield from _evasions(table, comparison.scores(metric).before, comparison.scores(metric).deltas)
    for metric in run.metrics:
        if metric not in ruled and (found := run.summary_of(metric)).judge_errors and not found.scored:
            yield "warn", Text(f"No answer could be graded on {metric}.", f"没有任何回答能在 {metric} 上评分。")


def _unpaired_errors(checks: Sequence[Check], comparison: Comparison) -> Iterator[tuple[RuleStatus, Text]]:
    """A rule on change passes over a new case, and one that did not apply in the baseline, even if it now crashes."""
    run, failed = comparison.candidate, set[str]()
    for metric in {check.rule.metric for check in checks} & comparison.infos.keys():
        table, seen = run.table(metric), set(comparison.scores(metric).baseline_gaps)
        seen.update(case for check in checks if check.rule.metric == metric for case in check.gaps)
        unscored = table.outcomes.keys() - table.means.keys() - seen
        failed.update(case for case in unscored if table.gap(case) in ("system_error", "judge_error"))
    if failed:
        count, names = len(failed), listed([case for case in run.keys if case in failed])
        yield (
            "undecided" if count > MANY * len(run.keys) else "warn",
            Text(
                f"{counted(count)} without a score in the baseline ended in an error: {names.en}.",
                f"{count} 个在基线中没有分数的用例出错：{names.zh}。",
            ),
        )


def _errors(table: ScoreTable) -> Iterator[tuple[RuleStatus, Text]]:
    scored = [trials for case, trials in table.outcomes.items() if len(trials) > 1 and case in table.means]
    if failed := sum(trials.count("system_error") + trials.count("judge_error") for trials in scored):
        name, total = table.info.name, _trials(table, table.means)
        yield (
            _status(failed, total, 0.0),
            Text(
                f"{name}: {failed:,} of the {total:,} trials of scored cases ended in an error, and are in no mean.",
                f"{name}：已评分用例的 {total} 次试验中有 {failed} 次出错，未计入均值。",
            ),
        )


def _evasions(after: ScoreTable, before: ScoreTable, paired: Collection[str]) -> Iterator[tuple[RuleStatus, Text]]:
    repeated = (trials for case, trials in after.outcomes.items() if len(trials) > 1 and case in paired)
    if not (count := sum(trials.count("not_applicable") for trials in repeated)):
        return
    old, name, total = before.outcomes, after.info.name, _trials(after, paired)
    expected = sum(len(after.outcomes[case]) * old[case].count("not_applicable") / len(old[case]) for case in paired)
    if count > expected:
        yield (
            _status(count, total, expected / total),
            Text(
                f"{name} did not apply to {count:,} of {total:,} trials, "
                f"against {expected / total:.0%} in the baseline.",
                f"{name} 在 {total} 次试验中有 {count} 次不适用，基线的比例为 {expected / total:.0%}。",
            ),
        )


def _trials(table: ScoreTable, cases: Collection[str]) -> int:
    return sum(len(table.outcomes[case]) for case in cases)


def _status(count: int, total: int, expected: float) -> RuleStatus:
    by_luck = beta_cdf(max(expected, USUAL), count, total - count + 1)  # the binomial chance of so many or more
    return "undecided" if count / total - expected > MANY and by_luck < FALSE_BLOCKS else "pass"
