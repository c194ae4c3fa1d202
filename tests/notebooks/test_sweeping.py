import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster
from support.notebooks import write_notebook
from support.runs import command

import evalnb
from evalnb import EvalnbError

SCORES = "scores = {('big', 'long'): 0.9, ('big', 'short'): 0.7, ('small', 'long'): 0.2}"
EXPERIMENT = """
import evalnb
def quality(case, trace): return float(trace.output)
score = str(scores[model, prompt])
run = evalnb.evaluate(lambda case: score, [evalnb.Case("a", "question")], metrics=[quality], name=name)
evalnb.gate(run, rules=[{"metric": "quality", "threshold": 0.5}]).enforce()
"""
PARAMETERS = "model = 'big'\nprompt = 'long'\nname = ''\nmeeting = ''"
GRID = {"model": ["big", "small"], "prompt": ["long", "short"]}
OUTCOMES = [("pass", 0.9, False), ("pass", 0.7, False), ("block", 0.2, False), (None, None, True)]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def test_one_command_runs_the_grid_past_a_blocked_and_a_failed_cell():
    write_notebook("n.ipynb", SCORES, EXPERIMENT, parameters=PARAMETERS)
    done = command("run", "n.ipynb", "--grid", "model", "big", "small", "--grid", "prompt", "long", "short", "--json")
    result = json.loads(done.stdout)
    assert [(cell["status"], cell["quality"], bool(cell["error"])) for cell in result["cells"]] == OUTCOMES
    assert "KeyError: ('small', 'short')" in result["cells"][3]["error"]
    assert done.returncode == 2
    assert "Best on these cases: model=big, prompt=long." in Path(result["report"]).read_text(encoding="utf-8")
    run = evalnb.load_run("model=small, prompt=long")
    assert run.params == {"model": "small", "prompt": "long"}
    assert {"notebook.ipynb", "report.html"} <= {path.name for path in run.folder.iterdir()}


def test_eight_notebooks_run_at_once_and_no_cell_runs_twice():
    meet = """
import pathlib, time
with open(f"arrived-{n}", "a") as file: file.write("once")
while len(list(pathlib.Path().glob("arrived-*"))) < 8: time.sleep(0.1)
"""
    run = "import evalnb; evalnb.evaluate(lambda case: 'a', [evalnb.Case('a', 'q', 'a')], metrics=['exact_match'])"
    write_notebook("n.ipynb", meet, run, parameters="n = 0")
    sweep = evalnb.sweep("n.ipynb", {"n": range(8)}, jobs=8, timeout=300)
    assert [(cell.error, cell.run.params) for cell in sweep.cells] == [(None, {"n": n}) for n in range(8)]
    assert [path.read_text(encoding="utf-8") for path in Path().glob("arrived-*")] == ["once"] * 8
    assert len(evalnb.list_runs()) == 8


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ending_a_sweep_ends_its_kernels_and_starts_no_more():
    busy = "import os, time; print(os.getpid(), file=open(f'busy-{n}', 'w'), flush=True); time.sleep(600)"
    write_notebook("n.ipynb", busy, parameters="n = 0")
    words = ["run", "n.ipynb", "--grid", "n", "1", "2", "3", "--jobs", "2"]
    with subprocess.Popen([sys.executable, "-m", "evalnb", *words]) as process:
        while len(pids := [int(text) for path in Path().glob("busy-*") if (text := path.read_text())]) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert not any(map(psutil.pid_exists, pids))
    assert not Path("busy-3").exists()


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({}, {}, "The grid is empty"),
        ({"modle": ["a"]}, {}, "Did you mean 'model'"),
        ({"model": "big"}, {}, "no list of values for model"),
        ({"model": ["a"]}, {"parameters": {"model": "b"}}, "both in the grid and"),
        ({"model": map(str, range(40)), "prompt": map(str, range(40))}, {}, "1,600 combinations"),
        ({"model": ["a"]}, {"jobs": 0}, "jobs is 0"),
        ({"model": ["a"]}, {"client": "an address"}, "Give a distributed.Client"),
    ],
)
def test_a_mistaken_grid_is_refused_before_anything_runs(grid, options, message, project):
    write_notebook("n.ipynb", "open('ran', 'w')", parameters=PARAMETERS)
    with pytest.raises(EvalnbError, match=message):
        evalnb.sweep("n.ipynb", grid, **options)
    assert [path.name for path in project.iterdir()] == ["n.ipynb"]


def test_a_cluster_gets_the_project_and_its_baseline_but_no_hidden_file_and_sends_back_the_runs(client, project):
    Path("shop.py").write_text(SCORES, encoding="utf-8")
    Path(".env").write_text("TOKEN=1", encoding="utf-8")
    elsewhere = f"import os; assert not os.path.exists('.env') and os.getcwd() != {str(project.resolve())!r}"
    write_notebook("here.ipynb", "from shop import scores", EXPERIMENT, parameters=PARAMETERS)
    write_notebook("n.ipynb", elsewhere, "from shop import scores", EXPERIMENT, parameters=PARAMETERS)
    [first] = evalnb.sweep("here.ipynb", {"model": ["big"]}).cells
    evalnb.promote(first.run)

    sweep = evalnb.sweep("n.ipynb", GRID, client=client)
    assert [(cell.status, cell.quality, bool(cell.error)) for cell in sweep.cells] == OUTCOMES
    run = sweep.cells[2].run
    assert run.folder.parent == project.resolve() / "experiments"
    assert {"notebook.ipynb", "report.html", ".gitignore"} <= {path.name for path in run.folder.iterdir()}
    assert json.loads((run.folder / "verdict.json").read_bytes())["baseline_id"] == first.run.id


def test_a_cell_whose_worker_is_killed_is_run_again(client, project):
    workers = list(client.run(os.getpid).values())
    kill_once = f"""
import os, psutil
if not os.path.exists(meeting):
    open(meeting, "w").close()
    next(parent for parent in psutil.Process().parents() if parent.pid in {workers}).kill()
"""
    write_notebook("n.ipynb", kill_once, SCORES, EXPERIMENT, parameters=PARAMETERS)
    words = ["--grid", "prompt", "long", "-p", "meeting", project / "killed", "--scheduler", client.scheduler.address]
    done = command("run", "n.ipynb", *words)
    assert done.returncode == 0, done.stdout + done.stderr
    assert Path("killed").exists()
    assert "Best on these cases: prompt=long." in done.stdout
    assert [run.record.verdict for run in evalnb.list_runs()] == ["pass"]
