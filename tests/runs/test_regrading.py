import json
from collections import Counter

import pytest
from support.runs import command, stored_run
from support.server import ScriptedServer, completion, default_handler

import evalnb
from evalnb import Case, EvalnbError, Trace, evaluate, grade

CASES = [Case("a", "When?", "At nine."), Case("b", "Where?", "Here."), Case("fails", "Why?", "So.")]


def test_adding_a_metric_calls_no_system_and_keeps_latency_cost_and_errors():
    calls = Counter()

    def system(case):
        calls[case.id] += 1
        if case.id == "fails":
            raise ValueError("down")
        return Trace("At nine.", latency=1.5, cost=0.25)

    source = evaluate(system, CASES, metrics=["exact_match"], trials=2, params={"prompt": "short"})
    run = grade(source, metrics=["exact_match", "token_f1"])

    assert sum(calls.values()) == 6
    assert (run.record.source, run.params, run.record.trials) == (source.id, {"prompt": "short"}, 2)
    assert run.answers == source.answers
    assert run.table("token_f1").outcomes == {"a": [1, 1], "b": [0, 0], "fails": ["system_error"] * 2}
    assert (run.summary_of("latency").mean, run.summary_of("cost").mean) == (1.5, 0.25)
    assert run.record.system_spend.cost == 0
    assert list(evalnb.load_run(source.id).metrics) == ["exact_match"]


def test_verdicts_cached_from_a_replaced_judge_model_never_share_a_run_with_live_ones():
    with ScriptedServer(lambda request: completion(default_handler(request), model="judge-may")) as server:
        options = {"metrics": ["response_quality"], "judge": evalnb.Judge("openai:judge", base_url=server.url)}
        evaluate(lambda case: "a", CASES[:2], **options)
        server.handler = lambda request: completion(default_handler(request), model="judge-june")
        run = evaluate(lambda case: "a", CASES, concurrency=1, **options)

    assert [(score.judge_model, score.cached) for score in run.scores] == [("judge-june", False)] * 3
    assert (run.metrics["response_quality"].pin.answered_by, run.record.cached_scores) == (["judge-june"], 0)


def test_the_command_regrades_with_the_runs_own_rubric_under_another_judge():
    with ScriptedServer() as server:
        judge = evalnb.Judge("openai:first", base_url=server.url)
        source = evaluate(lambda case: "a", CASES, metrics=[evalnb.metrics.rubric("tone", "Is polite.")], judge=judge)
        for metrics in ([], ["--metrics", "tone"]):
            said = command("grade", source.id, "--judge", "openai:second", "--base-url", server.url, "--json", *metrics)
            pin = json.loads(said.stdout)["metrics"]["tone"]["pin"]
            assert (pin["judge"], pin["definition"]) == ("openai:second", source.metrics["tone"].pin.definition)


def test_a_stored_run_cannot_name_code_to_run(project):
    (project / "planted.py").write_text("open('ran', 'w').close()\ndef quality(case, trace): return 1")
    run = stored_run("shared", {"a": 1})
    record = json.loads((run.folder / "run.json").read_text())
    record["metrics"]["quality"]["spec"] = "planted:quality"
    (run.folder / "run.json").write_text(json.dumps(record))

    refused = command("grade", run.id)
    assert (refused.returncode, "--metrics" in refused.stderr, (project / "ran").exists()) == (2, True, False)
    assert command("grade", run.id, "--metrics", "planted:quality").returncode == 0


def test_a_run_without_answers_says_so():
    with pytest.raises(EvalnbError, match="no answers to grade"):
        grade(stored_run("a", {"a": "system_error"}), metrics=["exact_match"])


def test_a_model_whose_reply_gave_no_verdict_is_not_pinned():
    def judge(request):
        unreadable = "question b" in json.dumps(request)
        return completion("Sorry.", model="fallback") if unreadable else default_handler(request)

    with ScriptedServer(judge) as server:
        pinned = evalnb.Judge("openai:judge", base_url=server.url)
        run = grade(stored_run("a", {"a": 1, "b": 1}), metrics=["response_quality"], judge=pinned)
    assert [score.status for score in run.scores] == ["scored", "judge_error"]
    assert run.metrics["response_quality"].pin.answered_by == ["judge"]


def test_a_hash_in_a_files_name_is_no_variant(project):
    (project / "week#2.csv").write_text("question,reference,output\nWhen?,Nine,Nine\n", encoding="utf-8")
    assert grade("week#2.csv", metrics=["exact_match"]).summary_of("exact_match").mean == 1
