"""GitHub's Markdown, in which users' and models' text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evalnb.analysis.evidence_listing import Listing
from evalnb.project.language import said, speaking, tr
from evalnb.runs.run import Run
from evalnb.views.case_lines import worst_cases
from evalnb.views.overview import Part, Shown, overview, prompt_diff, subject_of
from evalnb.views.summaries import runs_table
from evalnb.views.tables import Table, one_line

_CASES = 20
# An underscore inside a word starts nothing, and names such as get_order_status stay searchable.
_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#=]|^[+-](?=[ +-]|$)|(?<=^\d)[.)](?= )")
# GitHub finds mentions, issue numbers, emoji and bare links after it has undone escapes, so these are split instead.
_LINKED = re.compile(r"@(?=\w)|#(?=\d)|:(?=//)|:(?=[a-z_+-]+:)|\bwww(?=\.)|\bGH(?=-\d)", re.I)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape(text: object, limit: int | None = None) -> str:
    """Text on one line that cannot format, mention, link, load an image or end a table cell."""
    line = _LINKED.sub("\\g<0>\u200b", one_line(text, limit))
    return _SYNTAX.sub(r"\\\g<0>", line).translate(_ENTITIES)


def table_markdown(table: Table) -> str:
    """A table, with all its text escaped."""
    rule = ["---:" if n in table.numeric else "---" for n in range(len(table.head))]
    rows = [list(map(escape, row)) for row in (table.head, *table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


def bullets(texts: Iterable[object]) -> str:
    """A list, with all its text escaped."""
    return "\n".join(f"- {escape(text)}" for text in texts)


def _part_blocks(part: Part, *, answers: bool) -> Iterator[str]:
    suffix = f": {escape(part.name)}" if part.name else ""
    if rules := part.rules:
        yield from (f"### {tr('Rules')}{suffix}", table_markdown(rules), escape(part.skipped))
    if part.diagnosis:
        yield from (f"### {tr('Diagnosis')}{suffix}", bullets(map(said, part.diagnosis.sentences(answers=answers))))
    if part.prompts or part.differences:
        yield f"### {tr('What differs')}{suffix}"
        yield from (f"**{escape(each.name)}**: {_diff_markdown(prompt_diff(each))}" for each in part.prompts)
        yield table_markdown(part.differences) if part.differences else ""


def _diff_markdown(stretches: Iterable[tuple[str, str]]) -> str:
    forms = {"removed": "<del>{}</del>", "added": "<ins>{}</ins>", "same": "{}"}
    return " ".join(forms[kind].format(escape(text)) for kind, text in stretches if text.strip())


@speaking()
def document(shown: Shown, *, answers: bool = True) -> str:
    """A run, a comparison or a verdict: the overview and the worst cases."""
    view = overview(shown)
    blocks = [f"## {escape(view.title)}", escape(view.subtitle)]
    for part in view.parts:
        headline = f"{part.name}: {part.headline}" if part.name else part.headline
        blocks += [f"**{escape(headline)}**", escape(part.more)]
    blocks += [table_markdown(view.metrics) if view.metrics.rows else "", bullets([*view.notices, *view.remarks])]
    blocks += [block for part in view.parts for block in _part_blocks(part, answers=answers)]
    table, more = worst_cases(Listing(subject_of(shown)), _CASES, answers=answers)
    if table.rows:
        blocks += [f"### {tr('Worst cases')}", table_markdown(table), tr("… and {n:,} more.", n=more) if more else ""]
    blocks += [f"### {tr('Runs')}", table_markdown(view.facts), bullets(view.reading)]
    return "\n\n".join(filter(None, blocks)) + "\n"


@speaking()
def runs_markdown(runs: Sequence[Run]) -> str:
    """The experiment list."""
    return (table_markdown(runs_table(runs)) if runs else tr("No runs yet.")) + "\n"
