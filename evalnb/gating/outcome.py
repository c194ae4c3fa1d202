"""What a pipeline found, for its comment, job summary, JUnit XML and alerts."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.verdicts import EXIT_CODES, VerdictStatus
from evalnb.gating.drift import system_moved
from evalnb.gating.verdict import Verdict
from evalnb.records.wording import Text
from evalnb.runs.record import Spend
from evalnb.runs.run import Run

_WORST_FIRST: tuple[VerdictStatus, ...] = ("block", "undecided", "warn", "pass")


@dataclass(kw_only=True)
class SuiteOutcome:
    """One suite in one pipeline. It has a verdict, a problem, or both."""

    suite: str
    runs: list[Run] = field(default_factory=list)
    """All that were paid for."""
    notebook: Path | None = None
    seconds: float = 0.0
    verdict: Verdict | None = None
    problem: Text | None = None
    """Why the verdict is missing, or cannot be relied on."""
    headline: Text | None = None
    """What to say before the verdict."""
    remarks: list[Text] = field(default_factory=list)
    """What the pipeline adds to the verdict's own notices. These are shown first."""
    last_green: Comparison | None = None
    first_baseline: bool = False
    drifted: bool = False

    @property
    def status(self) -> VerdictStatus:
        """The verdict's. Trouble leaves all but a block undecided; a first baseline has nothing to be undecided on."""
        if self.verdict is None or (self.problem and self.verdict.status != "block"):
            return "undecided"
        if self.first_baseline:
            return "warn" if any(result.status == "warn" for result in self.verdict.results) else "pass"
        return self.verdict.status

    @property
    def spend(self) -> Spend:
        """Of the system and the judge, over all its runs."""
        total = Spend()
        for spend in (side for run in self.runs for side in (run.record.system_spend, run.record.judge_spend)):
            total = total.plus(spend.usage, spend.cost)
        return total

    @property
    def needs_attention(self) -> bool:
        """Whether to tell the team. A warning that noise explains, or a floor that was never met, is no news."""
        return self.verdict is None or bool(EXIT_CODES[self.status]) or self.drifted or system_moved(self.verdict)


@dataclass(kw_only=True)
class Outcome:
    """One execution of a pipeline."""

    pipeline: str
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    suites: list[SuiteOutcome] = field(default_factory=list)
    problem: Text | None = None
    """What broke outside any suite."""
    skipped: Text | None = None
    """Why nothing needed evaluating."""
    link: str | None = None
    """The job's page."""

    @property
    def status(self) -> VerdictStatus:
        """The worst of its suites."""
        found = {each.status for each in self.suites} | {"undecided" if self.problem else "pass"}
        return next(status for status in _WORST_FIRST if status in found)

    @property
    def broken(self) -> bool:
        """Undecided because something went wrong, rather than for want of evidence."""
        return self.status == "undecided" and bool(self.problem or any(not each.verdict for each in self.suites))

    @property
    def needs_attention(self) -> bool:
        """Whether to send an alert."""
        return bool(self.problem) or any(each.needs_attention for each in self.suites)
