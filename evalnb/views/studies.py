"""A history, a review or a calibration, as text, Markdown or HTML. All three draw one outline."""

from collections.abc import Iterator
from pathlib import Path

from evalnb.analysis.study import Study
from evalnb.project.language import said, speaking
from evalnb.project.writing import write_text
from evalnb.records import EvalnbError
from evalnb.views.outline import Outline
from evalnb.views.tables import one_line


def _outline(study: Study) -> Outline:
    """Each is imported on its own, since a history has no need of the others' NumPy."""
    from importlib import import_module

    outline: Outline = import_module(f"evalnb.views.{study.kind}").outline(study)
    return outline


@speaking()
def study_text(study: Study) -> str:
    """For a terminal."""
    from evalnb.views.terminal import table_text

    def blocks(shown: Outline) -> Iterator[list[str]]:
        yield [one_line(shown.title), one_line(shown.subtitle)]
        yield [one_line(line) for line in shown.lead]
        yield [f"! {one_line(said(notice))}" for notice in shown.notices]
        for each in shown.sections:
            table = table_text(each.first) if each.first.rows else ""
            yield [one_line(each.title), one_line(each.note), table, each.more_than(each.first), each.code]

    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in blocks(_outline(study)))))


@speaking()
def study_markdown(study: Study) -> str:
    """For a job summary or an issue."""
    from textwrap import indent

    from evalnb.views.markdown import bullets, escape, table_markdown

    shown = _outline(study)
    blocks = [f"## {escape(shown.title)}", escape(shown.subtitle), *map(escape, shown.lead)]
    blocks.append(bullets(map(said, shown.notices)))
    for each in shown.sections:
        blocks += [f"{'####' if each.minor else '###'} {escape(each.title)}", escape(each.note)]
        blocks += [table_markdown(each.first) if each.first.rows else "", each.more_than(each.first)]
        blocks.append(indent(each.code, "    "))
    return "\n\n".join(filter(None, blocks)) + "\n"


@speaking()
def study_html(study: Study) -> str:
    """For a notebook."""
    from evalnb.views.html import fragment, render

    return fragment(render("study.html", shown=_outline(study)))


@speaking()
def save_study(study: Study, path: Path, kind: str) -> None:
    """Write a page that needs no network, Markdown, or the main table."""
    if kind == ".md":
        write_text(path, study_markdown(study))
    elif kind in (".html", ".htm"):
        from evalnb.views.html import page, render

        shown = _outline(study)
        write_text(path, page(shown.title, render("study.html", shown=shown)))
    elif kind in (".csv", ".xlsx"):
        from evalnb.views.spreadsheets import save_sheets

        frame = study.to_frame()
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("datetimetz"), str))  # Excel knows no time zones
        save_sheets({study.kind: [list(frame.columns), *frame.itertuples(index=False)]}, path)
    else:
        raise EvalnbError(f"Cannot save {path.name}. End the name in .html, .md, .csv or .xlsx.")
