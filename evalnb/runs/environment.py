"""The checkout and the packages that a run was made with."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from evalnb.project.root import experiments_folder, project_root
from evalnb.runs.record import GitInfo


def git_info() -> GitInfo | None:
    """The commit and whether anything but the experiments differs from it; None outside a repository."""
    root, store = project_root(), experiments_folder()
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--", ":/"]
    if store.is_relative_to(root):
        command.append(f":(exclude){store.relative_to(root).as_posix()}")
    try:
        said = subprocess.run(command, cwd=root, capture_output=True, check=True, encoding="utf-8", errors="replace")
    except (OSError, subprocess.CalledProcessError):
        return None
    lines = said.stdout.splitlines()
    facts = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    # git brackets what is not a name: "(initial)", "(detached)".
    commit, branch = (None if facts[key].startswith("(") else facts[key] for key in ("branch.oid", "branch.head"))
    return GitInfo(commit, branch, dirty=any(not line.startswith("#") for line in lines))


@cache
def installed_packages() -> dict[str, str]:
    """Versions by package, read from the names of their metadata folders, which takes a hundredth of the time."""
    packages = {"python": ".".join(map(str, sys.version_info[:3]))}
    for entry in sys.path:
        if Path(entry).is_dir():
            for name in os.listdir(entry or "."):  # noqa: PTH208
                if name.endswith(".dist-info"):
                    package, _, version = name.removesuffix(".dist-info").partition("-")
                    packages.setdefault(package.lower().replace("_", "-"), version)
    return dict(sorted(packages.items()))
