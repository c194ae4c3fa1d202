import pytest
from support.calls import error
from support.server import Response, in_turn

from evalnb import AdkAgent, Case, Endpoint, ToolCall, Trace
from evalnb.models.chat import CallFailed
from evalnb.records import RunStopped, Usage

HISTORY = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def test_an_endpoint_gets_the_question_and_never_the_reference(server):
    body = {"answer": "七天", "contexts": ["七天内退款"], "tool_calls": [{"name": "search"}]}
    server.handler = in_turn(Response(200, body))
    trace = Endpoint(f"{server.origin}/ask")(Case("a", "退款?", "七天", history=HISTORY, metadata={"gold": 1}))
    assert server.requests == [{"input": "退款?", "history": HISTORY}]
    assert (trace.output, trace.contexts, trace.tool_calls) == ("七天", ["七天内退款"], [ToolCall("search")])
    assert trace.latency > 0
    assert trace.cost is None


@pytest.mark.parametrize(("body", "output"), [("plain 文本", "plain 文本"), ('"quoted"', "quoted"), ("1.10", "1.10")])
def test_an_endpoint_may_answer_in_plain_text(body, output, server):
    server.handler = in_turn(Response(200, body))
    assert Endpoint(server.url)("Hello").output == output


def test_request_and_response_can_take_any_shape(server):
    server.handler = lambda request: Response(200, {"data": [request["q"].upper()]})
    endpoint = Endpoint(
        f"{server.origin}/ask?token=t",
        request=lambda case: {"q": case.input},
        response=lambda body: Trace(body["data"][0], cost=0.5),
        headers={"Authorization": "Bearer app-token-1"},
    )
    assert (endpoint("hi").output, endpoint("hi").cost) == ("HI", 0.5)
    assert server.requests[0].headers["authorization"] == "Bearer app-token-1"
    assert endpoint.describe() == {"endpoint": "/ask"}


@pytest.mark.parametrize("body", [{"data": "x"}, {"text": "the question", "answer": "the answer"}])
def test_an_unclear_reply_is_not_guessed_at(body, server):
    server.handler = in_turn(Response(200, body))
    with pytest.raises(CallFailed, match="response=lambda"):
        Endpoint(server.url)("Hello")


def test_an_applications_own_error_is_a_result_and_a_gateways_is_retried(server):
    server.handler = in_turn(error(503), error(429), error(500, "KeyError: order"), Response(200, "Fine."))
    with pytest.raises(CallFailed, match="HTTP 500: KeyError: order"):
        Endpoint(server.url)("Hello")


def test_a_dead_application_stops_the_run(dead_url):
    with pytest.raises(RunStopped, match="server is running"):
        Endpoint(dead_url)("Hello")


def event(*parts, **fields):
    return {"author": "root", "content": {"role": "model", "parts": list(parts)}, **fields}


def adk(*runs, info=None):
    next_run = in_turn(*(run if isinstance(run, Response) else Response(200, run) for run in runs))

    def handle(request):
        if request.path.endswith("/app-info"):
            return Response(200, info) if info else Response(404, {"detail": "Not Found"})
        return next_run(request) if request.path == "/run" else Response(200, {"id": f"s{request.at}"})

    return handle


def test_an_adk_run_becomes_an_answer_with_its_tool_calls_and_cost(server):
    tokens = {"promptTokenCount": 100, "candidatesTokenCount": 5, "thoughtsTokenCount": 10}
    counted = {"usageMetadata": tokens, "modelVersion": "gemini-2.5-flash"}
    calls = [{"functionCall": {"id": item, "name": "price", "args": {"item": item}}} for item in ("rye", "oat")]
    results = [{"functionResponse": {"id": item, "name": "price", "response": {item: 4}}} for item in ("oat", "rye")]
    server.handler = adk(
        [
            event({"text": "Let me look."}, *calls, **counted),
            event(*results),
            event({"text": "Four"}, partial=True, **counted),
            event({"text": "Hm.", "thought": True}, {"text": "Four euros.", "functionCall": None}, **counted),
            {"author": "root", "content": None},
        ]
    )
    trace = AdkAgent(server.origin, "shop", state={"tier": "gold"})("Prices?")
    opened, run = server.requests
    assert (opened.path, opened) == ("/apps/shop/users/evalnb/sessions", {"state": {"tier": "gold"}})
    assert (run["sessionId"], run["newMessage"]["parts"]) == (f"s{opened.at}", [{"text": "Prices?"}])
    assert (trace.output, trace.usage, trace.model) == ("Four euros.", Usage(200, 30, 0, 2), "gemini-2.5-flash")
    assert [call.result for call in trace.tool_calls] == ['{"rye":4}', '{"oat":4}']
    assert trace.cost > 0


@pytest.mark.parametrize(("info", "author"), [({"rootAgentName": "root"}, "root"), (None, "shop")])
def test_history_seeds_the_adk_session_as_the_agents_own_turns(info, author, server):
    server.handler = adk([event({"text": "Yes."})], info=info)
    AdkAgent(server.origin, "shop")(Case("a", "More?", history=HISTORY))
    seeded = [(each["author"], each["content"]["role"]) for each in server.requests[1]["events"]]
    assert seeded == [("user", "user"), (author, "model")]


def test_a_retried_adk_run_gets_a_new_session(server):
    server.handler = adk(error(503), [event({"text": "Yes."})])
    assert AdkAgent(server.origin, "shop")("Hello").output == "Yes."
    assert len({request["sessionId"] for request in server.requests if request.path == "/run"}) == 2


def test_an_adk_failure_is_an_error_and_a_block_is_a_refusal(server):
    failed = [event({"text": "Let me look."}), {"errorCode": "MALFORMED_FUNCTION_CALL"}]
    server.handler = adk(failed, [{"errorCode": "SAFETY"}])
    agent = AdkAgent(server.origin, "shop")
    with pytest.raises(CallFailed, match="MALFORMED_FUNCTION_CALL"):
        agent("Hello")
    assert agent("Hello").finish_reason == "refusal"
