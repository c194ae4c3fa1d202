"""`run.json`, and the names of the files beside it."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from evalnb.project.root import shown
from evalnb.records import EvalnbError, MetricInfo, Usage

FORMAT_VERSION = 1
WHOLE_DATASET = "full"
"""The suite of a run that names none."""

RECORD = "run.json"
CASES = "cases.jsonl"
TRACES = "traces.jsonl"
SCORES = "scores.jsonl"
MEASUREMENTS = "measures.jsonl"
FILES = "files.jsonl"
STATE = "state.json"
VERDICT = "verdict.json"
NOTEBOOK = "notebook.ipynb"
REPORT = "report.html"
LOCK = ".lock"
KEPT_IGNORES = f"{LOCK}\n"
"""The `.gitignore` of a run that was kept, whatever was decided of it later."""


class DatasetInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """The cases that a run was given."""

    count: int
    fingerprint: str
    name: str | None = None
    version: str | None = None
    path: str | None = None
    partial: bool = False
    """Only some cases of the suite were chosen."""
    retired: dict[str, str] = {}


class SystemInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    """The system under test."""

    name: str
    settings: dict[str, Any] = {}
    """What a `Model` says of itself: model, system prompt, tools, sampling settings."""
    answered_by: list[str] = []
    stale: list[str] = []
    """Files that were edited after this process imported or loaded them."""


class GitInfo(msgspec.Struct, frozen=True):
    """The checkout that a run was made in. `dirty` ignores the experiments folder."""

    commit: str | None
    branch: str | None
    dirty: bool


class MetricSummary(msgspec.Struct, frozen=True):
    """One metric over one run. The unit is the case, whose value is the mean of its scored trials."""

    mean: float | None
    sd: float | None
    se: float | None
    scored: int
    total: int
    not_applicable: int
    system_errors: int
    judge_errors: int
    """With `scored` and the two above, these count cases; the rest of `total` never ran."""
    trials: int
    """Scored trials over all cases."""
    lowest_possible: float | None
    highest_possible: float | None
    """The mean if each case without a score had the scale's least or greatest value; None without a scale."""
    p95: float | None
    worst_case: str | None
    worst: float | None


class Spend(msgspec.Struct, frozen=True):
    """Tokens and US dollars. The cost is None when any call's price is unknown."""

    usage: Usage = Usage()
    cost: float | None = 0.0

    def plus(self, usage: Usage | None, cost: float | None) -> "Spend":
        """This and some more calls."""
        total = None if self.cost is None or cost is None else self.cost + cost
        return Spend(self.usage + usage if usage else self.usage, total)


class Confirmation(msgspec.Struct, frozen=True):
    """That a gate could draw fresh trials for a run, and what it spent. Each drawn record is marked too."""

    max_trials: int
    cut_short: str | None = None
    """Why drawing ended before the gate was done with it."""
    system_spend: Spend = Spend()
    judge_spend: Spend = Spend()


class RunHeader(msgspec.Struct, frozen=True, kw_only=True):
    """The part of `run.json` that is enough to find a run."""

    format_version: int
    id: str
    name: str
    created: datetime
    suite: str = WHOLE_DATASET
    status: Literal["incomplete", "complete"] = "incomplete"


class RunRecord(RunHeader, frozen=True, kw_only=True):
    """All of `run.json`."""

    message: str | None = None
    """Why the run is incomplete."""
    kind: Literal["evaluated", "regraded", "imported"] = "evaluated"
    source: str | None = None
    """The run or file that the answers came from."""
    duration: float = 0.0
    trials: int = 1
    """Trials a case in the first pass. Confirmation numbers its own from here."""
    params: dict[str, Any] = {}
    labels: dict[str, str] = {}
    judge: str | None = None
    judge_url: str | None = None
    """The judge's `base_url`, if it was given one, without credentials. It is shown to people and never called."""
    metrics: dict[str, MetricInfo]
    dataset: DatasetInfo
    system: SystemInfo
    git: GitInfo | None = None
    summary: dict[str, MetricSummary] = {}
    """Of each metric, and of `latency` and `cost`."""
    categories: dict[str, dict[str, float]] = {}
    """Metric, then category, then mean."""
    system_spend: Spend = Spend()
    judge_spend: Spend = Spend()
    cached_answers: int = 0
    cached_scores: int = 0
    confirmation: Confirmation | None = None
    verdict: Literal["pass", "warn", "block", "undecided"] | None = None
    decision: Literal["kept", "rejected"] | None = None
    note: str | None = None
    notices: list[str] = []
    """What a reader of a file could not carry over."""
    packages: dict[str, str] = {}


class Versioned(msgspec.Struct):
    """The one field that every version of a stored record has."""

    format_version: int = 0


def refuse_later_format(version: int, path: Path) -> None:
    """Raise if a later evalnb wrote the file."""
    if version > FORMAT_VERSION:
        raise EvalnbError(f"{shown(path)} has format version {version}. Upgrade evalnb to open it.")


Part = TypeVar("Part", bound=RunHeader)


def read_record(folder: Path, part: type[Part]) -> Part:
    """A run's record, or the quicker header."""
    path = folder / RECORD
    try:
        data = path.read_bytes()
        refuse_later_format(msgspec.json.decode(data, type=Versioned).format_version, path)
        return msgspec.json.decode(data, type=part)
    except OSError as error:
        raise EvalnbError(f"Cannot read {shown(path)}: {error.strerror}. See `evalnb list` for runs.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise EvalnbError(f"{shown(path)} is damaged ({error}). Restore it from git, or delete the run.") from None
