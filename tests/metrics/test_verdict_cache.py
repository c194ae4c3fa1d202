import pytest
from support.server import ScriptedServer, completion, in_turn

import evalnb
from evalnb import Case, Judge, ToolCall, Trace
from evalnb.metrics import rubric

TONE = rubric("tone", "Is polite.")
ANSWER = Trace("Gladly.", ["A context."], [ToolCall("look", {"id": 1}, "found")])
GOOD = '{"reason": "kind", "score": 1}'


def tone_scores(run):
    return [score for score in run.scores if score.metric == "tone"]


def test_an_unchanged_run_calls_no_judge_and_spends_nothing(graded, server):
    judge = Judge("openai:gpt-4o", base_url=server.url)
    first, again = graded(TONE, ANSWER, judge=judge), graded(TONE, ANSWER, judge=judge)
    assert len(server.requests) == 1
    assert (again.value, again.reason, again.judge_model) == (first.value, first.reason, "gpt-4o")
    assert (first.cached, first.usage.calls) == (False, 1)
    assert (again.cached, again.usage, again.cost) == (True, None, None)


@pytest.mark.parametrize(
    "change",
    [
        lambda url: {"metrics": rubric("tone", "Is very polite.")},
        lambda url: {"metrics": rubric("tone", "Is polite.", scale=(0, 10))},
        lambda url: {"judge": Judge("openai:other", base_url=url)},
        lambda url: {"judge": Judge("openai:judge", base_url=url, temperature=0)},
        lambda url: {"answer": Trace(ANSWER.output, ["Another context."], ANSWER.tool_calls)},
        lambda url: {"answer": Trace(ANSWER.output, ANSWER.contexts, [ToolCall("look", {"id": 2}, "found")])},
        lambda url: {"history": [{"role": "user", "content": "Hello"}]},
        lambda url: {"reference": "With pleasure."},
    ],
)
def test_whatever_a_verdict_depends_on_misses_the_cache(graded, server, change):
    graded(TONE, ANSWER)
    assert not graded(**{"metrics": TONE, "answer": ANSWER} | change(server.url)).cached
    assert len(server.requests) == 2


def test_another_endpoint_misses_the_cache(graded):
    graded(TONE)
    with ScriptedServer() as other:
        graded(TONE, judge=Judge("openai:judge", base_url=other.url))
        assert len(other.requests) == 1


def test_changed_metric_code_is_run(graded):
    assert graded(evalnb.metric(lambda case, trace: 0, name="mine")).value == 0
    assert graded(evalnb.metric(lambda case, trace: 1, name="mine")).value == 1


def test_each_trial_is_answered_and_judged_anew(judge, server):
    replies = ["C", "B", "A"]
    run = evalnb.evaluate(lambda case: replies.pop(), [Case("a", "Hi")], metrics=[TONE], judge=judge, trials=3)
    assert sorted(answer.trace.output for answer in run.read_answers()) == ["A", "B", "C"]
    evalnb.evaluate(lambda case: "Same", [Case("a", "Hi")], metrics=[TONE], judge=judge, trials=3, concurrency=1)
    assert len(server.requests) == 6


def test_an_error_is_never_cached(graded, server):
    server.handler = in_turn("Hm.", "Hm.", "Hm.", GOOD)
    assert graded(TONE).status == "judge_error"
    again = graded(TONE)
    assert (again.value, again.cached) == (1, False)


def test_the_cache_can_be_bypassed(judge, server):
    for cache in (True, False):
        run = evalnb.evaluate(lambda case: "Hi", [Case("a", "Hi")], metrics=[TONE], judge=judge, cache=cache)
    assert (len(server.requests), tone_scores(run)[0].cached) == (2, False)


def test_a_verdict_is_dropped_once_another_model_answers(graded, says):
    says(completion(GOOD, model="judge-01"))
    graded(TONE, "First")
    says(completion(GOOD, model="judge-02"))
    assert graded(TONE, "First").judge_model == "judge-01"
    graded(TONE, "Second")
    again = graded(TONE, "First")
    assert (again.judge_model, again.cached) == ("judge-02", False)


def test_adding_a_metric_calls_no_system_and_only_the_new_question(judge, server):
    asked = []
    run = evalnb.evaluate(lambda case: asked.append(case) or "Hi", [Case("a", "Hi")], metrics=[TONE], judge=judge)
    regraded = evalnb.grade(run, metrics=[TONE, "response_quality"], judge=judge)
    assert (len(asked), len(server.requests), tone_scores(regraded)[0].cached) == (1, 2, True)
