"""Anthropic, Vertex and Bedrock through their real SDKs, against a loopback server that speaks each protocol."""

import json
import sys

import pytest
from support.calls import ask
from support.server import Response, ScriptedServer, in_turn

from evalnb import Case, Model
from evalnb.models.chat import Chat
from evalnb.records import RunStopped, Usage

CLAUDE = "claude-haiku-4-5"
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": False}
TEXT = {"type": "text", "text": "Cold."}


def get_weather(city: str):
    """Look up the weather."""
    return "-3"


def message(*blocks, stop="end_turn"):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5}
    body = {"id": "m1", "type": "message", "role": "assistant", "model": f"{CLAUDE}-20251001", "usage": usage}
    return Response(200, body | {"content": list(blocks), "stop_reason": stop})


def failure(status, kind, text="No.", headers=None):
    return Response(status, {"type": "error", "error": {"type": kind, "message": text}}, headers or {})


def claude(server, kind=Model, **settings):
    return kind(f"anthropic:{CLAUDE}", base_url=server.url, api_key="ant-key-123", max_tokens=100, **settings)


def test_claude_runs_the_tool_loop_and_gets_its_thinking_back_unchanged(server):
    thinking = {"type": "thinking", "thinking": "Look it up.", "signature": "c2ln"}
    use = {"type": "tool_use", "id": "t1", "name": "get_weather", "input": {"city": "Oslo"}}
    server.handler = in_turn(message(thinking, use, stop="tool_use"), message(thinking, TEXT))
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    trace = claude(server, system="Be brief.", tools=[get_weather])(Case("a", "Oslo?", history=history))
    first, second = server.requests
    assert first.path.startswith("/v1/messages")
    assert "ant-key-123" in str(first.headers)
    assert "Be brief." in json.dumps(first["system"])
    assert "temperature" not in first
    assert [turn["role"] for turn in second["messages"]] == ["user", "assistant"] * 2 + ["user"]
    assert second["messages"][3]["content"] == [thinking, use]
    assert second["messages"][4]["content"][0]["tool_use_id"] == "t1"
    assert (trace.output, trace.tool_calls[0].result, trace.usage) == ("Cold.", "-3", Usage(200, 10, 180, 2))
    assert (trace.model, trace.finish_reason) == (f"{CLAUDE}-20251001", None)
    assert trace.cost > 0


def test_claude_is_asked_for_json_without_a_forced_tool(server):
    server.handler = in_turn(message(TEXT, stop="schema_enforcement_failed"), message({"type": "text", "text": "{}"}))
    assert ask(claude(server, Chat), schema=SCHEMA).text == "{}"
    assert server.requests[0]["output_config"]["format"]["schema"]["required"] == ["n"]
    assert "tool_choice" not in server.requests[0]


def test_claude_works_with_no_output_limit_given(server):
    whole = message().body
    events = [
        {"type": "message_start", "message": whole | {"stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Cold."}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]
    stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    streamed = Response(200, stream, {"content-type": "text/event-stream"})
    server.handler = lambda request: streamed if request.get("stream") else message(TEXT)
    assert Model(f"anthropic:{CLAUDE}", base_url=server.origin)("Oslo?").output == "Cold."


@pytest.mark.parametrize(
    ("stop", "ending"), [("max_tokens", "length"), ("model_context_window_exceeded", "length"), ("refusal", "refusal")]
)
def test_claudes_cut_offs_and_refusals_are_recorded(stop, ending, server):
    server.handler = in_turn(message(TEXT, stop=stop))
    assert claude(server)("Oslo?").finish_reason == ending


def test_claude_is_retried_when_overloaded_and_after_its_delay(server):
    limited = failure(429, "rate_limit_error", headers={"retry-after": "0.5"})
    server.handler = in_turn(limited, failure(529, "overloaded_error"), Response(0), message(TEXT))
    assert claude(server)("Oslo?").output == "Cold."
    assert server.requests[1].at - server.requests[0].at >= 0.5


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (failure(401, "authentication_error"), "Check api_key"),
        (failure(400, "invalid_request_error", "Your credit balance is too low."), "out of credit"),
        (failure(404, "not_found_error"), "Check the name"),
    ],
)
def test_claudes_lasting_errors_stop_the_run(response, advice, server):
    server.handler = in_turn(response)
    with pytest.raises(RunStopped, match=advice):
        claude(server)("Oslo?")
    assert len(server.requests) == 1


def test_claudes_key_does_not_follow_a_redirect(server):
    with ScriptedServer(in_turn(message(TEXT))) as elsewhere:
        server.handler = in_turn(Response(307, "", {"location": f"{elsewhere.url}/messages"}))
        with pytest.raises(RunStopped):
            claude(server)("Oslo?")
    assert elsewhere.requests == []


def test_a_setting_that_would_be_dropped_is_refused(server):
    with pytest.raises(RunStopped, match="Did you mean 'temperature'"):
        claude(server, temprature=0)("Oslo?")


def test_a_missing_extra_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "evalnb.models.native", None)
    with pytest.raises(RunStopped, match=r"evalnb\[providers\]"):
        claude(server)("Oslo?")


def test_vertex_runs_the_tool_loop_with_its_thought_signature(server):
    def candidate(part):
        tokens = {"promptTokenCount": 100, "candidatesTokenCount": 5, "thoughtsTokenCount": 10}
        found = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return Response(200, {"candidates": [found], "usageMetadata": tokens, "modelVersion": "gemini-2.5-flash"})

    call = {"functionCall": {"name": "get_weather", "args": {"city": "Oslo"}}, "thoughtSignature": "c2ln"}
    server.handler = in_turn(candidate(call), candidate({"text": "Cold."}))
    trace = Model("vertex:gemini-2.5-flash", base_url=server.origin, api_key="g-key-123", tools=[get_weather])("Oslo?")
    assert server.requests[1]["contents"][1]["parts"][0]["thoughtSignature"] == "c2ln"
    assert (trace.output, trace.usage, trace.finish_reason) == ("Cold.", Usage(200, 30, 0, 2), None)
    assert trace.cost > 0


def test_a_bedrock_model_without_json_schema_is_asked_in_words(server, monkeypatch):
    for name, value in {"REGION": "us-east-1", "ACCESS_KEY_ID": "made-up", "SECRET_ACCESS_KEY": "made-up"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    output = {"message": {"role": "assistant", "content": [{"text": '{"n": 1}'}]}}
    usage = {"inputTokens": 100, "outputTokens": 5, "totalTokens": 105}
    server.handler = in_turn(Response(200, {"output": output, "stopReason": "end_turn", "usage": usage}))
    reply = ask(Chat("bedrock:amazon.nova-lite-v1:0", base_url=server.origin), schema=SCHEMA)
    (request,) = server.requests
    assert request.path.endswith("/converse")
    assert "must fit this schema" in request["system"][0]["text"]
    assert (reply.text, reply.usage) == ('{"n": 1}', Usage(100, 5, 0, 1))
    assert reply.cost > 0


def test_an_sdks_own_error_stops_the_run_with_its_words(server, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    with pytest.raises(RunStopped, match="requires an HTTPS endpoint"):
        ask(Chat("bedrock:amazon.nova-lite-v1:0", base_url=server.origin, api_key="aws-key-123"))
    assert server.requests == []
