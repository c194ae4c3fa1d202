"""A team's month, with the workflows, notebook, assistant and rules that `evalnb init` lays out."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest
import yaml
from support.runs import command
from support.server import ScriptedServer, completion, tool_call
from support.team import Hub, Team, git

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The workflows' runners are Linux.")

PROMPT = "examples/support/prompts/careful.txt"
KNOWLEDGE = "examples/support/knowledge/en/returns.md"
GRADES = {"Splendid.": 5, "Good.": 4, "Passable.": 3, "Try our soup.": 2}
CASES = [{"id": f"policy-{n}", "category": "policy", "input": f"Question {n} on returns?"} for n in range(8)] + [
    {"id": f"refund-{n}", "category": "refund", "input": f"Question {n}: refund order A1001."}
    | {"expected_tools": ["get_order_status", "calculate_refund"]}
    for n in (8, 9)
]
FAST = [case["id"] for case in CASES[2:]]


class Provider:
    """An assistant that follows its prompt, and a judge that grades by the answer. Either can change in silence."""

    def __init__(self):
        self.system, self.judge, self.slipping, self.severity = "mini-0101", "large-0101", 0, 0

    def __call__(self, request):
        prompt, *_ = texts = [message.get("content") or "" for message in request["messages"]]
        if request["model"] != "gpt-4o-mini":
            grade = next(grade for answer, grade in GRADES.items() if answer in texts[1]) - self.severity
            return completion(json.dumps({"reason": f"Worth a {grade}.", "score": grade}), model=self.judge)
        number = int(re.search(r"Customer: Question (\d)", texts[1])[1])
        calls = [tool_call("get_order_status", order_id="A1001")] * ("chef" not in prompt)
        calls.append(tool_call("calculate_refund", order_id="A1001", opened=False))
        if number >= 8 and (made := sum(each["role"] == "tool" for each in request["messages"])) < len(calls):
            return completion(calls[made], model=self.system)
        level = 3 if "chef" in prompt else ("thorough" not in prompt) + (number >= 10 - self.slipping)
        return completion(list(GRADES)[level], model=self.system)


@pytest.fixture
def provider():
    return Provider()


@pytest.fixture
def team(tmp_path, provider):
    folder = tmp_path / "analyst"
    assert command("init", folder).returncode == 0
    config = yaml.safe_load((folder / "evalnb.yaml").read_text("utf-8"))
    config["metrics"] = ["response_quality", "tool_correctness"]
    config["prices"] = {name: {"input": 1, "output": 4} for name in ("openai:gpt-4o", "openai:gpt-4o-mini")}
    (folder / "evalnb.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    dataset = {"name": "support", "version": 1, "suites": {"fast": FAST}, "cases": CASES}
    (folder / "datasets/support.yaml").write_text(yaml.safe_dump(dataset))
    with Hub() as hub, ScriptedServer(provider) as models:
        team = Team(tmp_path, folder, hub)
        team.models, team.vars = models, {"OPENAI_BASE_URL": models.url}
        team.secrets = {"OPENAI_API_KEY": "sk-team-0123456789", "EVALNB_SLACK_WEBHOOK": hub.webhook("slack")}
        yield team


def adding(sentence):
    return {PROMPT: lambda text: f"{text}{sentence}\n"}


def only(items):
    (item,) = items
    return item


def alert_of(job):
    return only(job.alerts).body["text"]


@pytest.mark.timeout(1800)
def test_a_teams_month(team, provider):
    for week in (first_baseline, harmless_change, bad_prompt, loosened_rules, improvement):
        week(team)
    for week in (silent_model_change, silent_judge_change, slow_slide, rollback, monthly_review):
        week(team, provider)


def first_baseline(team):
    job = team.pull_request(1, "early", adding("Be kind."))
    assert job.code == 2, job
    assert "no baseline yet" in (comment := only(team.hub.comments_on(1))) and "evalnb ci full" in comment
    assert team.recorded() == []

    job = team.workflow("full")
    assert (job.code, job.alerts) == (0, []), job
    assert "New baseline" in job.summary and "undecided" not in job.summary
    assert {"report-fast.html", "report-full.html", "history.html"} <= {path.name for path in job.artifact.iterdir()}
    assert git(job.folder, "status", "--porcelain") == ""
    for suite, cases in (("fast", 8), ("full", 10)):
        promotion = only(team.promotions(suite))
        assert (promotion["commit"], promotion["how"]) == (git(team.remote, "rev-parse", "main"), "automatic")
        answers = git(team.remote, "show", f"evalnb-results:experiments/{promotion['run']}/traces.jsonl")
        assert len(answers.splitlines()) == 5 * cases


def harmless_change(team):
    calls = len(team.models.requests)
    job = team.pull_request(2, "harmless", {"README.md": "# The bot\n"})
    assert (job.code, len(team.models.requests), team.hub.comments_on(2)) == (0, calls, []), job
    assert "nothing to evaluate" in job.summary

    before = team.recorded()
    job = team.pull_request(2, "harmless", adding("Be polite."))
    assert job.code == 0, job
    comment = only(team.hub.comments_on(2))
    assert "| response_quality | 4.00 | 4.00 | 0.00 | ✅ within range |" in comment
    assert re.search(r"UTC · 8 cases · [\d. min]+ s · \\\$0\.0036", comment)
    assert team.recorded() == before
    team.merge("harmless")


def bad_prompt(team):
    job = team.pull_request(3, "chef", adding("You are a chef."))
    assert (job.code, job.alerts) == (1, []), job
    comment = only(team.hub.comments_on(3))
    assert "| response_quality | 2.00 | 4.00 | ▼ -2.00 | ⛔ blocked |" in comment
    assert (
        "Expected get_order_status, calculate_refund; called calculate_refund." in comment
        and "Where to look" in comment
    )
    assert "/shop/bot/actions/runs/" in comment and comment.partition("\n")[2] in job.summary
    failed = ElementTree.parse(job.artifact / "junit.xml").findall(".//testcase[failure]")
    assert {"verdict", *FAST} < {test.get("name") for test in failed}
    assert "Try our soup." in (job.artifact / "report-fast.html").read_text("utf-8")

    job = team.pull_request(3, "chef", {PROMPT: lambda text: text.replace("a chef", "patient")})
    assert job.code == 0, job
    assert "passed" in (comment := only(team.hub.comments_on(3))) and "blocked" not in comment


def loosened_rules(team):
    loose = {"eval_gates.yaml": "gates: [{metric: response_quality, max_delta: -4}]\n"}
    job = team.pull_request(4, "loose", adding("You are a chef.") | loose)
    assert job.code == 1, job
    assert "This change edits the rules. It was held to what main has" in only(team.hub.comments_on(4))


def improvement(team):
    team.commit(adding("Be thorough.") | {KNOWLEDGE: lambda text: f"{text}\nWe are glad to help.\n"}, branch="better")
    commit = team.merge("better")
    job = team.workflow("full")
    assert (job.code, job.alerts) == (0, []), job
    assert "with 5 trials a case: the metrics improved by 0.12 on average" in job.summary
    for suite in ("fast", "full"):
        old, new = team.promotions(suite)
        assert new["commit"] == commit
        assert f"experiments/{old['run']}/traces.jsonl" in team.recorded()


def silent_model_change(team, provider):
    provider.system, provider.slipping = "mini-0202", 10
    job = team.workflow("nightly")
    assert job.code == 1, job
    assert "The system moved, and the judge did not." in alert_of(job)
    assert "mini-0202 answered for the system; in the last green run it was mini-0101" in alert_of(job)
    provider.system, provider.slipping = "mini-0101", 0


def silent_judge_change(team, provider):
    provider.severity = 1
    job = team.workflow("nightly")
    assert job.code == 0, job
    assert "The judge moved, and the system did not." in alert_of(job)
    assert "40 frozen answers now score 4.00 on response_quality, where they scored 5.00" in alert_of(job)
    provider.severity = 0


def slow_slide(team, provider):
    provider.slipping = 2
    job = team.workflow("nightly")
    assert (job.code, job.alerts) == (0, []), job
    assert "Neither the system nor the judge" in job.summary
    assert "| 4.75 | 5.00 | ▼ -0.25 | ▼ -0.25 |" in job.summary  # the harsh judge's night is not the last green one

    provider.slipping = 4
    job = team.workflow("nightly")
    assert job.code == 1, job
    assert "| response_quality | 4.50 | 5.00 | ▼ -0.50 | ▼ -0.25 | ⛔ blocked |" in job.summary
    assert "The system moved" in alert_of(job)
    assert len(team.promotions("fast")) == 2


def rollback(team, provider):
    assert "new runs" in command("ci", "pull", cwd=team.folder).stdout
    assert git(team.folder, "status", "--porcelain") == ""
    assert "fell by 0.50" in command("show", "latest", cwd=team.folder).stdout
    first = team.promotions("fast")[0]
    assert first["run"] in command("baseline", "rollback", "--suite", "fast", cwd=team.folder).stdout
    team.commit()

    job = team.pull_request(5, "after-rollback", adding("Be brief."))
    assert job.code == 0, job
    comment = only(team.hub.comments_on(5))
    assert "| response_quality | 4.50 | 4.00 | ▲ +0.50 | ✅ improved |" in comment
    assert f"baseline from {first['commit'][:10]}" in comment
    assert "response_quality is 0.50 worse than the best baseline so far" in comment


def monthly_review(team, provider):
    job = team.workflow("review")
    assert job.code == 0, job
    assert "policy-" in job.summary and {"history.html", "review.html"} < {path.name for path in job.artifact.iterdir()}
