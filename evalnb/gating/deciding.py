"""From the findings of all rules, and the state of the runs, to one verdict."""

from collections.abc import Iterator, Sequence

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.notices import JUDGE_MOVED, baseline_gap_notice, pairing_notices, run_notices, version_notice
from evalnb.analysis.pairing import unpinned_notice
from evalnb.analysis.phrases import counted, listed, number
from evalnb.analysis.trials import flaky_cases
from evalnb.analysis.verdicts import Drawn, Rule, RuleResult, RuleStatus, VerdictRecord, VerdictStatus
from evalnb.gating.checks import Check
from evalnb.gating.confirmation import final_checks
from evalnb.gating.lapses import lapses
from evalnb.gating.sentences import rule_sentence
from evalnb.records import MEASURES
from evalnb.records.wording import Text, joined
from evalnb.runs.run import Run

_OPENINGS: dict[VerdictStatus, Text] = {
    "block": Text("Blocked:", "已拦截："),
    "undecided": Text("Undecided:", "无法判定："),
    "warn": Text("Passed with a warning:", "通过，但有警告："),
    "pass": Text("Passed:", "通过："),
}
_SKIPPED = ("absent", "no_cases", "not_applicable")
Cause = tuple[RuleStatus, Text]


def decide(rules: Sequence[Rule], run: Run, comparison: Comparison | None, cautions: Sequence[Text]) -> VerdictRecord:
    """The verdict that the stored trials give. It draws nothing and writes nothing."""
    checks = final_checks(rules, run, comparison)
    results = [_result(each, run, comparison) for each in checks]
    general = [*_general_causes(run, comparison, results), *(("warn", caution) for caution in cautions)]
    general += lapses(checks, run, comparison)
    of_rules = [(r.status, r.sentence) for r, each in zip(results, checks, strict=True) if each.state != "no_baseline"]
    causes = [*general, *of_rules] if any(status == "undecided" for status, _ in general) else [*of_rules, *general]
    statuses = {status for status, _ in causes}
    lacks_baseline = any(each.state == "no_baseline" for each in checks)
    needs_baseline = lacks_baseline and not statuses & {"block", "undecided"}
    no_baseline = [_no_baseline(run, needs_baseline)] if lacks_baseline else []
    causes += [("undecided", sentence) for sentence in no_baseline]
    status: VerdictStatus = next((each for each in _OPENINGS if any(each == found for found, _ in causes)), "pass")
    reasons = list(dict.fromkeys(sentence for found, sentence in causes if found == status))
    drawn, flaky = _drawn(run), _flaky(checks, run, comparison)
    notices = [*(sentence for _, sentence in general), *no_baseline, *_remarks(checks, run, comparison, drawn, flaky)]
    return VerdictRecord(
        status=status,
        sentence=joined([_OPENINGS[status], _summary(status, reasons, comparison)]),
        run_id=run.id,
        baseline_id=comparison.baseline.id if comparison else None,
        results=results,
        notices=[notice for notice in notices if notice not in reasons[:1]],
        green=status in ("pass", "warn") and not any(r.crossed and r.rule.mode == "block" for r in results),
        needs_baseline=needs_baseline,
        drawn=drawn,
        flaky=flaky,
    )


def _result(check: Check, run: Run, comparison: Comparison | None) -> RuleResult:
    statuses: dict[str, RuleStatus] = {"held": "pass", "clear": check.rule.mode, "noise": "warn"}
    sentence = rule_sentence(check, run)
    if check.rule.mode == "warn":
        statuses |= {"thin": "warn", "stopped": "warn"}  # more trials would not change that
    if check.crossed and check.rule.kind != "threshold" and comparison and comparison.same_answers:
        statuses["clear"] = "undecided" if check.rule.mode == "block" else "warn"
        sentence = joined([sentence, JUDGE_MOVED])
    return RuleResult(
        check.rule,
        "skipped" if check.state in _SKIPPED else statuses.get(check.state, "undecided"),
        sentence,
        observed=check.observed,
        crossed=check.crossed,
        within_noise=check.state == "noise" or (check.state == "stopped" and check.rule.mode == "warn"),
        cases=check.cases,
        visible_drop=None if _is_blind(check, run) else check.visible_drop,
    )


