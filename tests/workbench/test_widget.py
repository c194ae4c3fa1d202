import html
import re

import pytest
from support.runs import command, stored_run
from support.shown import RULES, graded_run, weather_run

import evalnb
from evalnb import Case, Score, Trace
from evalnb.runs.baselines import promotions


def text_of(control):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", control.value)).split())


def in_view(widget):
    return re.findall(r'class="[^"]*\bev-id\b[^>]*>([^<]*)', widget.cases.rows.value)


def choose(dropdown, start):
    [dropdown.value] = [value for label, value in dropdown.options if label.startswith(start)]


@pytest.fixture
def runs():
    made = [weather_run(name) for name in ("baseline", "chef-prompt", "cheaper-model")]
    evalnb.promote(made[0])
    return made


@pytest.fixture
def chef(runs):
    return evalnb.compare(*runs[:2]).explore()


def test_cases_come_worst_first(chef):
    assert in_view(chef) == chef.cases.case_ids == ["sf_weather", "off_topic", "greeting", "rome_weather"]


@pytest.mark.parametrize(
    ("control", "label", "expected"),
    [
        ("category", "chat", ["off_topic", "greeting"]),
        ("direction", "Unchanged", ["rome_weather"]),
        ("direction", "Better", []),
        ("diagnosis", "get_weather not called", ["sf_weather"]),
    ],
)
def test_a_filter_narrows_the_cases_until_it_is_cleared(chef, control, label, expected):
    choose(getattr(chef.cases, control), label)
    assert in_view(chef) == expected
    assert chef.cases.count.value == f"{len(expected)} of 4 cases"
    chef.cases.clear.click()
    assert len(in_view(chef)) == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [("ARGENTINA", ["off_topic"]), ("offers food", ["greeting"]), ("foggy", ["sf_weather"]), (".*(", [])],
)
def test_search_covers_both_answers_and_the_reasons(chef, text, expected):
    chef.cases.search.value = text
    assert in_view(chef) == expected


def test_filters_combine_and_say_when_nothing_is_left(chef):
    chef.cases.category.value, chef.cases.search.value = "weather", "Argentina"
    assert text_of(chef.cases.rows) == "No case matches these filters."


def test_a_metric_decides_the_direction_by_itself():
    def run(**values):
        scores = [
            Score(case, 0, metric, pair[n], "scored") for metric, pair in values.items() for n, case in enumerate("ab")
        ]
        return graded_run("run", [Case("a", "退货？"), Case("b", "运费？")], dict.fromkeys("ab", Trace("好")), scores)

    cases = evalnb.compare(run(tone=(1, 1), facts=(1, 1)), run(tone=(0, 1), facts=(1, 0))).explore().cases
    cases.direction.value = "worse"
    assert cases.case_ids == ["a", "b"]
    cases.metric.value = "facts"
    assert cases.case_ids == ["b"]
    cases.metric.value, cases.search.value = "", "退货"
    assert cases.case_ids == ["a"]


def test_paging_reaches_every_case_once_and_a_filter_starts_over():
    ids = [f"case-{n}" for n in range(25)]
    widget = evalnb.compare(stored_run("a", dict.fromkeys(ids, 1)), stored_run("b", dict.fromkeys(ids, 0))).explore()
    seen = in_view(widget)
    assert widget.cases.previous.disabled
    while not widget.cases.next.disabled:
        widget.cases.next.click()
        seen += in_view(widget)
    assert seen == ids
    widget.cases.search.value = "case-1"
    assert (widget.cases.page.value, widget.cases.page.max, in_view(widget)[0]) == (1, 2, "case-1")
    widget.cases.page.value = 99
    assert in_view(widget) == ["case-19"]


def test_picking_another_run_shows_its_own_diagnosis_and_keeps_the_filters(chef):
    chef.cases.category.value = "chat"
    choose(chef.cases.diagnosis, "Same new text")
    choose(chef.candidates[0], "cheaper-model")
    assert "new refusal" in text_of(chef.overview)
    assert "minestrone" not in chef.overview.value + chef.cases.rows.value
    assert in_view(chef) == ["off_topic", "greeting"]


def test_runs_can_be_added_and_taken_away(chef):
    choose(chef.candidates[1], "cheaper-model")
    assert [run.name for run in chef.shown.runs] == ["baseline", "chef-prompt", "cheaper-model"]
    choose(chef.cases.diagnosis, "cheaper-model: New refusal")
    assert in_view(chef) == ["off_topic"]
    choose(chef.candidates[1], "None")
    choose(chef.baseline, "None")
    assert (chef.shown.name, len(chef.candidates)) == ("chef-prompt", 1)


