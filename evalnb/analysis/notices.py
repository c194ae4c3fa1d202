"""What the numbers of a comparison leave out, in words."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from evalnb.analysis.deltas import PairedScores
from evalnb.analysis.pairing import Pairing, unpinned_notice
from evalnb.analysis.phrases import counted, listed, number
from evalnb.analysis.versions import unraised_version
from evalnb.records.wording import Text
from evalnb.runs.run import Run, run_names
from evalnb.runs.table import ScoreTable

if TYPE_CHECKING:
    from evalnb.analysis.comparison import Comparison

_GAPS = {
    "system_error": Text("system error", "系统出错"),
    "judge_error": Text("judge error", "评判出错"),
    "not_applicable": Text("not applicable", "不适用"),
    "missing": Text("not run", "未运行"),
    None: Text("never graded", "未评分"),
}

JUDGE_MOVED = Text(
    "Both runs hold the same answers, so what differs is the judge's noise or drift, not a change in the system.",
    "两次运行的回答完全相同，因此差异来自评判模型的噪声或漂移，而非系统的变化。",
)


def comparison_notices(comparison: "Comparison") -> list[Text]:
    """Everything that a reader should know beside the deltas."""
    baseline, candidate = comparison.baseline, comparison.candidate
    found = [*run_notices(baseline), *run_notices(candidate), *pairing_notices(comparison.pairing).values()]
    for metric in comparison.infos:
        scores = comparison.scores(metric)
        found += filter(None, (_lost_notice(scores), baseline_gap_notice(scores)))
    for run, name in zip((baseline, candidate), run_names([baseline, candidate]), strict=True):
        if own := [_with_mean(run, metric) for metric in run.metrics if metric not in comparison.infos]:
            names = listed(own)
            found.append(Text(f"Only {name} has {names.en}.", f"只有 {name} 含有指标 {names.zh}。"))
    return [*found, *filter(None, (unpinned_notice(baseline, candidate, comparison.infos), version_notice(comparison)))]


def _with_mean(run: Run, metric: str) -> str:
    """Else a metric that was renamed would hide its fall."""
    mean = run.summary_of(metric).mean
    return metric if mean is None else f"{metric} ({number(mean)})"


def version_notice(comparison: "Comparison") -> Text | None:
    """That the dataset was edited between the runs, and its version was not raised."""
    before, after = comparison.baseline.record, comparison.candidate.record
    return unraised_version(before.dataset, after.dataset) if before.suite == after.suite else None


def run_notices(run: Run) -> Iterator[Text]:
    """Why a run's scores may not be those of the system as it stands."""
    if run.record.status != "complete":
        why = f": {run.record.message.rstrip('.')}" if run.record.message else ""
        yield Text(f"Run {run.name} is incomplete{why}.", f"运行 {run.name} 未完成{why}。")
    if run.record.system.stale:
        files = listed(run.record.system.stale)
        yield Text(
            f"Run {run.name} used files that were edited after loading ({files.en}). Restart the kernel and rerun.",
            f"运行 {run.name} 所用的文件在加载后被修改过（{files.zh}）。请重启内核后重新运行。",
        )


def pairing_notices(pairing: Pairing) -> dict[str, Text]:
    """A sentence for each kind of unpaired case that there is."""
    retired = [f"{case} ({reason})" for case, reason in pairing.retired.items()]
    kinds: dict[str, tuple[Collection[str], str, str]] = {
        "missing": (pairing.missing, "The candidate lacks {} of the baseline", "候选运行缺少基线中的 {} 个用例"),
        "edited": (pairing.edited, "{} edited since the baseline, so not paired", "{} 个用例在基线之后被修改，未配对"),
        "moved": (
            pairing.moved,
            "The ids moved: the baseline has {} under another id",
            "用例 id 发生了变动：有 {} 个用例在基线中使用其他 id",
        ),
        "relabelled": (
            pairing.relabelled,
            "{} with another category or metadata than in the baseline, still paired",
            "{} 个用例的类别或元数据与基线不同，仍按原用例配对",
        ),
        "retired": (retired, "{} retired", "{} 个用例已停用"),
        "new": (pairing.new, "{} not in the baseline, so not paired", "{} 个新用例，未配对"),
    }
    return {
        kind: Text(
            f"{en.format(counted(len(cases)))}: {listed(cases).en}.", f"{zh.format(len(cases))}：{listed(cases).zh}。"
        )
        for kind, (cases, en, zh) in kinds.items()
        if cases
    }


def gaps_in_words(table: ScoreTable, cases: Collection[str]) -> Text:
    """Why some cases have no score, and which they are: `judge error: a, b`."""
    causes = Counter(table.gap(case) if case in table.outcomes else "missing" for case in cases).most_common()
    names = listed(cases)
    if len(causes) == 1:
        return Text(f"{_GAPS[causes[0][0]].en}: {names.en}", f"{_GAPS[causes[0][0]].zh}：{names.zh}")
    return Text(
        f"{', '.join(f'{count:,} {_GAPS[cause].en}' for cause, count in causes)}: {names.en}",
        f"{'、'.join(f'{count} 个{_GAPS[cause].zh}' for cause, count in causes)}：{names.zh}",
    )


def _lost_notice(scores: PairedScores) -> Text | None:
    if not (cases := scores.lost):
        return None
    name, why = scores.info.name, gaps_in_words(scores.after, cases)
    return Text(
        f"{name}: the candidate has no score for {counted(len(cases))} that the baseline scored ({why.en}).",
        f"{name}：有 {len(cases)} 个用例基线有分数而候选运行没有（{why.zh}）。",
    )


def baseline_gap_notice(scores: PairedScores) -> Text | None:
    """That the baseline failed to score some cases."""
    if not (cases := scores.baseline_gaps):
        return None
    name, why = scores.info.name, gaps_in_words(scores.before, cases)
    return Text(
        f"{name}: the baseline has no score for {counted(len(cases))}, left unpaired ({why.en}).",
        f"{name}：基线有 {len(cases)} 个用例没有分数，未配对（{why.zh}）。",
    )
