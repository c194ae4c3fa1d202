"""Other tools' datasets and traces."""

import json

import pytest

import evalnb
from evalnb import EvalnbError, ToolCall, load_cases
from evalnb.formats.traces import load_traces
from evalnb.records import Check

PRICE = ToolCall("price", {"item": "rye"})


def said(text):
    return {"parts": [{"text": text, "function_call": None}]}


def event(author, *parts):
    return {"author": author, "content": {"parts": list(parts)}}


def texts(history):
    return [(turn["role"], turn.get("content")) for turn in history]


def test_an_agents_cli_dataset_has_prompts_and_continued_conversations(file):
    rubrics = {"musts": {"rubrics": [{"content": {"property": {"description": "Gives a time."}}}]}}
    events = [event("user", {"text": "Rye?"}), event("baker", {"text": "Yes."}), event("user", {"text": "Price?"})]
    hours = {"prompt": said("Open?"), "reference": {"response": said("Nine.")}, "rubric_groups": rubrics}
    listed = [
        {"eval_case_id": "hours", **hours},
        {"eval_case_id": "more", "agent_data": {"turns": [{"events": events}]}},
    ]
    cases = load_cases(file("dataset.json", {"eval_cases": listed}))
    assert (cases["hours"].input, cases["hours"].reference, cases["hours"].rubrics) == (
        "Open?",
        "Nine.",
        ["Gives a time."],
    )
    assert (cases["more"].input, texts(cases["more"].history)) == ("Price?", [("user", "Rye?"), ("assistant", "Yes.")])


def test_an_agents_cli_trace_has_its_calls_and_not_its_thoughts(file):
    events = [
        event("baker", {"functionCall": {"name": "price", "args": {"item": "rye"}}}),
        event("user", {"function_response": {"name": "price", "response": {"euros": 4}}}),
        event("baker", {"text": "Let me see.", "thought": True}, {"text": "Four."}),
        {"author": "baker", "state_delta": {"seen": 1}},
    ]
    traced = {"eval_case_id": "rye", "prompt": said("Price?"), "agent_data": {"turns": [{"events": events}]}}
    silent = {"eval_case_id": "silent", "prompt": said("Hello?")}
    cases, (rye, nothing) = load_traces(file("traces.json", {"eval_cases": [traced, silent]}))
    assert (cases["rye"].input, rye.trace.output) == ("Price?", "Four.")
    assert rye.trace.tool_calls == [ToolCall("price", {"item": "rye"}, '{"euros":4}')]
    assert (nothing.trace, bool(nothing.error)) == (None, True)


def test_an_adk_conversation_is_one_case_or_one_a_turn(file):
    uses = {"toolUses": [{"name": "price", "args": {"item": "rye"}}]}
    turns = [
        {"userContent": said("Price?"), "finalResponse": said("Four."), "intermediateData": uses},
        {"userContent": said("Thanks"), "finalResponse": said("Bye."), "intermediateData": {"toolUses": []}},
    ]
    path = file("shop.evalset.json", {"evalSetId": "shop", "evalCases": [{"evalId": "rye", "conversation": turns}]})
    [case] = cases = load_cases(path)
    assert (case.id, case.input, case.reference, case.expected_tools) == ("rye", "Thanks", "Bye.", [])
    assert [turn["role"] for turn in case.history] == ["user", "assistant", "tool", "assistant"]
    assert "each_turn=True" in cases.notices[0]
    first, second = load_cases(path, each_turn=True)
    assert (first.id, first.expected_tools, first.group, second.group) == ("rye/1", [PRICE], "rye", "rye")


def test_an_old_adk_list_is_one_conversation(file):
    use = [{"tool_name": "price", "tool_input": {"item": "rye"}}]
    turns = [
        {"query": "Hi", "reference": "Hello", "expected_tool_use": []},
        {"query": "Rye?", "expected_tool_use": use},
    ]
    for path in (file("a.test.json", turns), file("a.evalset.json", [{"name": "rye", "data": turns}])):
        [case] = load_cases(path)
        assert (case.input, case.expected_tools, len(case.history)) == ("Rye?", [PRICE], 2)


@pytest.mark.parametrize(
    "header", ["question,contexts,answer,ground_truth", "user_input,retrieved_contexts,response,reference"]
)
@pytest.mark.parametrize("between", [", ", "\n "])
def test_ragas_lists_are_read_as_python_and_numpy_print_them(file, header, between):
    path = file("ragas.csv", f"{header}\nOpen?,\"['At nine.'{between}'Not Sundays.']\",Nine.,['9']\n")
    [case], [answer] = load_traces(path)
    assert (case.reference, answer.trace.output, answer.trace.contexts) == ("9", "Nine.", ["At nine.", "Not Sundays."])
    assert load_cases(path)[0].reference == "9"


def test_a_ragas_rubric_of_scores_asks_for_its_best():
    rubrics = {"score1_description": "Is wrong.", "score5_description": "Is right."}
    assert load_cases([{"user_input": "A?", "rubrics": rubrics}])[0].rubrics == ["Is right."]


def test_deepeval_goldens_split_passages_and_read_tools(file):
    tools = '"[{""name"": ""price"", ""input_parameters"": {""item"": ""rye""}}]"'
    header = "input,actual_output,expected_output,retrieval_context,expected_tools,tools_called,name"
    [case], [answer] = load_traces(file("goldens.csv", f"{header}\nRye?,Four,4,One|Two,{tools},price;stock,rye\n"))
    assert (case.id, case.reference, case.expected_tools) == ("rye", "4", [PRICE])
    assert (answer.trace.contexts, answer.trace.tool_calls) == (["One", "Two"], [ToolCall("price"), ToolCall("stock")])


