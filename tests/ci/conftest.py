import json
import signal

import pytest
import yaml
from support.notebooks import write_notebook
from support.server import ScriptedServer, completion
from support.team import ISOLATED, TOKEN, Hub, Team

from evalnb.ci import posting
from evalnb.cli.main import main

NOTEBOOK = """
import evalnb
run = evalnb.evaluate(
    evalnb.Model("openai:bot", system=open("prompt.txt").read(), cache=True),
    evalnb.load_cases("cases.yaml", suite=suite),
    files=["docs/knowledge"],
)
"""
CONFIG = {
    "judge": "openai:judge",
    "metrics": [{"name": "quality", "rubric": "Is right.", "scale": [0, 100]}],
    "suites": {"fast": {"notebook": "run.ipynb", "parameters": {"suite": "fast"}}},
}


class Models:
    """The system answers with its prompt, such as `worth 90`, plus `drift`. The judge reads that, plus `bias`."""

    def __init__(self):
        self.drift, self.bias, self.judge = 0, 0, "judge-1"

    def __call__(self, request):
        system, user = (message["content"] for message in request["messages"])
        if request["model"] == "bot":
            return f"worth {int(system.split()[1]) + self.drift} points"
        score = int(user.partition("worth ")[2].split()[0]) + self.bias - 20 * (request["model"] == "strict")
        return completion(json.dumps({"reason": "As it says.", "score": score}), model=self.judge)


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(posting, "PAUSE", 0)
    with Hub() as running:
        for name, value in {"API_URL": running.url, "REPOSITORY": "shop/bot", "TOKEN": TOKEN}.items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        yield running


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer(Models()) as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-planted_0123456789abcdef")
        yield running


@pytest.fixture
def shop(tmp_path, hub, monkeypatch):
    """A small project on a remote, with the analyst's clone as the working directory."""
    folder = tmp_path / "shop"
    write_notebook(folder / "run.ipynb", NOTEBOOK, "evalnb.gate(run).enforce()", parameters='suite = "fast"')
    cases = [{"id": name, "input": f"question {name}"} for name in "abcd"]
    files = {
        "evalnb.yaml": yaml.safe_dump(CONFIG),
        "eval_gates.yaml": "gates: [{metric: quality, max_delta: -5, reason: Customers notice.}]\n",
        "cases.yaml": yaml.safe_dump({"version": 1, "suites": {"fast": list("abcd")}, "cases": cases}),
        "prompt.txt": "worth 90",
        "docs/knowledge/returns.md": "Thirty days.",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    outside = {"GITHUB_STEP_SUMMARY": tmp_path / "summary.md", "EVALNB_JSON_WEBHOOK": hub.webhook("json")}
    for name, value in (ISOLATED | outside).items():
        monkeypatch.setenv(name, str(value))
    for name in ("CI_COMMIT_REF_NAME", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "BRANCH_NAME", "CHANGE_TARGET"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(folder)
    return Team(tmp_path, folder, hub)


@pytest.fixture
def ci(tmp_path, monkeypatch):
    """Runs `evalnb ci` in this process, which imports papermill once. Returns the exit code and the job summary."""

    def run(*arguments, pull_request=None):
        (summary := tmp_path / "summary.md").write_text("")
        with monkeypatch.context() as patch:
            if pull_request:
                patch.setenv("GITHUB_REF", f"refs/pull/{pull_request}/merge")
                patch.setenv("GITHUB_BASE_REF", "main")
            return main(["ci", *arguments]), summary.read_text("utf-8")

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
