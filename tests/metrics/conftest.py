import json

import pytest
from support.server import ScriptedServer

import evalnb


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def judge(server):
    return evalnb.Judge("openai:judge", base_url=server.url)


@pytest.fixture
def graded(judge):
    """Evaluates one answer, and gives its one score or its scores by metric."""

    def grade(metrics, answer="An answer.", *, judge=judge, input="A question?", **case):
        several = isinstance(metrics, list)
        cases = [evalnb.Case("a", input, **case)]
        run = evalnb.evaluate(lambda case: answer, cases, metrics=metrics if several else [metrics], judge=judge)
        scores = {score.metric: score for score in run.scores if score.metric not in ("latency", "cost")}
        return scores if several else next(iter(scores.values()))

    return grade


@pytest.fixture
def says(server):
    """Has the judge give one reply to everything."""

    def say(reply):
        server.handler = lambda request: json.dumps(reply) if isinstance(reply, dict) else reply

    return say
