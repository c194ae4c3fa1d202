"""One JSON request, for comments and alerts. A webhook's URL is a credential, so no error names it."""

import time
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from evalnb.records import EvalnbError
from evalnb.version import __version__

TIMEOUT = 20
ATTEMPTS = 3
PAUSE = 1.0
_LONGEST_REPLY = 64 << 20


class NotDelivered(EvalnbError):
    """A comment or alert did not arrive. That never changes a verdict."""

    def __init__(self, problem: str, *, status: int | None = None, may_pass: bool = False) -> None:
        super().__init__(problem)
        self.status, self.may_pass = status, may_pass


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the token to another host, or turn a POST into a GET that seems to succeed."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def request(
    method: str, url: str, body: Any = None, headers: Mapping[str, str] | None = None, *, attempts: int = ATTEMPTS
) -> bytes:
    """The reply's body. A busy or unreachable server is tried again."""
    for attempt in range(1, attempts):
        try:
            return _once(method, url, body, headers or {})
        except NotDelivered as error:
            if not error.may_pass:
                raise
        time.sleep(PAUSE * attempt)
    return _once(method, url, body, headers or {})


def _once(method: str, url: str, body: Any, headers: Mapping[str, str]) -> bytes:
    if not url.lower().startswith(("https://", "http://")):
        raise NotDelivered("its address does not begin with https://")
    own = {"content-type": "application/json; charset=utf-8", "user-agent": f"evalnb/{__version__}"}
    data = None if body is None else msgspec.json.encode(body)
    try:
        prepared = Request(url, data, own | dict(headers), method=method)
        with build_opener(_NoRedirects).open(prepared, timeout=TIMEOUT) as reply:
            return bytes(reply.read(_LONGEST_REPLY))
    except HTTPError as error:
        error.close()
        busy = error.code == 429 or error.code >= 500
        raise NotDelivered(f"the server answered {error.code}", status=error.code, may_pass=busy) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = type(getattr(error, "reason", error)).__name__
        raise NotDelivered(f"the server cannot be reached ({cause})", may_pass=isinstance(error, OSError)) from None
