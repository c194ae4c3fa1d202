"""Rules as users write them, and what they name in a pair of runs."""

import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

import msgspec

from evalnb.analysis.verdicts import Rule
from evalnb.formats.fields import plain_name
from evalnb.project.config import Config, load_config
from evalnb.project.reading import parse_yaml, read_text
from evalnb.project.root import project_root, resolve, shown
from evalnb.project.validation import validated
from evalnb.records import MEASURES, EvalnbError, MetricInfo, did_you_mean
from evalnb.runs.record import WHOLE_DATASET
from evalnb.runs.run import Run

RulesLike = str | os.PathLike[str] | Sequence[Mapping[str, Any] | Rule] | Mapping[str, Any] | None
_KINDS: tuple[Literal["threshold", "max_delta", "max_case_delta"], ...] = ("threshold", "max_delta", "max_case_delta")

_P95_NAMES = ("p95_latency", "latency_p95")


class _Written(msgspec.Struct, frozen=True):
    """One entry of a rules file, which may hold several limits."""

    metric: str
    threshold: float | None = None
    max_delta: float | None = None
    max_case_delta: float | None = None
    mode: str = "block"
    category: str | None = None
    reason: str | None = None


class _File(msgspec.Struct, frozen=True):
    gates: list[Any] | None = None


def load_rules(source: RulesLike = None) -> list[Rule]:
    """Rules from a file or a list of dicts. None is the project's file or, without one, the shipped defaults."""
    if source is None:
        name = load_config().gates
        path = project_root() / name
        source = path if path.exists() or name != Config().gates else shipped_rules()
    if isinstance(source, str | os.PathLike):
        path = resolve(source)
        return parse_rules(read_text(path), shown(path))
    return _rules(source, "rules")


def shipped_rules() -> Path:
    """The default rules: the repository's own file, which a wheel carries inside the package."""
    package = Path(__file__).parents[1]
    packaged = package / "starter" / Config().gates
    return packaged if packaged.is_file() else package.parent / Config().gates


def parse_rules(text: str, where: str) -> list[Rule]:
    """Rules from the text of a file; `where` names it in errors."""
    return _rules(parse_yaml(text, where), where)


def _rules(data: Any, where: str) -> list[Rule]:
    if isinstance(data, Mapping):
        data = _tidy(data)
        data = [data] if "metric" in data else validated(data, _File, where).gates
    if not isinstance(data, list | tuple | None):
        raise EvalnbError(
            f"{where} is not a list of rules. Write `gates:` and under it `- {{metric: ..., threshold: ...}}`."
        )
    entries = [(number, entry) for number, entry in enumerate(data or (), 1) if entry is not None]
    return [rule for number, entry in entries for rule in _limits(entry, f"{where}, rule {number}")]


def _tidy(entry: Mapping[Any, Any]) -> dict[str, Any]:
    """Keys in any letter case, with spaces or hyphens; and names that YAML took for numbers or dates."""
    tidy = {str(key).strip().lower().replace("-", "_").replace(" ", "_"): value for key, value in entry.items()}
    for key in ("metric", "mode", "category", "reason"):
        if not isinstance(tidy.get(key), list | dict | None):
            tidy[key] = str(tidy[key]).strip()
    return tidy


def _limits(entry: Any, where: str) -> list[Rule]:
    if isinstance(entry, Rule):
        return [entry]
    written = validated(_tidy(entry) if isinstance(entry, Mapping) else entry, _Written, where)
    modes: dict[str, Literal["block", "warn"]] = {"block": "block", "warn": "warn"}
    if (mode := modes.get(written.mode.lower())) is None:
        raise EvalnbError(f"{where}: mode is block or warn, not {written.mode!r}.{did_you_mean(written.mode, modes)}")
    limits = {kind: limit for kind in _KINDS if (limit := getattr(written, kind)) is not None}
    if not limits:
        raise EvalnbError(f"{where}: {written.metric} has no limit. Give it threshold, max_delta or max_case_delta.")
    if not all(map(math.isfinite, limits.values())):
        raise EvalnbError(f"{where}: the limit on {written.metric} is not a finite number. Correct that value.")
    return [
        Rule(written.metric, kind, limit, mode, written.category or None, written.reason)
        for kind, limit in limits.items()
    ]


