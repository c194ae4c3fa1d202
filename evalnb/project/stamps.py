"""Names of runs and promotions, which sort by time."""

import os
from datetime import UTC, datetime


def stamp(moment: datetime) -> str:
    """How the name of something made at this moment begins."""
    return f"{moment:%Y%m%d-%H%M%S}"


def stamped(*words: str, moment: datetime | None = None) -> str:
    """A name that sorts by time and is never made twice."""
    return "-".join([stamp(moment or datetime.now(UTC)), *words, os.urandom(3).hex()])
