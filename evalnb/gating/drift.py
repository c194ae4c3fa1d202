"""What moved while nobody changed anything: the system, the judge, or neither.

The baseline's frozen answers are graded again. Their two gradings differ only by the judge, and tonight's answers
differ from the second grading only by the system.
"""

from collections.abc import Iterator, Sequence

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.deltas import difference, level
from evalnb.analysis.pairing import pin_difference
from evalnb.analysis.phrases import counted, listed, number
from evalnb.analysis.statistics import sign_test
from evalnb.analysis.verdicts import Rule
from evalnb.gating.verdict import Verdict
from evalnb.records import MEASURES
from evalnb.records.wording import Text
from evalnb.runs.run import Run
from evalnb.runs.table import mean

FALSE_ALARMS = 0.01
"""The chance that the sign test blames an unchanged judge on one night, over all metrics."""
SMALLEST_SHIFT = 0.02
"""Of a metric's scale."""


class Shift(msgspec.Struct, frozen=True):
    """One metric's mean over the same answers, as first graded and as graded now."""

    metric: str
    before: float
    after: float
    answers: int

    @property
    def sentence(self) -> Text:
        """The shift in words."""
        before, after = number(self.before, apart_from=self.after), number(self.after, apart_from=self.before)
        return Text(
            f"The baseline's {counted(self.answers, 'frozen answer')} now score {after} on {self.metric}, "
            f"where they scored {before}.",
            f"基线中 {self.answers} 个固定回答的 {self.metric} 原为 {before}，现在被评为 {after}。",
        )


def judge_shifts(baseline: Run, regraded: Run) -> list[Shift]:
    """The metrics on which the same answers score otherwise than a second grading would by chance."""
    metrics = [
        name
        for name, info in regraded.metrics.items()
        if name not in MEASURES and name in baseline.metrics and baseline.metrics[name].scale == info.scale
    ]
    found = (_shift(baseline, regraded, metric, FALSE_ALARMS / len(metrics)) for metric in metrics)
    return [shift for shift in found if shift]


def _shift(baseline: Run, regraded: Run, metric: str, chance: float) -> Shift | None:
    first, second = baseline.table(metric).outcomes, regraded.table(metric).outcomes
    cases = (zip(first[case], second[case], strict=False) for case in first)
    graded = [[(old, new) for old, new in case if isinstance(old, float) and isinstance(new, float)] for case in cases]
    if not (graded := [case for case in graded if case]):
        return None
    before, after = (mean([mean([pair[side] for pair in case]) for case in graded]) for side in (0, 1))
    seen = regraded.metrics[metric].scale or [value for case in graded for pair in case for value in pair]
    span = max(seen) - min(seen)
    by_case = [[new - old for old, new in case] for case in graded]
    moves = [move for case in by_case for move in case]
    # Under an unchanged judge either grading of an answer is as likely to be the higher.
    lopsided = sign_test(sum(move < 0 for move in moves), sum(move > 0 for move in moves)) < chance
    broad = (lopsided or _all_past(moves, 0, at_least=4)) and abs(after - before) > SMALLEST_SHIFT * span
    if broad or any(_all_past(case, span / 2, at_least=5) for case in by_case):
        return Shift(metric, before, after, len(moves))
    return None


def _all_past(moves: Sequence[float], size: float, *, at_least: int) -> bool:
    """For samples too small for the sign test ever to speak."""
    return len(moves) >= at_least and (min(moves) > size or max(moves) < -size)


def system_moved(verdict: Verdict) -> bool:
    """Whether the run fell past a limit, clear of noise. A floor that the baseline misses too is no fall."""
    clear = (each for each in verdict.failures if each.crossed and not each.within_noise and each.status != "undecided")
    return any(each.rule.kind != "threshold" or _baseline_holds(each.rule, verdict.comparison) for each in clear)


def _baseline_holds(floor: Rule, comparison: Comparison | None) -> bool:
    if comparison is None or floor.metric not in MEASURES | comparison.infos:
        return False
    scores = comparison.scores(floor.metric)
    cases = [case for case in scores.deltas if floor.category in (None, scores.keys[case].category)]
    return bool(cases) and scores.sign * difference(floor.limit, level(scores.before, cases)) >= 0


def attribution(verdict: Verdict, shifts: Sequence[Shift] | None) -> Text:
    """What moved, in a sentence. `shifts` is None where the baseline's answers could not be graded again."""
    system = system_moved(verdict)
    if shifts is None:
        return Text(
            "The baseline's answers could not be graded again, so the system and the judge cannot be told apart.",
            "无法重新评判基线的回答，因此不能区分是系统还是评判模型发生了变化。",
        )
    if system and shifts:
        return Text("Both the system and the judge moved.", "系统和评判模型都发生了变化。")
    if system:
        return Text("The system moved, and the judge did not.", "系统发生了变化，评判模型没有变化。")
    if verdict.status == "undecided":
        judge = Text("moved", "发生了变化") if shifts else Text("did not move", "没有变化")
        return Text(
            f"The judge {judge.en}; whether the system did is undecided.", f"评判模型{judge.zh}；系统是否变化无法判定。"
        )
    if shifts:
        return Text("The judge moved, and the system did not.", "评判模型发生了变化，系统没有变化。")
    return Text(
        "Neither the system nor the judge moved by more than the limits and noise allow.",
        "系统和评判模型的变化都没有超出限值与噪声范围。",
    )


def model_changes(earlier: Run, run: Run, since: Text) -> Iterator[Text]:
    """That the provider names another model than it did for `earlier`."""
    sides = {
        Text("system", "系统"): [each.record.system.answered_by for each in (earlier, run)],
        Text("judge", "评判模型"): [_judges(each) for each in (earlier, run)],
    }
    for side, (before, after) in sides.items():
        if before and after and before != after:
            old, new = listed(before), listed(after)
            yield Text(
                f"The provider says that {new.en} answered for the {side.en}; in {since.en} it was {old.en}.",
                f"服务商返回的{side.zh}版本现为 {new.zh}，{since.zh}中为 {old.zh}。",
            )


def _judges(run: Run) -> list[str]:
    return sorted({model for info in run.metrics.values() if info.pin for model in info.pin.answered_by})


def package_changes(earlier: Run, run: Run, most: int = 30) -> Text | None:
    """The installed packages that differ from those of the last green run."""
    before, after = earlier.record.packages, run.record.packages
    names = [name for name in sorted(before | after) if before.get(name) != after.get(name)]
    if not (before and names):
        return None
    changes = [f"{name} {before.get(name, '–')} → {after.get(name, '–')}" for name in names[:most]]
    changes += ["…"] * (len(names) > most)
    return Text(
        f"{counted(len(names), 'package')} changed since the last green run: {', '.join(changes)}.",
        f"自上次通过的运行以来有 {len(names)} 个软件包发生变化：{'、'.join(changes)}。",
    )


def graded_alike(earlier: Run, run: Run) -> bool:
    """Whether the two runs' scores may be compared."""
    shared = earlier.metrics.keys() & run.metrics.keys()
    return not any(pin_difference(earlier.metrics[name], run.metrics[name]) for name in shared)