def _general_causes(run: Run, comparison: Comparison | None, results: Sequence[RuleResult]) -> Iterator[Cause]:
    """What keeps a run from passing, whatever each rule says."""
    for notice in run_notices(run):
        yield "undecided", notice
    if all(result.status == "skipped" for result in results):
        names = listed(run.metrics)
        yield (
            "undecided",
            Text(
                f"No rule applies to this run. Add one on {names.en} to the rules.",
                f"没有适用于本次运行的规则。请为 {names.zh} 添加规则。",
            ),
        )
    if comparison:
        if not comparison.pairing.paired:
            yield (
                "undecided",
                Text("No case pairs with the baseline by id and content.", "没有任何用例能按 id 和内容与基线配对。"),
            )
        for kind, notice in pairing_notices(comparison.pairing).items():
            if kind in _TO_PAIR:
                yield "undecided", joined([notice, _TO_PAIR[kind]])
            else:
                yield "pass" if kind == "new" else "warn", notice


_TO_PAIR = {
    "missing": Text(
        "Run the whole suite, or retire cases with a reason, under `retired` in the dataset "
        "(from one suite only: `retired: {SUITE: {ID: why}}`).",
        "请运行完整的用例集，或在数据集的 retired（停用）中注明原因"
        "（仅移出一个用例集：`retired: {用例集: {id: 原因}}`）。",
    ),
    "moved": Text(
        "Give each case its old id back, and new cases new ids. A row without an id gets another when a second row "
        "asks the same question.",
        "请恢复各用例原来的 id，新用例使用新的 id。没有 id 的行在另一行出现相同问题时，其 id 也会改变。",
    ),
}


def _no_baseline(run: Run, is_fit: bool) -> Text:
    found = Text(
        "There is no baseline, so the rules on change were not checked.", "目前没有基线，因此未检查有关变化的规则。"
    )
    command = f"evalnb baseline promote {run.id}"
    advice = Text(f"To make this run the baseline: {command}", f"将本次运行设为基线：{command}")
    return joined([found, advice]) if is_fit else found


def _summary(status: VerdictStatus, reasons: Sequence[Text], comparison: Comparison | None) -> Text:
    return reasons[0] if status != "pass" and len(reasons) == 1 else _several(status, reasons, comparison)


def _several(status: VerdictStatus, reasons: Sequence[Text], comparison: Comparison | None) -> Text:
    if status == "pass":
        against = (
            Text(f" against {comparison.baseline.name}", f"与 {comparison.baseline.name} 相比，")
            if comparison
            else Text("", "")
        )
        return Text(f"every rule that applies holds{against.en}.", f"{against.zh}所有适用的规则均已满足。")
    more = len(reasons) - 1
    return joined([reasons[0], Text(f"({counted(more, 'more reason')}.)", f"（另有 {more} 项原因。）")])


def _drawn(run: Run) -> Drawn | None:
    if (record := run.record.confirmation) is None:
        return None
    table = run.table(next(iter(run.metrics), "latency"))
    extra = [count for outcomes in table.outcomes.values() if (count := len(outcomes) - run.record.trials) > 0]
    sentence = Text("No fresh trials were drawn.", "没有追加试验。")
    if extra:
        spend = record.system_spend.plus(record.judge_spend.usage, record.judge_spend.cost)
        cost = Text("", "")
        if spend.cost is None:
            cost = Text(", at a cost that is not known", "，成本未知")
        elif spend.cost:
            cost = Text(f", for ${number(spend.cost)}", f"，花费 ${number(spend.cost)}")
        sentence = Text(
            f"Drew {counted(sum(extra), 'fresh trial')} on {counted(len(extra))}{cost.en}.",
            f"为 {len(extra)} 个用例追加了 {sum(extra)} 次试验{cost.zh}。",
        )
    if record.cut_short:
        sentence = joined([sentence, Text(f"Cut short: {record.cut_short}", f"确认提前中止：{record.cut_short}")])
    return Drawn(
        sum(extra), len(extra), record.max_trials, record.system_spend, record.judge_spend, record.cut_short, sentence
    )


