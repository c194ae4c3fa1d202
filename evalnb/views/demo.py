"""What `evalnb demo` prints of its two runs: less than `evalnb run` does, so that the story fits one screen."""

import textwrap

from evalnb.gating.verdict import Verdict
from evalnb.runs.run import Run
from evalnb.views.overview import overview
from evalnb.views.tables import one_line
from evalnb.views.terminal import table_text

_WIDTH = 100
_INDENT = "   "


def baseline_text(run: Run) -> str:
    """Each metric's mean and count."""
    return textwrap.indent(table_text(overview(run).metrics), _INDENT)


def candidate_text(verdict: Verdict) -> str:
    """How each metric moved, then the verdict and the diagnosis."""
    sentences = [verdict.sentence, *(verdict.diagnosis.sentences() if verdict.diagnosis else ())]
    paragraphs = [textwrap.fill(one_line(sentence.en), _WIDTH, break_on_hyphens=False) for sentence in sentences]
    return textwrap.indent("\n\n".join([table_text(overview(verdict).metrics), *paragraphs]), _INDENT)
