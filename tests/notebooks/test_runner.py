import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support.notebooks import outputs, printed, write_notebook
from support.runs import command

import evalnb
from evalnb.notebooks.runner import run_notebook

KEY = "sk-test-4f9a1c7e2b8d4f9a1c7e2b8d"
PREPARE = """
import os, sys, time, evalnb
open("pid", "w").write(str(os.getpid()))
cases = [evalnb.Case(f"c{n}", "question") for n in range(4)]
def quality(case, trace): return float(trace.output)
def evaluate(system): return evalnb.evaluate(system, cases, metrics=[quality], concurrency=1)
RULES = [{"metric": "quality", "threshold": 0.5}]
"""
GATE = "verdict = evalnb.gate(run, rules=RULES)"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and sockets in files")


def execute(*sources, **options):
    return run_notebook(write_notebook("n.ipynb", PREPARE, *sources), **options)


def is_gone(file="pid", *, wait=0.0):
    try:
        process = psutil.Process(int(Path(file).read_text(encoding="utf-8")))
        psutil.wait_procs([process], timeout=wait)
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_passing_notebook_keeps_its_copy_and_report_with_the_run():
    done = execute("run = evaluate(lambda case: '1')", GATE, "verdict.enforce()")
    assert (done.exit_code, done.status, done.error) == (0, "pass", None)
    assert (done.notebook, done.report) == (done.run.folder / "notebook.ipynb", done.run.folder / "report.html")
    assert done.run.record.labels["notebook"] == "n.ipynb"
    assert is_gone()


@pytest.mark.parametrize(
    ("answer", "ending", "code", "status"),
    [
        ("'0'", "verdict.enforce()", 1, "block"),
        ("'0'", "pass", 1, "block"),
        ("'0'", "sys.exit(0)", 1, "block"),
        ("1 / 0 if case.id < 'c3' else '1'", "verdict.enforce()", 2, "undecided"),
    ],
)
def test_the_exit_code_is_the_stored_verdicts_however_the_notebook_ends(answer, ending, code, status):
    done = execute(f"run = evaluate(lambda case: {answer})", GATE, ending)
    assert (done.exit_code, done.status, done.error) == (code, status, None)
    assert done.report.is_file()


def test_a_notebook_named_from_outside_its_project_runs_in_it(project):
    (project / "shop").mkdir()
    (project / "shop" / "evalnb.yaml").touch()
    write_notebook("shop/n.ipynb", PREPARE, "run = evaluate(lambda case: '1')", GATE)
    assert command("run", "shop/n.ipynb").returncode == 0
    assert ((project / "shop" / "experiments").is_dir(), (project / "experiments").exists()) == (True, False)


def test_a_failure_after_a_block_is_a_broken_run_and_names_its_cell():
    done = execute("run = evaluate(lambda case: '0')", GATE, "undefined_name")
    assert done.exit_code == 2
    assert done.error == "n.ipynb, cell 4 (`undefined_name`): NameError: name 'undefined_name' is not defined"
    assert outputs(done.run.folder / "notebook.ipynb")[-1]["ename"] == "NameError"
    assert done.report.is_file()
    assert is_gone()


def test_leaving_before_anything_is_scored_is_no_pass():
    done = execute("sys.exit(0)", "run = evaluate(lambda case: '1')")
    assert (done.exit_code, done.runs) == (2, [])
    assert "left before any verdict" in done.error


def test_a_stopped_run_is_no_pass_even_if_the_notebook_hides_it():
    stop = "from evalnb.records import RunStopped\ndef system(case): raise RunStopped('The key is wrong.')"
    done = execute(stop, "try:\n    evaluate(system)\nexcept RunStopped:\n    pass")
    assert done.exit_code == 2
    assert "is incomplete. The key is wrong." in done.error


def test_an_ungated_run_without_a_single_score_is_broken():
    assert "has no scores" in execute("evaluate(lambda case: 1 / 0)").error


def test_a_dead_kernel_is_named_and_the_same_command_resumes_its_run():
    system = """
def system(case):
    if case.id == "c2" and not os.path.exists(".died"):
        time.sleep(0.5), open(".died", "w"), os._exit(9)
    print(case.id, file=open(".calls", "a"), flush=True)
    return "1"
"""
    dead = execute(system, "run = evaluate(system)")
    assert dead.exit_code == 2
    assert "cell 3 (`run = evaluate(system)`): the kernel died" in dead.error
    assert [score.case_id for score in dead.run.scores] == ["c0", "c1"]
    assert "the kernel died" in outputs(dead.notebook)[-1]["evalue"]

    resumed = run_notebook("n.ipynb")
    assert (resumed.exit_code, resumed.run.id) == (0, dead.run.id)
    assert Path(".calls").read_text(encoding="utf-8").split() == ["c0", "c1", "c2", "c3"]


def test_a_timeout_closes_the_run_and_leaves_no_process():
    child = """
import subprocess
open("child", "w").write(str(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid))
"""
    done = execute(child, "time.sleep(600)", timeout=8)
    assert done.exit_code == 2
    assert "cell 3 (`time.sleep(600)`): it was still running after 8 s" in done.error
    assert is_gone()
    assert is_gone("child", wait=5)


