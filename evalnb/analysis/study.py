"""What a history, a review and a calibration have in common: each shows itself and saves as a page."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd


class Study(ABC):
    """A result that is derived from stored runs."""

    kind: ClassVar[str]
    """The module of `views` that outlines it."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The main table."""

    @abstractmethod
    def to_data(self) -> dict[str, Any]:
        """Everything as records and plain data, for JSON."""

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page as `.html` or `.md`, or the main table as `.csv` or `.xlsx`."""
        from evalnb.views.studies import save_study

        save_study(self, Path(path), Path(path).suffix.lower())
        return Path(path)

    def __repr__(self) -> str:
        from evalnb.views.studies import study_text

        return study_text(self)

    def _repr_html_(self) -> str:
        from evalnb.views.studies import study_html

        return study_html(self)
