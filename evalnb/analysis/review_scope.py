"""What a review looks at: one dataset as it stands today, and its recent runs."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalnb.analysis.history import as_names, dataset_name, of_suite, refuse_unknown_metrics, stored_entries
from evalnb.analysis.pairing import pin_difference
from evalnb.analysis.phrases import listed
from evalnb.analysis.trends import Entry
from evalnb.analysis.versions import unraised_version
from evalnb.formats.datasets import load_cases
from evalnb.project.root import resolve
from evalnb.records import MEASURES, Case, Cases, EvalnbError, MetricInfo, did_you_mean
from evalnb.records.wording import Text
from evalnb.runs.lineage import first_run
from evalnb.runs.record import WHOLE_DATASET, DatasetInfo
from evalnb.runs.run import Run
from evalnb.runs.scales import Scale, working_scale
from evalnb.runs.store import dataset_info


@dataclass
class Scope:
    """The cases and runs under review."""

    store: Path
    cases: Cases
    entries: list[Entry]
    """Oldest first."""
    metrics: dict[str, MetricInfo]
    """As the last run that has each graded it."""
    refused: set[str]
    """The ids of the runs whose answers were blocked or rejected, under this grading or their first."""
    scales: dict[str, Scale] = field(default_factory=dict)
    unraised_version: bool = False
    notices: list[Text] = field(default_factory=list)

    def runs(self) -> Iterator[Run]:
        """One at a time, so that only one run's scores are in memory."""
        return (Run(self.store / entry.id) for entry in self.entries)


def find_scope(
    store: Path,
    dataset: str | os.PathLike[str] | None,
    suite: str | None,
    metrics: str | Sequence[str] | None,
    last: int,
) -> Scope:
    """The named dataset, or that of the newest run."""
    stored = stored_entries(store)
    finished = of_suite([entry for entry in stored.values() if entry.status == "complete"], suite)
    names = list(dict.fromkeys(map(dataset_name, reversed(finished))))
    name, file = _chosen(dataset, names)
    entries = [entry for entry in finished if dataset_name(entry) == name]
    refuse_unknown_metrics(as_names(metrics), entries)
    infos = _latest_metrics(entries, as_names(metrics))
    recent = _recent(entries, stored, infos, last)
    refused = {entry.id for entry in recent if entry.refused or stored.get(first_run(entry.id, stored), entry).refused}
    scope = Scope(store, Cases([]), recent, infos, refused)
    file = file or _file_of(scope)
    if file is None:
        scope.cases = _cases_of_runs(scope, name)
    else:
        scope.cases = load_cases(file, suite=suite if suite in file.suites else None)
    _check_versions(scope, file)
    _find_scales(scope)
    if dataset is None and (others := [each for each in names[1:] if each]):
        rest = listed(others)
        scope.notices.append(
            Text(f"Other datasets, to review by name: {rest.en}.", f"其他数据集可按名称复审：{rest.zh}。")
        )
    return scope


def _chosen(dataset: str | os.PathLike[str] | None, names: list[str | None]) -> tuple[str | None, Cases | None]:
    if dataset is None:
        return next(iter(names), None), None
    if (wanted := os.fspath(dataset)) in names:
        return wanted, None
    if not os.path.isfile(resolve(dataset)):  # noqa: PTH113 (never raises)
        hint = did_you_mean(wanted, filter(None, names))
        raise EvalnbError(f"{wanted!r} is neither a file nor the dataset of a run.{hint}")
    file = load_cases(dataset)
    return file.name, file


def _latest_metrics(entries: list[Entry], wanted: list[str] | None) -> dict[str, MetricInfo]:
    """Trying another judge on stored answers is not adopting it, so a regraded run only adds metrics."""
    return {
        metric: info
        for entry in sorted(entries, key=lambda entry: not entry.regrades)
        for metric, info in entry.metrics.items()
        if metric not in MEASURES and (wanted is None or metric in wanted)
    }


def _recent(entries: list[Entry], stored: dict[str, Entry], infos: dict[str, MetricInfo], last: int) -> list[Entry]:
    """The last runs of each suite, so that daily fast runs do not crowd out the weekly full ones.

    Answers count once, as the first run that graded most of their metrics as they are graded now.
    """

    def alike(entry: Entry) -> int:
        return sum(name in infos and not pin_difference(info, infos[name]) for name, info in entry.metrics.items())

    by_answers: dict[str, Entry] = {}
    for entry in entries:
        origin = first_run(entry.id, stored)
        by_answers[origin] = max(by_answers[origin], entry, key=alike) if origin in by_answers else entry
    by_suite = defaultdict(list)
    for entry in by_answers.values():
        by_suite[entry.suite, entry.dataset.partial].append(entry.id)
    recent = {run_id for of_suite in by_suite.values() for run_id in of_suite[-last:]}
    return [entry for entry in by_answers.values() if entry.id in recent]


def _file_of(scope: Scope) -> Cases | None:
    """The runs' dataset as its file has it now. A file without a version may have been read with other options."""
    newest = scope.entries[-1].dataset if scope.entries else None
    if not (newest and newest.version and newest.path and resolve(newest.path).is_file()):
        return None
    try:
        file = load_cases(newest.path)
    except EvalnbError as error:
        scope.notices.append(Text(f"The cases are those of the runs. {error}", f"用例取自已有的运行。{error}"))
        return None
    return file if file.name == newest.name else None


def _cases_of_runs(scope: Scope, name: str | None) -> Cases:
    """The cases of the last run of each suite, as they were last."""
    whole = [entry for entry in scope.entries if not entry.dataset.partial] or scope.entries
    newest = sorted({entry.suite: entry for entry in whole}.values(), key=lambda entry: entry.created)
    cases: dict[str, Case] = {}
    for entry in newest:
        cases |= {case.id: case for case in Run(scope.store / entry.id).read_cases()}
    dataset = newest[-1].dataset if newest else DatasetInfo(0, "")
    kept = (case for case in cases.values() if case.id not in dataset.retired)
    return Cases(kept, name=name, version=dataset.version, path=dataset.path if name else None)


def _check_versions(scope: Scope, file: Cases | None) -> None:
    """Whether today's version has had two contents: between two runs, or between a run and the file."""
    by_suite = defaultdict(list)
    for entry in scope.entries:
        if entry.dataset.version == scope.cases.version and not entry.dataset.partial:
            by_suite[entry.suite].append(entry.dataset)
    for suite, seen in by_suite.items():
        if file is not None and suite in (WHOLE_DATASET, *file.suites):
            seen.append(dataset_info(load_cases(file, suite=suite)))
        if notice := next(filter(None, (unraised_version(each, seen[-1]) for each in seen)), None):
            scope.unraised_version = True
            scope.notices.insert(0, notice)
            return


def _find_scales(scope: Scope) -> None:
    for metric, info in scope.metrics.items():
        tables = () if info.scale else (run.table(metric) for run in scope.runs() if metric in run.metrics)
        seen = [end(table.means.values()) for table in tables if table.means for end in (min, max)]
        scope.scales[metric] = working_scale(info, seen)
        low, high = scope.scales[metric].ends
        if not info.scale and (low, high) != (0, 1):
            en = f"{metric} has no stated scale, so that of its scores is used: {low:g} to {high:g}."
            scope.notices.append(Text(en, f"{metric} 未注明取值范围，按实际分数取 {low:g} 至 {high:g}。"))
