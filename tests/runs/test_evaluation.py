import asyncio
import json
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from support.server import Response, ScriptedServer, default_handler

import evalnb
from evalnb import Case, EvalnbError, Trace, evaluate
from evalnb.records import RunStopped

CASES = [Case(f"c{n}", f"question {n}", category="even" if n % 2 == 0 else "odd") for n in range(6)]


@evalnb.metric
def answered(case, trace):
    return 1.0 if trace.output else 0.0


def echo(case):
    return case.input


async def echo_later(case):
    await asyncio.sleep(0)
    return case.input


def test_a_run_folder_is_read_by_pandas_and_by_a_later_process(project):
    run = evaluate(lambda case: "北京 ✅", CASES, metrics=[answered], name="first", params={"prompt": "简短"})

    assert pd.read_json(run.folder / "scores.jsonl", lines=True)["value"].tolist() == [1.0] * 6
    assert "北京 ✅" in (run.folder / "traces.jsonl").read_text(encoding="utf-8")
    record = json.loads((run.folder / "run.json").read_text(encoding="utf-8"))
    assert (record["format_version"], record["status"], record["params"]) == (1, "complete", {"prompt": "简短"})
    assert record["packages"]["pandas"] == pd.__version__
    assert str(project) not in "".join(path.read_text(encoding="utf-8") for path in run.folder.iterdir())
    assert evalnb.load_run("first").scores == run.scores


def test_sync_and_async_systems_both_finish_inside_a_running_loop():
    async def notebook_cell():
        return [evaluate(system, CASES, metrics=[answered]) for system in (echo, echo_later, lambda c: echo_later(c))]

    assert [run.summary_of("answered").scored for run in asyncio.run(notebook_cell())] == [6, 6, 6]


def test_importing_evalnb_patches_nothing_and_loads_nothing_heavy():
    program = """
import asyncio, sys
before = asyncio.run, asyncio.BaseEventLoop.run_until_complete, asyncio.get_event_loop_policy()
import evalnb
run = evalnb.evaluate(lambda case: "a", [evalnb.Case("a", "a", "a")], metrics=["exact_match"])
assert [score.value for score in run.scores] == [1.0]
assert before == (asyncio.run, asyncio.BaseEventLoop.run_until_complete, asyncio.get_event_loop_policy())
print(sorted({"pandas", "matplotlib", "nbformat", "papermill", "aiohttp", "scipy"} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_an_answer_is_graded_and_on_disk_while_others_are_still_running():
    def system(case):
        if case.id == "c1":
            deadline = time.monotonic() + 30
            while not evalnb.load_run("latest").scores and time.monotonic() < deadline:
                time.sleep(0.01)
            return f"{evalnb.load_run('latest').status}, {len(evalnb.load_run('latest').scores)} scored"
        return "quick"

    assert evaluate(system, CASES[:2], metrics=[answered]).answers[1].trace.output == "running, 1 scored"


def test_concurrency_is_reached_and_not_passed():
    together, inside, peak = threading.Barrier(3, timeout=30), [], []

    def system(case):
        inside.append(case.id)
        together.wait()
        peak.append(len(inside))
        together.wait()
        inside.remove(case.id)
        return "a"

    run = evaluate(system, CASES, metrics=[answered], concurrency=3)
    assert (run.summary_of("answered").scored, max(peak)) == (6, 3)


@pytest.mark.parametrize(
    ("failure", "said"),
    [(KeyError("order"), "KeyError: 'order'"), (SystemExit(0), "SystemExit: 0"), (asyncio.CancelledError(), "Cancel")],
)
def test_a_system_that_raises_on_one_case_leaves_the_others_scored(failure, said):
    def system(case):
        if case.id == "c1":
            raise failure
        return "fine"

    scores = evaluate(system, CASES[:3], metrics=[answered]).scores
    assert [(score.status, score.value) for score in scores] == [("scored", 1), ("system_error", None), ("scored", 1)]
    assert said in scores[1].reason
    assert "test_evaluation.system, line" in scores[1].reason


def test_a_system_that_returns_nothing_is_an_error_and_not_the_answer_none():
    (score,) = evaluate(lambda case: None, CASES[:1], metrics=[answered]).scores
    assert (score.status, "returned NoneType" in score.reason) == ("system_error", True)


def test_a_hung_call_ends_as_an_error_and_does_not_keep_the_process_alive():
    program = """
import time, evalnb
cases = [evalnb.Case("hangs", "", "a"), evalnb.Case("works", "", "a")]
system = lambda case: time.sleep(3600 * (case.id == "hangs")) or "a"
print([(s.status, s.reason) for s in evalnb.evaluate(system, cases, metrics=["exact_match"], timeout=2).scores][0])
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120).stdout
    assert said == "('system_error', 'TimeoutError: no answer within 2 s')\n"


