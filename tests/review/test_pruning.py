from datetime import timedelta

import pytest
from support.runs import command
from support.studies import judged

import evalnb
from evalnb.runs.locking import holding


def old(name, **options):
    run = judged(name, {"a": 1.0}, **options)
    run.update(created=run.record.created - timedelta(days=100))
    return run


def left():
    return sorted(run.name for run in evalnb.list_runs())


def test_nothing_is_deleted_unless_asked():
    run = old("stale")
    assert run.id in command("prune", "--keep-last", "0").stdout
    assert left() == ["stale"]
    assert "Deleted 1 run" in command("prune", "--keep-last", "0", "--delete").stdout
    assert not run.folder.exists()


def test_baselines_past_and_present_stay_with_kept_running_and_young_runs():
    former, present, running = old("former"), old("present"), old("running")
    evalnb.promote(former)
    evalnb.promote(present)
    former.reject()
    old("kept").keep()
    old("stale")
    judged("young", {"a": 1.0})
    running.update(status="incomplete")
    with holding(running.folder):
        evalnb.prune(keep_last=0, delete=True)
    assert left() == ["former", "kept", "present", "running", "young"]
    assert evalnb.rollback().run == former.id


def test_each_suite_keeps_its_last_real_runs():
    for name, suite in (("full-1", "full"), ("full-2", "full"), ("fast-1", "fast")):
        old(name, suite=suite)
    old("killed").update(status="incomplete")
    evalnb.prune(keep_last=1, delete=True)
    assert left() == ["fast-1", "full-2", "killed"]


@pytest.mark.parametrize("holder", range(3))
def test_labels_outlive_pruning_wherever_in_a_chain_of_regrades_they_lie(holder):
    chain = [old("first")]
    for judge in ("second", "third"):
        chain.append(old(judge, source=chain[-1], judge=judge))
    old("unrelated")
    evalnb.import_labels(chain[holder], {"a": "pass"})
    evalnb.prune(keep_last=0, delete=True)
    assert left() == ["first", "second", "third"]
    assert [len(evalnb.calibrate(run).judge.pairs) for run in chain] == [1, 1, 1]


def test_wrong_use_deletes_nothing():
    old("stale")
    for words in (["--older-than", "-1"], ["--older-than", "nan"], ["--suite", "ful"]):
        assert command("prune", "--delete", "--keep-last", "0", *words).returncode == 2
    assert left() == ["stale"]
