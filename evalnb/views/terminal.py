"""Plain text for a terminal or a log. Nothing here loads templates, pandas or matplotlib."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.evidence_listing import Listing
from evalnb.project.language import said, speaking, tr
from evalnb.runs.baselines import Promotion
from evalnb.runs.run import Run
from evalnb.views.case_lines import worst_cases
from evalnb.views.overview import Part, Shown, overview, prompt_diff, subject_of
from evalnb.views.summaries import promotions_table, runs_table
from evalnb.views.tables import Cell, Table, one_line, width

_WIDTH = 110
_WIDEST_CELL = 48
_CASES = 10
_LONGEST_DIFF = 800


def table_text(table: Table) -> str:
    """Aligned columns. A cell's note goes on the line below, and long text in the last column wraps."""
    last = len(table.head) - 1
    grid = [[_cell_lines(cell, n == last) for n, cell in enumerate(row)] for row in (table.head, *table.rows)]
    widths = [max(width(line) for row in grid for line in row[n]) for n in range(last + 1)]
    grid.insert(1, [["-" * each] for each in widths])

    def padded(n: int, text: str) -> str:
        room = " " * (widths[n] - width(text))
        return room + text if n in table.numeric else text + room

    lines = (line for row in grid for line in zip_longest(*row, fillvalue=""))
    return "\n".join("  ".join(padded(n, text) for n, text in enumerate(line)).rstrip() for line in lines)


def _cell_lines(cell: Cell | str, is_last: bool) -> list[str]:
    texts = [cell] if isinstance(cell, str) else [cell.text, *filter(None, [cell.note])]
    if is_last:
        return [line for text in texts for line in _wrapped(one_line(text), _WIDTH - 20) or [""]]
    return [line for text in texts for line in _wrapped(one_line(text), _WIDEST_CELL, whole_words=True) or [""]]


def _wrapped(text: str, columns: int, *, whole_words: bool = False) -> list[str]:
    characters = max(1, columns * len(text) // max(1, width(text)))
    return textwrap.wrap(text, characters, break_long_words=not whole_words, break_on_hyphens=False)


def _bullets(texts: Iterable[str], mark: str = "-") -> str:
    return "\n".join(f"{mark} {one_line(text)}" for text in texts)


def _diff_text(stretches: Iterable[tuple[str, str]]) -> str:
    """In the notation of `git diff --word-diff`."""
    forms = {"removed": "[-{}-]", "added": "{{+{}+}}", "same": "{}"}
    return one_line("".join(forms[kind].format(text) for kind, text in stretches), _LONGEST_DIFF)


def _part_blocks(part: Part, *, answers: bool) -> Iterator[str]:
    suffix = f": {one_line(part.name)}" if part.name else ""
    if part.diagnosis:
        yield f"{tr('Diagnosis')}{suffix}\n{_bullets(map(said, part.diagnosis.sentences(answers=answers)))}"
    changed = [f"{prompt.name}: {_diff_text(prompt_diff(prompt))}" for prompt in part.prompts]
    if part.differences:
        changed += [f"{name}: {before} → {after}" for name, before, after in part.differences.rows]
    if changed:
        yield f"{tr('What differs')}{suffix}\n{_bullets(changed)}"


@speaking()
def result_text(shown: Shown, *, answers: bool = True) -> str:
    """A run, a comparison or a verdict: the overview and the worst cases."""
    view = overview(shown)
    blocks = [f"{one_line(view.title)}\n{one_line(view.subtitle)}"]
    for part in view.parts:
        headline = f"{part.name}: {part.headline}" if part.name else part.headline
        blocks.append("\n".join(map(one_line, filter(None, [headline, part.more]))))
        if rules := part.rules:
            blocks.append("\n".join(filter(None, [table_text(rules), one_line(part.skipped)])))
    blocks += [table_text(view.metrics) if view.metrics.rows else "", _bullets(view.notices, "!")]
    blocks.append(_bullets(view.remarks))
    blocks += [block for part in view.parts for block in _part_blocks(part, answers=answers)]
    table, more = worst_cases(Listing(subject_of(shown)), _CASES, answers=answers)
    if table.rows:
        blocks.append(table_text(table) + (f"\n{tr('… and {n:,} more.', n=more)}" if more else ""))
    if not isinstance(shown, Comparison):
        facts = zip(view.facts.head, view.facts.rows[-1], strict=True)
        blocks.append("\n".join(one_line(f"{label}: {fact}") for label, fact in facts if str(fact)))
    return "\n\n".join(filter(None, blocks))


run_text = comparison_text = verdict_text = result_text


@speaking()
def runs_text(runs: Sequence[Run]) -> str:
    """The experiment list."""
    return table_text(runs_table(runs)) if runs else tr("No runs yet.")


@speaking()
def promotions_text(promotions: Sequence[Promotion]) -> str:
    """Present and earlier baselines, given oldest first."""
    if not promotions:
        return tr("No baseline yet. Make one with `evalnb baseline promote RUN`.")
    return table_text(promotions_table(promotions))
