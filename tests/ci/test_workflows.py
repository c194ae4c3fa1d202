import json
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import yaml
from support.runs import REPOSITORY, command
from support.team import Team

from evalnb.ci import workflows

FILES = sorted((REPOSITORY / ".github/workflows").glob("evalnb-*.yml"))
on_linux_runners = pytest.mark.skipif(sys.platform == "win32", reason="The workflows' runners are Linux.")


@pytest.fixture
def newcomers(tmp_path, hub):
    """A team that ran `evalnb init`, and changed nothing."""
    assert command("init", tmp_path / "project").returncode == 0
    team = Team(tmp_path, tmp_path / "project", hub)
    team.vars["OPENAI_BASE_URL"], team.secrets["EVALNB_SLACK_WEBHOOK"] = hub.url, hub.webhook("slack")
    return team


def test_workflows_take_least_permissions_and_put_no_expression_in_a_shell():
    granted = {}
    for path in FILES:
        workflow = yaml.safe_load(text := path.read_text("utf-8"))
        assert workflow["permissions"] == {} and "pull_request_target" not in text
        for name, job in workflow["jobs"].items():
            granted[name] = job["permissions"]
            assert not any("${{" in step.get("run", "") for step in job["steps"])
    assert granted == {
        "fast": {"contents": "read", "pull-requests": "write"},
        "full": {"contents": "write"},
        "nightly": {"contents": "write"},
        "review": {"contents": "read"},
    }


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH.")
def test_the_workflows_that_init_writes_pass_actionlint(newcomers):
    linted = subprocess.run(["actionlint"], cwd=newcomers.folder, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


@on_linux_runners
def test_a_fork_without_the_secret_exits_2_and_explains(newcomers, hub):
    newcomers.secrets["OPENAI_API_KEY"] = "sk-not-for-forks-1"
    job = newcomers.pull_request(1, "fork", {"examples/support/prompts/careful.txt": "Be brief."}, fork=True)
    assert (job.code, hub.comments) == (2, []), job
    assert "The job has no OPENAI_API_KEY" in job.summary and "fork" in job.summary


@on_linux_runners
@pytest.mark.parametrize("pipeline", ["full", "nightly"])
def test_without_the_secret_a_scheduled_job_exits_2_explains_and_alerts_once(newcomers, pipeline):
    job = newcomers.workflow(pipeline)
    assert (job.code, len(job.alerts), newcomers.recorded()) == (2, 1, []), job
    assert "The job has no OPENAI_API_KEY" in job.summary


@on_linux_runners
def test_a_job_that_fails_before_its_pipeline_alerts_too(newcomers):
    (alert,) = newcomers.workflow("nightly", install_fails=True).alerts
    assert re.match(r"shop/bot · ❌ evalnb nightly: the job broke\n.*\nhttp.*/actions/runs/1$", alert.body["text"])


@on_linux_runners
def test_the_review_of_a_project_without_history_says_so(newcomers):
    job = newcomers.workflow("review")
    assert job.code == 0 and job.summary, job


@pytest.mark.parametrize(
    ("origin", "source", "reachable"),
    [
        (
            {"url": "https://me:password@git.example/evalnb.git", "vcs_info": {"vcs": "git", "commit_id": "abc123"}},
            "git+https://git.example/evalnb.git@abc123",
            True,
        ),
        (
            {"url": "https://files.example/evalnb.whl?token=1", "archive_info": {"hashes": {"sha256": "ff"}}},
            "https://files.example/evalnb.whl#sha256=ff",
            True,
        ),
        ({}, "", False),
    ],
)
def test_workflows_install_the_very_source_that_init_ran_from(monkeypatch, origin, source, reachable):
    monkeypatch.setattr(workflows, "distribution", lambda _: SimpleNamespace(read_text=lambda _: json.dumps(origin)))
    for path in FILES:
        assert f"vars.EVALNB_SOURCE || '{source}'" in workflows.render(path.read_text("utf-8"))
    assert (workflows.advice() is None) is reachable
