"""Printing and saving results, with credentials masked."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from evalnb.project.secrets import Masker, mask


def say(text: str) -> None:
    """Print text for a person."""
    print(mask(text), flush=True)


def say_json(value: Any) -> None:
    """Print records or plain data for a program. NaN becomes null."""
    utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(json.dumps(msgspec.json.decode(Masker().json(value)), indent=1, ensure_ascii=not utf8), flush=True)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of `put_out`."""
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write Markdown")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write a one-file report")


def put_out(
    options: argparse.Namespace,
    *,
    text: Callable[[], str],
    data: Callable[[], Any],
    save: Callable[[Path, str], object],
) -> None:
    """Print a result as text or JSON, and `save(path, suffix)` it in each format that was asked for."""
    if options.json:
        say_json(data())
    else:
        say(text())
    for path, suffix in ((options.markdown, ".md"), (options.html, ".html")):
        if path:
            save(path, suffix)
            if not options.json:
                say(f"Wrote {path}")


def saver(result: Any, **options: Any) -> Callable[[Path, str], None]:
    """A `save` for `put_out` that loads the report's machinery only if it is called."""

    def save(path: Path, suffix: str) -> None:
        from evalnb.views import report

        report.save(result, path, kind=suffix, **options)

    return save
