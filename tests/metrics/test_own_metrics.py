import functools
import sys
from fractions import Fraction

import cloudpickle
import numpy as np
import pytest

import evalnb
from evalnb import NOT_APPLICABLE, Case, EvalnbError, Trace
from evalnb.metrics.grader import Grader


def returning(value, **options):
    return evalnb.metric(lambda case, trace: value, name="mine", **options)


@pytest.mark.parametrize(
    ("returned", "value", "reason"),
    [
        (0, 0, ""),
        (True, 1, ""),
        (np.False_, 0, ""),
        (np.float32(0.5), 0.5, ""),
        (Fraction(1, 4), 0.25, ""),
        (1.0000000000000002, 1, ""),
        ((np.int64(1), "short"), 1, "short"),
        ({"score": 0.5, "reason": "half"}, 0.5, "half"),
        (evalnb.metrics.Grade(0.5, "half"), 0.5, "half"),
    ],
)
def test_a_number_of_any_kind_is_a_score(graded, returned, value, reason):
    score = graded(returning(returned))
    assert (score.status, score.value, score.reason) == ("scored", value, reason)


@pytest.mark.parametrize("returned", [NOT_APPLICABLE, (NOT_APPLICABLE, "no order")])
def test_a_metric_may_not_apply(graded, returned):
    assert graded(returning(returned)).status == "not_applicable"


@pytest.mark.parametrize(
    "returned", [None, float("nan"), np.inf, "0.5", 1.01, -1, (None, "why"), [0.5, 0.5], np.ones(2)]
)
def test_anything_else_is_an_error_that_shows_what_came_back(graded, returned):
    score = graded(returning(returned))
    assert (score.status, score.value) == ("judge_error", None)
    assert score.reason.startswith("mine returned")


def test_a_metric_that_raises_or_exits_leaves_the_others_alone(graded):
    def broken(case, trace):
        return case.metadata["limit"]

    def exits(case, trace):
        sys.exit(0)

    async def awaited(case, trace):
        return 1

    scores = graded([broken, exits, awaited])
    assert (scores["broken"].status, scores["broken"].reason) == ("judge_error", "KeyError: 'limit'")
    assert (scores["exits"].status, scores["awaited"].value) == ("judge_error", 1)


def test_a_decorated_metric_declares_its_scale_and_is_still_a_function(graded):
    @evalnb.metric(name="length", scale=None, higher_is_better=False)
    def characters(case, trace):
        return len(trace.output)

    info = Grader([characters]).infos["length"]
    assert (info.scale, info.higher_is_better) == (None, False)
    assert graded(characters, "four").value == characters(Case("a", ""), Trace("four")) == 4


def test_a_metric_may_ask_a_model(graded, server):
    model = evalnb.Model("openai:helper", base_url=server.url)

    def asks(case, trace):
        return "Refunds" in model(trace.output).output

    assert graded(asks).value == 1


def test_a_grader_survives_pickling(judge):
    def at_most(case, trace, limit):
        return len(trace.output) <= limit

    grader = Grader(["faithfulness", "tool_correctness", functools.partial(at_most, limit=3)], judge)
    assert cloudpickle.loads(cloudpickle.dumps(grader)).infos == grader.infos


@pytest.mark.parametrize(
    ("metrics", "judge", "message"),
    [
        (["faithfullness"], "offline", "Did you mean 'faithfulness'"),
        (["faithfulness"], None, "No judge is named for faithfulness"),
        (["faithfulness", "response_quality"], "offline", "offline judge .* cannot grade response_quality\\."),
        (["token_f1", evalnb.metrics.token_f1], None, "Two metrics are named 'token_f1'"),
        (["rubric"], None, "needs its name and criterion"),
        ([lambda case, trace: 1], None, "lambda has no name"),
        ([len], None, "two arguments"),
        ([returning(1).__class__(lambda case, trace: 1, name="cost")], None, "measures 'cost' itself"),
        ([3], None, "not a metric"),
        ([{"name": "tone", "rubirc": "Polite."}], None, "Did you mean 'rubric'"),
        ([{"metric": "tool_correctness", "ordr": "exact"}], None, "Did you mean 'order'"),
        ([{"metric": "tool_correctness", "order": "exakt"}], None, "Did you mean 'exact'"),
        ([{"metric": "tool_correctness", "ignore": 3}], None, "ignore"),
        (["no_such_module:f"], None, "cannot import no_such_module"),
        (["json:lods"], None, "Did you mean 'loads'"),
    ],
)
def test_a_mistake_stops_the_run_before_the_system_is_called(metrics, judge, message):
    asked = []
    with pytest.raises(EvalnbError, match=message):
        evalnb.evaluate(asked.append, [Case("a", "Hi")], metrics=metrics, judge=judge)
    assert asked == []


@pytest.fixture
def shop(project, monkeypatch):
    source = "import evalnb\n@evalnb.metric(scale=(1, 5))\ndef brevity(c, t): return 4\ndef plain(c, t): return 0.5\n"
    (project / "shop_metrics.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(project)
    yield __import__("shop_metrics")
    del sys.modules["shop_metrics"]


def test_the_project_file_names_judge_and_metrics(project, shop, server):
    settings = f"""
judge: {{model: "openai:judge", base_url: "{server.url}", settings: {{temperature: 0}}}}
metrics:
  - shop_metrics:brevity
  - {{metric: "shop_metrics:plain", name: half}}
  - {{name: tone, rubric: Is polite., scale: [1, 3]}}
  - {{name: tool_correctness, order: exact}}
  - {{name: greets, regex: "^Hi"}}
"""
    (project / "evalnb.yaml").write_text(settings, encoding="utf-8")
    run = evalnb.evaluate(lambda case: "Hi", [Case("a", "Hi", expected_tools=[])])
    values = {score.metric: score.value for score in run.scores}
    assert values.items() >= {"brevity": 4, "half": 0.5, "tone": 3, "tool_correctness": 1, "greets": 1}.items()
    assert server.requests[0]["temperature"] == 0


def test_every_stored_spec_rebuilds_the_same_metric(shop, judge):
    made = evalnb.metrics
    metrics = [
        *(shop.brevity, shop.plain, evalnb.metric(shop.brevity, name="wide", scale=None, higher_is_better=False)),
        *("faithfulness", "checks", made.rouge_l(name="overlap"), made.rubric("tone", "Polite.", scale=(1, 5))),
        *(made.prompt_metric("own", "{output}", scale=None), made.tool_correctness(order="exact", ignore=["at"])),
        *(made.contains("x"), made.regex("x"), made.json_schema({"type": "object"})),
    ]
    run = evalnb.evaluate(lambda case: "Hi", [Case("a", "Hi")], metrics=metrics, judge=judge)
    stored = evalnb.load_run(run.id).record.metrics
    original = Grader(metrics, judge).infos
    assert Grader([stored[name].spec for name in original], judge).infos == original


@pytest.mark.parametrize(
    "function", [lambda output, reference: 1, lambda trace, case: 1, lambda text, expected: 1, lambda prediction, y: 1]
)
def test_a_metric_written_for_other_arguments_is_refused_rather_than_scored(function):
    with pytest.raises(EvalnbError, match="gets a Case and then a Trace"):
        evalnb.metric(function, name="same")