def test_a_conversational_golden_asks_its_last_user_turn_or_its_scenario(file):
    turns = json.dumps([{"role": "user", "content": "Rye?"}, {"role": "assistant", "content": "Yes."}])
    goldens = [{"scenario": "Buys", "expected_outcome": "Sold", "turns": turns}, {"scenario": "Complains"}]
    assert [case.input for case in load_cases(file("goldens.json", goldens))] == ["Rye?", "Complains"]


PROMPTFOO = """\
prompts: ["Answer {{name}}: {{question}}"]
defaultTest:
  assert: [$ref: "#/assertionTemplates/firm"]
assertionTemplates:
  firm: {type: not-icontains, value: sorry}
tests:
  - description: hours
    vars: {name: Ann, question: Open?, time: 9.00}
    assert:
      - {type: contains, value: "{{time}}"}
      - {type: llm-rubric, value: Is polite, weight: 2}
      - {type: factuality, value: At nine}
      - {type: tool-call-f1, value: [hours]}
      - {type: javascript, value: output.length < 9}
  - file://more.csv
"""


def test_promptfoo_assertions_become_checks_and_the_rest_are_listed(file):
    file("more.csv", 'name,question,__expected,__metadata:tags[]\nAnn,Rye?,"contains-any:yes,no","a\\,b,c"\n')
    hours, rye = cases = load_cases(file("promptfooconfig.yaml", PROMPTFOO))
    polite = Check("icontains", "sorry", negate=True)
    assert (hours.id, hours.input, hours.reference, hours.rubrics) == ("hours", "Open?", "At nine", ["Is polite"])
    assert (hours.checks, hours.expected_tools) == ([polite, Check("contains", "9.00")], [ToolCall("hours")])
    assert rye.checks == [polite, Check("contains_any", ["yes", "no"])]
    assert rye.metadata == {"name": "Ann", "tags": ["a,b", "c"]}
    assert all(word in " ".join(cases.notices) for word in ("javascript (1)", "Weights", "prompts"))


@pytest.mark.parametrize("name", ["make_tests.py", "../outside.csv"])
def test_promptfoo_tests_are_not_taken_from_code_or_from_outside_the_project(file, monkeypatch, name):
    file("outside.csv", "question\nPrivate?\n")
    path = file("inner/promptfooconfig.yaml", PROMPTFOO.replace("more.csv", name))
    monkeypatch.chdir(path.parent)
    with pytest.raises(EvalnbError, match="is code or lies outside"):
        load_cases(path)


def test_an_inspect_sample_shows_its_choices(file):
    [case] = load_cases(file("samples.jsonl", [{"id": 1, "input": "Pick", "choices": ["rye", "oat"], "target": "B"}]))
    assert (case.id, case.input, case.reference) == ("1", "Pick\n\nA) rye\nB) oat", "B")


def test_an_openai_eval_keeps_its_system_message_and_accepted_answers(file):
    asked = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Open?"}]},
    ]
    [case] = load_cases(file("evals.jsonl", [{"input": asked, "ideal": ["nine", "9"]}]))
    assert (texts(case.history), case.input, case.reference) == ([("system", "Be brief.")], "Open?", ["nine", "9"])


def test_a_chat_is_a_trace_to_grade_and_an_expectation_to_load(file):
    call = {"id": "x", "type": "function", "function": {"name": "price", "arguments": '{"item": "rye"}'}}
    chat = [
        {"role": "user", "content": "Rye?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "x", "content": "4"},
        {"role": "assistant", "content": "Four."},
    ]
    path = file("chats.jsonl", [{"messages": chat}])
    [case], [answer] = load_traces(path)
    assert (case.reference, answer.trace.output, answer.trace.tool_calls[0].result) == (None, "Four.", "4")
    assert [(case.reference, case.expected_tools) for case in load_cases(path)] == [("Four.", [PRICE])]


def test_a_dataset_is_not_taken_for_traces():
    with pytest.raises(EvalnbError, match="no answers to grade"):
        load_traces([{"input": "A?", "reference": "a"}])


@pytest.mark.parametrize(
    ("row", "asked"),
    [
        ({"input": [{"role": "user", "content": "Mammal?"}], "choices": ["Cod", "Bat"]}, "Mammal?\n\nA) Cod\nB) Bat"),
        ({"question": "Mammal?", "choices": ["Cod", "Bat"]}, "Mammal?\n\nA) Cod\nB) Bat"),
        ({"instruction": "Translate.", "input": "Hello"}, "Translate.\n\nHello"),
        ({"instruction": "Sing.", "input": ""}, "Sing."),
        ({"input": [{"role": "user", "content": "A tale."}, {"role": "system", "content": "Who?"}]}, "A tale.\n\nWho?"),
    ],
)
def test_the_whole_question_reaches_the_system(row, asked):
    assert load_cases([row | {"target": "B"}])[0].input == asked


def test_squads_answers_are_references():
    answers = {"text": ["Paris", "Paris", "in Paris"], "answer_start": [3, 3, 0]}
    assert load_cases([{"question": "Where?", "answers": answers}])[0].reference == ["Paris", "in Paris"]


def test_promptfoos_equals_compares_an_object_as_json():
    equal = [{"type": "equals", "value": {"a": 1}}]
    tests = [{"vars": {"q": said}, "providerOutput": said, "assert": equal} for said in ('{"a": 1}', '{"a": 2}')]
    assert [score.value for score in evalnb.grade(tests, metrics=["checks"]).scores] == [1, 0]
