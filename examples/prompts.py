"""Prompts live in files, where a change shows in a diff and starts the checks of a pull request."""

from pathlib import Path

import evalnb


def read_prompt(folder: Path, name: str) -> str:
    """The text of `name.txt` in a folder of prompts."""
    known = sorted(path.stem for path in folder.glob("*.txt"))
    if name not in known:
        place = "/".join(folder.parts[-3:])
        raise evalnb.EvalnbError(
            f"{place} has no prompt {name!r}. Add {name}.txt there, or choose: {', '.join(known)}."
        )
    return (folder / f"{name}.txt").read_text(encoding="utf-8").strip()
