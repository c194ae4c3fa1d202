import json

import pytest
from support.server import Response

import evalnb
from evalnb import EvalnbError, ToolCall, Trace
from evalnb.metrics import prompt_metric, rubric

EVERY_JUDGED = [
    *("faithfulness", "answer_relevancy", "context_recall", "context_precision"),
    *("answer_correctness", "response_quality", "rubrics"),
    rubric("tone", "Is polite."),
    prompt_metric("own", "Rate {output}", scale=(1, 10)),
]
FULL = {"answer": Trace("One. Two.", ["a", "b"]), "reference": "One. Two. Three.", "rubrics": ["Short.", "Kind."]}


def keys_of(schema):
    inner = [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]
    return {*schema.get("properties", ()), *schema.get("enum", ())}.union(*map(keys_of, inner))


def test_every_schema_is_strict_and_its_plainest_value_scores(graded, server):
    assert {score.status for score in graded(EVERY_JUDGED, **FULL).values()} == {"scored"}
    assert [request["response_format"]["json_schema"]["strict"] for request in server.requests] == [True] * 7


def test_a_server_that_ignores_schemas_finds_every_key_and_label_in_the_prompt(graded, server):
    graded(EVERY_JUDGED, **FULL)
    graded("context_precision", FULL["answer"])
    assert len(server.requests) == 8
    for request in server.requests:
        instructions = request["messages"][0]["content"]
        assert [
            key for key in keys_of(request["response_format"]["json_schema"]["schema"]) if key not in instructions
        ] == []


def test_a_server_that_rejects_schemas_still_grades(graded, server):
    refusal = Response(400, {"error": {"message": "response_format is not supported"}})
    server.handler = lambda request: refusal if "response_format" in request else '{"reason": "ok", "score": 3}'
    assert graded("response_quality").value == 3


def test_no_sampling_setting_is_sent_unasked(graded, server):
    graded("response_quality")
    assert server.requests[0].keys() == {"model", "messages", "response_format"}


@pytest.mark.parametrize("metric", ["response_quality", "faithfulness", rubric("tone", "Is polite."), "rubrics"])
def test_judges_see_earlier_turns_and_tool_calls(graded, server, metric):
    history = [{"role": "user", "content": "I am in Rome."}]
    trace = Trace("Sunny.", tool_calls=[ToolCall("get_weather", {"city": "Rome"}, "no data")])
    graded(metric, trace, history=history, rubrics=["Honest."])
    shown = json.loads(server.requests[0]["messages"][-1]["content"])
    assert shown["history"] == history
    assert shown["tool_calls"] == [{"name": "get_weather", "arguments": {"city": "Rome"}, "result": "no data"}]


def test_a_rubric_has_its_own_scale_and_keeps_its_text(graded, says, server):
    says({"reason": "curt", "score": 2})
    criterion = "Costs $5 or {less}; 要礼貌。"
    assert graded(rubric("tone", criterion, scale=(1, 5))).value == 2
    assert graded(rubric("tone", criterion)).status == "judge_error"
    assert criterion in server.requests[0]["messages"][0]["content"]


def test_a_cases_own_rubrics_are_counted_and_the_unmet_named(graded, says, server):
    says({"rubrics": [{"reason": "yes", "verdict": "met"}, {"reason": "It is rude.", "verdict": "unmet"}]})
    score = graded("rubrics", rubrics=["Gives a time.", "Is polite."])
    assert (score.value, score.reason) == (0.5, "1 of 2 rubrics met. Not met: “Is polite.” It is rude.")
    assert graded("rubrics").status == "not_applicable"
    assert len(server.requests) == 1


def test_correctness_shows_every_reference_and_needs_one(graded, server):
    graded("answer_correctness", reference=["nine", "9 am"])
    assert json.loads(server.requests[0]["messages"][-1]["content"])["references"] == ["nine", "9 am"]
    assert graded("answer_correctness").status == "not_applicable"
    assert graded("answer_correctness", " ", reference="nine").value == 0


def test_a_users_prompt_keeps_literal_braces_and_is_filled_once(graded, says, server):
    says({"score": 4, "explanation": "fine"})
    template = 'Reply like {"score": 3}, not {score}. Q: {prompt} A: {{ output }} R: {reference}'
    own = prompt_metric("own", template, scale=(1, 5), system="Be strict.")
    score = graded(own, "Say {reference}", input="Why?", reference="Because.")
    system, user = (message["content"] for message in server.requests[0]["messages"])
    assert (score.value, score.reason) == (4, "fine")
    assert user == 'Reply like {"score": 3}, not {score}. Q: Why? A: Say {reference} R: Because.'
    assert system.startswith("Be strict.")
    assert graded(own).status == "not_applicable"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: prompt_metric("own", "Rate it."), "never shows the answer"),
        (lambda: prompt_metric("own", "{output} {refrence}"), "Did you mean 'reference'"),
        (lambda: rubric("tone", " "), "needs its criterion"),
        (lambda: rubric("tone", "Polite.", scale=(5, 1)), "lowest and the highest"),
        (lambda: evalnb.Judge("offline", temperature=0), "calls no model"),
    ],
)
def test_a_faulty_definition_is_refused_at_once(build, message):
    with pytest.raises(EvalnbError, match=message):
        build()
