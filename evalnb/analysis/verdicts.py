"""`verdict.json`: what a gate decided, as plain records that a comparison can show."""

from typing import Literal

import msgspec

from evalnb.project.root import shown
from evalnb.records import EvalnbError
from evalnb.records.wording import Text
from evalnb.runs.record import FORMAT_VERSION, VERDICT, Spend
from evalnb.runs.run import Run

VerdictStatus = Literal["pass", "warn", "block", "undecided"]
RuleStatus = Literal["pass", "warn", "block", "undecided", "skipped"]
EXIT_CODES: dict[str, int] = {"pass": 0, "warn": 0, "block": 1, "undecided": 2}


class Rule(msgspec.Struct, frozen=True):
    """One limit on one metric. `latency` is judged at its 95th percentile, every other metric at its mean."""

    metric: str
    kind: Literal["threshold", "max_delta", "max_case_delta"]
    limit: float
    """As written. For the two deltas only its size counts: how far the metric may move in its bad direction."""
    mode: Literal["block", "warn"] = "block"
    category: str | None = None
    reason: str | None = None
    """Why the team has this rule, in its own words."""


class FailingCase(msgspec.Struct, frozen=True, gc=False):
    """A case behind a rule's outcome. The values are means over trials; None where there is no score."""

    case_id: str
    baseline: float | None
    candidate: float | None
    delta: float | None


class RuleResult(msgspec.Struct, frozen=True):
    """What became of one rule."""

    rule: Rule
    status: RuleStatus
    sentence: Text
    """Names the metric, what was found and the limit. The rule's `reason` is not part of it."""
    observed: float | None = None
    """What was held against the limit: the candidate's mean, the delta, or the worst case's delta."""
    crossed: bool = False
    """The observed value is past the limit, whatever noise or missing scores made of that."""
    within_noise: bool = False
    """Crossed, but a rerun could explain it."""
    cases: list[FailingCase] = []
    """Worst first. For `max_case_delta` the cases past the limit; for a mean, those that pull it down; for a rule
    that missing scores leave undecided, those without a score. Empty when the rule passes."""
    visible_drop: float | None = None
    """The smallest worsening that these trials would have shown past the limit and clear of noise."""


class Drawn(msgspec.Struct, frozen=True):
    """The fresh trials that confirmation added to the candidate."""

    trials: int
    cases: int
    max_trials: int
    system_spend: Spend
    judge_spend: Spend
    cut_short: str | None
    sentence: Text
    """What was drawn and what it cost."""


class VerdictRecord(msgspec.Struct, frozen=True, kw_only=True):
    """A verdict without its runs."""

    format_version: int = FORMAT_VERSION
    status: VerdictStatus
    sentence: Text
    """The verdict and its main cause, to stand first in any view."""
    run_id: str
    baseline_id: str | None
    baseline_folder: str | None = None
    """The way from the run's folder to a baseline that lies in another store."""
    results: list[RuleResult]
    """In the order of the rules."""
    notices: list[Text] = []
    """All else that a reader must be told: missing, edited, retired and flaky cases, what was drawn, ..."""
    green: bool = False
    """Complete, decided and past no blocking limit, not even within noise: fit to promote automatically."""
    needs_baseline: bool = False
    """Undecided only because there is no baseline yet."""
    drawn: Drawn | None = None
    """None where the candidate could not be run again."""
    flaky: dict[str, list[str]] = {}
    """By ruled metric, the cases whose trials in one run span half the scale or more."""

    @property
    def exit_code(self) -> int:
        """0 for pass or warn, 1 for block, 2 for undecided."""
        return EXIT_CODES[self.status]

    @property
    def failures(self) -> list[RuleResult]:
        """The rules that did not pass: blocks, then undecided ones, then warnings."""
        return [each for status in ("block", "undecided", "warn") for each in self.results if each.status == status]


def stored_verdict(run: Run) -> VerdictRecord | None:
    """The verdict of the last gate on a run, if it has one."""
    path = run.folder / VERDICT
    if not path.is_file():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=VerdictRecord)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise EvalnbError(f"{shown(path)} is damaged ({error}). Write it anew with `evalnb gate {run.id}`.") from None
