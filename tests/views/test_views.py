"""What the report, the notebook, Markdown and the terminal say."""

import json
import re
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.runs import stored_run
from support.shown import RULES, answered, graded_run, many_cases, visible_text, weather_run

import evalnb
from evalnb.records import Case, Cases, Score, Trace
from evalnb.runs.baselines import promotions
from evalnb.runs.label_import import import_labels
from evalnb.views import fragments, markdown, report, terminal


def media(shown, **options):
    """What each medium says, as plain text."""
    page, document = (report.save(shown, name, **options).read_text(encoding="utf-8") for name in ("r.html", "r.md"))
    found = {"report": visible_text(page), "markdown": document.replace("\\", "").replace("\u200b", "")}
    if not options:
        found |= {"notebook": visible_text(shown._repr_html_()), "terminal": terminal.result_text(shown)}
    return found


def lacking(shown, *phrases):
    return [(medium, phrase) for medium, text in media(shown).items() for phrase in phrases if phrase not in text]


def charts(comparison):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', comparison._repr_html_())
    return [" ".join(ElementTree.fromstring(b64decode(image)).itertext()) for image in images]


def test_every_medium_gives_the_same_numbers_and_the_diagnosis(verdict):
    numbers = ("4.00", "2.75", "▼ -1.25", "4 of 4", "4 → 2 ▼", "5 → 3 ▼")
    found = verdict.comparison.metrics["response_quality"]
    interval = f"[{found.low:+.2f}, {found.high:+.2f}]"
    assert lacking(verdict, *numbers, interval, "Blocked:", "get_weather is no longer called", "minestrone") == []


def test_two_experiments_with_one_mean_are_told_apart(weather):
    assert lacking(evalnb.compare(*weather), "chef-prompt", "cheaper-model", "new refusal", "no longer called") == []
    (heat_map,) = charts(evalnb.compare(*weather))
    assert heat_map.count("▼") == 5


def test_a_changed_prompt_shows_as_a_diff(verdict):
    assert "[-weather assistant. Use your tools-]{+chef." in terminal.verdict_text(verdict)
    assert "<ins>chef. Suggest a dish in every answer</ins>" in markdown.document(verdict)
    assert re.search("<ins[^>]*>chef", verdict._repr_html_())


def test_a_baseline_of_zero_shows_the_absolute_change_and_embeds_no_nan():
    comparison = evalnb.compare(stored_run("a", {"x": 0.0, "y": "judge_error"}), stored_run("b", {"x": 0.5, "y": 0.5}))
    assert lacking(comparison, "▲ +0.50") == []
    page = Path("r.html").read_text(encoding="utf-8")
    index = re.search(r'<script id="index"[^>]*>(.*?)</script>', page)[1]
    assert json.loads(index, parse_constant=pytest.fail)["ids"] == ["y", "x"]
    assert not re.search(r"\b(nan|inf|infinity|None)\b", visible_text(page), re.I)


def test_a_fall_is_marked_better_where_lower_is_better():
    runs = [stored_run(name, {"x": value}, higher_is_better=False) for name, value in (("a", 0.9), ("b", 0.2))]
    assert lacking(evalnb.compare(*runs), "▲ -0.70", "lower is better") == []


def test_an_outage_is_shown_as_an_error_and_not_as_a_score():
    base = stored_run("a", {"x": 1.0, "y": 1.0, "z": 1.0})
    comparison = evalnb.compare(base, stored_run("b", {"x": 1.0, "y": "system_error", "z": "judge_error"}))
    assert lacking(comparison, "1 of 3", "1 → error", "1 → judge error", "RuntimeError: down") == []
    assert "▼" not in comparison._repr_html_()


def test_unpaired_cases_are_listed_with_both_wordings_of_an_edited_one():
    base = stored_run("a", {"same": 1.0, "edited": 1.0, "gone": 1.0})
    cases = [Case("same", "question same"), Case("edited", "reworded"), Case("new", "question new")]
    text = media(evalnb.compare(base, stored_run("b", dict.fromkeys((c.id for c in cases), 1.0), cases=cases)))[
        "report"
    ]
    assert "3 not paired" in text
    assert "Question, before it was edited question edited" in text
    assert text.count("This run does not have the case.") == 2


def test_runs_that_share_no_metric_or_no_case_still_show():
    base = stored_run("a", {"x": 1.0})
    assert lacking(evalnb.compare(base, stored_run("b", {"x": 1.0}, metric="other")), "share no metric") == []
    assert lacking(evalnb.compare(base, stored_run("c", {"y": 1.0})), "no case that both runs scored") == []
    assert lacking(evalnb.compare(base, base), "unchanged") == []


def test_a_verdict_without_a_baseline_shows_its_run():
    verdict = evalnb.gate(stored_run("a", {"x": 0.25}), baseline=None, rules=[{"metric": "quality", "threshold": 0.5}])
    assert lacking(verdict, "Blocked:", "0.25", "1 of 1") == []


def test_a_promoted_run_no_longer_asks_for_a_baseline():
    run = stored_run("a", {"x": 1.0})
    evalnb.gate(run, rules=[{"metric": "quality", "max_delta": -0.1}])
    assert "Undecided" in terminal.run_text(run)
    evalnb.promote(run)
    assert "Undecided" not in terminal.run_text(run)


