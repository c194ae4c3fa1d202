"""What makes a system another one, and when it no longer is what its files say."""

import asyncio
import importlib
import os
import sys
import time
from pathlib import Path

import pytest
from support.notebooks import write_notebook

import evalnb
from evalnb import Case, evaluate
from evalnb.cli.main import main
from evalnb.runs.staleness import LOADS
from evalnb.runs.state import state_of

CASES = [Case("a", "A?", "yes")]


@pytest.mark.parametrize(
    "code",
    [
        "PROMPT_KEY = VALUE\ndef system(case): return PROMPT_KEY",
        "SECOND_PASS_PROMPT = f'Be {VALUE} now'\ndef system(case): return SECOND_PASS_PROMPT",
        "CONFIG = {'sort_key': VALUE}\ndef system(case): return CONFIG['sort_key']",
        "class Bot:\n  def __init__(self): self.prompt = VALUE\ndef system(case): return Bot().prompt",
        "import os\nNAME = 'SHOP_TONE'\ndef system(case): return os.environ[NAME]",
    ],
)
def test_a_value_counts_wherever_it_is_read_and_whatever_its_name(code, monkeypatch):
    states = []
    for value in ("old", "old", "new"):
        monkeypatch.setenv("SHOP_TONE", value if "environ" in code else "same")
        exec(code, names := {"VALUE": value, "__name__": "__main__"})
        states.append(state_of(names["system"]))
    assert states[0] == states[1] != states[2]


def test_a_renewed_key_makes_no_other_system():
    def system_with(api_key):
        return lambda case: api_key

    assert state_of(system_with("sk-old")) == state_of(system_with("sk-new")) == state_of(system_with(""))


def test_a_prompt_in_a_hidden_folder_is_one_of_the_systems_files(project):
    for folder in (".prompts", ".cache"):
        (project / folder).mkdir()
        (project / folder / "a.txt").write_text("yes")
    run = evaluate(
        lambda case: Path(".prompts/a.txt").read_text() + Path(".cache/a.txt").read_text(), CASES, metrics="token_f1"
    )
    assert list(run.files) == [".prompts/a.txt"]


@pytest.fixture
def edit_elsewhere(project, monkeypatch):
    """In a project whose loads are noted, edit a file as another program would."""
    (project / "evalnb.yaml").write_text("metrics: [exact_match]")
    (project / "kb").mkdir()
    (project / "kb/a.txt").write_text("yes")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(LOADS, "root", None)
    evalnb.use_project()

    def edit(name):
        (project / "draft").write_text("no")
        (project / "draft").replace(project / name)
        time.sleep(0.02)
        os.utime(project / name, (time.time() - 0.01,) * 2)

    return edit


@pytest.mark.parametrize("edited", ["kb/a.txt", "kb/new.txt"])
def test_a_file_edited_after_it_was_loaded_marks_the_run_stale(edit_elsewhere, edited):
    def built():
        texts = [path.read_text() for path in sorted(Path("kb").iterdir())]
        return lambda case: texts[-1]

    system = built()
    assert not evaluate(system, CASES, files=["kb"]).record.system.stale
    edit_elsewhere(edited)
    with pytest.warns(UserWarning, match=f"{edited} changed after it was loaded"):
        run = evaluate(system, CASES, files=["kb"])
    assert evalnb.gate(run, rules=[{"metric": "exact_match", "threshold": 1}]).status == "undecided"
    assert not evaluate(built(), CASES, files=["kb"]).record.system.stale


def test_a_file_that_each_call_reads_is_never_stale(edit_elsewhere):
    def system(case):
        return Path("kb/a.txt").read_text()

    evaluate(system, CASES, params={"text": system(None)}, files=["kb"])
    edit_elsewhere("kb/a.txt")
    assert not evaluate(system, CASES, files=["kb"]).record.system.stale


def test_an_edited_metric_is_stale_without_bytecode_too(project, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(project)
    source = "import evalnb\n@evalnb.metric\ndef own(case, trace): return {}"
    (project / "edited_metrics.py").write_text(source.format(0.25))
    metrics = importlib.import_module("edited_metrics")
    try:
        (project / "edited_metrics.py").write_text(source.format(0.5))
        with pytest.warns(UserWarning, match="edited_metrics.py changed"):
            assert evaluate(str, CASES, metrics=[metrics.own]).record.system.stale
    finally:
        del sys.modules["edited_metrics"]


def test_code_that_autoreload_took_in_is_not_stale(project):
    (project / "evalnb.yaml").write_text("metrics: [exact_match]")
    (project / "app.py").write_text("def answer(case):\n    return 'no'\n")
    write_notebook(
        project / "run.ipynb",
        "%load_ext autoreload\n%autoreload 2\nimport evalnb, os, time\nevalnb.use_project()\nimport app",
        "open('app.py', 'w').write('def answer(case):\\n    return \"yes\"\\n')\n"
        "os.utime('app.py', (time.time() + 2,) * 2)",
        "evalnb.evaluate(app.answer, [evalnb.Case('a', 'A?', 'yes')])",
    )
    assert main(["run", "run.ipynb"]) == 0
    run = evalnb.load_run("latest")
    assert (run.scores[0].value, run.record.system.stale) == (1, [])


def test_a_system_that_appends_to_the_history_changes_no_later_trial():
    def system(case):
        case.history.append({"role": "user", "content": case.input})
        return str(len(case.history))

    cases = [Case("a", "A?", "1"), Case("b", "B?", "2", history=[{"role": "user", "content": "Hello."}])]
    assert evaluate(system, cases, metrics=["exact_match"], trials=3).summary_of("exact_match").mean == 1
    assert [len(case.history) for case in cases] == [0, 1]


def test_a_metric_that_raises_cancelled_is_that_scores_error():
    async def cancelled(case, trace):
        raise asyncio.CancelledError

    assert [(s.status, s.reason) for s in evaluate(str, CASES, metrics=[cancelled]).scores] == [
        ("judge_error", "CancelledError")
    ]