@posix_only
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_ending_the_command_ends_its_kernel(ending):
    write_notebook("n.ipynb", PREPARE, "evaluate(lambda case: (open('.busy', 'w'), time.sleep(600)))")
    with subprocess.Popen([sys.executable, "-m", "evalnb", "run", "n.ipynb"]) as process:
        while not Path(".busy").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(getattr(signal, ending))
    assert is_gone(wait=20)
    run = evalnb.load_run("latest")
    assert run.status == "incomplete"
    assert (run.folder / "notebook.ipynb").is_file() == (ending == "SIGTERM")


def test_a_notebook_runs_with_the_callers_interpreter_from_the_project_root(project, monkeypatch):
    Path("evalnb.yaml").touch()
    Path("shop.py").write_text("ANSWER = '1'", encoding="utf-8")
    cells = "import shop; print(sys.executable, os.getcwd())", "evaluate(lambda case: shop.ANSWER)"
    write_notebook("notebooks/n.ipynb", PREPARE, *cells, kernel="not-installed")
    monkeypatch.chdir("notebooks")
    done = run_notebook("n.ipynb")
    assert f"{sys.executable} {project.resolve()}" in printed(done.notebook)
    assert f"{Path(sys.executable).name} {sys.version.split()[0]}" in done.run.record.labels["interpreter"]
    assert str(Path(sys.prefix).parent) + os.sep not in done.run.record.labels["interpreter"]


@posix_only
def test_no_other_user_can_reach_the_kernel():
    done = execute(
        "import ipykernel; info = ipykernel.get_connection_info(unpack=True)",
        "print(info['transport'], oct(os.stat(os.path.dirname(info['ip'])).st_mode)[-3:])",
    )
    assert printed(done.notebook) == "ipc 700\n"


def test_an_analysis_that_makes_no_run_succeeds_and_gets_its_parameters_unchanged():
    prompt = "Say \"hi\" to {name}\\n,\nit's 北京 '''"
    write_notebook("n.ipynb", "print(ascii([prompt, pair, k]))", parameters="prompt = ''\npair = (0, 0)\nk = 1")
    done = command("run", "n.ipynb", "-p", "prompt", prompt, "-p", "pair", "(1, 2)", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["runs"], result["status"]) == (0, [], None)
    assert printed(result["notebook"]) == ascii([prompt, (1, 2), 1]) + "\n"
    assert evalnb.list_runs() == []


def test_keys_reach_neither_the_terminal_nor_any_file(project):
    loaded = "vault-9d2f7b1e5c3a"
    Path(".env").write_text(loaded, encoding="utf-8")
    write_notebook(
        "n.ipynb",
        PREPARE,
        "key = os.environ['OPENAI_API_KEY']; os.environ['SHOP_TOKEN'] = other = open('.env').read()",
        "print(key, other); print(key[:9], end='', flush=True); time.sleep(0.3); print(key[9:])",
        "os.write(2, key.encode())",
        "def system(case):\n    if case.id == 'c0': raise ValueError(key + other)\n    return '1'",
        "evaluate(system); {'key': key}",
        "raise RuntimeError(f'{key} {other}')",
    )
    done = command("run", "n.ipynb", env={"OPENAI_API_KEY": KEY})
    assert done.returncode == 2
    assert "[secret] [secret]\n[secret]\n" in done.stdout
    assert "RuntimeError: [secret] [secret]" in done.stderr
    assert "4/4" in done.stdout, "progress shows"
    saved = [path for path in project.rglob("*") if path.is_file() and path.name != ".env"]
    assert {"notebook.ipynb", "report.html"} <= {path.name for path in saved}
    everything = b"".join(path.read_bytes() for path in saved) + (done.stdout + done.stderr).encode()
    assert KEY[9:].encode() not in everything
    assert loaded.encode() not in everything


def test_fresh_starts_anew_and_resume_retries_a_finished_runs_errors():
    system = """
def system(case):
    print(case.id, file=open(".calls", "a"), flush=True)
    if case.id == "c3" and os.path.exists(".stop"): raise RunStopped("Down.")
    if case.id == "c3" and os.path.exists(".error"): raise ValueError("Down.")
    return "1"
"""
    write_notebook(
        "n.ipynb", PREPARE, "from evalnb.records import RunStopped", system, "evaluate(system)", parameters="k = 1"
    )
    Path(".stop").touch()
    stopped = json.loads(command("run", "n.ipynb", "--json").stdout)
    Path(".stop").rename(".error")
    fresh = json.loads(command("run", "n.ipynb", "--json", "--fresh").stdout)
    [finished] = fresh["runs"]
    assert (stopped["exit_code"], fresh["exit_code"]) == (2, 0)
    assert stopped["runs"] != [finished]

    refused = command("run", "n.ipynb", "--resume", finished, "-p", "k", "2")
    assert refused.returncode == 2
    assert "Changed since: parameters: k" in refused.stderr

    Path(".calls").unlink(), Path(".error").unlink()
    resumed = json.loads(command("run", "n.ipynb", "--json", "--resume", finished).stdout)
    assert resumed["runs"] == [finished]
    assert Path(".calls").read_text(encoding="utf-8").split() == ["c3"]
    assert [score.value for score in evalnb.load_run(finished).scores] == [1] * 4


def test_a_log_shows_progress_before_the_run_ends(monkeypatch, capsys):
    monkeypatch.setattr("evalnb.notebooks.execution.LOG_PROGRESS_EVERY", 0)
    execute("evaluate(lambda case: time.sleep(0.7) or '1')", echo=True)
    log = capsys.readouterr().out
    assert re.search(r"\| [0-3]/4 .*\n(.*\n)*.*\| 4/4 ", log)
    assert "\r" not in log
