"""Pinning, in a project's workflows, the source that this evalnb was installed from."""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from evalnb.ci.git import Git

_CHECKOUT_ITSELF = "${{ vars.EVALNB_SOURCE || '.' }}"
_NETWORK = ("https", "http", "ssh", "git")
_SCP_STYLE = re.compile(r"([\w.-]+@[\w.-]+):/?(.+)")


def render(text: str) -> str:
    """A workflow of evalnb's own repository as a user's project needs it."""
    quoted = installed_source().replace("'", "%27")
    return text.replace(_CHECKOUT_ITSELF, f"${{{{ vars.EVALNB_SOURCE || '{quoted}' }}}}")


def advice() -> str | None:
    """What to do before the workflows can install evalnb, where a runner cannot reach its source."""
    source = installed_source()
    if urlsplit(source.removeprefix("git+")).scheme in _NETWORK:
        return None
    return (
        "The workflows cannot install evalnb on a hosted runner yet: this copy came from "
        f"{source or 'an unknown place'}. "
        "Commit its wheel here, in a folder such as vendor/ (or push its code to a git server), then set the "
        "repository variable EVALNB_SOURCE to the wheel's path (or to git+https://HOST/PATH@COMMIT)."
    )


def installed_source() -> str:
    """What `pip install` takes to get this very evalnb, without credentials; empty where that is unknown.

    It is never the bare name, which anyone could register on PyPI.
    """
    try:
        origin = json.loads(distribution("evalnb").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return ""
    url = _without_credentials(origin.get("url", ""))
    within = f"#subdirectory={origin['subdirectory']}" if origin.get("subdirectory") else ""
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{url}@{vcs['commit_id']}{within}"
    if "dir_info" in origin:
        return _source_of_clone(Path(url2pathname(urlsplit(url).path))) or url
    digest = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
    return f"{url}#sha256={digest}" if digest else url


def _source_of_clone(folder: Path) -> str | None:
    """Where a clone came from and its commit, if the server is known to have that commit."""
    if not (folder / ".git").exists():
        return None
    git = Git(folder)
    url, commit = git.ask("remote", "get-url", "origin"), git.commit("HEAD")
    if not (url and commit and git.ask("branch", "--remotes", "--contains", commit, "--list", "origin/*")):
        return None
    if short := _SCP_STYLE.fullmatch(url):
        url = f"ssh://{short[1]}/{short[2]}"
    return f"git+{_without_credentials(url)}@{commit}" if urlsplit(url).scheme in _NETWORK else None


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    return parts._replace(netloc=user + parts.netloc.rpartition("@")[2], query="").geturl()
