"""`evalnb demo`: the whole loop on the example support assistant, in a project of its own under `.evalnb/`."""

import argparse
import os
import shutil
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from evalnb.cli.output import say
from evalnb.gating.gate import stored_verdict
from evalnb.gating.verdict import Verdict
from evalnb.notebooks.runner import quick_start, run_notebook
from evalnb.notebooks.starter import lay_out, starter_files
from evalnb.project.root import cache_folder, ignored_folder
from evalnb.records import EvalnbError
from evalnb.runs.baselines import promote
from evalnb.runs.record import REPORT
from evalnb.views.demo import baseline_text, candidate_text

NOTEBOOK = "notebooks/knowledge_base_change.ipynb"
WITHOUT_A_KEY = {"suite": "full", "model": None, "judge": "offline"}
SMALL_CHUNKS = 20
STORE_VARIABLE = "EVALNB_EXPERIMENTS"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It works on a fresh copy of the examples in .evalnb/demo, and touches none of your own runs."


@quick_start()
def execute(options: argparse.Namespace) -> int:
    say(
        "A shop's support assistant answers questions in English and Chinese from its help centre.\n"
        "Here it quotes passages and an offline judge compares words, so no key or model is needed."
    )
    with _scratch_project() as project:
        say(f"\n1. Run {NOTEBOOK} through papermill.\n")
        first = _run({"name": "whole-sections"})
        say(baseline_text(first.run))
        promote(first.run)
        say("\n2. That looks good, so promote it: it is now the baseline.")
        say(f"\n3. Someone cuts the documents into passages of {SMALL_CHUNKS} words. Run the notebook again.\n")
        second = _run({"name": "small-chunks", "chunk_size": SMALL_CHUNKS})
        say(candidate_text(second))
    say(f"\nReport: {second.run.folder / REPORT}")
    say(f"\nOpen it to read the cases that moved. The runs and their executed notebooks are in {project}.")
    say("To do this with your own system, start with `evalnb init`.")
    return 0


@contextmanager
def _scratch_project() -> Iterator[Path]:
    """Fresh files, since the user may have edited their own examples or rules, and a store apart from theirs."""
    folder = ignored_folder(cache_folder()) / "demo"
    shutil.rmtree(folder, ignore_errors=True)
    lay_out(folder, starter_files())
    theirs = os.environ.pop(STORE_VARIABLE, None)
    try:
        with chdir(folder):
            yield folder
    finally:
        os.environ.update({STORE_VARIABLE: theirs} if theirs is not None else {})


def _run(parameters: dict[str, Any]) -> Verdict:
    done = run_notebook(NOTEBOOK, WITHOUT_A_KEY | parameters)
    if done.error or not done.run or not (verdict := stored_verdict(done.run)):
        raise EvalnbError(f"The demo's notebook gave no verdict: {done.error} It is kept as {done.notebook}.")
    return verdict
