import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.runs import stored_run

from evalnb import EvalnbError, Trace
from evalnb.analysis.sweep import Sweep, SweepCell
from evalnb.views.sweep import sweep_text


def cell(model, prompt, quality, cost=0.01, latency=1.0, *, status=None, cases=4, **fields):
    scores = quality if isinstance(quality, dict) else {f"c{n}": quality for n in range(cases)}
    traces = {case: Trace("answer", cost=cost, latency=latency) for case in scores}
    run = stored_run(f"{model} {prompt}", scores, traces=traces, **fields)
    return SweepCell({"prompt": prompt, "model": model}, run, status)


def labels(cells):
    return [f"{cell.parameters['model']} {cell.parameters['prompt']}" for cell in cells]


@pytest.fixture
def sweep():
    cells = [
        cell("big", "long", 0.9, cost=0.04, latency=4),
        cell("big", "short", 0.7, cost=0.03, latency=1),
        cell("small", "long", 0.5, cost=0.02, latency=3, status="block"),
        cell("small", "short", 0.8, cost=0.01, latency=2),
    ]
    return Sweep("models", cells)


def test_each_model_is_seen_at_its_own_best_prompt(sweep):
    assert labels(sweep.best_of_each()) == ["big long", "small short"]
    assert labels(sweep.best_of_each("prompt")) == ["big long", "small short"]
    with pytest.raises(EvalnbError, match="Did you mean 'model'"):
        sweep.best_of_each("modle")


def test_cost_and_latency_each_have_their_frontier(sweep):
    assert labels(sweep.frontier("cost")) == ["small short", "big long"]
    assert labels(sweep.frontier("latency")) == ["big short", "small short", "big long"]
    assert list(sweep.to_frame()["cost_frontier"]) == [True, False, False, True]


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from([0, 0.5, 1]), st.integers(1, 3)), min_size=1, max_size=5))
def test_the_frontier_is_exactly_the_cells_that_nothing_beats(points):
    sweep = Sweep("s", [cell("m", n, quality, cost, cases=1) for n, (quality, cost) in enumerate(points)])
    unbeaten = [not any(q >= p[0] and c <= p[1] and (q, c) != p for q, c in points) for p in points]
    assert [each in sweep.frontier("cost") for each in sweep.cells] == unbeaten


def test_failing_on_the_hard_cases_cannot_win():
    steady, failing = {"easy": 1, "hard": 0.4}, {"easy": 1, "hard": "system_error"}
    sweep = Sweep("s", [cell("failing", "p", failing), cell("steady", "p", steady)])
    assert [(each.parameters["model"], each.quality) for each in sweep.ranking] == [("steady", 0.7), ("failing", 0.5)]
    assert "counts at its worst" in sweep_text(sweep)


def test_a_metric_where_lower_is_better_ranks_the_other_way():
    cells = [cell(model, "p", value, higher_is_better=False) for model, value in (("a", 0.6), ("b", 0.1))]
    assert labels(Sweep("s", cells).ranking) == ["b p", "a p"]


def test_a_cell_with_other_cases_is_listed_and_not_ranked():
    sweep = Sweep("s", [cell("a", "p", 0.5), cell("b", "p", 0.6), cell("c", "p", 1, cases=1)])
    assert labels(sweep.ranking) == ["b p", "a p"]
    assert "is not ranked: it ran other cases" in sweep_text(sweep)


def test_a_lead_is_said_to_hold_only_on_enough_cases():
    def conclusion(count):
        ahead, behind = ({f"c{n}": float(n % every > 0) for n in range(count)} for every in (10, 2))
        return Sweep("s", [cell("a", "p", ahead), cell("b", "p", behind)]).conclusion.en

    assert "4 cases are too few" in conclusion(4)
    assert "should hold on other cases" in conclusion(100)


@pytest.mark.parametrize(
    ("statuses", "code"), [(["block", "warn"], 0), (["block", "block"], 1), (["block", "undecided"], 2)]
)
def test_a_sweep_succeeds_if_one_setting_passes(statuses, code):
    assert Sweep("s", [cell("m", n, 1, status=status) for n, status in enumerate(statuses)]).exit_code == code


def test_one_view_has_the_grid_the_best_of_each_model_and_both_frontiers(sweep):
    page = sweep.save("sweep.html").read_text(encoding="utf-8")
    assert all(title in page for title in ("The grid", "Each model at its best", "Quality against p95 latency"))
    assert re.findall(r"★ (0\.\d)", page) == ["0.9", "0.8"]
    assert "On the frontier: prompt=short, model=small; prompt=long, model=big" in page
    assert page.count("data:image/svg+xml") == 2


def test_values_and_errors_stay_text():
    failed = SweepCell({"prompt": "b", "model": "m"}, None, error="<img src=x>")
    html = Sweep("s", [cell("m", "<b>粗体</b>", 1), failed])._repr_html_()
    assert "&lt;b&gt;粗体" in html
    assert "&lt;img src=x&gt;" in html
    assert "<b>粗体" not in html


def test_the_view_speaks_chinese_when_the_project_does(sweep, project):
    (project / "evalnb.yaml").write_text("language: zh", encoding="utf-8")
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", sweep._repr_html_(), flags=re.S)
    own_words = {"models", "model", "prompt", "big", "small", "long", "short", "quality", "full"}
    assert set(re.findall("[A-Za-z]{3,}", re.sub(r"\d{8}-\S+", "", text))) <= own_words


def test_the_grid_stars_each_cell_that_ties_for_best_and_never_paints_a_block_green():
    page = Sweep("s", [cell("a", "p", 0.5), cell("a", "q", 0.5, status="block"), cell("a", "r", 0.2)])._repr_html_()
    starred = re.findall(r'ev-(better|worse)"[^>]*>★', page)
    assert starred == ["better", "worse"]
