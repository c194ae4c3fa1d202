"""Every later evalnb opens what format version 1 stored. The fixture, made against a scripted server, never changes."""

import json
import shutil

import msgspec
import pytest
from support.runs import REPOSITORY, command

import evalnb
from evalnb.analysis.verdicts import stored_verdict
from evalnb.runs.baselines import promotions
from evalnb.runs.labels import read_labels

RULES = [{"metric": "response_quality", "max_delta": -0.3}]


@pytest.fixture(autouse=True)
def store(project):
    return shutil.copytree(REPOSITORY / "tests" / "fixtures" / "format-1", project / "experiments")


def holds(opened, stored):
    """Whether all that was stored is in what was opened, which may have gained fields."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == stored


def plain(records):
    return json.loads(msgspec.json.encode(records))


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_no_stored_field_is_lost(store):
    for run in map(evalnb.load_run, ("assistant", "chef")):
        assert holds(plain(run.record), json.loads((run.folder / "run.json").read_bytes()))
        assert holds(plain(list(run.read_answers())), lines(run.folder / "traces.jsonl"))
        assert holds(plain(list(run.read_scores())), lines(run.folder / "scores.jsonl"))
        cases = [plain(case) | plain(run.keys[case.id]) for case in run.cases]
        assert holds(cases, lines(run.folder / "cases.jsonl"))
    assert holds(plain(stored_verdict(run)), json.loads((run.folder / "verdict.json").read_bytes()))
    assert holds(plain(read_labels(run.folder)), lines(run.folder / "labels.jsonl"))
    assert holds(plain(promotions()), [json.loads(path.read_bytes()) for path in store.glob("baselines/*")])


def test_its_cases_still_pair_with_the_same_cases_today():
    base = evalnb.load_run("baseline")
    assert [case.content for case in base.cases] == [key.content for key in base.keys.values()]


def test_its_baseline_gives_the_same_verdict_and_a_report(project):
    verdict = evalnb.gate("chef", rules=RULES)
    row = verdict.comparison.summary().loc["response_quality"]
    assert (verdict.status, row.baseline, row.candidate, row.paired) == ("block", 5, 3.5, 2)
    assert command("compare", "baseline", "chef", "--html", "report.html").returncode == 0
    assert "北京天气怎么样？" in (project / "report.html").read_text("utf-8")
    assert evalnb.calibrate("chef", metric="response_quality").to_frame().shape[0] > 0
