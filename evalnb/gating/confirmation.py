"""Drawing fresh trials until every rule is settled, one blocks, or the budget ends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.verdicts import Rule
from evalnb.gating.checks import Check, check
from evalnb.gating.sequential import FALSE_BLOCKS, MEANS_SHARE, Plan
from evalnb.project.config import ConfirmationConfig
from evalnb.records import MEASURES, RunStopped
from evalnb.runs.record import Confirmation
from evalnb.runs.run import Run, Source

INTERRUPTED = "Drawing was interrupted. Gate the run again, or evaluate it anew."
ONLY_ERRORS = "Two rounds of fresh trials gave nothing but errors."


def check_all(
    rules: Sequence[Rule], run: Run, comparison: Comparison | None, max_trials: int | None, *, settle: bool = False
) -> list[Check]:
    """Every rule on the stored trials. Those that more trials could settle come back `open`, unless told to `settle`.

    The rules on means share their part of `FALSE_BLOCKS`. The rules on cases share all that those leave unused.
    """

    def checked(among: Sequence[Rule], chance: float) -> Iterator[Check]:
        applying = sum(rule.metric in run.metrics or rule.metric in MEASURES for rule in among)
        for rule in among:
            plan = Plan(chance / max(applying, 1), max_trials, blocks=rule.mode == "block")
            found = check(rule, run, comparison, plan)
            if settle and (found.state == "open" or found.wanted):
                found = check(rule, run, comparison, replace(plan, max_trials=None))
                state = "stopped" if found.state in ("noise", "thin") else found.state
                found = msgspec.structs.replace(found, state=state, visible_drop=None)
            yield found

    checks: list[Check] = []
    for mode in ("block", "warn"):
        of_mode = [rule for rule in rules if rule.mode == mode]
        of_means = list(
            checked([rule for rule in of_mode if rule.kind != "max_case_delta"], FALSE_BLOCKS * MEANS_SHARE)
        )
        left = FALSE_BLOCKS - sum(each.risk for each in of_means)
        checks += [*of_means, *checked([rule for rule in of_mode if rule.kind == "max_case_delta"], left)]
    by_rule = {each.rule: each for each in checks}
    return [by_rule[rule] for rule in rules]


def blocks(checks: Sequence[Check]) -> bool:
    """Whether a blocking rule is crossed for certain."""
    return any(each.state == "clear" and each.rule.mode == "block" for each in checks)


def final_checks(rules: Sequence[Rule], run: Run, comparison: Comparison | None) -> list[Check]:
    """The findings that the stored trials and the record of confirmation give, with nothing left to draw.

    A rule stays `open` only where confirmation was cut short. Otherwise nobody meant to draw for it, because another
    rule blocks or because the run was confirmed under other rules, and it is settled on the trials that it has.
    """
    confirmation = run.record.confirmation
    max_trials = confirmation.max_trials if confirmation else None
    if confirmation and confirmation.cut_short and not blocks(checks := check_all(rules, run, comparison, max_trials)):
        return checks
    return check_all(rules, run, comparison, max_trials, settle=True)


def confirm(source: Source, rules: Sequence[Rule], run: Run, baseline: Run | None, budget: ConfirmationConfig) -> None:
    """Retry the run's errors, then draw for what is in doubt. Gating again finds nothing left to draw."""
    earlier = run.record.confirmation
    if earlier and earlier.cut_short == ONLY_ERRORS:
        return
    # Marked first, so that a process killed between two rounds leaves an undecided run behind.
    _note(run, budget, INTERRUPTED)
    try:
        if earlier is None or earlier.cut_short:
            source.retry_errors(max_cost=budget.max_cost)
        _note(run, budget, _draw(source, rules, run, baseline, budget))
    except RunStopped as error:
        _note(run, budget, str(error))


def _note(run: Run, budget: ConfirmationConfig, cut_short: str | None) -> None:
    record = run.record.confirmation or Confirmation(budget.max_trials)
    run.update(confirmation=msgspec.structs.replace(record, max_trials=budget.max_trials, cut_short=cut_short))


def _draw(
    source: Source, rules: Sequence[Rule], run: Run, baseline: Run | None, budget: ConfirmationConfig
) -> str | None:
    """Returns why drawing ended early, if it did."""
    barren = 0
    while barren < 2:
        checks = check_all(rules, run, Comparison(baseline, run) if baseline else None, budget.max_trials)
        if blocks(checks) or not (counts := _counts(checks, run)):
            return None
        metrics = {each.rule.metric for each in checks if each.wanted}
        before = _answered(run, metrics, counts)
        source.draw(counts, max_cost=budget.max_cost)
        barren = 0 if _answered(run, metrics, counts) > before else barren + 1
    return ONLY_ERRORS


def _counts(checks: Sequence[Check], run: Run) -> dict[str, int]:
    """The trials to add to each case, so that it has as many as any rule wants."""
    counts: dict[str, int] = {}
    for each in checks:
        for case, wanted in each.wanted.items():
            if (lacking := wanted - len(run.table(each.rule.metric).outcomes[case])) > counts.get(case, 0):
                counts[case] = lacking
    return counts


def _answered(run: Run, metrics: set[str], cases: dict[str, int]) -> int:
    outcomes = (outcome for metric in metrics for case in cases for outcome in run.table(metric).outcomes[case])
    return sum(outcome not in ("system_error", "judge_error", None) for outcome in outcomes)
