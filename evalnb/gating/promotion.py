"""When a run on the main branch should replace its suite's baseline."""

from datetime import UTC, datetime

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.phrases import listed, number, signed
from evalnb.gating.verdict import Verdict
from evalnb.project.config import BaselineConfig
from evalnb.records import MEASURES
from evalnb.records.wording import Text
from evalnb.runs.baselines import Promotion, objection
from evalnb.runs.table import mean


class Decision(msgspec.Struct, frozen=True):
    """Whether to promote a run. `reason` is a clause."""

    promote: bool
    reason: Text


def due(current: Promotion | None, policy: BaselineConfig) -> Text | None:
    """Why any green run would become the baseline, if it would. Age counts from the promotion."""
    if current is None:
        return Text("the suite had no baseline", "该用例集此前没有基线")
    if (datetime.now(UTC) - current.promoted).total_seconds() > policy.max_age_days * 86_400:
        days = f"{policy.max_age_days:g}"
        return Text(f"the baseline was over {days} days old", f"原基线已超过 {days} 天")
    return None


def decide_promotion(verdict: Verdict, policy: BaselineConfig, reason: Text | None) -> Decision:
    """Promote a green run that there is a `reason` for, or that is enough of an improvement."""
    if unfit := _unfit(verdict):
        return Decision(False, unfit)
    if reason:
        return Decision(True, reason)
    gain = improvement(verdict.comparison) if verdict.comparison else None
    if gain is None:
        return Decision(False, Text("no metric can be put on a scale of 0-1", "没有可折算到 0-1 的指标"))
    needed = number(policy.min_improvement)
    if gain > policy.min_improvement + 1e-9:
        size = number(gain, apart_from=policy.min_improvement)
        return Decision(True, Text(f"the metrics improved by {size} on average", f"各项指标平均提升了 {size}"))
    return Decision(
        False,
        Text(
            f"the metrics moved by {signed(gain)} on average, and a new baseline takes more than +{needed}",
            f"各项指标平均变化 {signed(gain)}，而更新基线需要提升超过 {needed}",
        ),
    )


def improvement(comparison: Comparison) -> float | None:
    """The mean change of the metrics, each scaled to 0-1 and signed by its direction. Unbounded ones do not count."""
    gains = [
        (found.delta if found.higher_is_better else -found.delta) / (found.scale[1] - found.scale[0])
        for found in comparison.metrics.values()
        if found.scale and found.delta is not None
    ]
    return mean(gains) if gains else None


def _unfit(verdict: Verdict) -> Text | None:
    crossed = any(result.crossed and result.rule.mode == "block" for result in verdict.results)
    if verdict.status == "block":
        return Text("the run is blocked", "本次运行已被拦截")
    if verdict.status == "undecided" and not verdict.needs_baseline:
        return Text("the run is undecided", "本次运行无法判定")
    if crossed:
        return Text(
            "the run is past a blocking limit, if only within noise", "本次运行越过了拦截限值，尽管仍在噪声范围内"
        )
    if problem := objection(verdict.run):
        return Text(f"the run {problem}", f"本次运行不能作为基线（{problem}）")
    # A case that a baseline failed to score is guarded by no later gate.
    summaries = {metric: verdict.run.summary_of(metric) for metric in verdict.run.metrics if metric not in MEASURES}
    if gaps := [metric for metric, each in summaries.items() if each.scored + each.not_applicable < each.total]:
        names = listed(gaps)
        return Text(f"errors left cases without a score for {names.en}", f"有用例因出错而没有 {names.zh} 的分数")
    return None
