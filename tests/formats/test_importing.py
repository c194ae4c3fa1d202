import json
import sys

import pandas as pd
import pytest

import evalnb
from evalnb import EvalnbError, import_run, import_runs
from evalnb.cli.main import main
from evalnb.runs.importing import open_run

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

WIDE = "id,faithfulness,quality (1-5)\n007,0.5,4\nb,,2\n"
EXPECTED = {
    ("007", "faithfulness"): 0.5,
    ("007", "quality"): 4,
    ("b", "faithfulness"): "judge_error",
    ("b", "quality"): 2,
}


def outcomes(run):
    return {(s.case_id, s.metric): s.status if s.value is None else s.value for s in run.scores}


def values(run):
    return [score.status if score.value is None else score.value for score in run.scores]


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "ID;Faithfulness;quality (1-5)\n007;0,5;4\nb;n/a;2\n",
        "id,faithfulness,quality (1-5)\n007,50%,4\nb,#DIV/0!,2\nAverage,0.5,3\n",
        "case_id,metric,score\n007,faithfulness,0.5\n007,quality (1-5),4\nb,Quality,2\n",
    ],
)
def test_wide_and_long_tables_give_the_same_run_and_a_gap_is_an_error(file, text):
    run = import_run(file("scores.csv", text))
    assert outcomes(run) == EXPECTED
    assert {name: info.scale for name, info in run.metrics.items()} == {"faithfulness": (0, 1), "quality": (1, 5)}


@pytest.mark.parametrize(
    "nested",
    [
        {"scores": {"faithfulness": 0.5}},
        {"ragas": {"faithfulness": 0.5}},
        {"metrics": {"faithfulness": {"score": 0.5}, "tokens": 90}},
        {"scores": [{"name": "faithfulness", "score": 0.5}]},
    ],
)
def test_nested_scores_are_taken_with_those_beside_them(file, nested):
    document = {"suite": "smoke", "per_question": [{"id": "a", "quality": 4, **nested}]}
    assert outcomes(import_run(file("scores.json", document))) == {("a", "quality"): 4, ("a", "faithfulness"): 0.5}


def test_a_runs_own_frame_imports_unchanged():
    rows = [{"id": "a", "trial": trial, "toxicity": value} for trial, value in ((1, 0.25), (2, None))]
    first = import_run(pd.DataFrame(rows))
    again = import_run(first.to_frame())
    assert (list(again.scores), again.record.trials) == (list(first.scores), 2)
    assert not again.metrics["toxicity"].higher_is_better


def test_counts_and_labels_are_not_scores_and_latency_is_a_measure():
    run = import_run([{"id": "a", "output": "x", "passed": "yes", "tokens": 90, "difficulty": 2, "latency_ms": 1500}])
    assert outcomes(run) == {("a", "passed"): 1}
    assert (run.cases["a"].metadata, run.summary_of("latency").mean) == ({"tokens": 90, "difficulty": 2}, 1.5)


def test_a_zero_beside_an_error_is_not_a_score():
    rows = [{"id": "a", "score": 0, "error": "Timed out"}, {"id": "b", "output": "x", "score": 0, "error": None}]
    assert values(import_run(rows)) == ["system_error", 0]


def test_a_direction_that_tools_disagree_on_is_asked_for():
    rows = [{"id": "a", "hallucination": 0.25}]
    with pytest.raises(EvalnbError, match='--lower-is-better "hallucination"'):
        import_run(rows)
    assert not import_run(rows, higher_is_better={"hallucination": False}).metrics["hallucination"].higher_is_better


@pytest.mark.parametrize("name", ["verbosity", "false_positive_rate", "PII", "missedFacts", "遗漏率", "转人工率"])
def test_a_name_that_speaks_of_something_bad_is_not_taken_as_good(name):
    with pytest.raises(EvalnbError, match="better or worse"):
        import_run([{"id": "a", name: 0.25}])


def typos(*counts, **options):
    return import_run([{"id": f"c{index}", "typos": count} for index, count in enumerate(counts)], **options)


@pytest.mark.parametrize("limit", [{"max_delta": 0.5}, {"max_case_delta": 0}, {"threshold": 2}])
def test_the_gate_asks_for_a_direction_that_was_only_assumed(limit):
    rules = [{"metric": "typos", **limit}]
    with pytest.raises(EvalnbError, match='--lower-is-better "typos"'):
        evalnb.gate(typos(5, 6), typos(0, 1), rules)
    for higher, status in [(False, "block"), (True, "pass")]:
        said = {"higher_is_better": {"typos": higher}}
        assert evalnb.gate(typos(5, 6, **said), typos(0, 1, **said), rules).status == status


def test_a_limit_on_a_fall_or_the_other_run_settles_a_direction():
    rules = [{"metric": "typos", "threshold": 0}, {"metric": "typos", "max_delta": -0.5}]
    assert evalnb.gate(typos(0, 1), typos(5, 6), rules).status == "block"
    assert evalnb.gate(typos(0, 1), typos(5, 6, higher_is_better={"typos": True}), rules[:1]).status == "pass"


