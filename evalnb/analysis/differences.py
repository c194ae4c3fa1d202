"""What was changed between two runs."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec

from evalnb.runs.run import Run

Kind = Literal["prompt", "parameter", "model", "setting", "system", "dataset", "file", "commit", "package"]


class Difference(msgspec.Struct, frozen=True):
    """One thing that differs. A side is None where that run lacks it.

    Both sides of a `prompt` are text to show as a diff; those of a `file` are fingerprints, and its name is its path.
    """

    kind: Kind
    name: str
    baseline: Any
    candidate: Any


def differences(baseline: Run, candidate: Run) -> list[Difference]:
    """Everything recorded that differs, likeliest causes first."""
    before, after = baseline.record, candidate.record
    found = list(_changed("parameter", before.params, after.params))
    as_parameters = [(each.baseline, each.candidate) for each in found]
    settings = _changed("setting", before.system.settings, after.system.settings)
    found += [each for each in settings if (each.baseline, each.candidate) not in as_parameters]
    found = [msgspec.structs.replace(each, kind=_kind(each)) for each in found if each.name != "name"]
    if before.system.answered_by and after.system.answered_by:
        models = ({"answered by": ", ".join(each.system.answered_by)} for each in (before, after))
        found += _changed("model", *models)
    imported = "imported" in (before.kind, after.kind)
    datasets = _changed("dataset", _dataset(baseline), _dataset(candidate))
    found += [each for each in datasets if not (imported and each.name == "dataset")]  # an import's is its file's name
    if not imported:
        if not all("model" in each.system.settings for each in (before, after)):  # a model is named by its setting
            found += _changed("system", {"system": before.system.name}, {"system": after.system.name})
        found += _changed("file", baseline.files, candidate.files)
        found += _changed("commit", {"commit": _commit(baseline)}, {"commit": _commit(candidate)})
        found += _changed("package", before.packages, after.packages)
    order = ("prompt", "model", "parameter", "setting", "system", "dataset", "file", "commit", "package")
    return sorted(found, key=lambda each: order.index(each.kind))


def _changed(kind: Kind, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Difference]:
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield Difference(kind, name, before.get(name), after.get(name))


def _kind(difference: Difference) -> Kind:
    if difference.name == "model":
        return "model"
    texts = [side for side in (difference.baseline, difference.candidate) if side is not None]
    if all(isinstance(text, str) for text in texts):
        named = (
            any(word in difference.name.lower() for word in ("prompt", "instruction")) or difference.name == "system"
        )
        if named or any("\n" in text or len(text) > 80 for text in texts):
            return "prompt"
    return difference.kind


def _dataset(run: Run) -> dict[str, Any]:
    dataset = run.record.dataset
    return {"dataset": dataset.name, "dataset version": dataset.version, "suite": run.suite, "cases": dataset.count}


def _commit(run: Run) -> str | None:
    git = run.record.git
    return f"{git.commit[:10]}{' + uncommitted changes' if git.dirty else ''}" if git and git.commit else None
