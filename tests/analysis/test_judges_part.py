"""Telling the judge's doing from the system's, with a judge on a real server."""

import json
import re
import shlex
from random import Random

import pytest
from support.gates import said
from support.server import ScriptedServer, completion

import evalnb
from evalnb import Case, EvalnbError, Judge
from evalnb.cli.main import main
from evalnb.metrics import rubric

CASES = [Case(name, f"{name}?") for name in "abcd"]
RULES = [{"metric": "response_quality", "max_delta": -0.3}]


def verdict_of(score):
    return json.dumps({"reason": "So.", "score": score})


@pytest.fixture
def server(monkeypatch):
    with ScriptedServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
        yield running


def graded(cases=CASES, *, judge="openai:one", metrics=("response_quality",), **options):
    return evalnb.evaluate(lambda case: "An answer.", cases, judge=judge, metrics=list(metrics), fresh=True, **options)


def follow_advice(baseline, run, project):
    """Do what the refusal says, and give the run that results."""
    for refused in (lambda: evalnb.gate(run, baseline=baseline, rules=RULES), lambda: evalnb.compare(baseline, run)):
        with pytest.raises(EvalnbError, match="not graded alike") as refusal:
            refused()
    message = str(refusal.value)
    assert "evalnb baseline promote" in message
    lines = [
        *re.findall("set `(.*?)`", message),
        *(f"metrics: [{each}]" for each in re.findall("list `(.*?)`", message)),
    ]
    if lines:
        (project / "evalnb.yaml").write_text("\n".join(lines))
    assert main(shlex.split(message[message.rindex("evalnb grade") :])[1:]) == 0
    return evalnb.load_run("latest")


@pytest.mark.parametrize(
    "change",
    [
        lambda: {"judge": "openai:two"},
        lambda: {"judge": Judge("openai:one", temperature=0)},
        lambda: {"metrics": ["response_quality", rubric("tone", "Is warm, 礼貌.")]},
    ],
    ids=["judge", "settings", "rubric"],
)
def test_another_judge_or_rubric_is_refused_with_a_command_that_works(server, project, change):
    usual = {"metrics": ["response_quality", rubric("tone", "Is polite.")]}
    baseline, run = graded(**usual), graded(**usual | change())
    regraded = follow_advice(baseline, run, project)
    assert evalnb.load_run(run.id).record.verdict is None
    assert regraded.record.source == baseline.id
    assert evalnb.gate(run, baseline=regraded, rules=RULES).status == "pass"


@pytest.mark.parametrize("settings", [{}, {"temperature": 0}])
def test_regrading_goes_to_the_judges_own_server_and_not_the_providers(server, project, settings):
    with ScriptedServer() as own:
        baseline, run = graded(), graded(judge=Judge("openai:two", base_url=own.url, **settings))
        server.requests.clear()
        with pytest.raises(EvalnbError, match="base_url="):
            evalnb.split_noise(run.id)
        assert evalnb.gate(run, follow_advice(baseline, run, project), RULES).status == "pass"
    assert not server.requests


def test_a_rubric_of_the_project_file_needs_only_the_command(server, project):
    runs = []
    for criterion in ("Is polite.", "Is warm."):
        (project / "evalnb.yaml").write_text(f"judge: openai:one\nmetrics: [{{name: tone, rubric: {criterion}}}]")
        runs.append(evalnb.evaluate(lambda case: "An answer.", CASES))
    with pytest.raises(EvalnbError) as refusal:
        evalnb.compare(*runs)
    assert "evalnb.yaml" not in str(refusal.value)
    assert main(shlex.split(str(refusal.value).rpartition(": evalnb ")[2])) == 0
    assert evalnb.compare("latest", runs[1]).metrics["tone"].paired == 4


def test_a_metric_that_no_command_can_import_is_regraded_in_python():
    def length(case, trace):
        return len(trace.output) / 100

    baseline = graded(metrics=[evalnb.metric(name="length")(lambda case, trace: 0.5)])
    run = graded(metrics=[length])
    with pytest.raises(EvalnbError, match=re.escape(f"evalnb.grade({baseline.id!r}, metrics=[...])")):
        evalnb.compare(baseline, run)
    assert evalnb.compare(evalnb.grade(baseline.id, metrics=[length]), run).metrics["length"].delta == 0


def test_another_model_behind_the_judges_name_is_regraded_past_the_cache(server, project):
    baseline = graded()
    server.handler = lambda request: completion(verdict_of(4), model="one-2027")
    run = graded(cache=False)
    assert evalnb.compare(follow_advice(baseline, run, project), run).metrics["response_quality"].delta == 0


def test_frozen_answers_that_score_lower_tonight_are_the_judges_drift(server):
    baseline = graded()
    server.handler = lambda request: verdict_of(3)
    tonight = evalnb.grade(baseline, judge="openai:one", cache=False)
    verdict = evalnb.gate(tonight, baseline=baseline, rules=RULES)
    assert verdict.status == "undecided"
    for result in (verdict, verdict.comparison):
        assert "the judge's noise or drift, not a change in the system" in said(result)
    assert evalnb.gate(graded(cache=False), baseline=tonight, rules=RULES).status == "pass"


def test_one_answer_judged_5_2_5_is_the_judges_noise(server):
    scores = [5, 2, 5]
    server.handler = lambda request: verdict_of(scores.pop(0))
    found = evalnb.split_noise(graded(CASES[:1]).id).loc["response_quality"]
    assert found.judge_sd == pytest.approx(3**0.5)
    assert "the judge's noise, not the system's" in found.conclusion


def test_cached_verdicts_and_other_answers_are_no_measure_of_the_judge(server):
    run = graded()
    with pytest.raises(EvalnbError, match="cached verdicts"):
        evalnb.split_noise(run, regradings=[evalnb.grade(run, judge="openai:one")])
    with pytest.raises(EvalnbError, match="not a regrading"):
        evalnb.split_noise(run, regradings=[graded()])


def test_known_noises_are_recovered_without_calling_the_system_again():
    random, calls = Random(0), []

    async def system(case):
        calls.append(case.id)
        return str(random.gauss(int(case.id), 0.3))

    @evalnb.metric(scale=None)
    async def noisy(case, trace):
        return random.gauss(float(trace.output), 0.4)

    run = evalnb.evaluate(system, [Case(str(number), "?") for number in range(150)], metrics=[noisy], trials=4)
    found = evalnb.split_noise(run).loc["noisy"]
    assert (found.system_sd, found.judge_sd, found.judge_share) == pytest.approx((0.3, 0.4, 0.64), abs=0.05)
    assert (found.answers, len(calls)) == (600, 600)