def _flaky(checks: Sequence[Check], run: Run, comparison: Comparison | None) -> dict[str, list[str]]:
    found = {}
    for metric in dict.fromkeys(
        each.rule.metric for each in checks if each.scored and each.rule.metric not in MEASURES
    ):
        runs = [each for each in (comparison.runs if comparison else [run]) if metric in each.metrics]
        flaky = {case for each in runs for case in flaky_cases(each.table(metric))}
        if cases := [case for case in run.keys if case in flaky]:
            found[metric] = cases
    return found


def _remarks(
    checks: Sequence[Check], run: Run, comparison: Comparison | None, drawn: Drawn | None, flaky: dict[str, list[str]]
) -> Iterator[Text]:
    """What a reader should know, though it changes nothing."""
    if drawn and (drawn.trials or drawn.cut_short):
        yield drawn.sentence
    for metric, cases in flaky.items():
        names = listed(cases)
        yield Text(f"Flaky on {metric}: {names.en}.", f"{metric} 上不稳定的用例：{names.zh}。")
    blurred = [each for each in checks if each.visible_drop and each.state != "clear" and _is_blurred(each)]
    if blind := dict.fromkeys(each.rule.metric for each in blurred if _is_blind(each, run)):
        names = listed(blind)
        yield Text(
            f"These trials are too few for some rules on {names.en} to see any drop reliably.",
            f"试验次数太少，{names.zh} 上的部分规则无法可靠地发现任何退步。",
        )
    if sights := [_sight(each) for each in blurred if not _is_blind(each, run)]:
        yield Text(
            f"The smallest drop that this gate could reliably have seen: {'; '.join(each.en for each in sights)}.",
            f"本次门禁能可靠发现的最小退步：{'；'.join(each.zh for each in sights)}。",
        )
    if comparison:
        ruled = {each.rule.metric: info for each in checks if (info := comparison.infos.get(each.rule.metric))}
        found = [baseline_gap_notice(comparison.scores(metric)) for metric in ruled]
        found.append(version_notice(comparison))
        yield from filter(None, [*found, unpinned_notice(comparison.baseline, comparison.candidate, ruled)])
        yield from run_notices(comparison.baseline)
    if drawn is None and any(each.state == "clear" and each.visible_drop is None for each in checks):
        yield Text(
            "The candidate has one trial a case and cannot be run again, so the rules were applied literally.",
            "候选运行的每个用例只有一次试验且无法重跑，因此按规则字面判定。",
        )


def _is_blind(check: Check, run: Run) -> bool:
    """Whether noise would hide even a drop across the whole scale."""
    scale = info.scale if (info := run.metrics.get(check.rule.metric)) else None
    return scale is not None and (check.visible_drop or 0.0) > scale[1] - scale[0]


def _is_blurred(check: Check) -> bool:
    """Whether noise hides drops just past a blocking limit."""
    limit = 0.0 if check.rule.kind == "threshold" else abs(check.rule.limit)
    return check.rule.mode == "block" and (check.visible_drop or 0.0) > limit + 1e-9


def _sight(check: Check) -> Text:
    size, rule = number(check.visible_drop or 0.0), check.rule
    name = f"{rule.metric} ({rule.category})" if rule.category else rule.metric
    return {
        "threshold": Text(f"{size} past the threshold on {name}", f"{name} 越过阈值 {size}"),
        "max_delta": Text(f"{size} in the mean of {name}", f"{name} 的均值 {size}"),
        "max_case_delta": Text(f"{size} in one case's {name}", f"单个用例的 {name} {size}"),
    }[rule.kind]