def test_each_trial_is_a_call_and_the_case_is_the_unit():
    replies = iter("ABC")
    run = evaluate(lambda case: next(replies), [Case("a", "q", "A")], metrics=["exact_match"], trials=3)

    assert sorted(answer.trace.output for answer in run.answers) == ["A", "B", "C"]
    found = run.summary().loc["exact_match"]
    assert (found["mean"], found["scored"], found["total"], found["trials"]) == (pytest.approx(1 / 3), 1, 1, 3)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"cases": []}, "no cases"),
        ({"trials": 0}, "trials is 0"),
        ({"concurrency": 0}, "concurrency is 0"),
        ({"metrics": []}, "no metrics"),
        ({"metrics": None}, "no metrics"),
        ({"cases": [CASES[0], CASES[0]]}, "duplicate id 'c0'"),
        ({"cases": [{"id": "a"}]}, "Expected evalnb.Case"),
        ({"system": "openai:gpt-4o"}, "must be a function"),
        ({"files": ["nowhere"]}, "does not exist"),
    ],
)
def test_a_call_that_cannot_work_is_refused_before_a_run_is_made(arguments, said):
    with pytest.raises(EvalnbError, match=said):
        evaluate(**{"system": echo, "cases": CASES, "metrics": [answered]} | arguments)
    assert not evalnb.list_runs()


def test_latency_and_cost_are_always_taken_but_are_scores_only_when_asked_for():
    def system(case):
        return Trace("a", latency=2, cost=0.5 if case.id == "c0" else None)

    plain = evaluate(system, CASES[:2], metrics=[answered])
    asked = evaluate(system, CASES[:2], metrics=[answered, "cost"])

    assert {score.metric for score in plain.scores} == {"answered"}
    assert evalnb.load_run(plain.id).table("latency").means == {"c0": 2, "c1": 2}
    costs = [(score.status, score.value) for score in asked.scores if score.metric == "cost"]
    assert costs == [("scored", 0.5), ("not_applicable", None)]


def test_half_a_surrogate_pair_and_odd_metadata_do_not_cost_the_answer():
    seen = []

    def metric(case, trace):
        seen.append(trace.metadata["frame"].shape)
        return 1

    trace = Trace("cut \ud83d", metadata={"frame": pd.DataFrame({"a": [1]}), "pairs": {(1, 2): float("nan")}})
    run = evaluate(lambda case: trace, CASES[:1], metrics=[metric])
    assert (evalnb.load_run(run.id).answers[0].trace.output, seen) == ("cut ?", [(1, 1)])


def test_the_progress_bar_counts_trials_and_errors(capsys):
    evaluate(lambda case: str(1 / int(case.id[1])), CASES, metrics=[answered], name="sums", progress=True)
    assert "6/6" in (last := capsys.readouterr().err.split("\r")[-1])
    assert "1 with errors" in last


def test_a_key_among_the_parameters_is_refused(project):
    with pytest.raises(EvalnbError, match="Parameter client holds a key"):
        evaluate(lambda case: "", CASES, metrics=["exact_match"], params={"client": {"api_key": "abcd1234efgh"}})
    assert not (project / "experiments").exists()


def test_a_planted_key_reaches_no_file_and_no_judge(project, monkeypatch):
    key = "sk-planted-0123456789abcdef"
    monkeypatch.setenv("SHOP_API_KEY", key)

    def system(case):
        if case.id == "c0":
            raise ValueError(f"bad key {key}")
        return Trace(f"the key is {key}", contexts=[key], metadata={key: key})

    def judge(request):
        failing = "question 1" in json.dumps(request)
        return Response(400, {"error": {"message": f"{key} may not"}}) if failing else default_handler(request)

    with ScriptedServer(judge) as server:
        run = evaluate(
            system,
            CASES[:3],
            metrics=["response_quality"],
            judge=evalnb.Judge("openai:judge", base_url=server.url),
            name=key,
        )

    assert [score.status for score in run.scores] == ["system_error", "judge_error", "scored"]
    assert key not in json.dumps(server.requests)
    for path in project.rglob("*"):
        assert "0123456789abcdef" not in path.name
        assert path.is_dir() or key.encode() not in path.read_bytes(), path


def test_a_cost_that_the_system_reports_counts_towards_the_cap_and_the_run_resumes():
    def system(case):
        return Trace("a", cost=1.0)

    with pytest.raises(RunStopped, match=r"spending cap of \$3 is reached.*saved in run"):
        evaluate(system, CASES, metrics=[answered], max_cost=3, concurrency=1)
    stopped = evalnb.load_run("latest")
    assert (stopped.status, len(stopped.scores)) == ("incomplete", 3)

    resumed = evaluate(system, CASES, metrics=[answered], max_cost=10)
    assert (resumed.id, resumed.record.system_spend.cost) == (stopped.id, 6)


def test_a_run_records_its_commit_and_ignores_itself_until_it_is_kept(project):
    def git(*arguments):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "start")
    first = evaluate(echo, CASES, metrics=[answered])
    assert (first.record.git.commit, git("status", "--porcelain")) == (git("rev-parse", "HEAD"), "")

    first.keep()
    assert "traces.jsonl" in git("status", "--porcelain", "-uall")
    assert ".lock" not in git("status", "--porcelain", "-uall")
    assert not evaluate(echo, CASES, metrics=[answered]).record.git.dirty
    (project / "prompt.txt").write_text("new")
    assert evaluate(echo, CASES, metrics=[answered]).record.git.dirty


def test_a_system_written_for_text_never_gets_the_reference():
    cases = [Case("a", "How long?", reference="Seven days")]
    run = evaluate(lambda question: f"Answer this: {question}", cases, metrics=["contains"])
    assert run.answers[0].trace.output == "Answer this: How long?"

    def typed(question: str):
        return question

    with pytest.raises(EvalnbError, match=r"case\.input"):
        evaluate(typed, cases, metrics=["contains"])
    with pytest.warns(UserWarning, match=r"failed on every case.*no attribute 'strip'.*case\.input"):
        evaluate(lambda question: question.strip(), cases, metrics=["contains"])
