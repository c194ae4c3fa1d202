"""The monthly look at a dataset: which cases still earn their place, and what is missing."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from evalnb.analysis import fast_suite
from evalnb.analysis.case_records import CaseRecords
from evalnb.analysis.comparison import records_frame
from evalnb.analysis.phrases import counted, listed
from evalnb.analysis.repeats import near_repeats
from evalnb.analysis.review_scope import Scope, find_scope
from evalnb.analysis.study import Study
from evalnb.project.root import experiments_folder
from evalnb.records import Case, EvalnbError
from evalnb.records.trace import as_text
from evalnb.records.wording import Text
from evalnb.runs.table import CaseKey

if TYPE_CHECKING:
    import pandas as pd

FEWEST_RUNS = 3
"""Fewer runs cannot show that a case always does anything."""
THIN = 5
"""A category with fewer cases is thin."""
TOO_EASY = 0.8
"""A dataset is too easy when at least this share of its cases always passes."""

Finding = Literal["always_passes", "always_fails", "flips", "varies", "too_few_runs"]


class CaseReview(msgspec.Struct, frozen=True, gc=False):
    """One case over the reviewed runs. It passes a run when each of its metrics reaches the pass mark."""

    case_id: str
    category: str | None
    finding: Finding
    runs: int
    passes: int
    flips: int
    """Turns from passing to failing or back, without blocked and rejected runs."""
    split_runs: int
    """Runs in which some of its trials passed and some failed, likewise."""
    caught: int
    """Regressions in which it fell."""
    weakest_metric: str | None
    weakest_mean: float | None
    """That metric's mean over the runs, in its own units."""
    relative_cost: float
    """1 is the average case."""
    repeats: str | None
    """The earlier case that it nearly repeats."""
    likeness: float | None
    proposed: bool
    """It is in the proposed fast suite."""


class CategoryReview(msgspec.Struct, frozen=True):
    """How well one category is covered."""

    category: str | None
    cases: int
    always_pass: int
    proposed: int
    thin: bool


