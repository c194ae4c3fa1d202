import time
from email.utils import formatdate

import pytest
from support.calls import HELLO, ask, ask_all, asked, error, in_session
from support.server import Response, in_turn

from evalnb.models import calls
from evalnb.models.chat import CallFailed, Chat, Reply
from evalnb.models.failures import failure_of
from evalnb.project.secrets import mask
from evalnb.records import RunStopped


@pytest.mark.parametrize("failure", [*map(error, (408, 409, 429, 500, 503, 529)), Response(0)])
def test_a_passing_failure_is_retried(failure, server):
    server.handler = in_turn(failure, failure, "Fine.")
    assert ask(Chat("m", base_url=server.url)).text == "Fine."


def test_the_server_may_say_whether_to_retry(server):
    server.handler = in_turn(
        error(400, headers={"x-should-retry": "true"}), error(500, headers={"x-should-retry": "false"})
    )
    with pytest.raises(CallFailed, match="HTTP 500"):
        ask(Chat("m", base_url=server.url))
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "response", [error(400, "Maximum context length passed"), error(429, "Request too large for m")]
)
def test_a_prompt_that_is_too_long_fails_once_and_alone(response, server):
    server.handler = lambda request: response if asked(request) == "long" else "Fine."
    *failed, fine = ask_all(Chat("m", base_url=server.url), ["long"] * 30 + ["short"], concurrency=1)
    assert {type(outcome) for outcome in failed} == {CallFailed}
    assert (fine.text, len(server.requests)) == ("Fine.", 31)


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (error(401, "Incorrect API key"), "Check OPENAI_API_KEY"),
        (Response(400, [{"error": {"message": "Please pass a valid API key"}}]), "Check OPENAI_API_KEY"),
        (error(404, "No such model", code="model_not_found"), "Check the name"),
        (error(403, "Region not supported"), "Check the name"),
        (error(429, type="insufficient_quota"), "out of credit"),
        (error(429, code="project_spend_limit_exceeded"), "out of credit"),
        (error(402, "Insufficient Balance"), "out of credit"),
        (error(429, headers={"retry-after": "3600"}), "wait of 3600 s"),
    ],
)
def test_what_no_retry_can_mend_stops_every_call_with_one_message(response, advice, server):
    server.handler = in_turn(response)
    outcomes = ask_all(Chat("openai:m", base_url=server.url), range(100), concurrency=4)
    assert {type(outcome) for outcome in outcomes} == {RunStopped}
    (message,) = set(map(str, outcomes))
    assert advice in message
    assert len(server.requests) <= 4


def test_qwens_limit_by_the_minute_is_not_an_empty_account(server):
    throttled = error(
        429, "Allocated quota exceeded. See model-studio/error-code#token-limit", code="insufficient_quota"
    )
    server.handler = in_turn(throttled, "Fine.")
    assert ask(Chat("qwen:m", base_url=server.url)).text == "Fine."


def test_a_key_that_the_server_echoes_is_not_in_the_message(server):
    server.handler = lambda request: error(401, f"Bad key: {request.headers['authorization']}")
    with pytest.raises(RunStopped) as stopped:
        ask(Chat("m", base_url=server.url, api_key="sk-echoed-12345"))
    assert "echoed" not in str(stopped.value)


def test_shortening_an_error_never_leaves_half_a_key(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-halved-0123456789")
    for padding in range(580, 605):
        assert "sk-" not in mask(str(failure_of(500, {}, "x" * padding + " sk-halved-0123456789 and more")))


def test_a_dead_server_stops_the_run(dead_url):
    outcomes = ask_all(Chat("m", base_url=dead_url), range(20))
    assert {type(outcome) for outcome in outcomes} == {RunStopped}
    assert "the server is running" in str(outcomes[0])


def test_a_server_that_only_fails_stops_the_run(server):
    server.handler = in_turn(error(500))
    chat = Chat("m", base_url=server.url)

    async def work(session):
        for _ in range(100):
            with pytest.raises(CallFailed):
                await chat.complete(HELLO)

    with pytest.raises(RunStopped, match="One call after another"):
        in_session(work)
    assert len(server.requests) == 25


@pytest.mark.parametrize("status", [403, 500])
def test_cases_that_fail_before_any_is_answered_do_not_stop_the_run(status, server):
    server.handler = lambda request: error(status) if asked(request) == "bad" else time.sleep(0.6) or "Fine."
    fine, *failed = ask_all(Chat("m", base_url=server.url), ["good"] + ["bad"] * 10)
    assert isinstance(fine, Reply)
    assert {type(outcome) for outcome in failed} == {CallFailed}


def test_endless_refusals_end_the_run(server, monkeypatch):
    monkeypatch.setattr(calls, "RATE_LIMIT_PATIENCE", 0.1)
    server.handler = in_turn(error(429))
    with pytest.raises(RunStopped, match="refused every request"):
        ask(Chat("m", base_url=server.url))


def test_a_hung_request_times_out(server):
    server.handler = lambda request: time.sleep(3) or "Late."
    with pytest.raises(CallFailed, match=r"no reply in 0.1 s \(2 attempts\)"):
        ask(Chat("m", base_url=server.url, timeout=0.1))


def test_a_server_that_answers_nothing_is_waited_for_only_once(server):
    server.handler = lambda request: time.sleep(3) or "Late."
    outcomes = ask_all(Chat("m", base_url=server.url, timeout=0.5), range(40), concurrency=8)
    assert {type(outcome) for outcome in outcomes} == {RunStopped}
    assert "answered no request" in str(outcomes[0])
    assert len(server.requests) <= 8 + 4  # the places of the first four that timed out may be taken again


def test_a_stopped_session_does_not_affect_the_next(server):
    server.handler = in_turn(error(401), "Fine.")
    chat = Chat("m", base_url=server.url)
    assert isinstance(ask_all(chat, [1])[0], RunStopped)
    assert ask_all(chat, [1])[0].text == "Fine."


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "1.5"}, "", 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, "", 0.25),
        ({"retry-after": "soon"}, "", None),
        ({"retry-after": "nan"}, "", None),
        ({}, '[{"error": {"details": [{"retryDelay": "12s"}]}}]', 12),
    ],
)
def test_the_servers_delay_is_read_in_each_spelling(headers, body, seconds):
    assert failure_of(429, headers, body).delay == seconds


def test_the_servers_delay_may_be_a_date():
    assert 20 < failure_of(429, {"retry-after": formatdate(time.time() + 30, usegmt=True)}, "").delay <= 30
