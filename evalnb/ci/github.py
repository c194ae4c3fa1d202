"""GitHub Actions: what it says of the job, and the pull request's one comment."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from evalnb.ci.posting import ATTEMPTS, NotDelivered, request
from evalnb.project.secrets import mask

T = TypeVar("T")
_PAGE = 100
_MOST_PAGES = 100


class _Repository(msgspec.Struct, frozen=True):
    default_branch: str | None = None


class _Branch(msgspec.Struct, frozen=True):
    ref: str | None = None


class _PullRequest(msgspec.Struct, frozen=True):
    number: int | None = None
    base: _Branch = _Branch()


class Event(msgspec.Struct, frozen=True):
    """What started the job."""

    number: int | None = None
    pull_request: _PullRequest | None = None
    repository: _Repository = _Repository()


class _User(msgspec.Struct, frozen=True):
    login: str = ""
    type: str = ""


class _Comment(msgspec.Struct, frozen=True):
    id: int
    body: str | None = None
    user: _User | None = None


def event() -> Event:
    """The job's event; an empty one outside GitHub Actions."""
    with suppress(KeyError, OSError, msgspec.DecodeError):
        return msgspec.json.decode(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes(), type=Event)
    return Event()


def job_url() -> str | None:
    """The page with the job's log and artifacts; also on GitLab and Jenkins."""
    with suppress(KeyError):
        return "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    return os.environ.get("CI_JOB_URL") or os.environ.get("BUILD_URL")


def append_to(variable: str, text: str) -> None:
    """Add to one of the files through which a step talks to the runner, if there is one."""
    if path := os.environ.get(variable):
        try:
            with Path(path).open("ab") as file:
                file.write(mask(text).encode("utf-8", "replace"))
        except OSError as error:
            raise NotDelivered(error.strerror or "the file cannot be written") from None


def pull_request_number() -> int | None:
    """None outside a pull request."""
    started, in_ref = event(), re.match(r"refs/pull/(\d+)/", os.environ.get("GITHUB_REF", ""))
    if started.pull_request and (number := started.pull_request.number or started.number):
        return number
    return int(in_ref[1]) if in_ref else None


class Thread:
    """A pull request's comments. The API's address comes from the runner, so that the token goes nowhere else."""

    def __init__(self, number: int) -> None:
        needed = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")
        if missing := [name for name in needed if not os.environ.get(name)]:
            raise NotDelivered(f"{missing[0]} is not set")
        self._api, repository, token = (os.environ[name].strip().rstrip("/") for name in needed)
        self._issues, self._number = f"/repos/{repository}/issues", number
        self._headers = {"authorization": f"Bearer {token}", "accept": "application/vnd.github+json"}

    def put(self, marker: str, text: str, *, create: bool = True) -> None:
        """Replace our comment that begins with `marker`, or else add it."""
        body = {"body": f"{marker}\n{mask(text)}"}
        if own := next(filter(self._is_own, self._marked(marker)), None):
            self._send("PATCH", f"{self._issues}/comments/{own.id}", body)
        elif create:
            # Once only: a request that timed out may have arrived.
            self._send("POST", f"{self._issues}/{self._number}/comments", body, attempts=1)

    def _marked(self, marker: str) -> Iterator[_Comment]:
        for page in range(1, _MOST_PAGES + 1):
            found = self._get(f"{self._issues}/{self._number}/comments?per_page={_PAGE}&page={page}", list[_Comment])
            yield from (comment for comment in found if (comment.body or "").startswith(marker))
            if len(found) < _PAGE:
                return

    def _is_own(self, comment: _Comment) -> bool:
        """A person may paste the marker, and their comment is not ours to edit."""
        return comment.user is None or comment.user.type != "User" or comment.user.login == self._login

    @cached_property
    def _login(self) -> str | None:
        with suppress(NotDelivered):  # the job's own token belongs to no user
            return self._get("/user", _User).login
        return None

    def _get(self, path: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._send("GET", path), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise NotDelivered("the reply is not GitHub's") from None

    def _send(self, method: str, path: str, body: Any = None, *, attempts: int = ATTEMPTS) -> bytes:
        try:
            return request(method, self._api + path, body, self._headers, attempts=attempts)
        except NotDelivered as error:
            if error.status == 403:
                raise NotDelivered(f"{error}; the job needs `pull-requests: write`, which a fork never gets") from None
            raise
