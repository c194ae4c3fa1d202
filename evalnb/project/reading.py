"""Reading the text and YAML files that people write."""

from pathlib import Path
from typing import Any

from evalnb.project.root import shown
from evalnb.records import EvalnbError


def read_text(path: Path) -> str:
    """A user's file as text."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise EvalnbError(f"Cannot read {shown(path)}: {error.strerror}. Check the path.") from None


def parse_yaml(text: str, where: str) -> Any:
    """Plain data from YAML; `where` names the source in errors."""
    import yaml

    try:
        return yaml.load(text, Loader=yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise EvalnbError(f"{where} is not valid YAML: {error}") from None
