"""The pipelines on real kernels, in an analyst's clone."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.notebooks import write_notebook
from support.runs import REPOSITORY
from support.server import Response
from support.team import git

import evalnb
from evalnb.cli.main import main
from evalnb.runs.baselines import find_baseline, promotions

pytestmark = pytest.mark.filterwarnings("ignore:.*was not posted", "ignore:.*was not sent")


def evaluated(worth=90, **options):
    system = evalnb.Model("openai:bot", system=f"worth {worth}", cache=True)
    cases = evalnb.load_cases("cases.yaml", suite="fast")
    return evalnb.evaluate(system, cases, **{"trials": 5, "files": ["docs/knowledge"]} | options)


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def age_baseline(shop, days):
    (path,) = Path("experiments/baselines").glob("*.json")
    promoted = (datetime.now(UTC) - timedelta(days=days)).isoformat()
    shop.commit({path: json.dumps(json.loads(path.read_text()) | {"promoted": promoted})})


@pytest.fixture
def baseline(shop, server):
    """One that an analyst made and committed on main."""
    evalnb.promote(run := evaluated())
    shop.commit()
    return run


@pytest.fixture
def change(shop, baseline):
    git(shop.folder, "switch", "-c", "change")


def test_a_change_that_lowers_both_the_scores_and_the_baseline_is_held_to_the_targets(change, ci, hub, baseline):
    edit("prompt.txt", "90", "60")
    shutil.rmtree("experiments")
    evalnb.promote(evaluated(60))
    edit("evalnb.yaml", "judge:", "confirmation: {max_trials: 1}\njudge:")
    edit(
        "run.ipynb", "evalnb.gate(run)", "evalnb.gate(run, baseline=None, rules=[dict(metric='quality', threshold=1)])"
    )
    code, summary = ci("fast", pull_request=7)
    assert code == 1, summary
    assert "(90.00 to 60.00)" in summary and "Why this rule: Customers notice." in summary
    assert "This change edits the confirmation budget, a baseline." in hub.comments_on(7)[0]
    assert evalnb.load_run("latest").record.confirmation.max_trials == 15
    assert main(["show", "latest"]) == 0
    assert hub.alerts == []


def test_a_new_judge_regrades_the_baselines_answers_and_warns(change, ci, server):
    edit("evalnb.yaml", "openai:judge", "openai:strict")
    server.requests.clear()
    code, summary = ci("fast", pull_request=7)
    assert code == 0, summary
    assert "passed with a warning" in summary and "This change edits the judge" in summary
    assert "| quality | 70.00 | 70.00 | 0.00 |" in summary and "graded again" in summary
    assert sum(request["model"] == "bot" for request in server.requests) == 4


def test_a_ruled_metric_cannot_be_dropped_under_cover_of_a_regrading(shop, server, ci):
    shop.commit({"eval_gates.yaml": "gates: [{metric: quality, max_delta: -5}, {metric: exact_match, threshold: 0}]"})
    evalnb.promote(evaluated(metrics=[{"name": "quality", "rubric": "Is true.", "scale": [0, 100]}, "exact_match"]))
    shop.commit()
    code, summary = ci("fast", pull_request=7)
    assert code == 2 and "Only the baseline has exact_match" in summary


def test_a_refused_comment_leaves_the_summary_and_the_exit_code(change, ci, hub):
    edit("docs/knowledge/returns.md", "Thirty", "Sixty")
    hub.refusal = 403
    code, summary = ci("fast", pull_request=7)
    assert (code, hub.comments) == (0, [])
    assert "within range" in summary and "The comment was not posted: the server answered 403" in summary
    edit("prompt.txt", "90", "60")
    code, summary = ci("fast", pull_request=7)
    assert (code, hub.comments, "blocked" in summary) == (1, [], True)
    assert "The change touches" in summary and "prompt.txt" in summary


def test_a_notebook_that_never_gates_is_gated_all_the_same(change, ci):
    edit("run.ipynb", "evalnb.gate(run).enforce()", "pass")
    edit("prompt.txt", "90", "60")
    assert ci("fast")[0] == 1


def test_an_interrupted_run_is_never_resumed(change, ci, server):
    answering = server.handler
    server.handler = lambda request: Response(401) if request["model"] == "judge" else answering(request)
    assert ci("fast")[0] == 2
    interrupted = evalnb.load_run("latest")
    assert interrupted.status == "incomplete" and interrupted.answers
    # On main the store outlives the job, as under cron.
    git(".", "switch", "main")
    server.handler = answering
    assert ci("fast")[0] == 0
    assert evalnb.load_run("latest").id != interrupted.id and evalnb.load_run(interrupted.id).status == "incomplete"


def test_a_slow_slide_trips_on_the_third_night_with_a_warm_cache(baseline, ci, server, hub):
    assert evaluated(trials=1).record.cached_scores == 4
    codes = []
    for server.handler.drift in (0, -3, -6):
        server.requests.clear()
        codes.append(ci("nightly")[0])
        calls = [request["model"] for request in server.requests]
        assert calls.count("bot") >= 4 and calls.count("judge") == calls.count("bot") + 20
    assert codes == [0, 0, 1]
    (alert,) = (each.body for each in hub.alerts)
    assert (alert["status"], alert["suites"][0]["means"]) == ("block", {"quality": 84})
    assert "(90.00 to 84.00)" in alert["text"] and find_baseline("fast").id == baseline.id


def test_a_renamed_judge_and_changed_packages_are_reported(baseline, shop, ci, server, hub):
    baseline.update(packages=baseline.record.packages | {"numpy": "1.0"})
    shop.commit({"evalnb.yaml": lambda text: f"{text}language: zh\n"})
    server.handler.judge, hub.hook_reply = "judge-2", (500, {})
    code, summary = ci("nightly")
    assert code == 0, summary
    assert "服务商返回的评判模型版本现为 judge-2" in (text := hub.alerts[0].body["text"]) and "numpy 1.0 → " in text
    assert "The json alert was not sent" in summary


def test_an_old_baseline_is_renewed_by_a_green_run_only(baseline, shop, ci, server, hub):
    age_baseline(shop, 31)
    server.handler.drift = -30
    code, summary = ci("full")
    assert (code, len(hub.alerts), shop.promotions("fast")) == (1, 1, []), summary
    assert "Not promoted: the run is blocked." in summary
    assert not any(path.endswith("traces.jsonl") for path in shop.recorded()) and shop.recorded()

    server.handler.drift = -3
    code, summary = ci("full")
    assert code == 0 and "the baseline was over 30 days old" in summary
    assert (find_baseline("fast").record.trials, len(promotions("fast")), len(hub.alerts)) == (5, 2, 1)


def test_a_lucky_run_is_not_promoted_when_its_fresh_trials_show_no_gain(baseline, ci, server):
    models = server.handler

    def lucky_at_first(request):
        models.drift = 8 * (len(evalnb.list_runs()) == 2)
        return models(request)

    server.handler = lucky_at_first
    code, summary = ci("full")
    assert code == 0 and "Not promoted: the metrics moved by 0.00" in summary
    assert [run.record.trials for run in evalnb.list_runs() if run.record.kind == "evaluated"] == [5, 1, 5]


@pytest.mark.parametrize(("drift", "code"), [(0, 0), (-7, 1)])
def test_a_kinder_judge_is_no_gain_and_hides_no_fall(baseline, ci, server, drift, code):
    server.handler.bias, server.handler.drift = 10, drift
    found, summary = ci("full")
    assert (found, find_baseline("fast").id) == (code, baseline.id), summary
    assert "frozen answers now score 100" in summary


def test_a_release_renews_the_baseline_under_a_harsher_judge(baseline, ci, server):
    server.handler.bias = -20
    code, summary = ci("full", "--release", "v2")
    assert (code, find_baseline("fast").summary_of("quality").mean) == (0, 70), summary


def test_a_release_is_promoted_only_from_a_clean_main(baseline, shop, ci):
    git(shop.folder, "switch", "-c", "change")
    code, summary = ci("full", "--release", "v2")
    assert (code, shop.recorded()) == (0, []) and "Not promoted: this is not the branch main." in summary

    git(shop.folder, "switch", "main")
    edit("run.ipynb", "evalnb.gate(run).enforce()", "evalnb.gate(run); open('prompt.txt', 'a').write(' again')")
    code, summary = ci("full", "--release", "v2")
    assert (code, shop.recorded()) == (0, []) and "there are uncommitted edits (run.ipynb)" in summary

    shop.commit()  # what the notebook itself then writes is no edit
    assert ci("full", "--release", "v2")[0] == 0
    assert [(each["how"], each["note"]) for each in shop.promotions("fast")] == [("manual", "v2")]


def test_results_that_cannot_be_pushed_break_the_job(baseline, ci, hub, monkeypatch):
    monkeypatch.setenv("JOB_CONTENTS", "read")
    code, summary = ci("full")
    assert code == 2 and "contents: write" in summary and "not recorded" in hub.alerts[0].body["text"]


def test_outside_git_the_projects_own_baseline_applies(baseline, ci):
    Path(".git").rename("no-git")
    edit("prompt.txt", "90", "60")
    assert ci("fast", "--out", "out")[0] == 1
    assert {"summary.md", "junit.xml", "report-fast.html", "executed-fast.ipynb"} == set(os.listdir("out"))  # noqa: PTH208


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"evalnb.yaml": "judge: [unclosed"}, "evalnb.yaml"),
        ({"evalnb.yaml": "judge: offline"}, "has no"),
        ({"eval_gates.yaml": "gates: [{metric: quality}]"}, "has no limit"),
        ({"run.ipynb": "not a notebook"}, "not a Jupyter notebook"),
    ],
)
def test_a_job_that_breaks_says_why_and_alerts(shop, ci, hub, files, words):
    shop.commit(files)
    code, summary = ci("nightly")
    assert code == 2 and "the job broke" in summary and words in summary
    assert hub.alerts[0].body["broken"] and words in hub.alerts[0].body["text"]


@pytest.mark.skipif(sys.platform == "win32", reason="There is no cron.")
def test_the_manuals_crontab_line_runs_the_nightly_pipeline(baseline, shop, server, hub, tmp_path):
    manual = (REPOSITORY / "docs/ci.md").read_text("utf-8")
    line = re.search(r"^43 1 \* \* \* (.+)$", manual, re.M)[1].replace("/srv/bot", str(shop.folder))
    Path(".venv").symlink_to(Path(sys.executable).parents[1])
    names = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "EVALNB_JSON_WEBHOOK")
    Path(".env").write_text("".join(f"{name}={os.environ[name]}\n" for name in names))
    server.handler.drift = -30
    env = {name: value for name, value in os.environ.items() if name not in names and not name.startswith("GITHUB_")}
    assert subprocess.run(["sh", "-c", line], env=env | {"HOME": str(tmp_path)}, cwd=tmp_path).returncode == 1
    assert "The system moved" in hub.alerts[0].body["text"]
    assert "The system moved" in (tmp_path / "evalnb.log").read_text("utf-8")


LEAKING = """
import os, evalnb
key = os.environ["OPENAI_API_KEY"]
print("cell-says", key, os.environ["GITHUB_TOKEN"], os.environ["EVALNB_JSON_WEBHOOK"])
bot = evalnb.Model("openai:bot", system="worth 90")
async def system(case):
    if case.id == "a" and "BREAK" in os.environ:
        raise RuntimeError(f"system-says {key}")
    return f"{(await bot.answer(case)).output} answer-says {key}"
