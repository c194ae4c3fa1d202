"""Which cases and metrics of two runs may be compared."""

from collections.abc import Iterable, Mapping

import msgspec

from evalnb.analysis.remedy import regrading_advice
from evalnb.records import MEASURES, EvalnbError, MetricInfo
from evalnb.records.wording import Text
from evalnb.runs.run import Run, run_names
from evalnb.runs.table import CaseKey


class Pairing(msgspec.Struct, frozen=True):
    """The case ids of two runs, sorted by what became of them. Each list is in dataset order."""

    paired: list[str]
    new: list[str]
    """Only in the candidate."""
    edited: list[str]
    """In both, but with another question or expectation. Not paired."""
    missing: list[str]
    """Only in the baseline, with no reason given."""
    retired: dict[str, str]
    """Only in the baseline, with the reason that the candidate's dataset gives."""
    relabelled: list[str]
    """Those of `paired` whose category or metadata was edited."""
    moved: list[str]
    """Those of `edited` and `new` that the baseline has under another id, as after renumbering."""


def pair_cases(baseline: Run, candidate: Run) -> Pairing:
    """Pair by id and content."""
    imported = "imported" in (baseline.record.kind, candidate.record.kind)
    pairing, before, reasons = Pairing([], [], [], [], {}, [], []), baseline.keys, candidate.record.dataset.retired
    for case_id, key in candidate.keys.items():
        if (old := before.get(case_id)) is None:
            pairing.new.append(case_id)
        elif old.content and key.content and old.content != key.content:
            pairing.edited.append(case_id)
        else:
            pairing.paired.append(case_id)
            if _is_relabelled(old, key, imported):
                pairing.relabelled.append(case_id)
    for case_id in before:
        if case_id not in candidate.keys:
            if reasons.get(case_id, "").strip():
                pairing.retired[case_id] = reasons[case_id]
            else:
                pairing.missing.append(case_id)
    unpaired = {before[case_id].content for case_id in (*pairing.edited, *pairing.missing)}
    unpaired.discard("")
    pairing.moved.extend(case for case in (*pairing.edited, *pairing.new) if candidate.keys[case].content in unpaired)
    return pairing


def _is_relabelled(before: CaseKey, after: CaseKey, imported: bool) -> bool:
    if imported:  # a file may lack categories, and what a tool exports beside a case (timings) lands in metadata
        return bool(before.category and after.category) and before.category != after.category
    return (before.category, before.metadata_content) != (after.category, after.metadata_content)


def shared_metrics(baseline: Run, candidate: Run) -> dict[str, MetricInfo]:
    """The metrics that both runs have. Raises where one was graded differently in the two."""
    before, after = baseline.metrics, candidate.metrics
    shared = {name: info for name, info in after.items() if name in before or name in MEASURES}
    shared |= {name: info for name, info in before.items() if name in MEASURES and name not in shared}
    unlike = [
        f"{name}: {problem}"
        for name in shared
        if name not in MEASURES and (problem := pin_difference(before[name], after[name]))
    ]
    if unlike:
        names = " and ".join(run_names([baseline, candidate]))
        raise EvalnbError(
            f"{names} were not graded alike, so their scores cannot be compared "
            f"({'; '.join(unlike)}). {regrading_advice(baseline, candidate)}"
        )
    infos = {name: info if info.scale or name not in before else before[name] for name, info in shared.items()}
    for info in infos.values():
        for run in (baseline, candidate):
            _refuse_scores_off(info, run)
    return infos


def _refuse_scores_off(info: MetricInfo, run: Run) -> None:
    """A run whose scale is unknown borrows the other's only if its scores fit it."""
    if not info.scale or info.name in MEASURES or run.metrics[info.name].scale:
        return
    table, (low, high) = run.table(info.name), info.scale
    for case in table.means:
        if off := [value for value in table.values(case) if not low - 1e-6 <= value <= high + 1e-6]:
            raise EvalnbError(
                f"{run.name} scores {off[0]:g} on {info.name} (case {case}), "
                f"and the other run's scale is {_scale(info)}. "
                f"Convert one, or import both with the scale that they share: --scale {info.name}=LOW-HIGH."
            )


def pin_difference(before: MetricInfo, after: MetricInfo) -> str | None:
    """How two runs graded a metric differently, as far as both know."""
    if before.higher_is_better != after.higher_is_better:
        return "higher is better in one, lower in the other"
    pinned = before.pin and after.pin
    if before.scale != after.scale and (pinned or (before.scale and after.scale)):
        return f"scale {_scale(before)} against {_scale(after)}"
    if not (before.pin and after.pin):
        return None
    old, new = before.pin, after.pin
    if old.judge != new.judge:
        return f"judge {old.judge or 'none'} against {new.judge or 'none'}"
    if old.settings != new.settings:
        return f"judge settings {old.settings} against {new.settings}"
    if old.definition != new.definition:
        return "its prompt, code or options changed"
    if old.answered_by and new.answered_by and old.answered_by != new.answered_by:
        return f"the judge answered as {', '.join(old.answered_by)}, then as {', '.join(new.answered_by)}"
    return None


def _scale(info: MetricInfo) -> str:
    return f"{info.scale[0]:g} to {info.scale[1]:g}" if info.scale else "unbounded"


def same_answers(one: Run, other: Run) -> bool:
    """Whether one run regrades the other, or both regrade the same answers."""
    regraded = [run for run in (one, other) if run.record.kind == "regraded"]
    if one.folder == other.folder or not regraded:
        return False
    if any(run.record.source in (one.id, other.id) for run in regraded):
        return True
    from evalnb.runs.identity import stored_state

    return len(regraded) == 2 and bool(state := stored_state(one)) and state == stored_state(other)


def case_groups(keys: Mapping[str, CaseKey], cases: Iterable[str]) -> list[str | None] | None:
    """Each case's group; None where no case has one."""
    groups = [keys[case].group for case in cases]
    return groups if any(groups) else None


def unpinned_notice(baseline: Run, candidate: Run, metrics: dict[str, MetricInfo]) -> Text | None:
    """That scores graded elsewhere may not have been graded alike."""
    graded = [name for name in metrics if name not in MEASURES]
    if not (names := [name for name in graded if not (baseline.metrics[name].pin and candidate.metrics[name].pin)]):
        return None
    return Text(
        f"Imported scores ({', '.join(names)}): evalnb cannot check that one judge and prompt graded both runs.",
        f"分数来自导入（{'、'.join(names)}）：evalnb 无法核实两次运行是否使用了相同的评判模型和提示词。",
    )
