import linecache
import os
import subprocess
import sys
from itertools import count

import pytest

import evalnb
from evalnb import Case, EvalnbError, Judge, Trace
from evalnb.metrics import judged, rubric, tool_correctness
from evalnb.metrics.grader import Grader

CELLS = count()
SOURCE = """
import re
from dataclasses import dataclass

LIMIT = 40
BANNED = {"sorry", "alas", "oops"}
DIGITS = re.compile(r"\\d+")
UNUSED = 1

@dataclass
class Weights:
    length: float = 0.5
    def of(self, value):
        return self.length * value

WEIGHTS = Weights()

def size(text, extra=0):
    return len(DIGITS.sub("", text)) + extra

def mine(case, trace):
    clean = not any(word in trace.output for word in BANNED)
    return WEIGHTS.of(size(trace.output) < LIMIT and clean), f"{size(trace.output):>3} long"
"""


def pin(metric, judge=None):
    [info] = Grader([metric], judge).infos.values()
    return info.pin


def from_cell(source, *, with_source=True):
    """The function `mine`, defined as a notebook's kernel would."""
    name, namespace = f"<cell-{next(CELLS)}>", {"__name__": "__main__"}
    if with_source:
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    exec(compile(source, name, "exec"), namespace)
    return namespace["mine"]


def test_a_judged_pin_covers_model_settings_and_criterion_but_not_the_address():
    tone, url = rubric("tone", "Polite."), "http://127.0.0.1:1/v1"
    usual = pin(tone, Judge("openai:a", base_url=url))
    assert usual == pin(tone, Judge("openai:a", base_url="http://127.0.0.1:2/v1", api_key="another-key-123"))
    assert usual != pin(tone, Judge("openai:b", base_url=url))
    assert usual != pin(tone, Judge("openai:a", base_url=url, temperature=0))
    assert usual != pin(rubric("tone", "Kind."), Judge("openai:a", base_url=url))
    assert pin(tool_correctness()) != pin(tool_correctness(order="exact"))
    assert pin("faithfulness", "offline").judge == "offline"


@pytest.mark.parametrize(
    ("metric", "file"),
    [("faithfulness", "grounding"), ("context_precision", "retrieval"), ("context_precision", "retrieval_without")],
)
def test_a_judged_pin_covers_its_prompt_files(monkeypatch, judge, metric, file):
    before = pin(metric, judge)
    edited = file.replace("without", "without_reference")
    monkeypatch.setattr("evalnb.metrics.rag.prompt", lambda name: judged.prompt(name) + "!" * (name == edited))
    assert pin(metric, judge) != before


@pytest.mark.parametrize("with_source", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("< LIMIT", "<= LIMIT"),
        ("LIMIT = 40", "LIMIT = 41"),
        ('"alas"', '"alack"'),
        ("d+", "w+"),
        ("+ extra", "- extra"),
        ("extra=0", "extra=1"),
        ("Weights()", "Weights(0.7)"),
        ("self.length * value", "self.length + value"),
    ],
)
def test_a_functions_pin_covers_its_helpers_and_constants(old, new, with_source):
    first, same, edited = (
        from_cell(text, with_source=with_source) for text in (SOURCE, SOURCE, SOURCE.replace(old, new))
    )
    assert pin(first) == pin(same) != pin(edited)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import re", "# Counts characters.\n\n\nimport re"),
        ("def mine(case, trace):", 'def mine(case: object, trace) -> tuple:\n    """Short and clean."""'),
        ("size(text, extra=0)", "size(\n    text,  # any\n    extra = 0,\n)"),
        ("UNUSED = 1", "UNUSED = 2"),
    ],
)
def test_comments_layout_and_unused_code_leave_a_pin_alone(old, new):
    assert pin(from_cell(SOURCE)) == pin(from_cell(SOURCE.replace(old, new)))


def test_a_pin_is_the_same_in_any_process_folder_and_version_of_python(project):
    program = "from elsewhere import mine; from evalnb.metrics.pinning import *; print(code_fingerprint(mine))"
    (project / "elsewhere.py").write_text(SOURCE, encoding="utf-8")
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
        assert printed.strip() == pin(from_cell(SOURCE)).definition == "22780c6b9d3f2944"


def test_closures_differ_by_their_parameters_and_not_by_their_counters():
    def make(limit):
        calls, seen, state, total = 0, [], {"calls": 0, "limit": limit}, [0]

        def note(case):
            seen.append(case.id)

        def mine(case, trace, memo={}):  # noqa: B006
            nonlocal calls
            calls += len(seen)
            note(case)
            state["calls"] += 1
            total[0] += 1
            memo[case.id] = calls
            return len(trace.output) < state["limit"]

        return mine

    used = make(10)
    for name in "ab":
        used(Case(name, ""), Trace(""))
    assert pin(used) == pin(make(10)) != pin(make(11))


def test_an_object_is_pinned_by_its_settings_and_not_by_its_counters():
    class Short:
        def __init__(self, limit):
            self.limit, self.calls, self.seen = limit, 0, []

        def __call__(self, case, trace):
            self.calls += 1
            self.seen.append(case.id)
            return len(trace.output) < self.limit

    used = Short(10)
    used(Case("a", ""), Trace(""))
    assert pin(used) == pin(Short(10)) != pin(Short(11))


def test_a_global_counter_leaves_a_pin_alone():
    mine = from_cell("CALLS = 0\ndef mine(case, trace):\n    global CALLS\n    CALLS += 1\n    return 1\n")
    before = pin(mine)
    mine(None, None)
    assert pin(mine) == before


def test_lambdas_on_one_line_are_told_apart():
    first, second = (lambda case, trace: 0), (lambda case, trace: 1)
    assert pin(evalnb.metric(first, name="m")) != pin(evalnb.metric(second, name="m"))


@pytest.fixture
def write_helper(project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield lambda text: (project / "helper.py").write_text(text, encoding="utf-8")
    sys.modules.pop("helper", None)


@pytest.mark.parametrize(
    "source",
    [
        "import helper\ndef mine(case, trace): return helper.add(1)",
        "from helper import add\ndef mine(case, trace): return add(1)",
        "def mine(case, trace):\n    from helper import add\n    return add(1)",
        "import functools, helper\nadd = functools.cache(helper.add)\ndef mine(case, trace): return add(1)",
    ],
)
def test_a_pin_follows_imports_from_the_users_own_files(write_helper, source):
    pins = []
    for helper in ("def add(x): return x", "def add(x): return x  # same\ndef other(): pass", "def add(x): return -x"):
        write_helper(helper)
        sys.modules.pop("helper", None)
        pins.append(pin(from_cell(source)))
    assert pins[0] == pins[1] != pins[2]


def test_a_file_edited_after_import_does_not_lend_its_pin_to_the_old_code(write_helper):
    write_helper("def mine(case, trace): return 0")
    old = __import__("helper").mine
    write_helper("def mine(case, trace): return 0.5")
    del sys.modules["helper"]
    assert pin(old) != pin(__import__("helper").mine)


def test_runs_under_different_code_are_not_compared():
    def run(source):
        return evalnb.evaluate(lambda case: "Hi", [Case("a", "Hi")], metrics=[from_cell(source)])

    assert evalnb.compare(run(SOURCE), run(SOURCE)).summary().loc["mine", "delta"] == 0
    with pytest.raises(EvalnbError, match="mine"):
        evalnb.compare(run(SOURCE), run(SOURCE.replace("40", "1")))
