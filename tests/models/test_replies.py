import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.calls import HELLO, ask, asked, error, in_session
from support.server import Response, completion, in_turn

from evalnb.models.chat import CallFailed, Chat
from evalnb.models.reply import read_reply
from evalnb.records import RunStopped, Usage

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": False}


def test_nothing_is_sent_that_the_user_did_not_ask_for(server):
    ask(Chat("openai:m", base_url=server.url))
    ask(Chat("openai:m", base_url=server.url, temperature=0, seed=None, extra_body={"top_k": 3}))
    assert server.requests[0] == {"model": "m", "messages": HELLO}
    assert server.requests[1] == {"model": "m", "messages": HELLO, "temperature": 0, "top_k": 3}


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({}, None),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": None}, Usage(9, 2, 0, 1)),
        (
            {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}},
            Usage(9, 2, 4, 1),
        ),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}, Usage(9, 2, 4, 1)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 41}, Usage(9, 32, 0, 1)),
    ],
)
def test_tokens_are_read_as_each_provider_counts_them(usage, expected, server):
    server.handler = in_turn(completion("Hi.", usage=usage))
    assert ask(Chat("m", base_url=server.url)).usage == expected


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (completion({"content": None, "refusal": "I cannot help."}), "I cannot help."),
        (completion({"content": None}, finish_reason="content_filter"), "content filter"),
        (error(400, "The prompt was filtered.", code="content_filter"), "was filtered"),
        (error(400, "Inappropriate content.", code="data_inspection_failed"), "Inappropriate"),
    ],
)
def test_a_refusal_is_a_reply_and_is_not_retried(response, words, server):
    server.handler = in_turn(response)
    reply = ask(Chat("m", base_url=server.url), schema=SCHEMA)
    assert (reply.finish_reason, len(server.requests)) == ("refusal", 1)
    assert words in reply.refusal


def test_text_in_parts_is_joined_without_the_thinking(server):
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "北"}, {"type": "text", "text": "京"}]
    server.handler = in_turn({"content": parts})
    assert ask(Chat("m", base_url=server.url)).text == "北京"


def test_half_a_character_loses_neither_question_nor_reply(server):
    server.handler = in_turn("Cut \ud83d")
    assert ask(Chat("m", base_url=server.url), "北京 \ud83d").text == "Cut ?"
    assert asked(server.requests[0]) == "北京 ?"


@pytest.mark.parametrize("body", ["<html>Sign in</html>", "", "[]", {"choices": []}, {"error": {"code": 502}}])
def test_a_200_that_is_no_completion_is_retried_and_then_an_error(body, server):
    server.handler = in_turn(Response(200, body), "Fine.", Response(200, body))
    assert ask(Chat("m", base_url=server.url)).text == "Fine."
    with pytest.raises(CallFailed, match="5 attempts"):
        ask(Chat("m", base_url=server.url))


FIELDS = st.sampled_from(["choices", "message", "content", "tool_calls", "function", "name", "usage", "error", "model"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda x: st.lists(x) | st.dictionaries(FIELDS, x), max_leaves=4
)


@given(st.dictionaries(FIELDS, JSON, max_size=2), st.dictionaries(FIELDS, JSON, max_size=2))
def test_any_json_is_a_well_typed_reply_or_a_named_failure(outer, message):
    try:
        reply = read_reply(json.dumps({"choices": [{"message": message}], **outer}).encode())
    except CallFailed:
        return
    assert isinstance(reply.text, str)
    assert isinstance(reply.model, str | None)


def test_an_endless_reply_is_refused(server, monkeypatch):
    monkeypatch.setattr("evalnb.models.transport._MAX_REPLY_BYTES", 1 << 20)
    server.handler = in_turn("x" * (2 << 20))
    with pytest.raises(CallFailed, match="larger than 1 MB"):
        ask(Chat("m", base_url=server.url))


def test_only_a_closed_schema_is_sent_as_strict(server):
    chat = Chat("openai:m", base_url=server.url)
    ask(chat, schema=SCHEMA)
    ask(chat, schema={**SCHEMA, "required": []})
    assert [request["response_format"]["json_schema"]["strict"] for request in server.requests] == [True, False]


def formats(server):
    return [request.get("response_format", {}).get("type") for request in server.requests]


def ask_twice(chat):
    async def work(session):
        return [await chat.complete(HELLO, schema=SCHEMA) for _ in range(2)]

    return in_session(work)


@pytest.mark.parametrize("no", [error(400, "Bad request"), error(500, "response_format is not supported")])
def test_a_server_without_json_schema_is_asked_in_words_from_then_on(no, server):
    server.handler = lambda request: no if "response_format" in request else '{"n": 1}'
    assert [reply.text for reply in ask_twice(Chat("m", base_url=server.url))] == ['{"n": 1}'] * 2
    assert formats(server) == ["json_schema", "json_object", None, None]
    assert '"required":["n"]' in server.requests[-1]["messages"][0]["content"]


def test_deepseek_is_never_sent_a_schema(server):
    ask(Chat("deepseek:m", base_url=server.url), schema=SCHEMA)
    assert formats(server) == ["json_object"]


def test_one_rejected_request_does_not_weaken_the_later_ones(server):
    server.handler = in_turn("{}", error(400, "Bad request"), "{}")
    chat = Chat("m", base_url=server.url)

    async def work(session):
        for _ in range(3):
            await chat.complete(HELLO, schema=SCHEMA)

    in_session(work)
    assert formats(server) == ["json_schema", "json_schema", "json_object", "json_schema"]


def test_the_output_limit_goes_under_the_name_that_the_server_knows(server):
    renamed = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", param="max_tokens")
    server.handler = lambda request: renamed if "max_tokens" in request else "{}"
    ask_twice(Chat("openai:m", base_url=server.url, max_tokens=50))
    assert [request.get("max_completion_tokens") for request in server.requests] == [None, 50, 50]
    server.handler = in_turn("Fine.")
    ask(Chat("ollama:m", base_url=server.url, max_completion_tokens=50))
    assert server.requests[-1]["max_tokens"] == 50


@pytest.mark.parametrize(
    ("setting", "response"),
    [
        ("temperature", error(400, "Only the default is supported.", param="temperature")),
        ("seed", Response(400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}])),
    ],
)
def test_a_rejected_setting_stops_the_run_and_is_never_dropped(setting, response, server):
    server.handler = in_turn(response)
    with pytest.raises(RunStopped, match=f"remove the setting '{setting}'"):
        ask(Chat("m", base_url=server.url, **{setting: 0}), schema=SCHEMA)
    assert all(setting in request for request in server.requests)
