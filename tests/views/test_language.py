import ast
import json
import re
from pathlib import Path
from string import Formatter

import jinja2
from support.shown import RULES, weather_run

import evalnb
from evalnb.views.terminal import runs_text, verdict_text

PACKAGE = Path(evalnb.__file__).parent
CHINESE = json.loads((PACKAGE / "project/zh.json").read_text(encoding="utf-8"))


def labels():
    """The first argument of each call of `tr`, with its file. One that is not a literal comes as None."""
    for path in PACKAGE.rglob("*.py"):
        if "tr(" in (source := path.read_text(encoding="utf-8")):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "tr":
                    yield getattr(node.args[0], "value", None) if isinstance(node.args[0], ast.Constant) else None, path
    for path in (PACKAGE / "views/templates").glob("*.html"):
        for node in jinja2.Environment().parse(path.read_text(encoding="utf-8")).find_all(jinja2.nodes.Call):
            if getattr(node.node, "name", "") == "tr":
                yield getattr(node.args[0], "value", None), path


def test_every_label_has_its_translation():
    assert {(label, path.name) for label, path in labels() if label not in CHINESE} == set()


def test_no_translation_is_left_without_a_label():
    assert CHINESE.keys() - {label for label, _ in labels()} == set()


def test_a_translation_fills_the_fields_of_its_label():
    def fields(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    assert [english for english, chinese in CHINESE.items() if fields(english) != fields(chinese)] == []


def test_a_chinese_project_gets_chinese_views(project):
    (project / "evalnb.yaml").write_text("language: zh\n", encoding="utf-8")
    base, chef = weather_run("baseline"), weather_run("chef-prompt")
    verdict = evalnb.gate(chef, baseline=base, rules=RULES)
    page, markdown = (verdict.save(name).read_text(encoding="utf-8") for name in ("report.html", "report.md"))
    assert '<html lang="zh">' in page
    for view in (
        page[page.index("<main") : page.index("<script")],
        markdown,
        verdict_text(verdict),
        verdict._repr_html_(),
    ):
        assert "诊断" in view
        assert "不再调用 get_weather" in view
        assert not re.search("Diagnosis|Baseline|Metric|Worst", view)
    assert "状态" in runs_text(evalnb.list_runs())


def test_built_in_metrics_give_their_reasons_in_the_projects_language(project):
    case = evalnb.Case("c", "退款多久到账？", reference="三天", expected_tools=["查订单"])

    def reasons():
        run = evalnb.evaluate(lambda case: "不知道", [case], metrics=["tool_correctness", "contains", "checks"])
        return [score.reason for score in run.scores if score.reason]

    assert [bool(re.search("[a-z]{3} ", reason)) for reason in reasons()] == [True] * 3
    (project / "evalnb.yaml").write_text("language: zh\n", encoding="utf-8")
    assert [bool(re.search("[a-z]{3} ", reason)) for reason in reasons()] == [False] * 3
