"""A rule's finding in words."""

import math

from evalnb.analysis.notices import gaps_in_words
from evalnb.analysis.phrases import counted, listed, number, signed
from evalnb.gating.checks import Check
from evalnb.gating.sequential import AMPLE_BASELINE
from evalnb.records import MEASURES
from evalnb.records.wording import Text, joined
from evalnb.runs.run import Run

_OBSTACLES = {
    "absent": Text("Neither run has {name}.", "两次运行都没有 {name}。"),
    "no_cases": Text("This run has no case for {name}.", "本次运行没有适用于 {name} 的用例。"),
    "not_applicable": Text("{name} applies to no case.", "{name} 不适用于任何用例。"),
    "no_baseline": Text(
        "The limit on {name} needs a baseline, and there is none.", "{name} 的限值需要基线，但目前还没有基线。"
    ),
    "dropped": Text(
        "Only the baseline has {name}. Evaluate the candidate with it too.",
        "只有基线含有 {name}，请在候选运行中也评测该指标。",
    ),
    "added": Text(
        "The baseline lacks {name}. Add it with `evalnb grade`, or promote a run that has it.",
        "基线没有 {name}。请用 `evalnb grade` 补评，或将含有该指标的运行设为基线。",
    ),
    "unpaired": Text("No case has a score for {name} in both runs.", "没有任何用例在两次运行中都有 {name} 的分数。"),
    "unscored": Text("No case has a score for {name}.", "没有任何用例有 {name} 的分数。"),
}
_DOUBTS = {
    "noise": Text(
        "A rerun could change it as much, so this is not a block.", "但重跑本身就可能带来这样的波动，因此不拦截。"
    ),
    "thin": Text(
        "The baseline has too few trials to tell that from noise. "
        f"Evaluate the baseline's system again with trials={AMPLE_BASELINE} and promote that run.",
        f"基线的试验次数太少，无法与噪声区分。请用 trials={AMPLE_BASELINE} 重新评测基线系统，并将其设为基线。",
    ),
    "errors": Text(
        "Too many fresh trials ended without a score to settle it.", "追加的试验中有太多没有得到分数，无法判定。"
    ),
    "stopped": Text(
        "That is not settled, since drawing stopped before it could be.", "追加试验已提前停止，此项尚未判定。"
    ),
    "open": Text("Confirmation was cut short before it was settled.", "确认过程提前中止，尚未判定。"),
}
_NOTHING = Text("", "")
UNKNOWN_COST = Text(
    "An unknown cost is not zero: give the model's price in evalnb.yaml, or return Trace(cost=...).",
    "未知的成本不等于零：请在 evalnb.yaml 中给出模型价格，或返回 Trace(cost=...)。",
)


def rule_sentence(check: Check, run: Run) -> Text:
    """What was found, against which limit, and why that does or does not settle it."""
    name = _name(check)
    if obstacle := _OBSTACLES.get(check.state):
        found = Text(obstacle.en.format(name=name.en), obstacle.zh.format(name=name.zh))
    elif check.rule.kind == "max_case_delta":
        found = _cases(check, name)
    else:
        found = _threshold(check, name) if check.rule.kind == "threshold" else _delta(check, name)
    if check.state == "gaps" and not check.crossed and check.rule.kind == "max_delta":
        return _gaps(check, run, name)  # what the other cases scored would read as the verdict
    return joined([found, _gaps(check, run), _DOUBTS.get(check.state, _NOTHING)])


def _name(check: Check) -> Text:
    metric, category = check.rule.metric, check.rule.category
    name = Text(metric, metric)
    if check.rule.kind != "max_case_delta":
        name = {"latency": Text("p95 latency", "p95 延迟"), "cost": Text("cost per case", "单个用例成本")}.get(
            metric, name
        )
    return Text(f"{name.en} in {category}", f"{category} 类的 {name.zh}") if category else name


def _amount(check: Check, value: float, apart_from: float | None = None) -> str:
    text = number(value, apart_from=apart_from)
    return {"latency": f"{text} s", "cost": f"${text}"}.get(check.rule.metric, text)


def _threshold(check: Check, name: Text) -> Text:
    value, limit = check.observed or 0.0, check.rule.limit
    found, bar, total = _amount(check, value, limit), _amount(check, limit, value), check.scored + len(check.gaps)
    on = f"{check.scored:,} of {counted(total)}" if check.gaps else counted(total)
    en, zh = {
        (True, True): ("below the floor", "低于下限"),
        (True, False): ("not below the floor", "不低于下限"),
        (False, True): ("above the ceiling", "高于上限"),
        (False, False): ("not above the ceiling", "不高于上限"),
    }[check.higher_is_better, check.crossed]
    return Text(
        f"{name.en} is {found} on {on}, {en} of {bar}.", f"{name.zh} 为 {found}（{check.scored} 个用例），{zh} {bar}。"
    )