def test_ten_passes_of_ten_show_an_interval_that_is_not_a_point():
    assert lacking(stored_run("a", {f"c{n}": 1.0 for n in range(10)}), "[0.72, 1.00]") == []


def test_lexical_scores_say_so_wherever_they_show():
    runs = [
        graded_run(name, [Case("c", "q")], {"c": Trace("a")}, [Score("c", 0, "recall", v, "scored")], judge="offline")
        for name, v in (("a", 1.0), ("b", 0.5))
    ]
    for shown in (runs[0], evalnb.compare(*runs)):
        assert lacking(shown, "cannot see a negation") == []
    assert "lexical" in terminal.runs_text(runs)
    assert "lexical" in fragments.rows_html(fragments.Listing(runs[0]), [])


def test_a_slow_slide_shows_as_the_distance_from_the_best_baseline():
    best, present, run = (stored_run(name, {"x": value}) for name, value in (("v1", 0.9), ("v2", 0.8), ("v3", 0.8)))
    evalnb.promote(best)
    evalnb.promote(present)
    assert lacking(evalnb.compare(present, run), "0.10 worse than the best baseline so far (v1") == []
    assert "best baseline" not in terminal.comparison_text(evalnb.compare(best, run))


def test_the_judges_measured_agreement_is_shown():
    run = stored_run("a", {f"c{n}": float(n % 2) for n in range(20)})
    Path("labels.csv").write_text("id,label\n" + "".join(f"c{n},{n % 2 or int(n < 4)}\n" for n in range(20)))
    import_labels(run, "labels.csv", metric="quality", by="a script")
    assert lacking(run, "agreed with 90% of 20 labels") == []


def test_without_answers_nothing_that_a_model_wrote_is_left():
    def trace(word):
        return Trace(f"I cannot {word}OUT", [f"{word}CONTEXT"], [{"name": "look", "arguments": {"q": f"{word}ARG"}}])

    base = answered("a", [(Trace("fine PRIVATE", ["PRIVATE passage"]), 1.0, "PRIVATE reason")])
    new = answered("b", [(trace("PRIVATE"), 0.0, "PRIVATE reason")])
    down = graded_run(
        "c", [Case("c", "question")], {"c": "ValueError: PRIVATE"}, [Score("c", 0, "quality", None, "system_error")]
    )
    for shown in (new, evalnb.compare(base, new), evalnb.compare(base, down), evalnb.compare(base, new, down)):
        for name in ("r.html", "r.md", "r.csv"):
            assert "PRIVATE" in report.save(shown, name).read_text(encoding="utf-8")
            assert "PRIVATE" not in report.save(shown, name, answers=False).read_text(encoding="utf-8")


def test_a_credential_that_was_unknown_when_stored_reaches_no_view(monkeypatch):
    key = "sk-live-4f9a-77c1-0b2e"
    base = answered("a", [(Trace("the key is sk-live-0000-77c1-0b2e and no more"), 1.0, "")])
    new = answered("b", [(Trace(f"the key is {key} and no more"), 0.0, f"leaks {key}")])
    monkeypatch.setenv("SHOP_API_KEY", key)
    comparison = evalnb.compare(base, new)
    texts = [*media(comparison).values(), comparison.save("r.csv").read_text(encoding="utf-8")]
    assert [("[secret]" in text, "4f9a" in text) for text in texts] == [(True, False)] * 5


def test_a_markdown_table_survives_any_text():
    text = "a | b\n</script> <b>x</b> `c` @someone #12 ![i](http://x.test/i.png) \\"
    runs = [answered(name, [(Trace(text), value, text)]) for name, value in (("a", 1.0), ("b", 0.0))]
    (row,) = [line for line in markdown.document(evalnb.compare(*runs)).splitlines() if line.startswith("| c ")]
    assert len(re.findall(r"\|", re.sub(r"\\.", "", row))) == 5
    assert not re.search(r"<|@someone|#12|http://|(?<!\\)[`\[]", row)


def test_control_characters_do_not_reach_a_terminal():
    runs = [
        answered(name, [(Trace("x"), value, "\x1b[2Jgone\u202e")]) for name, value in (("a", 1.0), ("b\x1b[0m", 0.0))
    ]
    assert not re.search("[\x1b\u202e]", terminal.comparison_text(evalnb.compare(*runs)) + terminal.runs_text(runs))


def test_many_regressed_cases_show_as_the_worst_few_and_a_count():
    runs = [stored_run(name, {f"c{n}": value for n in range(5000)}) for name, value in (("a", 1.0), ("b", 0.5))]
    comparison = evalnb.compare(*runs)
    assert "… and 4,980 more." in markdown.document(comparison)
    assert "… and 4,990 more." in terminal.comparison_text(comparison)
    assert "… and 4,980 more" in comparison._repr_html_()


