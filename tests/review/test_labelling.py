from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from support.browser import PATIENCE, chromium, jupyterlab
from support.notebooks import displayed, write_notebook
from support.runs import REPOSITORY, command, stored_run
from support.studies import judged

import evalnb
from evalnb import EvalnbError, Trace
from evalnb.runs.labels import read_labels

SCORES = {f"c{n:02}": 1.0 + n % 5 for n in range(30)}


def press(widget, *keys):
    for key in keys:
        widget.keyboard.value = key


def saved(run):
    return [label.value for label in read_labels(run.folder)]


def test_the_widget_looks_the_same_whatever_the_judge_gave():
    run = judged("run", SCORES, scale=(1, 5))
    opposite = judged("run", {case: 6 - value for case, value in SCORES.items()}, scale=(1, 5), source=run)
    one, other = evalnb.label(run, by="one"), evalnb.label(opposite, by="one")
    for _ in range(5):
        assert (one.answer.value, one.status.value) == (other.answer.value, other.status.value)
        assert "judge" not in one.answer.value
        press(one, "3")
        press(other, "3")
    assert [each.case_id for each in read_labels(run.folder)] != list(SCORES)[:5]


def test_a_sitting_resumes_and_cannot_skip_ahead():
    run = judged("run", SCORES, scale=(1, 5))
    press(evalnb.label(run, count=3), "5", "?")
    widget = evalnb.label(run, count=20)
    press(widget, "n", "n")
    assert "Answer 3 of 20" in widget.status.value
    assert "Answer 1 of 20" in evalnb.label(run, count=20, by="another").status.value


def test_stray_and_hasty_keys_save_nothing_and_full_width_ones_count():
    run = judged("run", SCORES, scale=(1, 5))
    widget = evalnb.label(run, count=1)
    press(widget, "7", "x", "44")
    assert (saved(run), "Nothing was saved" in widget.message.value) == ([], True)
    press(widget, "４", "1")
    assert saved(run) == [4]


def test_the_widgets_labels_are_a_random_sample_and_undecided_ones_widen_the_interval():
    run = judged("run", SCORES, scale=(1, 5))
    widget = evalnb.label(run)
    for case, _ in widget.sitting.sample[:15]:
        press(widget, f"{SCORES[case]:g}")
    sure = evalnb.calibrate(run).judge.correction.corrected
    press(widget, *"?????")
    unsure = evalnb.calibrate(run).judge.correction.corrected
    assert sure.value == pytest.approx(3)
    assert unsure.low < sure.low < 3 < sure.high < unsure.high


def test_the_case_failed_last_is_the_one_on_offer():
    widget = evalnb.label(judged("run", SCORES, scale=(1, 5)))
    press(widget, "1", "2", "5")
    first, second = (case for case, _ in widget.sitting.sample[:2])
    assert [case for _, case in widget.collector.case.options] == [second, first]
    assert widget.collector.case.value == second


def test_the_labeller_reads_the_rubric_that_the_judge_was_given():
    run = judged("run", SCORES, scale=(1, 5))
    run.update(metrics={"quality": replace(run.metrics["quality"], spec=evalnb.metrics.rubric("q", "Is polite.").spec)})
    assert "Is polite." in evalnb.label(run).answer.value


def test_a_run_without_scored_answers_is_refused():
    with pytest.raises(EvalnbError, match="nothing to label"):
        evalnb.label(stored_run("run", {"a": "system_error"}))


@pytest.mark.parametrize(
    ("name", "shown"), [("history", "What changed"), ("review", "Always failing"), ("calibration", "Confusion matrix")]
)
def test_the_notebooks_run_headless_without_widgets(name, shown):
    Path("evalnb.yaml").write_text("language: en\n", "utf-8")
    runs = [judged(f"run-{n}", SCORES, scale=(1, 5)) for n in range(3)]
    evalnb.promote(runs[0])
    evalnb.import_labels(runs[-1], SCORES)
    done = command("run", REPOSITORY / "notebooks" / f"{name}.ipynb", "-p", "report", "shared.html")
    assert done.returncode == 0, done.stdout + done.stderr
    (executed,) = Path("experiments").glob("executed/*.ipynb")
    assert shown in displayed(executed) and shown in Path("shared.html").read_text("utf-8")
    assert "jupyter.widget" not in executed.read_text("utf-8")


def test_labelling_by_keyboard_in_jupyterlab(project):
    hostile = '<img src=x onerror="window.ran=1"> $1 or $2'
    run = judged("run", SCORES, scale=(1, 5), traces=dict.fromkeys(SCORES, Trace(hostile)))
    write_notebook("label.ipynb", "import evalnb\nevalnb.label(count=3, by='tester')")
    with chromium() as browser, jupyterlab(browser, project) as lab:
        lab.open("label.ipynb")
        lab.run_all()
        page = lab.page

        def type_and_see(key, text):
            page.keyboard.press(key)
            expect(page.locator(".ev-widget")).to_contain_text(text, timeout=PATIENCE)
            expect(page.get_by_label("Keyboard")).to_have_value("", timeout=PATIENCE)
            expect(page.get_by_label("Keyboard")).to_be_focused()

        page.get_by_label("Keyboard").click()
        expect(page.get_by_text(hostile)).to_be_visible()
        type_and_see("5", "Answer 2 of 3")
        assert saved(run) == [5]
        type_and_see("5", "Answer 3 of 3")
        type_and_see("b", "Answer 2 of 3 · your label: 5")
        page.keyboard.press("Tab")
        page.keyboard.type("漏了运费")
        page.keyboard.press("Shift+Tab")
        type_and_see("1", "Answer 3 of 3")
        type_and_see("?", "Done.")
        labels = read_labels(run.folder)
        assert [(each.value, each.note) for each in labels] == [(5, ""), (1, "漏了运费"), (None, "")]
        page.get_by_role("button", name="Add to dataset").press("Enter")
        page.get_by_text("Added").wait_for()
        assert [case.id for case in evalnb.load_cases("datasets/regressions.yaml")] == [labels[1].case_id]
        assert page.locator(".jp-Cell").count() == 1 and not page.evaluate("window.ran")
