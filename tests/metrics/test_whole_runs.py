"""What judges and their caches do to a whole run, and to the command that grades one."""

import os
import subprocess
import sys

import pytest
from support.calls import error
from support.server import Response, completion, default_handler

import evalnb
from evalnb import Case, Model
from evalnb.cli.main import main
from evalnb.models import calls

CASES = [Case(f"c{number}", f"Question {number}?") for number in range(200)]
TONE = evalnb.metrics.rubric("tone", "Is polite.")


@pytest.mark.parametrize(
    ("response", "advice", "most_requests"),
    [(error(401, "Incorrect API key."), "Check OPENAI_API_KEY", 64), (Response(0), "Check the server", 600)],
)
def test_a_wrong_key_or_a_dead_judge_is_one_message_and_exit_2(
    response, advice, most_requests, server, says, monkeypatch, capsys
):
    monkeypatch.setattr(calls, "FIRST_BACKOFF", 0.005)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    run = evalnb.evaluate(lambda case: "Hello.", CASES, metrics=["exact_match"])
    says(response)
    assert main(["grade", run.id, "--judge", "openai:judge", "--metric", "response_quality"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert advice in message
    assert len(server.requests) <= most_requests


def test_a_judge_that_never_gives_a_verdict_is_not_paid_for_every_case(server, judge, says):
    says("I would rather not.")
    with pytest.raises(evalnb.EvalnbError, match=r"could grade none of 100 answers.*Choose another judge"):
        evalnb.evaluate(lambda case: "Hello.", CASES, metrics=[TONE, "exact_match"], judge=judge, concurrency=8)
    assert len(server.requests) <= 3 * 108


def test_one_verdict_shows_that_the_cases_are_at_fault_and_not_the_judge(server, judge):
    server.handler = lambda request: default_handler(request) if "Question 0?" in str(request["messages"]) else "No."
    run = evalnb.evaluate(lambda case: "Hello.", CASES, metrics=[TONE], judge=judge, concurrency=8)
    assert (run.summary_of("tone").scored, run.summary_of("tone").judge_errors) == (1, 199)


def test_a_run_counts_what_it_reused_and_confirmation_reuses_nothing(server, judge):
    model = Model("openai:model", base_url=server.url, cache=True)
    evalnb.evaluate(model, CASES[:1], metrics=[TONE], judge=judge, trials=2)
    server.requests.clear()
    run = evalnb.evaluate(model, CASES[:1], metrics=[TONE], judge=judge)
    assert (run.record.cached_answers, run.record.cached_scores, server.requests) == (1, 1, [])
    run.source.draw({"c0": 1})  # the second trial, which is in the cache too
    assert [request["model"] for request in server.requests] == ["model", "judge"]


def test_chinese_is_judged_saved_and_printed_under_an_ascii_locale(server, says):
    says({"reason": "北京 ✅", "score": 0})
    program = (
        "import evalnb; text = '\\u5317\\u4eac \\u2705'\n"
        "evalnb.evaluate(lambda case: text, [evalnb.Case(text, text)], judge='openai:judge', name=text,"
        " metrics=[evalnb.metrics.rubric('tone', text)])"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "OPENAI_BASE_URL": server.url}
    for command in (["-c", program], ["-m", "evalnb", "show", "latest"], ["-m", "evalnb", "list"]):
        ended = subprocess.run([sys.executable, *command], env=os.environ | ascii_only, capture_output=True)
        assert ended.returncode == 0, ended.stderr.decode(errors="replace")
    run = evalnb.load_run("latest")
    assert [(score.case_id, score.reason) for score in run.scores] == [("北京 ✅", "北京 ✅")]
    assert [answer.trace.output for answer in run.read_answers()] == ["北京 ✅"]


def test_a_judge_that_changes_during_confirmation_regrades_what_the_cache_gave(server, judge):
    def answering_as(model):
        server.handler = lambda request: completion('{"reason": "Fine.", "score": 1}', model=model)

    answering_as("judge-1")
    for _ in range(2):
        run = evalnb.evaluate(str, CASES[:2], metrics=[TONE], judge=judge)
    answering_as("judge-2")
    run.source.draw({"c0": 1})
    assert run.metrics["tone"].pin.answered_by == ["judge-2"]
