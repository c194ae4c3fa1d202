"""The report in Chromium, with the network blocked."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from support.browser import PATIENCE, chromium, offline_page
from support.shown import answered, graded_run, many_cases

import evalnb
from evalnb.records import Case, Score, Trace
from evalnb.views import report_page

HOSTILE = '</script></noscript><b>bold</b> <img src="x.png"> <details class="ev-case"> <!-- a | b & "c"'
COUNT = 400
expect.set_options(timeout=PATIENCE / 4)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser):
    """Opens a file, and afterwards holds that it asked for nothing and raised nothing."""
    pages = []
    with ExitStack() as stack:

        def open_page(path, **options):
            pages.append(stack.enter_context(offline_page(browser, path, **options)))
            return pages[-1]

        yield open_page
        assert [(page.requests, page.errors) for page in pages] == [([], [])] * len(pages)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A report with cases in all three forms: laid out, plain and compressed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("large"))
        patch.setattr(report_page, "PLAIN_CHARACTERS", 250_000)
        path = evalnb.compare(*many_cases(COUNT)).save(folder / "report.html")
    assert {"noscript", "script"} == set(re.findall(r'<(\w+) class="ev-batch"', path.read_text(encoding="utf-8")))
    return path


def ids(page):
    return page.locator("#rows .ev-id")


def choose(page, **labels):
    for name, label in labels.items():
        page.select_option(f"[name={name}]", label=label)


def test_paging_reaches_every_case_once(opened, large):
    page, seen = opened(large), []
    for start in range(0, COUNT, 50):
        expect(page.locator("#count")).to_have_text(f"{start + 1}–{start + 50} of {COUNT}")
        seen += ids(page).all_inner_texts()
        if len(seen) < COUNT:
            page.click("[name=next]")
    expect(page.locator("[name=next]")).to_be_disabled()
    assert sorted(seen) == sorted(f"c{n}" for n in range(COUNT))
    assert seen[:3] == ["c399", "c396", "c393"]


def test_filters_combine_and_orders_apply(opened, large):
    page = opened(large)
    choose(page, state="worse", category="退货")
    expect(page.locator("#count")).to_have_text("1–50 of 67")
    choose(page, sort="by id")
    expect(ids(page).nth(2)).to_have_text("c15")
    choose(page, metric="tone")
    expect(page.locator("#count")).to_have_text("No case matches.")
    choose(page, state="better")
    expect(page.locator("#count")).to_have_text("1–40 of 40")
    choose(page, state="all cases", category="all", metric="recall", sort="worst first")
    expect(ids(page).first).to_have_text("c399")
    choose(page, metric="tone", sort="best first")
    expect(ids(page).nth(1)).to_have_text("c5")


def test_search_finds_answers_and_reasons_but_not_the_views_own_words(opened, large):
    page = opened(large)
    for text, found in (("NEW says w398x", ["c398"]), ("r399x", ["c399"]), ("Scores", []), ("ev-side", [])):
        page.fill("[name=text]", text)
        expect(ids(page)).to_have_text(found)
        expect(page.locator("#count")).not_to_have_text("Searching…")


def test_a_link_opens_its_case_on_any_page(opened, large):
    page = opened(large, anchor="#case=c398")
    expect(page.locator(".ev-case[open]")).to_contain_text("new says w398x")
    expect(page.locator(".ev-case[open] summary")).to_be_in_viewport()
    expect(page.get_by_text("Link to this case")).to_have_attribute("href", "#case=c398")
    page.click(".ev-metrics a")
    expect(page.locator(".ev-case[open] .ev-id")).to_have_text("c399")


def test_keys_step_through_the_cases_and_across_pages(opened, large):
    page = opened(large)
    fiftieth, current = ids(page).last.inner_text(), page.locator(".ev-case[open] .ev-id")
    for key, case in (("j", "c399"), ("j", "c396"), ("k", "c399")):
        page.keyboard.press(key)
        expect(current).to_have_text(case)
    page.keyboard.press("Escape")
    expect(current).to_have_count(0)
    page.locator(".ev-case > summary").last.click()
    page.keyboard.press("j")
    expect(page.locator("#count")).to_have_text(f"51–100 of {COUNT}")
    page.keyboard.press("k")
    expect(current).to_have_text(fiftieth)
    page.keyboard.press("/")
    page.keyboard.type("jk")
    expect(page.locator("[name=text]")).to_have_value("jk")


def test_without_scripts_every_case_shows_and_no_control_does(opened, large):
    page = opened(large, java_script_enabled=False)
    expect(page.locator("#filters")).to_be_hidden()
    expect(page.locator("#blocked")).to_be_hidden()
    lines = "\n".join(page.locator(".ev-plain").all_text_contents()).splitlines()
    shown = page.locator(".ev-id").all_text_contents() + [line.split()[0] for line in lines]
    assert sorted(shown) == sorted(f"c{n}" for n in range(COUNT))
    case = page.locator(".ev-case").nth(60)
    case.locator("summary").first.press("Enter")
    expect(case.locator(".ev-side").last).to_contain_text("new says")


def test_a_viewer_whose_policy_blocks_scripts_says_what_is_missing(browser, large, project):
    policy = large.read_text(encoding="utf-8").replace("script-src 'unsafe-inline'", "script-src 'none'")
    (project / "blocked.html").write_text(policy, encoding="utf-8")
    with offline_page(browser, "blocked.html") as page:
        expect(page.locator("#blocked")).to_be_visible()
        expect(ids(page)).to_have_count(50)


@pytest.mark.parametrize("scripts", [True, False])
def test_markup_in_any_text_stays_text(opened, scripts):
    cases = [Case(f"{n} {HOSTILE}", HOSTILE, HOSTILE, category=HOSTILE + "ab"[n % 2]) for n in range(52)]
    runs = [
        graded_run(
            HOSTILE + name,
            cases,
            {case.id: Trace(HOSTILE + name, [HOSTILE + name], [{"name": HOSTILE}]) for case in cases},
            [Score(case.id, 0, HOSTILE, value, "scored", HOSTILE) for case in cases],
            params={"prompt": HOSTILE + name},
        )
        for name, value in (("old", 0.0), ("new", 0.5))
    ]
    page = opened(evalnb.compare(*runs).save("report.html"), java_script_enabled=scripts)
    if scripts:
        page.fill("[name=text]", "amp;")
        expect(page.locator("#count")).to_have_text("No case matches.")
        page.fill("[name=text]", f"51 {HOSTILE}")
    expect(page.locator(".ev-case")).to_have_count(1 if scripts else 52)
    case = page.locator(".ev-case").last
    case.locator("summary").first.press("Enter")
    expect(case.locator(".ev-side .ev-answer").last).to_have_text(HOSTILE + "new")
    expect(page.locator("b, img:not([src^=data])")).to_have_count(0)
    if scripts:
        case.get_by_text("Link to this case").click()
        page.reload()
        expect(page.locator(".ev-case[open] .ev-id")).to_have_text(cases[51].id)


@pytest.mark.parametrize("scripts", [True, False])
def test_each_of_three_trials_opens_to_its_answer_and_reason(opened, scripts):
    base = answered("old", [(Trace("the old answer"), 1.0, "fine")])
    new = answered("new", [(Trace(f"attempt {n}"), n / 4, f"because of {n}") for n in range(3)])
    page = opened(evalnb.compare(base, new).save("report.html"), java_script_enabled=scripts)
    page.click(".ev-case > summary")
    side = page.locator(".ev-side").last
    expect(side.get_by_text("attempt 1")).to_be_visible()
    for n in (0, 2):
        expect(side.get_by_text(f"attempt {n}")).to_be_hidden()
        side.get_by_text(f"Trial {n + 1} ").click()
        expect(side.get_by_text(f"attempt {n}")).to_be_visible()
        expect(side.get_by_text(f"because of {n}")).to_be_visible()


def test_a_finding_leads_to_its_cases(opened, weather):
    page = opened(evalnb.compare(*weather).save("report.html"))
    page.locator(".ev-chip", has_text="New refusal").click()
    expect(ids(page)).to_have_text(["off_topic"])


def test_a_phone_needs_no_sideways_scroll(opened, weather, large):
    for path in (evalnb.compare(*weather).save("report.html"), large):
        page = opened(path, viewport={"width": 360, "height": 740})
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_dark_screens_get_light_text_and_paper_gets_dark_text_without_controls(opened, verdict):
    page = opened(verdict.save("report.html"), color_scheme="dark")
    expect(page.locator("body")).to_have_css("color", "rgb(228, 231, 236)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("color", "rgb(27, 31, 39)")
    expect(page.locator("#filters")).to_be_hidden()
