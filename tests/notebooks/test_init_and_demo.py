import re
import subprocess
from pathlib import Path

from support.runs import REPOSITORY, command, stored_run

import evalnb
from evalnb.project.config import load_config


def git(*words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *who, *words], capture_output=True, check=True, encoding="utf-8").stdout


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_init_lays_out_this_repositorys_files_with_a_real_judge_and_no_runs(project, monkeypatch):
    done = command("init", "我的 项目")
    assert (done.returncode, done.stderr) == (0, "")
    assert "cd '我的 项目'" in done.stdout
    monkeypatch.chdir("我的 项目")
    for name in ("eval_gates.yaml", "datasets/support.yaml", "notebooks/experiment.ipynb", "examples/weather/agent.py"):
        assert Path(name).read_bytes() == (REPOSITORY / name).read_bytes()
    assert load_config().judge == "openai:gpt-4o"
    assert evalnb.list_runs() == []
    assert {path.name.split("-")[0] for path in Path(".github/workflows").iterdir()} == {"evalnb"}
    assert not list(Path().rglob("__pycache__"))


def test_init_replaces_nothing():
    Path("evalnb.yaml").write_text("judge: offline\n", encoding="utf-8")
    assert "Kept your own evalnb.yaml" in command("init").stdout
    assert load_config().judge == "offline"
    before = contents(".")
    assert "Nothing was changed" in command("init").stdout
    assert contents(".") == before


def test_init_refuses_a_file():
    Path("notes").touch()
    done = command("init", "notes")
    assert (done.returncode, done.stderr) == (2, "error: notes is a file. Name a folder for the project.\n")


def test_the_demo_blocks_on_context_recall_twice_and_leaves_the_project_as_it_was(project):
    command("init")
    Path("eval_gates.yaml").write_text("gates: []\n", encoding="utf-8")
    evalnb.promote(stored_run("mine", {"a": 1}))
    git("init"), git("add", "."), git("commit", "-m", "Begin")
    before = contents("experiments")

    for environment in ({}, {"EVALNB_EXPERIMENTS": str(project / "experiments")}):
        done = command("demo", env=environment)
        assert (done.returncode, done.stderr) == (0, "")
        assert re.search(r"Blocked[^.]*context_recall", done.stdout)
        *_, row = re.findall(r"(?m)^ +context_recall +\d.*", done.stdout)
        baseline, candidate = map(float, re.findall(r"\d\.\d+", row)[:2])
        assert candidate < baseline - 0.05
        assert "small-chunks" in Path(re.search("Report: (.*)", done.stdout)[1]).read_text(encoding="utf-8")
        assert git("status", "--porcelain") == ""
        assert contents("experiments") == before


def test_the_recorded_runs_name_their_model_and_judge_and_no_machines_path():
    names = ("smollm2-1.7b", "smollm2-1.7b-chef", "smollm2-360m")
    for name in names:
        [run] = evalnb.list_runs(name=name, store=REPOSITORY / "experiments")
        assert "SmolLM2" in run.params["model"]
        assert "SmolLM2-1.7B" in run.record.judge
        assert not re.search(rb"/(tmp|home|work|root|Users)/", b"".join(contents(run.folder).values()))
