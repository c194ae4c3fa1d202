"""`grade`: score answers that are already there."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalnb.formats.documents import DATA_SUFFIXES
from evalnb.formats.files import split_variant
from evalnb.metrics.catalog import BUILT_IN
from evalnb.metrics.grader import Grader
from evalnb.metrics.judge import Judge
from evalnb.project.config import load_config
from evalnb.project.root import resolve
from evalnb.project.writing import write_json
from evalnb.records import Answer, Cases, EvalnbError, MetricInfo, fingerprint
from evalnb.runs import starting
from evalnb.runs.evaluator import Evaluator, Options
from evalnb.runs.identity import stored_state
from evalnb.runs.lookup import RunLike, load_run
from evalnb.runs.record import RECORD, STATE, WHOLE_DATASET, DatasetInfo, SystemInfo
from evalnb.runs.resuming import Plan
from evalnb.runs.run import Run
from evalnb.runs.store import dataset_info


@dataclass(frozen=True, kw_only=True)
class _Origin:
    """Where answers come from, and what a regraded run inherits from there."""

    source: str
    name: str
    cases: Cases
    dataset: DatasetInfo
    system: SystemInfo
    answers: Callable[[], Iterable[Answer]]
    fields: dict[str, Any]
    params: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    metrics: Mapping[str, MetricInfo] = field(default_factory=dict)


def grade(
    source: Any,
    *,
    metrics: Sequence[Any] | None = None,
    judge: Judge | str | None = None,
    name: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
    config: str | os.PathLike[str] | None = None,
    concurrency: int | None = None,
    fresh: bool = False,
    resume: RunLike | None = None,
    cache: bool = True,
    max_cost: float | None = None,
    progress: bool | None = None,
) -> Run:
    """Grade stored answers into a new run that names its source. No system is called; latency and cost are kept.

    `source` is a run, or a file or DataFrame of traces, with `columns` and `sheet` as in `load_cases`.
    `metrics` defaults to those of `config` (an agents-cli `eval_config.yaml`), else of `evalnb.yaml`, else the source
    run's built-in ones. The other options are those of `evaluate`.
    """
    origin = _of_run(load_run(source)) if _names_a_run(source) else _of_traces(source, columns, sheet)
    if config is not None:
        from evalnb.metrics.agents_cli import agents_cli_metrics

        metrics = [*agents_cli_metrics(resolve(config)), *(metrics or ())]
    grader, infos = starting.choose_metrics(_with_stored_definitions(metrics, origin.metrics), judge)
    options = starting.options(concurrency, cache, max_cost, progress)
    return _grade(origin, grader, infos, options, name=name, fresh=fresh, resume=resume)


def regrade_like(run: Run, grader: Grader, infos: Mapping[str, MetricInfo], options: Options) -> Run:
    """Grade a run's answers anew with a grader that is already at hand."""
    return _grade(_of_run(run), grader, infos, options, name=None, fresh=True, resume=None)


def _grade(
    origin: _Origin,
    grader: Grader,
    infos: Mapping[str, MetricInfo],
    options: Options,
    *,
    name: str | None,
    fresh: bool,
    resume: RunLike | None,
) -> Run:
    state = {"answers": fingerprint([fingerprint(answer) for answer in origin.answers()])}
    plan = Plan(
        name=name or origin.name,
        kind="regraded",
        source=origin.source,
        suite=origin.cases.suite or WHOLE_DATASET,
        params=origin.params,
        metrics=infos,
        dataset=origin.dataset,
        changes_since=lambda run: [] if stored_state(run) == state else ["the answers"],
    )
    fields = {"judge": grader.judge_name, "judge_url": grader.judge_url, **origin.fields}
    with starting.started(plan, origin.cases, origin.system, fields, fresh=fresh, resume=resume) as (run, is_new):
        evaluator = Evaluator(run, origin.cases, grader, None, options)
        if is_new:
            evaluator.recorder.add_files(origin.files)
            evaluator.recorder.add_all(origin.answers(), ())
            write_json(run.folder / STATE, state)  # last, so that only a whole copy is ever resumed
        evaluator.complete()
    return run


def _names_a_run(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Run)
    path = resolve(split_variant(source)[0])
    looks_like_a_file = path.suffix.lower() in DATA_SUFFIXES
    return path.name == RECORD or (path / RECORD).is_file() or not (path.exists() or looks_like_a_file)


def _of_run(run: Run) -> _Origin:
    if run.record.status != "complete":
        raise EvalnbError(f"Run {run.id} is {run.status}. Finish it first: run the same call or command again.")
    if not any(answer.trace for answer in run.read_answers()):
        raise EvalnbError(f"Run {run.id} has no answers to grade. Import it with its outputs, or evaluate anew.")
    record = run.record
    return _Origin(
        source=run.id,
        name=f"{run.name.removesuffix('-regraded')}-regraded",
        cases=run.cases,
        dataset=record.dataset,
        system=record.system,
        answers=run.read_answers,
        fields={"trials": record.trials, "git": record.git, "notices": record.notices},
        params=record.params,
        files=run.files,
        metrics=record.metrics,
    )


def _of_traces(source: Any, columns: Mapping[str, str | None] | None, sheet: str | None) -> _Origin:
    from evalnb.formats.traces import load_traces

    cases, answers = load_traces(source, columns=columns, sheet=sheet)
    place, name = cases.path or "a table", cases.name or "traces"
    return _Origin(
        source=place,
        name=name,
        cases=cases,
        dataset=dataset_info(cases),
        system=SystemInfo(name),
        answers=lambda: answers,
        fields={"trials": 1 + max((answer.trial for answer in answers), default=0), "git": None},
    )


def _with_stored_definitions(metrics: Sequence[Any] | None, stored: Mapping[str, MetricInfo]) -> Sequence[Any] | None:
    """The metrics to grade with, where a bare name such as `tone` may be one of the project's or the source run's."""
    configured = load_config().metrics
    if metrics is None and (configured or not stored):
        return None
    asked = list(stored) if metrics is None else [metrics] if isinstance(metrics, str) else metrics
    of_project = {_name_of(entry): entry for entry in configured}

    def defined(name: str) -> Any:
        if name in of_project or name not in stored or (metrics is not None and name in BUILT_IN):
            return of_project.get(name, name)
        # A run may come from anyone, so it never gets to name code.
        if (spec := stored[name].spec) is None or _names_code(spec):
            raise EvalnbError(
                f"The metric {name!r} is not built in. Name it with --metrics module:function, or in evalnb.yaml."
            )
        return spec

    return [defined(metric) if isinstance(metric, str) else metric for metric in asked]


def _name_of(entry: str | Mapping[str, Any]) -> str:
    """What an entry of `evalnb.yaml` calls its metric, as far as that shows without importing it."""
    return str(entry if isinstance(entry, str) else entry.get("name", entry.get("metric"))).rpartition(":")[2]


def _names_code(spec: str | Mapping[str, Any]) -> bool:
    return ":" in spec if isinstance(spec, str) else "agents_cli" in spec or ":" in str(spec.get("metric"))
