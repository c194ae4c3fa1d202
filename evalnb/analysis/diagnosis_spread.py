"""Which cases got worse, and whether the drop is broad or sits in a few of them. Reads no answer."""

from collections import Counter, defaultdict
from itertools import accumulate
from typing import Literal, NamedTuple

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.deltas import PairedScores
from evalnb.analysis.evidence_listing import graded_metrics
from evalnb.analysis.phrases import counted, listed
from evalnb.records.wording import Text

Shape = Literal["broad", "few", "category", "both_ways"]

_BULK = 0.75


class Spread(NamedTuple):
    """How a drop lies over the cases."""

    shape: Shape
    sentence: Text
    category: str | None = None


class Movers(NamedTuple):
    """The cases that got worse on balance and those that got better, each the furthest first."""

    worse: list[str]
    better: list[str]
    mixed: list[str]
    """Those that fell on some metric, though not on balance. They are listed as worse, but prove nothing."""


def movers(comparison: Comparison) -> Movers:
    """The metrics whose mean fell decide the balance, and the rest only where those are level.

    A new error is the furthest fall.
    """
    fell: dict[str, None] = {}
    fallen: dict[str, float] = defaultdict(float)
    rest: dict[str, float] = defaultdict(float)
    for scores in map(comparison.scores, graded_metrics(comparison.infos)):
        net = fallen if scores.overall.direction == "worse" or scores.lost else rest
        for case, delta in scores.deltas.items():
            if delta:
                net[case] += scores.sign * delta / (scores.span or 1)
            if scores.sign * delta < 0:
                fell[case] = None
        for case in scores.lost:
            net[case] -= scores.after.gap(case) in ("system_error", "not_applicable")
        for case in scores.baseline_gaps:
            net[case] += scores.before.gap(case) == "system_error" and case in scores.after.means
    gains = {case: gain for case in {**fallen, **rest} if (gain := fallen.get(case) or rest.get(case))}
    ranked = sorted(gains, key=lambda case: -abs(gains[case]))
    return Movers(
        [case for case in ranked if gains[case] < 0],
        [case for case in ranked if gains[case] > 0],
        [case for case in fell if gains.get(case, 0) >= 0],
    )


def spread_of(scores: PairedScores) -> Spread | None:
    """Where one metric's fall lies; None where no case fell, or there is only one case."""
    found = scores.overall
    falls = {case: -scores.sign * delta for case, delta in scores.deltas.items() if scores.sign * delta < 0}
    if not falls or found.paired < 2:
        return None
    name, total = found.metric, sum(falls.values())
    if found.direction != "worse" or (found.improved * 2 >= found.regressed and not _is_clear(scores)):
        return Spread(
            "both_ways",
            Text(
                f"{name} moved both ways: {counted(found.regressed)} got worse and {found.improved:,} better.",
                f"{name} 有升有降：{found.regressed} 个用例变差，{found.improved} 个变好。",
            ),
        )
    worst = sorted(falls, key=falls.__getitem__, reverse=True)
    sums = enumerate(accumulate(falls[case] for case in worst), 1)
    count, part = next((n, reached) for n, reached in sums if reached >= _BULK * total * (1 - 1e-9))
    if count > 1 and (category := _in_one_category(scores, falls)):
        return category
    even = count > len(worst) / 2
    if (len(worst) if even else count) > max(1, found.paired / 4):
        return Spread(
            "broad",
            Text(
                f"The drop in {name} is broad: {found.regressed:,} of {counted(found.paired)} fell.",
                f"{name} 的下降是普遍的：{found.paired} 个用例中有 {found.regressed} 个下降。",
            ),
        )
    if even or len(worst) <= min(5, found.paired / 4):
        count, part = len(worst), total
    return Spread("few", _few(name, worst[:count], part / total, found.regressed, found.paired))


def _is_clear(scores: PairedScores) -> bool:
    found = scores.overall
    return found.general or (found.regressed > found.improved and (found.p_value or 0) < 0.05)


def _few(name: str, cases: list[str], share: float, fell: int, paired: int) -> Text:
    names = listed(cases)
    if len(cases) == fell:
        return Text(
            f"The drop in {name} sits in {fell:,} of {counted(paired)}: {names.en}.",
            f"{name} 的下降集中在 {paired} 个用例中的 {fell} 个：{names.zh}。",
        )
    return Text(
        f"{name} fell in {fell:,} of {counted(paired)}, "
        f"but {share:.0%} of the drop sits in {len(cases):,}: {names.en}.",
        f"{name} 在 {paired} 个用例中的 {fell} 个下降，但 {share:.0%} 的降幅集中在 {len(cases)} 个用例：{names.zh}。",
    )


def _in_one_category(scores: PairedScores, falls: dict[str, float]) -> Spread | None:
    by_category: dict[str | None, float] = defaultdict(float)
    for case, fall in falls.items():
        by_category[scores.keys[case].category] += fall
    category = max(by_category, key=by_category.__getitem__)
    share = by_category[category] / sum(falls.values())
    size, paired = Counter(scores.keys[case].category for case in scores.deltas)[category], len(scores.deltas)
    fell = sum(scores.keys[case].category == category for case in falls)
    if category is None or fell < 3 or share < _BULK or share < 1.5 * size / paired:
        return None
    name = scores.info.name
    sentence = Text(
        f"{share:.0%} of the drop in {name} sits in the category {category}, where {fell:,} of {counted(size)} fell.",
        f"{name} 的降幅有 {share:.0%} 集中在类别 {category}，该类别 {size} 个用例中有 {fell} 个下降。",
    )
    return Spread("category", sentence, category)
