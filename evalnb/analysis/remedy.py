"""How to grade a baseline's stored answers as a candidate's were graded."""

import json
import shlex

from evalnb.project.config import JudgeConfig, load_config
from evalnb.project.root import experiments_folder, shown
from evalnb.records import MetricInfo, Pin
from evalnb.runs.run import Run

_NEXT = "then pass the new run as the baseline, or make it the baseline with `evalnb baseline promote`"


def regrading_advice(baseline: Run, candidate: Run) -> str:
    """It ends in the command. What a command cannot say, it first asks to put in `evalnb.yaml`."""
    infos = list(candidate.metrics.values())
    if not any(info.pin for info in infos):
        return "Import both again with one scale and direction, or grade their answers with `evalnb grade RUN`."
    source = baseline.id if baseline.folder.parent == experiments_folder() else shown(baseline.folder)
    judged = next((info.pin for info in infos if info.pin and info.pin.judge), None)
    # The cache would give back the verdicts of the model that answered before.
    uncached = any(_answered_by(info) != _answered_by(baseline.metrics.get(info.name, info)) for info in infos)
    uncached = uncached and baseline.record.judge == candidate.record.judge
    if local := [info.name for info in infos if info.spec is None]:
        options = f"{', judge=...' * bool(judged)}{', cache=False' * uncached}"
        return (
            f"Regrade the stored answers with the candidate's metrics, {_NEXT}. `evalnb grade` "
            f"needs {', '.join(local)} as module:function, so in Python: "
            f"evalnb.grade({source!r}, metrics=[...]{options})"
        )
    command = ["evalnb", "grade", source, *["--no-cache"] * uncached]
    command += ["--judge", judged.judge] if judged and judged.judge else []
    judge_entry = _judge_entry(judged, candidate)
    if not judge_entry and (url := unconfigured_url(candidate)):
        command += ["--base-url", url]
    command += ["--metrics", *(info.spec if isinstance(info.spec, str) else info.name for info in infos)]
    entries = [*judge_entry, *_metric_entries(infos)]
    first = f"In evalnb.yaml, {' and '.join(entries)}. " if entries else ""
    return f"{first}Regrade the stored answers, {_NEXT}. To regrade: {shlex.join(command)}"


def _answered_by(info: MetricInfo) -> list[str]:
    return info.pin.answered_by if info.pin else []


def unconfigured_url(run: Run) -> str | None:
    """Where the run's judge was served, if its name alone would send answers somewhere else."""
    from evalnb.metrics.judge import Judge

    own = load_config().judge
    if not run.record.judge_url or not isinstance(own, JudgeConfig) or own.model != run.record.judge:
        return run.record.judge_url
    return None if Judge(own.model, base_url=own.base_url).base_url == run.record.judge_url else run.record.judge_url


def _judge_entry(pin: Pin | None, run: Run) -> list[str]:
    if pin is None:
        return []
    own, url = load_config().judge, run.record.judge_url
    settings = own.settings if isinstance(own, JudgeConfig) and own.model == pin.judge else {}
    if pin.settings == settings and not (settings and unconfigured_url(run)):  # --base-url would drop the settings
        return []
    return [
        f"set `judge: {_flow({'model': pin.judge, **({'base_url': url} if url else {}), 'settings': pin.settings})}`"
    ]


def _metric_entries(infos: list[MetricInfo]) -> list[str]:
    from evalnb.metrics.catalog import find_metrics

    if not (needed := [_flow(info.spec) for info in infos if isinstance(info.spec, dict)]):
        return []
    entries = (entry for entry in load_config().metrics if isinstance(entry, dict) or ":" not in entry)
    listed = {_flow(metric.spec) for entry in entries for metric in find_metrics(entry)}
    return [f"list `{spec}` under metrics" for spec in needed if spec not in listed]


def _flow(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
