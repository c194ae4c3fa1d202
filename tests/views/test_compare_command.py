import json
import subprocess
import sys
from pathlib import Path

import pytest

import evalnb
from evalnb.cli.main import main

HEAVY = {"pandas", "numpy", "scipy", "matplotlib", "nbformat", "ipywidgets", "aiohttp", "openpyxl", "xlsxwriter"}


def test_compare_prints_and_writes_every_format(weather, capsys):
    files = {"--html": "r.html", "--markdown": "r.txt", "--csv": "r.csv", "--excel": "out/r.xlsx"}
    assert main(["compare", "baseline", "chef-prompt", "cheaper-model", *sum(files.items(), ())]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("chef-prompt, cheaper-model against baseline\n")
    assert all(f"Wrote {Path(name)}" in printed and Path(name).stat().st_size for name in files.values())
    assert Path("r.txt").read_text(encoding="utf-8").startswith("## chef-prompt")


def test_json_is_all_that_is_printed(weather, capsys):
    assert main(["compare", "baseline", "chef-prompt", "--json", "--csv", "r.csv"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"]["response_quality"]["delta"] == -1.25


def test_no_answers_holds_for_the_terminal_and_the_files(weather, capsys):
    assert main(["compare", "baseline", "chef-prompt", "--no-answers", "--html", "r.html"]) == 0
    assert "minestrone" not in capsys.readouterr().out + Path("r.html").read_text(encoding="utf-8")


def test_two_files_of_results_compare_directly(capsys):
    Path("old.csv").write_text("ticket,errors\na,1\nb,2\n")
    Path("new.csv").write_text("ticket,errors\nb,5\na,1\n")
    options = ["--column", "id=ticket", "--lower-is-better", "errors", "--html", "r.html"]
    assert main(["compare", "old.csv", "new.csv", *options]) == 0
    assert "2 → 5 ▼" in capsys.readouterr().out
    assert evalnb.list_runs() == []


def test_an_unknown_run_is_named_with_the_likely_one(weather, capsys):
    assert main(["compare", "baseline", "chef-promt"]) == 2
    assert "chef-prompt" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "also_unloaded"),
    [
        (["list"], {"jinja2"}),
        (["gate", "chef-prompt", "--baseline", "baseline", "--rules", "rules.yaml"], {"jinja2"}),
        (["compare", "baseline", "chef-prompt", "--html", "r.html"], set()),
    ],
)
def test_looking_at_a_few_cases_loads_no_heavy_module(weather, arguments, also_unloaded):
    Path("rules.yaml").write_text("gates: [{metric: response_quality, max_delta: -2}]")
    code = f"import sys; from evalnb.cli.main import main; assert main({arguments}) == 0; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert set(done.stdout.splitlines()[-1].decode().split()) & (HEAVY | also_unloaded) == set()
