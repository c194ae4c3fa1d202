"""One notebook with two comparisons, in a real JupyterLab: live, reloaded, reopened, run headless and exported."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import chdir

import pytest
from playwright.sync_api import expect
from support.browser import PATIENCE, chromium, jupyterlab, offline_page
from support.notebooks import displayed, outputs, write_notebook
from support.runs import command, stored_run
from support.shown import RULES, weather_run

import evalnb
from evalnb import Case, Trace

expect.set_options(timeout=PATIENCE)

MARKUP = "</script><b>bold</b> | costs $5 or $6 <img src=x onerror=alert(1)>"
CELLS = [
    f"import evalnb\nevalnb.gate(evalnb.load_run('chef-prompt'), baseline='baseline', rules={RULES})",
    "evalnb.compare('baseline', 'cheaper-model').explore()",
    "evalnb.compare('plain', 'marked-up')",
]
TITLES = ["chef-prompt against baseline", "cheaper-model against baseline", "marked-up against plain"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(made := tmp_path_factory.mktemp("lab")):
        evalnb.promote(weather_run("baseline"))
        for name in ("chef-prompt", "cheaper-model"):
            weather_run(name)
        cases = [Case(f"case-{n}", f"question {n}") for n in range(12)]
        stored_run("plain", {case.id: 1 for case in cases}, cases=cases)
        stored_run("marked-up", {case.id: 0 for case in cases}, cases=cases, traces={"case-0": Trace(MARKUP)})
    return made


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def lab(browser, folder):
    with jupyterlab(browser, folder) as opened:
        yield opened


@pytest.fixture(scope="module")
def saved(lab, folder):
    """The notebook, run by hand and saved with a filter on. Its kernel lives on."""
    write_notebook(folder / "live.ipynb", *CELLS)
    lab.open("live.ipynb")
    lab.run_all()
    expect(lab.page.locator(".ev-widget")).to_have_count(3)
    first = lab.page.locator(".ev-widget").first
    first.get_by_label("Search").fill("Argentina")
    expect(ids(first)).to_have_text(["off_topic"])
    lab.save()
    return folder / "live.ipynb"


@pytest.fixture
def widgets(lab, saved):
    found = lab.page.locator(".ev-widget")
    if found.count() < 3:
        lab.open(saved.name)
        lab.run_all()
    found.first.get_by_label("Search").fill("")
    expect(ids(found.first)).to_have_count(4)
    return [found.nth(n) for n in range(3)]


@pytest.fixture(scope="module")
def executed(folder):
    write_notebook(folder / "source.ipynb", *CELLS)
    tool(folder, "papermill", "source.ipynb", "executed.ipynb")
    return folder / "executed.ipynb"


def tool(folder, *arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def ids(place):
    return place.locator(".ev-id:visible")


def assert_each_shows_once(page):
    expect(page.locator(".ev-title:visible")).to_have_text([re.compile(title) for title in TITLES])
    assert not re.search("model not found|Loading widget|Error displaying|Traceback", page.inner_text("body"))


def assert_static_copy_is_whole(page):
    assert_each_shows_once(page)
    expect(page.locator(".ev-widget")).to_have_count(0)
    expect(ids(page)).to_have_count(4 + 4 + 12)
    case = page.locator(".ev-case", has_text="case-0").first
    case.locator("summary").first.click()
    expect(case.get_by_text(MARKUP)).to_be_visible()


def test_a_live_kernel_shows_each_widget_and_no_static_copy(lab, widgets):
    assert_each_shows_once(lab.page)
    expect(lab.page.locator(".ev-widget:visible")).to_have_count(3)


def test_filtering_one_widget_leaves_the_other_alone(widgets):
    chef, cheaper, _ = widgets
    cheaper.get_by_label("Diagnosis").select_option("New refusal (1)")
    expect(ids(cheaper)).to_have_text(["off_topic"])
    expect(ids(chef)).to_have_count(4)
    chef.get_by_label("Category").select_option("weather")
    expect(ids(chef)).to_have_text(["sf_weather", "rome_weather"])
    expect(ids(cheaper)).to_have_text(["off_topic"])
    for widget in (chef, cheaper):
        widget.get_by_role("button", name="Clear filters").click()
        expect(ids(widget)).to_have_count(4)


def test_a_case_opens_to_both_answers(widgets):
    case = widgets[0].locator(".ev-case").first
    expect(case.locator("del", has_text="foggy")).to_be_hidden()
    case.locator("summary").first.click()
    expect(case.locator("del", has_text="foggy")).to_be_visible()
    expect(case.locator("ins", has_text="minestrone")).to_be_visible()


def test_markup_in_an_answer_stays_text_and_pages_turn(widgets):
    widget = widgets[2]
    widget.locator(".ev-case summary").first.click()
    expect(widget.get_by_text(MARKUP)).to_be_visible()
    assert widget.locator(".ev-case :is(b, img, mjx-container)").count() == 0
    widget.get_by_role("button", name="Next").click()
    expect(ids(widget)).to_have_text(["case-10", "case-11"])


def test_widget_report_and_command_line_show_the_same_numbers(browser, folder, widgets):
    def numbers(text):
        return sorted(re.findall(r"[-+]?\d+\.\d+", text))

    printed = command("compare", "baseline", "cheaper-model", "--html", "report.html", cwd=folder).stdout
    in_terminal = numbers(re.search(r"^\s*response_quality  .*\n.*", printed, re.M)[0])
    with offline_page(browser, folder / "report.html") as report:
        in_report = numbers(report.locator("tbody tr").first.inner_text())
    assert numbers(widgets[1].locator("tbody tr").first.inner_text()) == in_report == in_terminal
    assert {"4.00", "2.75", "-1.25"} <= set(in_report)


def test_a_run_is_picked_and_rejected_with_a_note(folder, widgets):
    widget = widgets[1]
    picker = widget.get_by_label("Candidate")
    for name in ("chef-prompt", "cheaper-model"):
        picker.select_option(picker.locator("option", has_text=name).get_attribute("value"))
        expect(widget.locator(".ev-title")).to_contain_text(name)
    widget.get_by_label("Note").press_sequentially("拒答太多")
    widget.get_by_role("button", name="Reject").click()
    expect(widget.get_by_role("status")).to_have_text("cheaper-model is marked as rejected.")
    assert "拒答太多" in command("list", cwd=folder).stdout


def test_after_a_reload_each_shows_once_and_the_widget_still_answers(lab, saved):
    chef = lab.page.locator(".ev-widget", has_text=TITLES[0])
    # JupyterLab loses a widget whose state arrives just as its two-second wait ends, as it may on a busy machine.
    for _ in range(5):
        lab.open(saved.name)
        lab.page.wait_for_function("document.querySelector('.ev') && !/Loading widget/.test(document.body.textContent)")
        assert_each_shows_once(lab.page)
        if chef.count():
            break
    chef.get_by_label("Search").fill("food")
    expect(ids(chef)).to_have_text(["greeting"])


def test_reopened_without_a_kernel_it_shows_every_case_unfiltered(lab, saved):
    shutil.copy(saved, saved.with_name("reopened.ipynb"))
    lab.open("reopened.ipynb", kernel=False)
    expect(lab.page.locator(".jp-OutputArea-output.jp-mod-trusted .ev")).to_have_count(3)
    assert_static_copy_is_whole(lab.page)


def test_sent_to_someone_else_it_opens_untrusted_and_whole(lab, saved):
    document = json.loads(saved.read_bytes())
    document["metadata"]["title"] = "Changed, so that its signature no longer holds"
    saved.with_name("untrusted.ipynb").write_text(json.dumps(document), encoding="utf-8")
    lab.open("untrusted.ipynb", kernel=False)
    assert_static_copy_is_whole(lab.page)
    assert lab.page.locator(".jp-OutputArea-output.jp-mod-trusted .ev").count() == 0


def test_papermill_saves_no_widget(lab, executed):
    assert [sorted(output["data"]) for output in outputs(executed)] == [["text/html", "text/plain"]] * 3
    assert "widgets" not in json.loads(executed.read_bytes())["metadata"]
    lab.open(executed.name, kernel=False)
    assert_static_copy_is_whole(lab.page)


@pytest.mark.parametrize("made", ["saved", "executed"])
def test_an_export_reads_with_the_network_and_scripts_off(browser, folder, made, request):
    notebook = request.getfixturevalue(made)
    tool(folder, "nbconvert", "--to", "html", notebook.name)
    with offline_page(browser, notebook.with_suffix(".html"), java_script_enabled=False) as page:
        assert_static_copy_is_whole(page)


def test_ten_thousand_long_answers_leave_the_notebook_small(project):
    cases = [f"case-{n}" for n in range(10_000)]
    for name, value in (("before", 1), ("after", 0)):
        traces = {case: Trace(f"{name} {case} says so. " * 5000) for case in cases[:30]}
        stored_run(name, dict.fromkeys(cases, value), traces=traces)
    write_notebook("large.ipynb", "import evalnb\nevalnb.compare('before', 'after')")
    tool(project, "papermill", "large.ipynb", "executed.ipynb")
    assert "10,000 worse" in displayed("executed.ipynb")
    assert (project / "executed.ipynb").stat().st_size < 2_000_000
