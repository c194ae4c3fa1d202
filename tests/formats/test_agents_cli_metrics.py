import pytest
from support.server import ScriptedServer

import evalnb
from evalnb import EvalnbError

CONFIG = """\
metrics_to_run: [tone, calls, words, safety]
custom_metrics:
  - name: tone
    prompt_template: 'Rate on a scale of 1 to 5 as {"score": 3}. {prompt} | {response} | {audience}'
  - name: calls
    custom_function: |
      def evaluate(instance):
          [turn] = instance["agent_data"]["turns"]
          parts = [part for event in turn["events"] for part in event["content"]["parts"]]
          return {"score": sum("function_call" in part for part in parts), "explanation": instance["expected"]}
  - {name: words, custom_function_file: words.py}
  - {name: unused, custom_function: raise SystemExit}
"""
WORDS = 'def evaluate(instance):\n    return len(instance["response"]["parts"][0]["text"].split())\n'


@pytest.fixture
def config(file):
    file("eval/words.py", WORDS)
    return file("eval/eval_config.yaml", CONFIG)


def test_a_config_supplies_its_prompts_and_functions(file, config):
    parts = [{"function_call": {"name": "price"}, "text": None}, {"function_call": None, "text": "Just {prompt} euros"}]
    traced = {
        "prompt": {"parts": [{"text": "Rye?"}]},
        "agent_data": {"turns": [{"events": [{"author": "baker", "content": {"parts": parts}}]}]},
        "expected": "A price",
    }
    listed = [{"eval_case_id": "a", "audience": "child", **traced}, {"eval_case_id": "b", **traced}]
    with ScriptedServer() as server, pytest.warns(UserWarning, match="Only Google's service computes: safety"):
        judge = evalnb.Judge("openai:judge", base_url=f"{server.origin}/v1")
        run = evalnb.grade(file("traces.json", {"eval_cases": listed}), config=config, judge=judge)
    scores = {(score.case_id, score.metric): score for score in run.scores}
    assert [scores["a", metric].value for metric in ("tone", "calls", "words")] == [5, 1, 3]
    assert (scores["a", "calls"].reason, scores["b", "tone"].status) == ("A price", "not_applicable")
    assert (run.metrics["tone"].scale, run.metrics["calls"].scale) == ((1, 5), None)
    [request] = server.requests
    assert request["messages"][-1]["content"].endswith('{"score": 3}. Rye? | Just {prompt} euros | child')


def evaluated(**entry):
    trace = evalnb.Trace("Four euros", tool_calls=["price"])
    cases = [evalnb.Case("a", "Rye?", metadata={"expected": ""})]
    return evalnb.evaluate(lambda case: trace, cases, metrics=[{"agents_cli": "eval/eval_config.yaml", **entry}])


def test_one_metric_can_grade_any_system_with_a_scale_and_direction(config):
    run = evaluated(name="calls", scale=[0, 9], higher_is_better=False)
    assert (run.summary_of("calls").mean, run.metrics["calls"].scale) == (1, (0, 9))
    assert not run.metrics["calls"].higher_is_better


def test_a_functions_pin_follows_its_code_and_not_its_comments(file, config):
    pins = []
    for source in (WORDS, f"# Counts words.\n{WORDS}", WORDS.replace("split()", "split('e')")):
        file("eval/words.py", source)
        pins.append(evaluated(name="words").metrics["words"].pin)
    assert pins[0] == pins[1] != pins[2]


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("wrds", WORDS, "Did you mean 'words'"),
        ("safety", WORDS, "no metric of its own"),
        ("words", "import nothing_of_the_kind", "does not load .ModuleNotFoundError"),
        ("words", "def grade(instance): ...", "must define evaluate"),
    ],
)
def test_a_metric_that_cannot_run_stops_before_grading(file, config, name, source, message):
    file("eval/words.py", source)
    with pytest.raises(EvalnbError, match=message):
        evaluated(name=name)