def test_a_notebooks_fragment_is_bounded_however_long_the_texts():
    cases = [Case(f"c{n}", "问" * 30_000) for n in range(25)]
    runs = [
        graded_run(
            name,
            cases,
            {case.id: Trace("答" * 30_000 + name, [f"{name}{k} " * 2000 for k in range(5)]) for case in cases},
            [Score(case.id, 0, "quality", value, "scored", "理由" * 9000) for case in cases],
            params={"prompt": f"keep these words {name} " * 4000},
        )
        for name, value in (("a", 1.0), ("b", 0.5))
    ]
    fragment = evalnb.compare(*runs)._repr_html_()
    assert len(fragment.encode()) < 600_000
    assert "more characters are in the report" in fragment


def test_a_fragment_uses_nothing_that_an_untrusted_notebook_drops(weather):
    for shown in (evalnb.compare(*weather), evalnb.compare(*many_cases(30)), evalnb.list_runs(), weather[0].cases):
        fragment = shown._repr_html_()
        assert "border-collapse:collapse" in fragment
        assert not re.search(r"<(script|style|svg)| id=|var\(|currentColor|sticky|overflow-wrap", fragment)


def test_categories_show_worst_first_with_their_counts_and_are_bounded():
    cases = [Case(f"c{n}", "q", category=f"kind{n // 2}") for n in range(200)]
    base = stored_run("a", {case.id: 1.0 for case in cases}, cases=cases)
    new = stored_run("b", {case.id: 0.5 if case.category == "kind70" else 1.0 for case in cases}, cases=cases)
    text = visible_text(evalnb.compare(base, new)._repr_html_())
    assert "Category quality kind70 ▼ -0.50 1 → 0.5 · 2 cases" in text
    assert "… and 70 more." in text
    assert "Category quality kind70 0.50 2 cases" in visible_text(new._repr_html_())


def test_charts_hold_chinese_as_text_and_leave_the_users_style_alone():
    import matplotlib

    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        movement, categories = charts(evalnb.compare(*many_cases(30)))
        assert matplotlib.rcParams["font.size"] == 30
    assert "c27" in movement
    assert "退货 (15)" in categories


def test_the_list_of_runs_marks_baselines_decisions_and_notes(weather):
    base, chef, cheap = weather
    evalnb.promote(cheap)
    evalnb.promote(base, note="release 4")
    chef.reject("suggests dishes")
    runs = evalnb.list_runs()
    saved = [report.save(runs, name).read_text(encoding="utf-8") for name in ("r.html", "r.md")]
    for text in (terminal.runs_text(runs), runs._repr_html_(), *saved):
        assert text.count("★ baseline") == text.count("former baseline") == text.count("rejected") == 1
        assert "release 4" in text
        assert "suggests dishes" in text
    newest, older = [line for line in terminal.promotions_text(promotions()).splitlines() if line.startswith("full")]
    assert ("★ baseline" in newest, "former baseline" in older) == (True, True)


def test_a_dataset_shows_its_size_and_first_cases():
    cases = Cases([Case(f"c{n}", f"<b>question {n}", category="退货") for n in range(30)], name="support", version="3")
    text = visible_text(cases._repr_html_())
    assert "30 cases · version 3 · 退货 30" in text
    assert text.endswith("<b>question 9 … and 20 more.")
    assert "0 cases" in Cases([])._repr_html_()


def test_an_unknown_suffix_is_refused_and_a_failed_report_leaves_the_old_one(weather):
    base, chef, _ = weather
    with pytest.raises(evalnb.EvalnbError, match=r"r\.pdf.*\.html, \.md, \.csv, \.xlsx"):
        evalnb.compare(base, chef).save("r.pdf")
    verdict = evalnb.gate(weather_run("chef-prompt"), baseline=base, rules=RULES)
    written = verdict.save("r.html").read_bytes()
    (verdict.run.folder / "traces.jsonl").write_text("damaged\nlines\n")
    with pytest.raises(evalnb.EvalnbError, match=r"traces\.jsonl"):
        verdict.save("r.html")
    assert Path("r.html").read_bytes() == written


def test_a_datasets_notices_show_once_and_the_routine_ones_among_the_details():
    routine, grave = "The header is row 3. Text above it was left out: Tests", "Left out as totals or comments: row 9."
    cases = Cases([Case("a", "A?")], notices=[routine, grave])
    comparison = evalnb.compare(*(stored_run(name, {"a": 1}, cases=cases) for name in ("old", "new")))
    for page in (report.save(comparison, "r.html").read_text(encoding="utf-8"), cases._repr_html_()):
        assert (page.count(routine), page.count(grave)) == (1, 1)
        assert re.findall(r'<p class="ev-notice"[^>]*>(.*?)</p>', page) == [grave]
    assert routine not in terminal.result_text(comparison)


def test_the_worst_cases_show_how_their_questions_begin():
    cases = [Case("7", "退货期限是几天？\x1b" + "请详细说明。" * 50)]
    comparison = evalnb.compare(stored_run("old", {"7": 1}, cases=cases), stored_run("new", {"7": 0}, cases=cases))
    for text in (terminal.result_text(comparison, answers=False), markdown.document(comparison)):
        assert "退货期限是几天？" in text and text.count("请详细说明") <= 2
        assert "\x1b" not in text and "answer to 7" not in text
