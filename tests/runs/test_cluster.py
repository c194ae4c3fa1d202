import importlib
import os
import sys
import time

import pytest
from distributed import Client, LocalCluster
from support.server import ScriptedServer

import evalnb
from evalnb import Case, Trace, evaluate
from evalnb.records import RunStopped

CASES = [Case(f"c{n}", str(n), str(n * n if n % 3 else -1)) for n in range(24)]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def test_scores_equal_the_local_runs_though_the_workers_lack_the_projects_code(client, project, monkeypatch):
    (project / "squares.py").write_text(
        "import os, evalnb\n"
        "def answer(case):\n"
        "    return evalnb.Trace(str(int(case.input) ** 2), metadata={'pid': os.getpid(), 'x': 1 / int(case.input)})"
    )
    monkeypatch.syspath_prepend(project)
    answer = importlib.import_module("squares").answer
    try:
        local = evaluate(answer, CASES, metrics=["exact_match"])
        remote = evaluate(answer, CASES, metrics=["exact_match"], client=client)
    finally:
        del sys.modules["squares"]

    assert remote.scores == local.scores
    assert {score.status for score in remote.scores} == {"scored", "system_error"}
    assert os.getpid() not in {answer.trace.metadata["pid"] for answer in remote.answers if answer.trace}


def test_workers_split_a_rate_limit(client):
    with ScriptedServer() as server:
        model = evalnb.Model("openai:agent", base_url=server.url, requests_per_minute=600)
        run = evaluate(model, CASES[:12], metrics=["exact_match"], client=client)
    assert run.summary_of("exact_match").scored == 12
    assert run.record.system_spend.usage.calls == len(server.requests) == 12
    assert server.requests[-1].at - server.requests[0].at > 0.9


def test_a_spending_cap_holds_across_workers(client):
    with pytest.raises(RunStopped, match="spending cap"):
        evaluate(lambda case: Trace("a", cost=1.0), CASES, metrics=["exact_match"], client=client, max_cost=6)
    assert 3 <= evalnb.load_run("latest").record.system_spend.cost <= 6


def test_a_killed_worker_loses_nothing(client, tmp_path_factory):
    died = tmp_path_factory.mktemp("marker") / "died"

    def system(case):
        if case.id == "c9" and not died.exists():
            died.touch()
            os._exit(9)
        time.sleep(0.01)
        return case.reference

    run = evaluate(system, CASES, metrics=["exact_match"], client=client)
    assert died.exists()
    assert [score.value for score in run.scores] == [1] * 24
    assert len((run.folder / "traces.jsonl").read_bytes().splitlines()) == 24
