import json
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.runs import stored_run

import evalnb
from evalnb import Case, EvalnbError, Trace
from evalnb.project.secrets import Masker
from evalnb.runs import journal

shares_a_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
outcomes = st.one_of(st.floats(0, 1), st.sampled_from(["system_error", "judge_error", "not_applicable"]))


@shares_a_folder
@given(st.dictionaries(st.text(min_size=1), st.lists(outcomes, min_size=1, max_size=4), min_size=1), st.text())
def test_any_run_reads_back_as_written_and_its_summary_is_over_case_means(scores, text):
    cases = [Case(case, text, [text], history=[{"role": "user", "content": text}]) for case in scores]
    written = stored_run(text, scores, cases=cases, traces={case: Trace(text, [text]) for case in scores})
    run = evalnb.load_run(written.folder)

    assert list(run.cases) == cases
    assert run.table("quality").outcomes == scores
    assert all(answer.error or answer.trace == Trace(text, [text]) for answer in run.answers)
    means = [statistics.fmean(v) for trials in scores.values() if (v := [t for t in trials if not isinstance(t, str)])]
    found = run.summary_of("quality")
    assert found == run.table("quality").summary()
    assert found.scored + found.not_applicable + found.system_errors + found.judge_errors == found.total == len(scores)
    assert found.mean == (pytest.approx(statistics.fmean(means)) if means else None)
    assert found.p95 == (pytest.approx(np.quantile(means, 0.95, method="inverted_cdf")) if means else None)
    assert found.sd == (pytest.approx(statistics.stdev(means), abs=1e-9) if len(means) > 1 else None)


@given(st.lists(st.dictionaries(st.text(), st.text(), max_size=3), min_size=1, max_size=5), st.data())
def test_a_journal_cut_anywhere_keeps_its_whole_records_and_takes_more(records, data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "journal.jsonl"
        writer = journal.Journal(path, Masker())
        ends = np.cumsum([len(writer.append(record)) for record in records])
        writer.close()
        cut = data.draw(st.integers(0, int(ends[-1])))
        path.write_bytes(path.read_bytes()[:cut])
        whole = records[: int((ends - 1 <= cut).sum())]

        assert list(journal.read(path, dict)) == whole
        writer.append({"next": "record"})
        writer.close()
        assert list(journal.read(path, dict)) == [*whole, {"next": "record"}]


def test_errors_stay_in_the_count_and_bound_the_mean():
    found = stored_run("a", {"a": 1, "b": 1, "c": "judge_error", "d": "system_error"}).summary().loc["quality"]
    assert found[["mean", "scored", "total", "lowest_possible", "highest_possible"]].tolist() == [1, 2, 4, 0.5, 1]


def test_runs_that_start_together_get_a_folder_each():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda value: stored_run("same", {"a": value / 8}), range(8)))
    assert sorted(run.scores[0].value for run in evalnb.list_runs()) == [value / 8 for value in range(8)]


def test_a_run_is_found_by_id_name_folder_or_as_latest():
    older, newer, other = (
        stored_run("提示词", {"a": 0}),
        stored_run("提示词", {"a": 1}),
        stored_run("b", {"a": 1}, suite="fast"),
    )
    wanted = [older.id, older.folder, older.folder / "run.json", "提示词", "latest"]
    assert [evalnb.load_run(each).id for each in wanted] == [older.id, older.id, older.id, newer.id, other.id]
    assert evalnb.load_run("latest", suite="full").id == newer.id
    with pytest.raises(EvalnbError, match="Did you mean '提示词'"):
        evalnb.load_run("提示")


def test_line_endings_that_git_changed_do_not_matter():
    run = stored_run("a", {"a": 1, "b": 0})
    for path in run.folder.glob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert evalnb.load_run(run.id).scores == run.scores


def test_damage_is_named_and_does_not_hide_other_runs():
    damaged, sound = stored_run("damaged", {"a": 1, "b": 0}), stored_run("sound", {"a": 1})
    (damaged.folder / "scores.jsonl").write_bytes(b"<<<<<<< HEAD\n" + (damaged.folder / "scores.jsonl").read_bytes())
    with pytest.raises(EvalnbError, match=r"scores.jsonl, line 1 is damaged"):
        evalnb.load_run("damaged").table("quality")

    (damaged.folder / "run.json").write_text("{")
    with pytest.warns(UserWarning, match="run.json is damaged"):
        assert [run.id for run in evalnb.list_runs()] == [sound.id]


def test_a_run_from_a_later_evalnb_asks_for_an_upgrade():
    run = stored_run("a", {"a": 1})
    (run.folder / "run.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(EvalnbError, match="Upgrade evalnb"):
        evalnb.load_run(run.id)
