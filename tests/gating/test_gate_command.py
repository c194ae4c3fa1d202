import json
import subprocess
import sys

import pytest
from support.gates import live_run, named
from support.runs import stored_run

import evalnb
from evalnb.cli.main import main
from evalnb.runs.record import TRACES


@pytest.fixture(autouse=True)
def rules(project):
    (project / "eval_gates.yaml").write_text(
        "gates:\n- {metric: quality, max_delta: -0.3}\n- {metric: quality, threshold: 0.9, mode: warn}\n"
    )


@pytest.mark.parametrize(
    ("score", "code", "opening"),
    [(1, 0, "Passed"), (0.8, 0, "Passed with a warning"), (0.1, 1, "Blocked"), ("judge_error", 2, "Undecided")],
)
def test_the_exit_code_tells_a_regression_from_a_broken_run(capsys, score, code, opening):
    stored_run("base", {"a": 1}), stored_run("new", {"a": score})
    assert main(["gate", "new", "--baseline", "base"]) == code
    assert opening in capsys.readouterr().out


def test_two_files_of_results_are_gated_without_storing_a_run(project, capsys):
    (project / "old.csv").write_text("id,quality\na,5\nb,4\n")
    (project / "new.csv").write_text("id,quality\nb,1\na,5\n")
    (project / "rules.yaml").write_text("- {metric: quality, max_case_delta: -1}")
    arguments = ["gate", "new.csv", "--baseline", "old.csv", "--rules", "rules.yaml", "--scale", "quality=1-5"]
    assert main([*arguments, "--json", "--html", "out.html"]) == 1
    verdict = json.loads(capsys.readouterr().out)
    assert [case["case_id"] for case in verdict["results"][0]["cases"]] == ["b"]
    assert "cannot check that one judge" in str(verdict["notices"])
    assert "Blocked" in (project / "out.html").read_text(encoding="utf-8")
    assert not evalnb.list_runs()


def test_the_command_repeats_a_confirmed_verdict(project, capsys):
    (project / "eval_gates.yaml").write_text("- {metric: grade, max_case_delta: -1}")
    evalnb.promote(live_run(named([5] * 4), trials=5))
    verdict = evalnb.gate(live_run(named([[1, 5], 5, 5, 5])))
    assert main(["gate", "latest", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(json.dumps(verdict.to_data()))


def test_the_verdict_carries_the_diagnosis(capsys):
    called = {case: evalnb.Trace("Sunny.", tool_calls=[evalnb.ToolCall("get_weather")]) for case in "abc"}
    stored_run("base", dict.fromkeys("abc", 1), traces=called), stored_run("new", dict.fromkeys("abc", 0))
    assert main(["gate", "new", "--baseline", "base"]) == 1
    assert "get_weather" in capsys.readouterr().out
    main(["gate", "new", "--baseline", "base", "--json"])
    assert "get_weather" in str(json.loads(capsys.readouterr().out)["diagnosis"])


def test_deciding_reads_no_answer():
    runs = stored_run("base", {"a": 1}), stored_run("new", {"a": 0})
    for run in runs:
        (run.folder / TRACES).write_text("damaged\n" * 3)
    assert evalnb.gate("new", baseline="base").status == "block"


def test_the_command_loads_nothing_heavy():
    stored_run("base", {"a": 1}), stored_run("new", {"a": 0})
    code = "import sys, evalnb.cli.main as m; m.main(['gate', 'new', '--baseline', 'base']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-X", "utf8", "-c", code], capture_output=True, encoding="utf-8").stdout
    assert "Blocked" in printed
    assert not {"pandas", "numpy", "scipy", "matplotlib", "nbformat", "aiohttp"} & set(printed.splitlines()[-1].split())
