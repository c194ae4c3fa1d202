"""One metric's outcomes in one run, without any text."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, repeat

import msgspec

from evalnb.records import MetricInfo, Status
from evalnb.runs.record import MetricSummary

SLOWEST = 0.05
"""The share of calls beyond the 95th percentile."""

Outcome = float | Status | None
"""A trial's value, or why it has none, or None where it never ran."""


class CaseKey(msgspec.Struct, frozen=True, gc=False):
    """What pairing needs of a stored case."""

    id: str
    content: str = ""
    """`Case.content` when it was stored; empty where only an id is known."""
    metadata_content: str = ""
    """A fingerprint of its metadata, which systems and metrics may read; empty without any."""
    category: str | None = None
    group: str | None = None


class ScoreTable:
    """`outcomes[case_id][trial]`, for every case of the run in dataset order."""

    def __init__(self, info: MetricInfo, case_ids: Collection[str]) -> None:
        self.info = info
        self.outcomes: dict[str, list[Outcome]] = {case_id: [] for case_id in case_ids}
        self._means: dict[str, float] | None = None

    def put(self, case_id: str, trial: int, outcome: Outcome) -> bool:
        """Record an outcome, and say whether it replaced one."""
        self._means = None
        trials = self.outcomes[case_id]
        if trial >= len(trials):
            if trial > len(trials):
                trials += [None] * (trial - len(trials))
            trials.append(outcome)
            return False
        replaced, trials[trial] = trials[trial], outcome
        return replaced is not None

    def outcome(self, case_id: str, trial: int) -> Outcome:
        """What became of one trial."""
        trials = self.outcomes[case_id]
        return trials[trial] if trial < len(trials) else None

    def values(self, case_id: str) -> list[float]:
        """A case's scored trials, in order."""
        return _scored(self.outcomes[case_id])

    @property
    def means(self) -> dict[str, float]:
        """The mean of each case that has a scored trial."""
        if self._means is None:
            self._means = {case: mean(values) for case, trials in self.outcomes.items() if (values := _scored(trials))}
        return self._means

    def gap(self, case_id: str) -> Status | None:
        """Why a case has no mean; None where it never ran. An error outranks `not_applicable`."""
        reasons: tuple[Status, ...] = ("system_error", "judge_error", "not_applicable")
        return next((reason for reason in reasons if reason in self.outcomes[case_id]), None)

    def category_means(self, keys: Mapping[str, CaseKey]) -> dict[str, float]:
        """The mean over the scored cases of each category."""
        by_category = defaultdict(list)
        for case_id, value in self.means.items():
            if (category := keys[case_id].category) is not None:
                by_category[category].append(value)
        return {category: mean(values) for category, values in by_category.items()}

    def summary(self) -> MetricSummary:
        """The mean with its counts, spread and bounds."""
        means = self.means
        values, scored, total = list(means.values()), len(means), len(self.outcomes)
        gaps = Counter(self.gap(case_id) for case_id in self.outcomes if case_id not in means)
        centre = mean(values) if values else None
        sd = math.dist(values, [centre] * scored) / math.sqrt(scored - 1) if centre is not None and scored > 1 else None
        unknown = total - scored - gaps["not_applicable"]
        bounds = [centre, centre]
        if unknown:
            bounds = [mean(values + [end] * unknown) for end in self.info.scale] if self.info.scale else [None, None]
        spread = list(map(self.values, means)) if self.info.name == "latency" else [values]
        worst_case = (min if self.info.higher_is_better else max)(means, key=means.__getitem__, default=None)
        return MetricSummary(
            mean=centre,
            sd=sd,
            se=None if sd is None else sd / math.sqrt(scored),
            scored=scored,
            total=total,
            not_applicable=gaps["not_applicable"],
            system_errors=gaps["system_error"],
            judge_errors=gaps["judge_error"],
            trials=sum(isinstance(outcome, float) for trials in self.outcomes.values() for outcome in trials),
            lowest_possible=bounds[0],
            highest_possible=bounds[1],
            p95=p95(spread) if values else None,
            worst_case=worst_case,
            worst=None if worst_case is None else means[worst_case],
        )


def _scored(trials: list[Outcome]) -> list[float]:
    return [outcome for outcome in trials if isinstance(outcome, float)]


def mean(values: Sequence[float]) -> float:
    """The mean, the same in any order, and exact where all values are equal."""
    if values.count(values[0]) == len(values):
        return values[0]
    return math.fsum(values) / len(values)


def p95(cases: Sequence[Sequence[float]]) -> float:
    """The 95th percentile over all trials, each case weighing the same. A mean per case would hide its slow calls.

    It is the least value that 95% of the calls keep to. Interpolating would make it depend on the number of trials.
    """
    weighted: Iterator[tuple[float, float]]
    if len(set(map(len, cases))) == 1:  # sorting bare numbers is several times faster
        weighted = zip(sorted(chain.from_iterable(cases), reverse=True), repeat(1 / len(cases[0])))
    else:
        weighted = iter(sorted(((value, 1 / len(trials)) for trials in cases for value in trials), reverse=True))
    left = SLOWEST * len(cases)
    return next(value for value, weight in weighted if (left := left - weight) < -1e-7)
