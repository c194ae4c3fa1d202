"""Deciding whether a run may pass."""

import os
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

import msgspec

from evalnb.analysis import verdicts
from evalnb.analysis.comparison import Comparison, as_run, compare, refresh_comparisons
from evalnb.analysis.pairing import shared_metrics
from evalnb.gating.confirmation import confirm
from evalnb.gating.deciding import decide
from evalnb.gating.rules import RulesLike, bound_rules, load_rules
from evalnb.gating.terms import imposed_terms
from evalnb.gating.verdict import Verdict
from evalnb.project.config import ConfirmationConfig, load_config
from evalnb.records.bulk import in_bulk
from evalnb.records.wording import Text
from evalnb.runs.baselines import find_baseline, is_promoted
from evalnb.runs.lookup import RunLike
from evalnb.runs.run import Run


class Default(Enum):
    """What an argument that was left out stands for."""

    BASELINE = "the baseline of the run's suite, if it has one"


def gate(
    run: RunLike,
    baseline: RunLike | Default | None = Default.BASELINE,
    rules: RulesLike = None,
    *,
    confirmation: ConfirmationConfig | None = None,
    cautions: Sequence[Text] = (),
) -> Verdict:
    """Hold a run to the rules, and store the verdict with it.

    On a run that `evaluate` has just returned, fresh trials are drawn where a verdict is in doubt, within the budget
    `confirmation` (by default that of `evalnb.yaml`). Any other run is judged on its stored trials.

    `baseline` defaults to that of the run's suite; None means none. `rules` is a file or a list of dicts, by default
    the project's file. Each of `cautions` makes the verdict at least `warn`. Inside `evalnb ci`, the pipeline's
    rules, baseline and budget apply whatever is passed.
    """
    candidate = as_run(run)
    if terms := imposed_terms():
        written, base, confirmation = load_rules(terms.rules), terms.baseline_for(candidate), terms.confirmation
    else:
        written, base = load_rules(rules), _baseline(baseline, candidate.suite)
    bound = bound_rules(written, [candidate, base] if base else [candidate])
    frozen = is_promoted(candidate) or candidate.status == "running" or not os.access(candidate.folder, os.W_OK)
    if candidate.source and not frozen and not (base and base.folder == candidate.folder):
        if base:
            shared_metrics(base, candidate)  # refuse unlike scores before paying for more
        summary = candidate.record.summary
        confirm(candidate.source, bound, candidate, base, confirmation or load_config().confirmation)
        if candidate.record.summary != summary:
            refresh_comparisons(candidate)
    with in_bulk():
        comparison = compare(base, candidate) if base else None
        record = decide(bound, candidate, comparison, cautions)
        if base and base.folder.parent != candidate.folder.parent:
            record = msgspec.structs.replace(record, baseline_folder=_way(candidate.folder, base.folder))
        if not frozen:
            candidate.store_verdict(record.status, record)
    return _verdict(record, candidate, comparison)


def stored_verdict(run: Run) -> Verdict | None:
    """The verdict of the last gate on a run, with its comparison; None if it was never gated."""
    if (record := verdicts.stored_verdict(run)) is None:
        return None
    if record.baseline_id is None:
        return _verdict(record, run, None)
    folder = run.folder / (record.baseline_folder or f"../{record.baseline_id}")
    return _verdict(record, run, compare(Run(folder.resolve()), run))


def _baseline(given: RunLike | Default | None, suite: str) -> Run | None:
    if isinstance(given, Default):
        return find_baseline(suite)
    return None if given is None else as_run(given, suite=suite if given == "baseline" else None)


def _way(start: Path, end: Path) -> str:
    """A path that does not say where on the machine the project lies, unless the two are on different drives."""
    return Path(os.path.relpath(end, start) if start.drive == end.drive else end).as_posix()


def _verdict(record: verdicts.VerdictRecord, run: Run, comparison: Comparison | None) -> Verdict:
    if comparison:
        comparison.verdict = record
    return Verdict(**msgspec.structs.asdict(record), run=run, comparison=comparison)
