import _thread
import importlib
import json
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from support.server import ScriptedServer

import evalnb
from evalnb import Case, EvalnbError, evaluate
from evalnb.records import RunStopped
from evalnb.runs.record import Confirmation

CASES = [Case(f"c{n}", f"question {n}", "yes") for n in range(10)]


class Shop:
    """Answers, keeps a list of its calls, and is interrupted once, at its eighth."""

    def __init__(self, prompt="Be brief."):
        self.settings = {"prompt": prompt}
        self.calls = []

    def __call__(self, case):
        self.calls.append(case.id)
        if len(self.calls) == 8:
            raise KeyboardInterrupt
        return "yes"


def call(system, **changes):
    return evaluate(system, **{"cases": CASES, "metrics": ["exact_match"], "concurrency": 1} | changes)


def interrupted(system, **changes):
    with pytest.raises(KeyboardInterrupt):
        call(system, **changes)
    return evalnb.load_run("latest")


def lines(run, file):
    return [json.loads(line) for line in (run.folder / file).read_bytes().splitlines()]


def test_after_seven_of_ten_the_same_call_does_three():
    shop = Shop()
    stopped = interrupted(shop)
    assert (stopped.status, len(stopped.scores), stopped.summary_of("exact_match").total) == ("incomplete", 7, 10)

    run = call(shop)
    assert (run.id, run.status, shop.calls[8:]) == (stopped.id, "complete", ["c7", "c8", "c9"])


@pytest.mark.parametrize(("file", "redone"), [("traces.jsonl", ["c6"]), ("scores.jsonl", []), ("measures.jsonl", [])])
def test_a_half_written_line_is_redone_and_earlier_ones_load(file, redone):
    shop = Shop()
    stopped = interrupted(shop)
    (stopped.folder / file).write_bytes((stopped.folder / file).read_bytes()[:-9])
    assert len(evalnb.load_run("latest").answers) == 7 - len(redone)

    run = call(shop)
    assert shop.calls[8:] == [*redone, "c7", "c8", "c9"]
    assert [len(lines(run, name)) for name in ("traces.jsonl", "scores.jsonl", "measures.jsonl")] == [10, 10, 20]


def test_resuming_a_finished_run_redoes_the_timeout_and_keeps_the_low_score():
    calls = Counter()

    def system(case):
        calls[case.id] += 1
        if (case.id, calls[case.id]) == ("c0", 1):
            raise TimeoutError
        return "no" if case.id == "c1" else "yes"

    first = call(system, cases=CASES[:2])
    run = call(system, cases=CASES[:2], resume=first.id)

    assert (run.id, calls) == (first.id, {"c0": 2, "c1": 1})
    assert [score.value for score in run.scores] == [1, 0]
    assert len(lines(run, "scores.jsonl")) == len(lines(run, "traces.jsonl")) == 2


def edit_prompt(shop):
    shop.settings["prompt"] = "Be a chef."
    return {}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (edit_prompt, "system.settings.prompt"),
        (lambda shop: {"cases": [*CASES[:9], Case("c9", "edited", "yes")]}, "the dataset"),
        (lambda shop: {"params": {"top_k": 3}}, "parameters: top_k"),
        (lambda shop: {"metrics": ["token_f1"]}, "metrics: exact_match, token_f1"),
        (lambda shop: {"trials": 2}, "trials: 1, now 2"),
    ],
)
def test_a_change_starts_a_new_run_and_an_explicit_resume_names_it(change, named):
    shop = Shop()
    stopped = interrupted(shop)
    changes = change(shop)

    with pytest.raises(EvalnbError, match=named):
        call(shop, resume=stopped.id, **changes)
    assert call(shop, **changes).id != stopped.id
    assert len(evalnb.load_run(stopped.id).scores) == 7


def test_another_judge_cannot_resume_a_run():
    shop = Shop()
    with ScriptedServer() as server:
        first, second = (evalnb.Judge(f"openai:{name}", base_url=server.url) for name in ("first", "second"))
        stopped = interrupted(shop, metrics=["response_quality"], judge=first)
        with pytest.raises(EvalnbError, match="the judge of response_quality"):
            call(shop, metrics=["response_quality"], judge=second, resume=stopped)


@pytest.mark.parametrize("edited", ["read_by_the_system.txt", "kb/refunds.md", "kb/new.md"])
def test_an_edited_file_starts_a_new_run_but_the_systems_own_log_does_not(project, edited):
    (project / "kb").mkdir()
    for name in ("read_by_the_system.txt", "kb/refunds.md"):
        (project / name).write_text("yes")
    shop = Shop()

    def system(case):
        with open("calls.log", "a") as log:  # noqa: PTH123
            log.write(case.id)
        return shop(case) and (project / "read_by_the_system.txt").read_text()

    stopped = interrupted(system, files=["kb"])
    assert call(system, files=["kb"]).id == stopped.id
    (project / edited).write_text("no")
    with pytest.raises(EvalnbError, match=f"files: {edited}\\."):
        call(system, files=["kb"], resume=stopped)


def test_a_prompt_inside_a_librarys_object_or_the_environment_is_part_of_the_system(monkeypatch):
    chain = SimpleNamespace(steps=[SimpleNamespace(template="Be brief.")])

    def system(case):
        return chain.steps[0].template + os.environ.get("SHOP_MODEL", "")

    run = call(system)
    monkeypatch.setenv("SHOP_MODEL", "cheaper")
    chain.steps[0].template = "Be a chef."
    with pytest.raises(EvalnbError, match=r"system.environ.SHOP_MODEL, system.chain.steps.0.template"):
        call(system, resume=run)


