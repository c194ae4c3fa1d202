"""Catching a dataset that was edited while its version stayed the same."""

from evalnb.records.wording import Text
from evalnb.runs.record import DatasetInfo


def unraised_version(before: DatasetInfo, after: DatasetInfo) -> Text | None:
    """That one version of a dataset had two contents. Both must be of one suite; no case is read."""
    same_version = before.version is not None and (before.name, before.version) == (after.name, after.version)
    if not same_version or before.partial or after.partial or before.fingerprint == after.fingerprint:
        return None
    name = after.path or after.name
    return Text(
        f"{name} was edited, but its version is still {after.version}. Raise the version with every edit.",
        f"{name} 已被修改，但版本号仍是 {after.version}。每次修改都应提高版本号。",
    )
