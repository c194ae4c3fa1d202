"""Catching a dataset that was edited while its version stayed the same."""

from evalnb.records.wording import Text
from evalnb.runs.record import DatasetInfo


def unraised_version(before: DatasetInfo, after: DatasetInfo) -> Text | None:
    """That one version of a dataset had two contents. Both must be of one suite; no case is read."""
    same_version = before.version is not None and (before.name, before.version) == (after.name, after.version)
    if not same_version or before.partial or after.partial or before.fingerprint == after.fingerprint:
        return None
    return version_notice(after)


def version_notice(dataset: DatasetInfo) -> Text:
    """What to tell someone who edited a dataset and left its version."""
    name = dataset.path or dataset.name
    return Text(
        f"{name} was edited, but its version is still {dataset.version}. Raise the version with every edit.",
        f"{name} 已被修改，但版本号仍是 {dataset.version}。每次修改都应提高版本号。",
    )