def test_fresh_and_yesterday_both_start_anew():
    shop = Shop()
    stopped = interrupted(shop)
    assert call(shop, fresh=True).id != stopped.id
    stopped.update(created=datetime.now(UTC) - timedelta(hours=25))
    assert call(shop).id != stopped.id


def test_a_run_that_another_call_holds_is_left_to_it():
    both_inside = threading.Barrier(2, timeout=30)
    runs = []

    def system(case):
        both_inside.wait()
        return "yes"

    threads = [threading.Thread(target=lambda: runs.append(call(system, cases=CASES[:1]))) for _ in range(2)]
    for thread in threads:
        thread.start()
        time.sleep(0.2)
    for thread in threads:
        thread.join()
    assert len({run.folder for run in runs}) == 2
    assert [len(lines(run, "scores.jsonl")) for run in runs] == [1, 1]


def test_interrupting_a_cell_starts_no_new_call_and_the_next_run_works():
    calls, release = [], threading.Event()

    def system(case):
        calls.append(case.id)
        if len(calls) == 4:
            _thread.interrupt_main()
            release.wait(30)
        return "yes"

    stopped = interrupted(system)
    release.set()
    time.sleep(0.2)
    assert (len(calls), len(stopped.scores), stopped.record.message) == (4, 3, "Stopped by KeyboardInterrupt")
    assert call(system).summary_of("exact_match").scored == 10


def test_confirmation_never_draws_from_a_system_that_was_changed_or_into_a_baseline():
    settings = {"top_k": 3}
    run = call(lambda case: "yes" * bool(settings["top_k"]))
    run.update(confirmation=Confirmation(max_trials=5))
    run.source.draw({"c0": 2})
    assert [(score.trial, score.confirmation) for score in run.scores[:3]] == [(0, False), (1, True), (2, True)]

    settings["top_k"] = 0
    with pytest.raises(RunStopped, match=r"system.settings.top_k"):
        run.source.draw({"c0": 1})
    settings["top_k"] = 3
    evalnb.promote(run.id)
    with pytest.raises(RunStopped, match="baseline"):
        run.source.draw({"c0": 1})
    assert len(evalnb.load_run("baseline").scores) == 12


@pytest.mark.parametrize("writes_bytecode", [True, False])
@pytest.mark.parametrize(
    "edit", ['PROMPT = "a chef"\ndef answer(case): return PROMPT', "def answer(case): return 'new'"]
)
def test_code_edited_after_its_import_marks_the_run_stale(project, monkeypatch, edit, writes_bytecode):
    monkeypatch.setattr(sys, "dont_write_bytecode", not writes_bytecode)
    monkeypatch.syspath_prepend(project)
    (project / "edited_app.py").write_text('PROMPT = "old"\ndef answer(case): return PROMPT')
    app = importlib.import_module("edited_app")
    try:
        before = call(app.answer).files["edited_app.py"]
        (project / "edited_app.py").write_text(edit)
        with pytest.warns(UserWarning, match="edited_app.py changed after it was loaded"):
            stale = call(app.answer)
        assert (stale.record.system.stale, stale.files["edited_app.py"]) == (["edited_app.py"], "stale")
        with pytest.raises(EvalnbError, match="edited since they were loaded"):
            evalnb.promote(stale)

        reloaded = call(importlib.reload(app).answer)
        assert not reloaded.record.system.stale
        assert reloaded.files["edited_app.py"] not in (before, "stale")
    finally:
        del sys.modules["edited_app"]


PROGRAM = """
import sys, evalnb
model, judge = evalnb.Model("openai:agent", base_url=sys.argv[1]), evalnb.Judge("openai:judge", base_url=sys.argv[1])
cases = [evalnb.Case(f"c{n}", f"question {n}") for n in range(120)]
evalnb.evaluate(lambda case: model(case), cases, metrics=["response_quality"], judge=judge, concurrency=4)
"""


def test_kills_at_random_moments_lose_nothing_and_repeat_only_calls_in_flight():
    chance, kills, finished = random.Random(1), 4, set()
    with ScriptedServer() as server:
        for _ in range(kills):
            process = subprocess.Popen([sys.executable, "-c", PROGRAM, server.url])
            target = len(server.requests) + chance.randint(5, 30)
            while len(server.requests) < target and process.poll() is None:
                time.sleep(0.001)
            process.kill()
            process.wait()
            stored = {(score.case_id, score.value) for score in evalnb.load_run("latest").scores}
            assert finished <= stored
            finished = stored
        assert evalnb.load_run("latest").status == "incomplete"
        subprocess.run([sys.executable, "-c", PROGRAM, server.url], check=True)

    (run,) = evalnb.list_runs()
    assert [len(lines(run, name)) for name in ("traces.jsonl", "scores.jsonl", "measures.jsonl")] == [120, 120, 240]
    assert run.summary_of("response_quality").scored == 120
    assert len(server.requests) <= 240 + 4 * kills


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_stops_the_run_with_readable_data_and_it_resumes():
    program = """
import resource, sys, evalnb
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]), resource.RLIM_INFINITY))
cases = [evalnb.Case(f"c{n}", "q", "a") for n in range(50)]
try:
    evalnb.evaluate(lambda case: "a" * 3000, cases, metrics=["exact_match"])
except evalnb.EvalnbError as error:
    print(error)
"""
    said = subprocess.run([sys.executable, "-B", "-c", program, "60000"], capture_output=True, text=True).stdout
    stopped = evalnb.load_run("latest")
    assert said.startswith(f"Cannot write experiments/{stopped.id}/traces.jsonl: File too large.")
    assert (stopped.status, len(stopped.answers)) == ("incomplete", 19)

    subprocess.run([sys.executable, "-c", program, "1000000000"], check=True)
    assert [(run.id, len(lines(run, "traces.jsonl"))) for run in evalnb.list_runs()] == [(stopped.id, 50)]
