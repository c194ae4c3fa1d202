"""Saving a run, a list of runs, a comparison or a verdict as a file."""

import os
from pathlib import Path

from evalnb.project.language import speaking, tr
from evalnb.project.writing import write_atomically, write_text
from evalnb.records import EvalnbError
from evalnb.runs.lookup import Runs
from evalnb.views.overview import Shown

KINDS = (".html", ".md", ".csv", ".xlsx")


@speaking()
def save(shown: Shown | Runs, path: str | os.PathLike[str], *, kind: str | None = None, answers: bool = True) -> Path:
    """Write one of `KINDS`, by default the one that the path ends in. `answers=False` leaves out what models wrote."""
    path = Path(path)
    kind = (kind or path.suffix).lower()
    if kind == ".html":
        _save_page(shown, path, answers)
    elif kind == ".md":
        from evalnb.views.markdown import document, runs_markdown

        write_text(path, runs_markdown(shown) if isinstance(shown, Runs) else document(shown, answers=answers))
    elif kind in KINDS:
        from evalnb.views.export import sheets_of
        from evalnb.views.spreadsheets import save_sheets

        save_sheets(sheets_of(shown, answers=answers), path, kind=kind)
    else:
        raise EvalnbError(f"Cannot tell how to save {path.name}. End its name in one of {', '.join(KINDS)}.")
    return path


def _save_page(shown: Shown | Runs, path: Path, answers: bool) -> None:
    if isinstance(shown, Runs):
        from evalnb.views.fragments import runs_markup
        from evalnb.views.html import page

        write_text(path, page(tr("Runs"), runs_markup(shown, title=tr("Runs"))))
    else:
        from evalnb.views.report_page import report_page

        write_atomically(path, report_page(shown, answers=answers))