def _delta(check: Check, name: Text) -> Text:
    delta, limit, (before, after) = check.observed or 0.0, abs(check.rule.limit), check.levels
    start, end = _amount(check, before or 0.0, after), _amount(check, after or 0.0, before)
    if not delta:
        return Text(f"{name.en} is unchanged at {end}.", f"{name.zh} 没有变化，仍为 {end}。")
    size, allowed = _amount(check, abs(delta), limit), _amount(check, limit, abs(delta))
    if (delta > 0) == check.higher_is_better:
        return Text(
            f"{name.en} improved by {size} ({start} to {end}).", f"{name.zh} 改善了 {size}（{start} → {end}）。"
        )
    verb, against = _worsened(check), Text("more than", "超过") if check.crossed else Text("within", "未超过")
    return Text(
        f"{name.en} {verb.en} by {size} ({start} to {end}), {against.en} the {allowed} allowed.",
        f"{name.zh} {verb.zh}了 {size}（{start} → {end}），{against.zh}允许的 {allowed}。",
    )


def _cases(check: Check, name: Text) -> Text:
    verb, allowed = _worsened(check), _amount(check, abs(check.rule.limit))
    moves = [
        f"{case.case_id} ({_amount(check, case.baseline, case.candidate)} → "
        f"{_amount(check, case.candidate, case.baseline)})"
        for case in check.cases[:5]
        if case.baseline is not None and case.candidate is not None
    ]
    if not moves:
        if check.crossed:
            return Text(
                f"A case {verb.en} by more than {allowed} on {name.en}.",
                f"有用例的 {name.zh} {verb.zh}超过 {allowed}。",
            )
        which = Text("scored case", "已评分用例") if check.gaps else Text("case", "用例")
        return Text(
            f"No {which.en} {verb.en} by more than {allowed} on {name.en}.",
            f"没有{which.zh}的 {name.zh} {verb.zh}超过 {allowed}。",
        )
    cases = listed(moves, of=len(check.cases))
    return Text(
        f"{counted(len(check.cases))} {verb.en} by more than {allowed} on {name.en}: {cases.en}.",
        f"{len(check.cases)} 个用例的 {name.zh} {verb.zh}超过 {allowed}：{cases.zh}。",
    )


def _worsened(check: Check) -> Text:
    return Text("fell", "下降") if check.higher_is_better else Text("rose", "上升")


def _gaps(check: Check, run: Run, name: Text | None = None) -> Text:
    if not check.gaps:
        return _NOTHING
    count, why = len(check.gaps), gaps_in_words(run.table(check.rule.metric), check.gaps)
    of = Text(f" for {name.en}", f" {name.zh} 的") if name else _NOTHING
    en, zh = (
        f"{counted(count)} {'has' if count == 1 else 'have'} no score{of.en} ({why.en})",
        f"{count} 个用例没有{of.zh}分数（{why.zh}）",
    )
    if check.bounds and all(map(math.isfinite, check.bounds)):
        is_level = check.rule.kind == "threshold"
        low, high = map(number if is_level else signed, check.bounds)
        en += f", so {'it' if is_level else 'the change'} could be anywhere from {low} to {high}"
        zh += f"，因此{'实际值' if is_level else '变化'}可能在 {low} 至 {high} 之间"
    elif check.state == "gaps":
        en, zh = f"{en} and could be past the limit", f"{zh}，可能已超过限值"
    return joined([Text(f"{en}.", f"{zh}。"), _without_scale(check, run)])


def _without_scale(check: Check, run: Run) -> Text:
    metric = check.rule.metric
    if metric == "cost" and check.state == "gaps":
        return UNKNOWN_COST
    if metric in MEASURES or run.metrics[metric].scale or (check.bounds and all(map(math.isfinite, check.bounds))):
        return _NOTHING
    if check.state == "clear" and check.bounds:
        return Text(
            "The scale is not known, so a missing score was taken to be no better than the best of either run.",
            "分数范围未知，因此假定缺失的分数不优于两次运行中的最佳分数。",
        )
    if check.state != "gaps":
        return _NOTHING
    how = "scale=(LOW, HIGH)" if run.metrics[metric].pin else f"--scale {metric}=LOW-HIGH"
    return Text(f"The scale is not known. To bound the gap, give {how}.", f"分数范围未知。请用 {how} 指定。")