def test_runs_that_cannot_be_compared_say_why_and_show_no_stale_numbers(runs):
    stored_run("other-judge", {"greeting": 1}, metric="response_quality", scale=(1, 5))
    widget = evalnb.compare(*runs[:2]).explore()
    choose(widget.candidates[0], "other-judge")
    assert "evalnb grade" in text_of(widget.message)
    assert widget.children[-1].layout.display == "none"
    choose(widget.candidates[0], "chef-prompt")
    assert (widget.message.value, widget.children[-1].layout.display) == ("", None)


def test_runs_of_one_name_can_be_told_apart():
    made = [stored_run("same", {"a": value}) for value in (1, 0, 0.5)]
    widget = evalnb.compare(*made[:2]).explore()
    assert len(dict(widget.candidates[0].options)) == 3


def test_by_default_the_latest_run_meets_its_baseline(runs):
    assert [run.name for run in evalnb.explore().shown.runs] == ["baseline", "cheaper-model"]
    assert [run.name for run in evalnb.explore("baseline", "chef-prompt").shown.runs] == ["baseline", "chef-prompt"]
    assert evalnb.explore("chef-prompt").shown.name == "chef-prompt"


def test_a_rejection_and_its_note_show_in_the_experiment_list(chef):
    chef.decision.note.value = "Talks <b>food</b> 太多"
    chef.decision.reject.click()
    [row] = [row for row in evalnb.list_runs().rows() if row["name"] == "chef-prompt"]
    assert (row["decision"], row["note"]) == ("rejected", "Talks <b>food</b> 太多")
    assert "Talks <b>food</b> 太多" in command("list").stdout
    assert "Talks <b>food</b> 太多" in text_of(chef.overview)


def test_a_first_run_can_be_kept_as_the_baseline():
    run = weather_run("baseline")
    decision = evalnb.explore(evalnb.gate(run, rules=RULES)).decision
    decision.note.value = "Good enough to defend"
    decision.keep.click()
    assert evalnb.load_run("baseline").record.note == "Good enough to defend"
    decision.keep.click()
    decision.reject.click()
    assert (len(promotions()), evalnb.load_run(run.id).record.decision) == (1, "kept")


def test_keeping_a_blocked_run_takes_a_second_press_and_a_reason(runs):
    decision = evalnb.explore(evalnb.gate(runs[1], baseline=runs[0], rules=RULES)).decision
    decision.note.value = "Typed before the warning"
    decision.keep.click()
    assert "blocked by the gate" in text_of(decision.message)
    decision.note.value = " "
    decision.keep.click()
    assert len(promotions()) == 1
    decision.note.value = "We are a restaurant now"
    decision.keep.click()
    assert (promotions()[-1].name, promotions()[-1].override) == ("chef-prompt", "We are a restaurant now")


def test_a_decision_is_on_the_chosen_one_of_several_runs(runs):
    decision = evalnb.compare(*runs).explore().decision
    choose(decision.run, "cheaper-model")
    decision.reject.click()
    assert [run.name for run in evalnb.list_runs() if run.record.decision == "rejected"] == ["cheaper-model"]


def test_a_failing_case_is_added_to_a_dataset_once(chef):
    chef.collector.reference.value = "It is foggy."
    chef.collector.add.click()
    chef.collector.add.click()
    assert "sf_weather" in text_of(chef.collector.message)
    assert "ev-warn" in chef.collector.message.value
    [case] = evalnb.load_cases("datasets/regressions.yaml")
    assert (case.id, case.reference, case.expected_tools[0].name) == ("sf_weather", "It is foggy.", "get_weather")


def test_an_expected_answer_does_not_pass_to_another_case(chef):
    chef.collector.reference.value = "It is foggy."
    chef.cases.category.value = "chat"
    assert (chef.collector.case.value, chef.collector.reference.value) == ("off_topic", "")


def test_a_chinese_project_gets_a_chinese_widget(runs, project):
    (project / "evalnb.yaml").write_text("language: zh\n", encoding="utf-8")
    widget = evalnb.compare(runs[0], runs[2]).explore()
    choose(widget.cases.diagnosis, "新出现的拒答")
    assert (widget.cases.count.value, widget.decision.keep.description) == ("4 个用例中的 1 个", "设为基线")