def test_a_runs_frame_carries_its_scales_and_directions():
    run = typos(5, 6, scales={"typos": (0, 9)}, higher_is_better={"typos": False})
    assert import_run(run.to_frame().query("value > 5")).metrics == run.metrics


def test_a_direction_stays_assumed_through_a_frame():
    again = import_run(typos(5, 6).to_frame())
    with pytest.raises(EvalnbError, match="better or worse"):
        evalnb.gate(again, None, [{"metric": "typos", "threshold": 2}])


def test_ids_that_pandas_saved_as_floats_pair_with_whole_ones(file):
    whole, floats = file("a.csv", "id,score\n1,1\n20,0\n"), file("b.csv", "id,score\n1.0,1\n,\n20.0,1\n")
    assert list(import_run(whole).keys) == list(import_run(floats).keys) == ["1", "20"]
    assert list(import_run(file("c.csv", "id,score\n1.0,1\n1.10,0\n")).keys) == ["1.0", "1.10"]


def test_a_scale_is_never_guessed_from_the_values():
    assert import_run([{"id": "a", "tone": 1}, {"id": "b", "tone": 0}]).metrics["tone"].scale is None
    assert import_run([{"id": "a", "faithfulness": 4}]).metrics["faithfulness"].scale is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,score\na,1\nb,about 0.5\n", {}, "line 3: score: 'about 0.5' is not a number"),
        ('id,score\na,"1,250"\n', {}, "decimals or thousands"),
        ("id,score\na,1\na,0\n", {}, "duplicate id 'a'.*trial"),
        ("faithfulness,context_recall\n0.9,0.8\n", {}, "means alone"),
        ("id,input\na,A?\n", {}, "has no scores"),
        ("q,model\nA?,[PASS] Yes\n", {}, "promptfoo's table for display"),
        (WIDE, {"scales": {"quality": (0, 1)}}, "outside its scale"),
        (WIDE, {"scales": {"qualty": (1, 5)}}, "Did you mean 'quality'"),
        (WIDE, {"scale": {"quality": (1, 5)}}, "Did you mean 'scales'"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_and_nothing_is_stored(file, text, options, message):
    with pytest.raises(EvalnbError, match=message):
        import_run(file("scores.csv", text), **options)
    assert not evalnb.list_runs()


def test_each_system_of_a_table_is_a_run(file):
    path = file("scores.csv", "system,id,score\nold,a,1\nnew,a,0\n")
    assert [(run.name, values(run)) for run in import_runs(path)] == [("old", [1]), ("new", [0])]
    assert values(import_run(f"{path}#new")) == values(import_run(path, variant="new")) == [0]
    with pytest.raises(EvalnbError, match="2 variants: old, new"):
        import_run(path)


def test_a_model_column_behind_a_router_does_not_split_the_run():
    run = import_run([{"id": "a", "model": "small", "score": 1}, {"id": "b", "model": "large", "score": 0}])
    assert [case.metadata for case in run.cases] == [{"model": "small"}, {"model": "large"}]


def graded_by_agents_cli(**scores):
    cases = [{"eval_case_id": name, "prompt": {"parts": [{"text": f"{name}?"}]}} for name in scores]
    results = [
        {"eval_case_index": n, "response_candidate_results": [{"metric_results": {"tone": grade}}]}
        for n, score in enumerate(scores.values())
        for grade in [{"score": score, "error_message": "Quota" if score is None else None}]
    ]
    return {"eval_case_results": results[::-1], "evaluation_dataset": [{"eval_cases": cases}]}


def test_agents_cli_results_are_named_by_case_and_keep_their_errors(file):
    run = import_run(file("results.json", graded_by_agents_cli(hours=4, price=None)))
    assert outcomes(run) == {("hours", "tone"): 4, ("price", "tone"): "judge_error"}
    assert [score.reason for score in run.scores if score.value is None] == ["Quota"]


def test_two_files_compare_and_gate_by_case_without_becoming_the_projects_runs(file):
    file("a.json", graded_by_agents_cli(hours=5, price=4, rye=None))
    file("b.json", graded_by_agents_cli(rye=5, price=2, hours=5))
    summary = evalnb.compare("a.json", "b.json").summary().loc["tone"]
    assert (summary["baseline"], summary["candidate"], summary["paired"]) == (4.5, 3.5, 2)
    file("rules.yaml", "gates: [{metric: tone, max_case_delta: -1}]")
    assert main(["gate", "b.json", "--baseline", "a.json", "--rules", "rules.yaml"]) == 1
    assert not evalnb.list_runs()


def test_an_opened_file_is_read_again_once_it_changes(file):
    first = open_run(file("scores.csv", "id,score\na,1\n"))
    assert open_run("scores.csv").folder == first.folder
    assert values(open_run(file("scores.csv", "id,score\na,0\n"))) == [0]


def test_adk_results_leave_out_what_was_not_evaluated(file):
    def result(name, score, status):
        found = {"metric_name": "response_match_score", "score": score, "eval_status": status}
        tokens = {"metric_name": "token_usage_v1", "score": 900, "eval_status": 4}
        return {"eval_id": name, "overall_eval_metric_results": [found, tokens]}

    saved = json.dumps({"eval_case_results": [result("a", 0.5, 2), result("b", 0, 3)]})
    for text in (saved, json.dumps(saved)):
        assert values(import_run(file("a.evalset_result.json", text))) == [0.5, "judge_error"]


def test_deepeval_directions_come_from_its_own_verdicts(file):
    def case(n, *graded):
        return {"name": f"test_case_{n}", "input": f"{n}?", "actualOutput": "x", "metricsData": list(graded)}

    rude = {"name": "Rudeness", "score": 0.1, "threshold": 0.5, "success": True}
    failed = {"name": "Faithfulness", "score": 0, "threshold": 0.5, "success": False, "error": "Bad JSON"}
    run = import_run(file("run.json", {"testRunData": {"testCases": [case(0, rude, failed), case(1, rude)]}}))
    assert values(run) == [0.1, "judge_error", 0.1, "not_applicable"]
    assert not run.metrics["Rudeness"].higher_is_better
    assert "test_case" not in run.cases[0].id


def test_the_names_that_pytest_gives_deepevals_cases_are_positions_too(file):
    case = {"name": "test_rag[test_case0]", "input": "Open?", "metricsData": [{"name": "Faithfulness", "score": 1}]}
    assert import_run(file("run.json", {"testCases": [case]})).cases[0].id.startswith("open-")


def test_promptfoos_named_scores_keep_their_own_meaning(file):
    asserted = {"vars": {"q": "Open?"}, "assert": [{"type": "latency", "metric": "latency"}]}
    outcome = {"response": {"output": "x"}, "latencyMs": 9000, "score": 0.95, "success": False}
    row = {"testIdx": 0, "prompt": {}, "testCase": asserted, "namedScores": {"latency": 0, "totalMs": 9000}, **outcome}
    path = file("output.json", {"results": {"results": [row]}})
    with pytest.raises(EvalnbError, match="more totalMs is better or worse"):
        import_run(path)
    run = import_run(path, higher_is_better={"totalMs": False})
    found = {metric: run.summary_of(metric).mean for metric in (*run.metrics, "latency")}
    assert found == {"score": 0.95, "success": 0, "latency_check": 0, "totalMs": 9000, "latency": 9}
    assert run.metrics["latency_check"].higher_is_better


def test_promptfoo_gives_a_run_a_variant_and_tells_a_failed_assertion_from_a_failed_call(file):
    def row(test, provider, score, failure):
        outcome = {"response": {"output": "x"}, "gradingResult": {"reason": "Why"}} if failure < 2 else {}
        asked = {"vars": {"q": f"{test}?"}, "prompt": {"raw": f"Say {test}?", "label": "Say {{q}}"}}
        told = {"score": score, "failureReason": failure, "error": "Failed" if failure else None}
        return {"testIdx": test, "provider": {"id": provider}, **asked, **told, **outcome}

    rows = [row(1, "large", 0, 1), row(0, "large", 1, 0), row(0, "small", 0, 2), row(1, "small", 1, 0)]
    large, small = import_runs(file("output.json", {"results": {"version": 3, "results": rows}}))
    assert (large.name, values(large), small.name, values(small)) == ("large", [1, 0], "small", ["system_error", 1])
    assert [case.id for case in large.cases] == [case.id for case in small.cases]


def test_an_inspect_log_has_its_epochs_as_trials_packed_or_not(file, project):
    def sample(epoch, value, explanation=""):
        scores = {"match": {"value": value, "explanation": explanation}}
        return {"id": 1, "epoch": epoch, "input": "A?", "target": "a", "output": {"completion": "x"}, "scores": scores}

    samples = [sample(1, "C"), sample(2, "P"), sample(3, "I", "Grade not found in model output")]
    with zipfile.ZipFile("log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", '{"status": "success"}')
        for each in samples:
            archive.writestr(f"samples/1_epoch_{each['epoch']}.json", json.dumps(each))
    for path in (project / "log.eval", file("log.json", {"eval": {}, "status": "success", "samples": samples})):
        run = import_run(path)
        assert (values(run), run.record.trials, run.record.notices) == ([1, 0.5, "judge_error"], 3, [])


def test_the_command_imports_with_a_mapping_and_reports_what_it_stored(file, capsys):
    file("scores.csv", "ticket,risk\nT1,2\nT2,4\n")
    assert main(["import", "scores.csv"]) == 2
    assert '--column "id=ticket"' in capsys.readouterr().err
    options = ["--column", "id=ticket", "--scale", "risk=1-5", "--lower-is-better", "risk", "--name", "may"]
    assert main(["import", "scores.csv", *options, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["metrics"] == {"risk": {"mean": 3, "scored": 2, "total": 2}}
    info = evalnb.load_run("may").metrics["risk"]
    assert (info.scale, info.higher_is_better) == ((1, 5), False)
