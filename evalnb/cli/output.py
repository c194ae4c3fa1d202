"""Printing, with credentials masked."""

from typing import Any

import msgspec

from evalnb.project.secrets import Masker, mask


def say(text: str) -> None:
    """Print text for a person."""
    print(mask(text), flush=True)


def say_json(value: Any) -> None:
    """Print records or plain data for a program. NaN becomes null."""
    import json
    import sys

    utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(json.dumps(msgspec.json.decode(Masker().json(value)), indent=1, ensure_ascii=not utf8), flush=True)
