"""What a failed request means: try again, give up on the case, or stop the run."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import msgspec

from evalnb.records import EvalnbError


class CallFailed(EvalnbError):
    """One call gave no reply, retries included. Other calls may still succeed."""


class Kind(Enum):
    """Why an attempt failed."""

    RATE_LIMITED = auto()
    TRANSIENT = auto()
    UNREACHABLE = auto()
    TIMED_OUT = auto()
    UNAUTHORIZED = auto()
    UNPAID = auto()
    MISDIRECTED = auto()
    """Forbidden, not found or moved: the setup's fault, unless other calls succeed."""
    FILTERED = auto()
    REJECTED = auto()
    """The request itself is at fault, and would be again."""


class Failure(CallFailed):
    """One failed attempt. `delay` is the wait that the server asked for, and `param` the field that it blamed."""

    def __init__(
        self, message: str, kind: Kind = Kind.REJECTED, *, status: int = 0, delay: float | None = None, param: str = ""
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.delay = delay
        self.param = param


_MESSAGE_CHARACTERS = 600
_UNPAID = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|spend_limit_exceeded|credit balance is too low"
    r"|Arrearage"
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|pass a valid API key|invalid_api_key")
_FILTERED = re.compile(r"content_filter|content_policy_violation|data_inspection_failed|requires moderation")
_NO_MODEL = re.compile(r"model_not_found|Model Not Exist|is not a valid model ID")
_RETRY_DELAY = re.compile(r"""retryDelay["']: *["'](\d+(?:\.\d+)?)s""")


def failure_of(status: int, headers: Mapping[str, str], body: str) -> Failure:
    """The meaning of an error response. `headers` ignores case."""
    error = _error_object(body)
    said = error.get("message") or error.get("detail") or body
    # Codes are looked for in the error's own fields: the rest of a body may quote the prompt.
    own_words = " ".join(str(error.get(field, "")) for field in ("code", "type", "message"))
    message = f"HTTP {status}: {excerpt(str(said))}".removesuffix(": ")
    kind = _kind(status, own_words, headers.get("x-should-retry"))
    return Failure(message, kind, status=status, delay=_delay(headers, body), param=str(error.get("param") or ""))


def excerpt(text: str) -> str:
    """The start of a server's words on one line. It ends between words, so that no part of a key escapes masking."""
    line = " ".join(text[: 10 * _MESSAGE_CHARACTERS].split())
    if len(line) <= _MESSAGE_CHARACTERS:
        return line
    return re.sub(r"[\w.+/=-]*$", "", line[:_MESSAGE_CHARACTERS], flags=re.ASCII) + "..."


def _error_object(body: str) -> dict[str, Any]:
    try:
        found = msgspec.json.decode(body)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return {}
    if isinstance(found, list) and found:  # Gemini wraps its error in a list
        found = found[0]
    if isinstance(found, dict):
        found = found.get("error") or found
    return found if isinstance(found, dict) else {"message": found}


def _kind(status: int, words: str, should_retry: str | None) -> Kind:
    if status == 429 and "#token-limit" in words:  # Qwen's limit by the minute has OpenAI's code for an empty account
        return Kind.RATE_LIMITED
    if status == 402 or (status < 500 and _UNPAID.search(words)):
        return Kind.UNPAID
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(words)):
        return Kind.UNAUTHORIZED
    if status in (400, 403) and _FILTERED.search(words):
        return Kind.FILTERED
    if status < 400 or status in (403, 404, 405, 407) or _NO_MODEL.search(words):
        return Kind.MISDIRECTED
    if should_retry == "false" or "Request too large" in words:
        return Kind.REJECTED
    if status == 429:
        return Kind.RATE_LIMITED
    return Kind.TRANSIENT if should_retry == "true" or status in (408, 409) or status >= 500 else Kind.REJECTED


def _delay(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) * unit) >= 0:
                return seconds
    if date := headers.get("retry-after"):
        from email.utils import mktime_tz, parsedate_tz

        if parsed := parsedate_tz(date):
            return max(0.0, mktime_tz(parsed) - time.time())
    return float(found[1]) if (found := _RETRY_DELAY.search(body)) else None
