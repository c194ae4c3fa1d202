"""Errors that a user can mend."""

import re
from collections.abc import Iterable


class EvalnbError(Exception):
    """A mistake that the user can mend. The message names the place and the next step."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through our code.
        return [f"{type(self).__name__}: {self}"]


class RunStopped(EvalnbError):
    """No further call can succeed: a wrong key, a dead server, an empty account or a spending cap.

    It ends the whole run, where any other exception becomes one case's error.
    """


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest of the known names or else lists them."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in known}
    if nearest := get_close_matches(word.lower(), by_lower, n=1):
        return f" Did you mean {by_lower[nearest[0]]!r}?"
    names = sorted(by_lower.values())
    return f" Known: {', '.join(names[:20])}{', ...' if names[20:] else ''}." if names else ""


def describe_error(error: BaseException) -> str:
    """An exception as one line of a result: its type and message, without the password of any URL in it."""
    said = re.sub(r"(://[^/\s:@]*:)[^/\s]+@", r"\1[secret]@", str(error))
    return f"{type(error).__name__}: {said}" if said else type(error).__name__
