"""Where a pipeline runs: on which branch, and against which."""

import os
import re
from dataclasses import dataclass

from evalnb.ci import github
from evalnb.ci.git import Git
from evalnb.ci.results import BRANCH
from evalnb.project.root import CONFIG_FILE, experiments_folder, project_root
from evalnb.records import EvalnbError

# GitHub Actions, GitLab, Jenkins and Bitbucket, where they have one.
_TARGET_OF_CHANGE = (
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "CHANGE_TARGET",
    "BITBUCKET_PR_DESTINATION_BRANCH",
)
_OWN_BRANCH = ("GITHUB_REF", "CI_COMMIT_REF_NAME", "BRANCH_NAME", "BITBUCKET_BRANCH")


@dataclass(frozen=True)
class Checkout:
    """A project in a git repository."""

    git: Git
    target: str
    """The branch that sets the bar: a pull request's target, else the main branch."""
    tip: str
    """That branch's newest commit."""
    on_main: bool
    """The main branch itself is checked out, rather than a change to it."""

    @property
    def store(self) -> str | None:
        """The experiments folder as git names it from the project root; None where it lies elsewhere."""
        store, root = experiments_folder(), self.git.folder
        return store.relative_to(root).as_posix() if store.is_relative_to(root) else None

    def uncommitted(self) -> list[str]:
        """The edited files that keep a commit from saying what was evaluated."""
        edited = self.git.changed_since("HEAD", untracked=False)
        if self.git.read("HEAD", CONFIG_FILE) is None:
            edited.append(CONFIG_FILE)
        return [path for path in edited if not path.startswith(f"{self.store}/")]


def repository() -> Git | None:
    """The project's repository; None outside git, or before the first commit."""
    root = project_root()
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    git = Git(root)
    # Asked so that a repository which git refuses to read is an error, and does not pass for none.
    return git if git.text("rev-list", "--all", "--max-count=1") else None


def find_checkout(target: str | None = None) -> Checkout | None:
    """Fetch the target branch. No file of the project has a say in which that is, or a change could name itself."""
    if (git := repository()) is None:
        return None
    pull_request = github.event().pull_request
    of_change = _first_set(_TARGET_OF_CHANGE) or (pull_request and pull_request.base.ref)
    name = target or of_change or _main_branch(git)
    if (tip := git.tip(name)) is None:
        where = f" on {git.remote}" if git.remote else ""
        raise EvalnbError(f"There is no branch {name}{where}. Push it, or name the target branch with --target.")
    own = _first_set(_OWN_BRANCH) or git.ask("symbolic-ref", "--quiet", "HEAD")
    is_target = own.removeprefix("refs/heads/") == name if own else git.commit("HEAD") == tip
    return Checkout(git, name, tip, on_main=is_target and not (of_change or pull_request))


def _first_set(variables: tuple[str, ...]) -> str | None:
    return next(filter(None, map(os.environ.get, variables)), None)


def _main_branch(git: Git) -> str:
    if named := github.event().repository.default_branch or os.environ.get("CI_DEFAULT_BRANCH"):
        return named
    listing = git.text("ls-remote", "--symref", git.remote or git.text("rev-parse", "--absolute-git-dir"))
    if git.remote and (head := re.search(r"^ref: refs/heads/(\S+)\tHEAD$", listing, re.M)):
        return head[1]
    branches = [name for name in re.findall(r"^\w+\trefs/heads/(\S+)$", listing, re.M) if name != BRANCH]
    if found := [name for name in ("main", "master") if name in branches] or (len(branches) == 1 and branches):
        return str(found[0])
    raise EvalnbError("Cannot tell which branch is the main one. Push it, or name it with --target.")