def bound_rules(rules: Iterable[Rule], runs: Sequence[Run]) -> list[Rule]:
    """The rules, naming metrics and categories as the runs spell them. The candidate comes first in `runs`."""
    infos = MEASURES | {name: info for run in reversed(runs) for name, info in run.metrics.items()}
    bound = []
    for rule in rules:
        name = _spelt(rule.metric, infos) or ("latency" if _spelt(rule.metric, _P95_NAMES) else None)
        if (metric := name or _spelt(rule.metric, _built_in())) is None:
            raise EvalnbError(
                f"A rule names the metric {rule.metric!r}, which is neither built in nor in run {runs[0].name}."
                f"{did_you_mean(rule.metric, [*infos, *_built_in()])}"
            )
        if metric in infos:
            _refuse_off_scale(rule, infos[metric])
        bound.append(
            msgspec.structs.replace(rule, metric=metric, category=rule.category and _category(rule.category, runs))
        )
    _refuse_assumed_directions(bound, runs)
    return bound


def _refuse_assumed_directions(rules: Sequence[Rule], runs: Sequence[Run]) -> None:
    """More `typos` must not pass as better. A negative limit on change speaks of a fall, and so settles it."""
    settled = {rule.metric for rule in rules if rule.kind != "threshold" and rule.limit < 0}
    for metric in (rule.metric for rule in rules if rule.metric not in settled):
        infos = [run.metrics[metric] for run in runs if metric in run.metrics]
        if infos and all(info.direction_assumed for info in infos):
            from evalnb.formats.scales import direction_advice  # its patterns are slow to compile

            raise EvalnbError(
                f"A rule limits {metric}, but {runs[0].name} does not say whether more of it is better or worse. "
                f"Read its file again. {direction_advice(metric)}"
            )


def _built_in() -> Collection[str]:
    from evalnb.metrics.catalog import BUILT_IN

    return BUILT_IN


def _spelt(name: str, known: Collection[str]) -> str | None:
    """Other tools write "Answer Relevancy" for `answer_relevancy`."""
    return name if name in known else next((each for each in known if plain_name(each) == plain_name(name)), None)


def _category(name: str, runs: Sequence[Run]) -> str:
    known = {key.category for run in runs for key in run.keys.values() if key.category is not None}
    if found := name if name in known else next((each for each in known if _typed(each) == _typed(name)), None):
        return found
    is_subset = runs[0].suite != WHOLE_DATASET or runs[0].record.dataset.partial
    if is_subset and not get_close_matches(name, known, cutoff=0.8):
        return name
    raise EvalnbError(
        f"A rule names the category {name!r}, which no case of run {runs[0].name} has.{did_you_mean(name, known)}"
    )


def _typed(category: str) -> str:
    """Without its case, width and spaces. Other marks tell `C#` from `C++`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", category).casefold()).rstrip(".。")


def _refuse_off_scale(rule: Rule, info: MetricInfo) -> None:
    """A floor of 0.7 on a scale of 1 to 5 can never trip, and would guard nothing in silence."""
    if not info.scale:
        return
    low, high = info.scale
    floor_is_beyond = rule.limit < low if info.higher_is_better else rule.limit > high
    if floor_is_beyond if rule.kind == "threshold" else abs(rule.limit) > high - low:
        raise EvalnbError(
            f"The {rule.kind} {rule.limit:g} on {info.name} can never be crossed: "
            f"its scores run from {low:g} to {high:g}. Give the limit on that scale."
        )