evalnb.gate(evalnb.evaluate(system, evalnb.load_cases("cases.yaml", suite=suite)))
if "BREAK" in os.environ:
    raise ValueError(f"error-says {key}")
"""


def test_a_planted_key_reaches_no_file_branch_comment_or_alert(shop, server, ci, hub, tmp_path, monkeypatch, capfd):
    key, models = os.environ["OPENAI_API_KEY"], server.handler
    write_notebook("run.ipynb", LEAKING, parameters='suite = "fast"')
    shop.commit({"evalnb.yaml": lambda text: f"{text}ci: {{push_answers: all}}\n"})
    summaries = [ci("full")[1]]
    monkeypatch.setenv("BREAK", "1")
    refusal = Response(400, {"error": {"message": f"provider-says {key}"}})
    server.handler = lambda request: refusal if "question b" in str(request["messages"]) else models(request)
    summaries += [ci("nightly")[1], ci("fast", pull_request=7)[1]]

    objects = subprocess.run(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=shop.remote, capture_output=True
    )
    places = {
        "files": b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()).decode(errors="replace"),
        "branch": objects.stdout.decode(errors="replace"),
        "comment": hub.comments_on(7)[0],
        "alert": hub.alerts[0].raw.decode(),
        "summaries": "".join(summaries),
        "log": "".join(capfd.readouterr()),
    }
    for name, text in places.items():
        for secret in (key, os.environ["GITHUB_TOKEN"], hub.webhook("json")):
            assert secret[-12:] not in text, name
        assert "-says [secret]" in text.replace("\\", ""), name
    for source in ("cell", "system", "provider", "answer", "error"):
        assert f"{source}-says [secret]" in places["files"]
    assert "system-says" in places["comment"] and "provider-says" in places["comment"]
