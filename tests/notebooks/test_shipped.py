"""The notebooks of `evalnb init`, each run in JupyterLab, by `evalnb run` and by bare papermill."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from support.browser import chromium, jupyterlab
from support.notebooks import displayed, example_models, example_project, outputs, printed
from support.runs import REPOSITORY, command
from support.server import Response, ScriptedServer

import evalnb
from evalnb.notebooks.parameters import assignments, read_notebook
from evalnb.notebooks.runner import run_notebook

SHIPPED = sorted(path.stem for path in (REPOSITORY / "notebooks").glob("*.ipynb"))
OFFLINE = {"model": None, "judge": "offline"}
# The parameters of the baseline, the change for the worse, and a case that it harms.
EXPERIMENTS = {
    "experiment": ({}, {"prompt": "cheerful"}, "pushy-refund"),
    "prompt_change": ({}, {"prompt": "chef"}, "sf_weather"),
    "model_swap": ({}, {"model": "openai:gpt-4.1-nano"}, "off_topic"),
    "knowledge_base_change": (OFFLINE, {"chunk_size": 20}, "memberships"),
}


@pytest.fixture(scope="module")
def server():
    with ScriptedServer(example_models) as server:
        yield server


def use_server(patch, server):
    patch.setenv("OPENAI_BASE_URL", server.url)
    patch.setenv("OPENAI_API_KEY", "sk-test-4f9a1c7e2b8d4f9a1c7e2b8d")


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    return tmp_path_factory.mktemp("projects")


@pytest.fixture(scope="module")
def lab(projects, server):
    with chromium() as browser, pytest.MonkeyPatch.context() as patch:
        use_server(patch, server)
        with jupyterlab(browser, projects) as lab:
            patch.undo()
            yield lab


@pytest.fixture
def enter(projects, server, monkeypatch):
    """Go into the project of a name, which the tests of one notebook share."""
    use_server(monkeypatch, server)
    return lambda name: monkeypatch.chdir(example_project(projects / name))


def with_baseline(name):
    """The first execution in a project, promoted."""
    if not evalnb.list_runs(name="first"):
        first = run_notebook(f"notebooks/{name}.ipynb", EXPERIMENTS[name][0] | {"name": "first", "trials": 3})
        assert (first.error, first.exit_code, first.first_run) == (None, 0, True)
        assert f"evalnb baseline promote {first.run.id}" in printed(first.notebook)
        assert not errors(first.notebook)
        evalnb.promote(first.run)
    return EXPERIMENTS[name][0] | EXPERIMENTS[name][1]


def errors(executed):
    """What a notebook shows in red: errors, and warnings on stderr."""
    return [
        output.get("traceback") or output["text"]
        for output in outputs(executed)
        if output["output_type"] == "error" or output.get("name") == "stderr"
    ]


def by_command(name, parameters):
    words = [word for pair in parameters.items() for word in ("-p", *pair)]
    return command("run", f"notebooks/{name}.ipynb", *words)


def by_papermill(name, parameters):
    arguments = [f"notebooks/{name}.ipynb", "out.ipynb", "--parameters_yaml", json.dumps(parameters)]
    return subprocess.run([sys.executable, "-m", "papermill", *arguments], capture_output=True, encoding="utf-8")


def in_lab(lab, name, parameters):
    """Copy the notebook, edit its parameters, run every cell and save it."""
    notebook = nbformat.read(f"notebooks/{name}.ipynb", 4)
    cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    cell.source += "\n" + assignments(parameters)
    nbformat.write(notebook, "notebooks/mine.ipynb")
    lab.open(f"{Path.cwd().name}/notebooks/mine.ipynb")
    lab.run_all()
    lab.save()
    text = lab.page.locator(".jp-Notebook").inner_text()
    lab.stop_kernels()
    return Path("notebooks/mine.ipynb"), text


def outcome(run):
    return run.record.verdict, {metric: run.summary_of(metric).mean for metric in run.metrics}


def assert_shows_a_block(executed, case):
    [[line]] = errors(executed)
    assert line.startswith("GateFailed: Blocked")
    assert case in displayed(executed)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_notebook_is_valid_has_no_outputs_and_papermill_sees_its_parameters(name):
    import papermill

    path = REPOSITORY / f"notebooks/{name}.ipynb"
    nbformat.validate(nbformat.read(path, 4))
    assert not outputs(path)
    assert set(papermill.inspect_notebook(str(path))) == set(read_notebook(path).declared)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_a_change_for_the_worse_is_blocked_alike_by_the_command_and_by_papermill(name, enter):
    enter(name)
    worse, case = with_baseline(name), EXPERIMENTS[name][2]

    done = by_command(name, worse | {"name": "command"})
    run = evalnb.load_run("command")
    assert (done.returncode, done.stderr) == (1, "")
    assert "100%" in done.stdout, "progress shows"
    assert f"Report:   experiments/{run.id}/report.html" in done.stdout
    assert case in (run.folder / "report.html").read_text(encoding="utf-8")
    assert_shows_a_block(run.folder / "notebook.ipynb", case)

    bare = by_papermill(name, worse | {"name": "papermill"})
    assert bare.returncode != 0
    assert "unknown parameter" not in bare.stderr
    assert_shows_a_block("out.ipynb", case)
    assert outcome(evalnb.load_run("papermill")) == outcome(run)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_jupyterlab_shows_the_same_block_without_a_traceback(name, enter, lab):
    enter(name)
    worse, case = with_baseline(name), EXPERIMENTS[name][2]
    executed, text = in_lab(lab, name, worse | {"name": "lab"})
    assert_shows_a_block(executed, case)
    assert case in text
    assert "Traceback" not in text
    [headless, *_] = evalnb.list_runs(name="command") or run_notebook(f"notebooks/{name}.ipynb", worse).runs
    assert outcome(evalnb.load_run("lab")) == outcome(headless)


def test_papermill_passes_an_unchanged_system_and_fails_an_undecided_one(enter):
    enter("prompt_change")
    with_baseline("prompt_change")
    assert by_papermill("prompt_change", {"name": "same"}).returncode == 0
    assert (evalnb.load_run("same").record.verdict, errors("out.ipynb")) == ("pass", [])

    def rejects_one_case(request):
        if "San Francisco" in request["messages"][-1]["content"]:
            return Response(400, {"error": {"message": "Not today."}})
        return example_models(request)

    with ScriptedServer(rejects_one_case) as failing:
        assert by_papermill("prompt_change", {"name": "outage", "base_url": failing.url}).returncode != 0
    assert evalnb.load_run("outage").record.verdict == "undecided"


def test_without_a_key_the_command_names_it(project):
    example_project(project)
    done = by_command("prompt_change", {})
    assert done.returncode == 2
    assert "needs a key. Set OPENAI_API_KEY." in done.stderr
    assert "Traceback" not in done.stdout + done.stderr


ANALYSES = {
    "compare": ({}, ["smollm2-1.7b-chef", "smollm2-360m", "sf_weather"]),
    "sweep": (
        {"grid": {"prompt": ["chef", "assistant"]}, "shared": {"trials": 1}},
        ["Best on these cases: prompt=assistant."],
    ),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis_shows_the_same_under_the_command_and_papermill(name, enter):
    enter(name)
    parameters, expected = ANALYSES[name]
    done = by_command(name, parameters)
    assert (done.returncode, by_papermill(name, parameters).returncode) == (0, 0), done.stderr
    for executed in (done.stdout.split("Notebook:")[1].strip(), "out.ipynb"):
        assert not errors(executed)
        assert all(words in displayed(executed) for words in expected)


@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis_shows_the_same_in_jupyterlab(name, enter, lab):
    enter(name)
    parameters, expected = ANALYSES[name]
    executed, text = in_lab(lab, name, parameters)
    assert not errors(executed)
    assert all(words in text for words in expected)