class Review(Study):
    """A dataset's cases over its recent runs. The lists of findings hold `CaseReview` records."""

    kind = "review"

    def __init__(self, scope: Scope, size: int, pass_mark: float) -> None:
        self.scope, self.size, self.pass_mark = scope, size, pass_mark
        keys = {case.id: CaseKey(case.id, case.content) for case in scope.cases}
        self._records = CaseRecords(keys, scope.runs(), scope.metrics, scope.scales, pass_mark, scope.refused)
        self.regressions, self._caught = self._records.regressions()
        """How many of the runs were worse than what stood before them."""
        self.cases = self._reviewed_cases()
        self._columns = {case: column for column, case in enumerate(keys)}

    def _reviewed_cases(self) -> list[CaseReview]:
        records, cases = self._records, self.scope.cases
        repeats = near_repeats(list(map(_asked, cases)))
        merit = fast_suite.merits(records, self._caught).tolist()
        earlier = {position: found[0] for position, found in repeats.items()}
        proposed = set(fast_suite.choose([case.category for case in cases], merit, earlier, self.size))
        runs, passes, split = (each.sum(axis=0).tolist() for each in (records.scored, records.passed, records.split))
        flips, caught, costs = records.flips().tolist(), self._caught.tolist(), records.relative_costs().tolist()
        weakest, lowest = records.weakest()
        return [
            CaseReview(
                *(case.id, case.category, _finding(runs[n], passes[n], flips[n], split[n])),
                *(runs[n], passes[n], flips[n], split[n], caught[n]),
                *(weakest[n], self._in_units(weakest[n], float(lowest[n])), costs[n]),
                cases[repeats[n][0]].id if n in repeats else None,
                repeats[n][1] if n in repeats else None,
                n in proposed,
            )
            for n, case in enumerate(cases)
        ]

    def _in_units(self, metric: str | None, share: float) -> float | None:
        return None if metric is None else round(self.scope.scales[metric].score(share), 5)

    @property
    def always_pass(self) -> list[CaseReview]:
        """Cases to make harder."""
        return [case for case in self.cases if case.finding == "always_passes"]

    @property
    def always_fail(self) -> list[CaseReview]:
        """Cases where either the case or the system is wrong."""
        return [case for case in self.cases if case.finding == "always_fails"]

    @property
    def flipping(self) -> list[CaseReview]:
        """Cases whose trials disagree, or that turned twice or more; the least steady first."""
        found = (case for case in self.cases if case.finding == "flips")
        return sorted(found, key=lambda case: -case.flips - case.split_runs)

    @property
    def near_repeats(self) -> list[CaseReview]:
        """Cases that nearly repeat an earlier one; the most alike first."""
        return sorted((case for case in self.cases if case.repeats), key=lambda case: -(case.likeness or 0))

    @cached_property
    def categories(self) -> list[CategoryReview]:
        """Smallest first. Cases without a category count as one, which is never thin."""
        sizes, easy, proposed = (
            Counter(case.category for case in cases)
            for cases in (self.cases, self.always_pass, (case for case in self.cases if case.proposed))
        )
        return [
            CategoryReview(name, size, easy[name], proposed[name], name is not None and size < THIN)
            for name, size in sorted(sizes.items(), key=lambda each: each[1])
        ]

    @property
    def thin_categories(self) -> list[str]:
        """Those with fewer than five cases."""
        return [each.category for each in self.categories if each.thin and each.category is not None]

    @property
    def judged(self) -> int:
        """How many cases have run often enough for a finding."""
        return sum(case.finding != "too_few_runs" for case in self.cases)

    @property
    def too_easy(self) -> bool:
        """Whether so many cases always pass that the dataset can show little. Most cases must have run."""
        return self.judged > len(self.cases) / 2 and len(self.always_pass) >= TOO_EASY * self.judged

    @property
    def fast_suite(self) -> list[str]:
        """The ids of the proposed fast suite, in dataset order."""
        return [case.case_id for case in self.cases if case.proposed]

    @property
    def fast_suite_yaml(self) -> str:
        """The proposal as a dataset file spells it."""
        import yaml

        suites = {"suites": {"fast": self.fast_suite}}
        return yaml.safe_dump(suites, allow_unicode=True, default_flow_style=None, width=100).rstrip()

    def outcomes(self, case_id: str) -> list[Literal["pass", "fail", "split"]]:
        """What became of a case in each run that scored it and was not blocked or rejected, oldest first."""
        column, records = self._columns[case_id], self._records
        return [
            "split" if records.split[row, column] else "pass" if records.passed[row, column] else "fail"
            for row in (records.scored[:, column] & ~records.refused).nonzero()[0]
        ]

    @property
    def notices(self) -> list[Text]:
        """An unraised version, and whatever the findings leave out."""
        found = list(self.scope.notices)
        if unlike := self._records.unlike:
            en = f"Left out for another judge or metric: {counted(unlike, 'run')}. Regrade with `evalnb grade RUN`."
            found.append(Text(en, f"{unlike} 次运行的评判或指标定义不同，未计入。可用 `evalnb grade` 重新评分后计入。"))
        if edited := sorted(self._records.edited):
            names = listed(edited)
            found.append(
                Text(f"Counted only since their last edit: {names.en}.", f"只统计最近一次修改之后的运行：{names.zh}。")
            )
        if self.judged and (young := [case.case_id for case in self.cases if case.finding == "too_few_runs"]):
            names = listed(young)
            en = f"Scored in fewer than {FEWEST_RUNS} runs, too few to judge: {names.en}."
            found.append(Text(en, f"有分数的运行不足 {FEWEST_RUNS} 次，暂不判断：{names.zh}。"))
        return found

    def to_frame(self) -> "pd.DataFrame":
        """A row a case: `case_id, category, finding, runs, passes, flips, caught, repeats, proposed, ...`."""
        return records_frame(CaseReview, self.cases)

    def to_data(self) -> dict[str, Any]:
        """The findings as lists of ids, then every category and case."""
        findings = {"always_pass": self.always_pass, "always_fail": self.always_fail, "flipping": self.flipping}
        return {
            "dataset": self.scope.cases.name,
            "version": self.scope.cases.version,
            "runs": [entry.id for entry in self.scope.entries],
            **{name: [case.case_id for case in cases] for name, cases in findings.items()},
            "near_repeats": [[case.repeats, case.case_id] for case in self.near_repeats],
            "thin_categories": self.thin_categories,
            "too_easy": self.too_easy,
            "unraised_version": self.scope.unraised_version,
            "fast_suite": self.fast_suite,
            "notices": self.notices,
            "categories": self.categories,
            "cases": self.cases,
        }


def _asked(case: Case) -> str:
    """A follow-up such as "Yes" repeats another only after like turns."""
    return " ".join([*(as_text(turn.get("content") or "") for turn in case.history), case.input])


def _finding(runs: int, passes: int, flips: int, split_runs: int) -> Finding:
    if flips > 1 or split_runs:
        return "flips"
    if runs < FEWEST_RUNS:
        return "too_few_runs"
    return "always_passes" if passes == runs else "varies" if passes else "always_fails"


def review(
    dataset: str | os.PathLike[str] | None = None,
    *,
    suite: str | None = None,
    metrics: str | Sequence[str] | None = None,
    last: int = 50,
    size: int = 20,
    pass_mark: float = 0.7,
    store: Path | None = None,
) -> Review:
    """Find the cases that always pass, always fail, flip or repeat, and propose a fast suite of `size` cases.

    `dataset` is a file or a dataset's name; by default that of the newest run. The `last` runs of each of its suites
    count, or only those of `suite`. A case passes when each of `metrics` reaches `pass_mark` of the way from the
    worst of its scale to the best.
    """
    if last < 1 or size < 1 or not 0 < pass_mark <= 1:
        raise EvalnbError("last and size must be 1 or more, and pass_mark a share of the scale: above 0, at most 1.")
    return Review(find_scope(Path(store or experiments_folder()), dataset, suite, metrics, last), size, pass_mark)
