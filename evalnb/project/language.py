"""The views' labels and the built-in metrics' reasons, in the project's language."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import msgspec

from evalnb.project.config import load_config
from evalnb.records.wording import Language, Text

_language: ContextVar[Language | None] = ContextVar("language", default=None)


def language() -> Language:
    """The language being written; English outside `speaking`."""
    return _language.get() or "en"


@contextmanager
def speaking(chosen: Language | None = None) -> Iterator[None]:
    """Write in a language: by default that of an enclosing block, or else the project's. Also a decorator."""
    token = _language.set(chosen or _language.get() or load_config().language)
    try:
        yield
    finally:
        _language.reset(token)


@cache
def _chinese() -> dict[str, str]:
    return msgspec.json.decode((Path(__file__).parent / "zh.json").read_bytes(), type=dict[str, str])


def tr(english: str, /, **values: object) -> str:
    """A label in the current language, with its `{fields}` filled in. Chinese ones are in `zh.json`."""
    label = _chinese().get(english, english) if language() == "zh" else english
    return label.format(**values) if values else label


def said(text: Text | str | None) -> str:
    """A sentence from analysis or gating in the current language."""
    return text.in_language(language()) if isinstance(text, Text) else text or ""


def cases_count(count: int) -> str:
    """`1 case`, `1,200 cases`."""
    return tr("1 case") if count == 1 else tr("{n:,} cases", n=count)
