"""git, asked about commits and trees. Nothing here changes the working tree, the index or the current branch."""

import io
import os
import subprocess
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from evalnb.records import EvalnbError

TIMEOUT = 600
_OTHER_HISTORY = (50, 1000)
"""How many commits of a shallow clone to fetch, in turn, in search of where a branch began."""


class GitFailed(EvalnbError):
    """git refused, or could not be started."""


class Git:
    """The repository around a folder. Paths are relative to that folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def raw(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """What a command prints. Raises `GitFailed`."""
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                input=stdin,
                capture_output=True,
                env=os.environ | quiet | dict(env or {}),
                timeout=TIMEOUT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitFailed(f"Cannot run git {arguments[0]}: {error}") from None
        if done.returncode:
            raise GitFailed(f"git {arguments[0]} failed: {' '.join(done.stderr.decode(errors='replace').split())}")
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        """What a command prints, as trimmed text."""
        return self.raw(*arguments, stdin=stdin, env=env).decode(errors="replace").strip()

    def ask(self, *arguments: str) -> str | None:
        """What a command prints, or None where it fails or prints nothing."""
        try:
            return self.text(*arguments) or None
        except GitFailed:
            return None

    def commit(self, name: str) -> str | None:
        """The commit that a name stands for."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")

    @cached_property
    def remote(self) -> str | None:
        """`origin`, or else the first remote."""
        names = self.text("remote").split()
        return "origin" if "origin" in names else next(iter(names), None)

    @property
    def is_shallow(self) -> bool:
        """Whether the clone lacks older commits, as a runner's does."""
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def tip(self, branch: str) -> str | None:
        """A branch's newest commit, fetched from the remote if there is one; None where there is no such branch.

        A remote that does not answer is an error, since it may well have the branch.
        """
        head = f"refs/heads/{branch}"
        if self.remote is None:
            return self.commit(head)
        listed = dict(line.split("\t")[::-1] for line in self.text("ls-remote", self.remote, head).splitlines())
        if head not in listed or self.commit(listed[head]):
            return listed.get(head)
        tracking = f"refs/remotes/{self.remote}/{branch}"
        self._fetch(f"+{head}:{tracking}", depth=1)
        return self.commit(tracking)

    def _fetch(self, *wanted: str, depth: int) -> None:
        # A depth would make a whole clone shallow.
        limit = [f"--depth={depth}"] if self.is_shallow else []
        self.raw("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *limit, str(self.remote), *wanted)

    def fork_point(self, target: str) -> str:
        """The last commit that HEAD shares with `target`; failing that `target`, which can only show more changes."""
        for depth in _OTHER_HISTORY:
            if self.ask("merge-base", target, "HEAD") or not (self.remote and self.is_shallow):
                break
            try:
                self._fetch(target, self.text("rev-parse", "HEAD"), depth=depth)
            except GitFailed:
                break
        return self.ask("merge-base", target, "HEAD") or target

    def changed_since(self, commit: str, *, untracked: bool) -> list[str]:
        """The files of the whole repository that differ from a commit. Those outside the folder begin with `../`."""
        top = Git(Path(self.text("rev-parse", "--show-toplevel")))
        names = top.raw("diff", "--name-only", "--no-renames", "--no-relative", "-z", commit, "--")
        if untracked:
            names += top.raw("ls-files", "--others", "--exclude-standard", "-z")
        paths = (top.folder / os.fsdecode(name) for name in names.split(b"\0") if name)
        return [Path(os.path.relpath(path, self.folder)).as_posix() for path in paths]

    def files(self, commit: str, folder: str) -> dict[str, str]:
        """Blob ids by path of a commit's plain files under a folder. Links are left out."""
        listing = self.raw("ls-tree", "-r", "-z", commit, "--", folder)
        entries = (os.fsdecode(entry).split("\t", 1) for entry in listing.split(b"\0") if entry)
        return {path: facts.split()[2] for facts, path in entries if facts.startswith("100")}

    def blobs(self, ids: Iterable[str]) -> list[bytes]:
        """The contents of many blobs, from one process."""
        asked = [f"{blob}\n" for blob in ids]
        stream = io.BytesIO(self.raw("cat-file", "--batch", stdin="".join(asked).encode()))
        return [stream.read(int(stream.readline().split()[2]) + 1)[:-1] for _ in asked]

    def read(self, commit: str, path: str) -> str | None:
        """A text file as a commit has it, or None."""
        try:
            return self.raw("cat-file", "blob", f"{commit}:./{path}").decode("utf-8-sig", errors="replace")
        except GitFailed:
            return None
