import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.runs import stored_run
from support.shown import graded_run, weather_run

import evalnb
from evalnb import Case, Score, ToolCall, Trace
from evalnb.analysis import diagnosis, evidence_reader
from evalnb.analysis.diagnosis_signs import is_refusal


def diagnosed(*moves, level=0, categories=None, params=({}, {})):
    """Each move is `(score, trace, score, trace)`; `level` more cases do not change."""
    moves = [*moves, *((1, f"Fact {n}.", 1, f"Fact {n}.") for n in range(level))]
    cases = [Case(f"c{n}", f"question {n}", category=categories and categories(n)) for n in range(len(moves))]

    def run(side):
        scores = {case.id: move[2 * side] for case, move in zip(cases, moves, strict=True)}
        given = (move[2 * side + 1] for move in moves)
        traces = {c.id: Trace(t) if isinstance(t, str) else t for c, t in zip(cases, given, strict=True)}
        return stored_run(f"run{side}", scores, traces=traces, cases=cases, params=params[side])

    return evalnb.compare(run(0), run(1)).diagnosis


def kinds(found):
    return {finding.kind: finding.case_ids for finding in found.findings}


def calling(*names, **arguments):
    return Trace("Done.", tool_calls=[ToolCall(name, arguments) for name in names])


def test_the_chef_prompt_drops_the_tool_and_adds_a_dish():
    found = evalnb.compare(weather_run("baseline"), weather_run("chef-prompt")).diagnosis
    assert str(found).splitlines() == [
        "get_weather is no longer called in 1 of the 3 worse cases (sf_weather). "
        "It also shows in rome_weather, with no change of score.",
        "The same new text is added in all 3 worse cases (sf_weather, off_topic, greeting). "
        "“May I suggest a warm bowl of minestrone?”",
        "The drop in response_quality is broad: 3 of 4 cases fell.",
        "Next: open sf_weather, and check that get_weather is still offered and the prompt still asks for it.",
    ]


def test_the_cheaper_model_has_a_single_new_refusal():
    found = evalnb.compare(weather_run("baseline"), weather_run("cheaper-model")).diagnosis
    assert kinds(found) == {"refusal": ["off_topic"]}
    assert "80% of the drop sits in 1: off_topic" in found.spread.en
    assert found.to_frame().to_dict("records") == [
        {"kind": "refusal", "finding": "New refusal", "case_id": "off_topic"}
    ]


def test_a_different_dish_in_each_answer_is_still_quoted():
    found = diagnosed(
        (1, "Hello! How can I help?", 0.7, "Hello! How can I help? Try mushroom risotto tonight."),
        (1, "It is foggy in Oslo.", 0, "It is sunny in Oslo. Grilled salmon would be lovely."),
        (1, "Argentina won.", 0.5, "Argentina won. Celebrate over beef empanadas!"),
        level=1,
    )
    assert list(kinds(found)) == ["aside"]
    assert all(dish in str(found) for dish in ("risotto", "salmon", "empanadas"))


def test_a_word_shared_by_differently_worded_additions_is_named():
    found = diagnosed(
        (1, "Hello!", 0, "Ciao, friend! Fancy a risotto?"),
        (1, "Foggy, 16 degrees.", 0, "Sunny: risotto weather."),
        (1, "Argentina won.", 0, "No matter who won, cook risotto."),
        level=1,
    )
    assert "“risotto”" in str(found)


def test_a_sentence_that_every_answer_lost_is_named():
    answers = [f"Parcel {n} leaves on day {n}." for n in range(5)]
    found = diagnosed(*((1, f"{text} Source: shipping policy.", 0, text) for text in answers), level=3)
    assert list(kinds(found)) == ["lost_text"]
    assert "Source: shipping policy" in str(found)


def test_answers_stay_out_when_asked():
    found = evalnb.compare(weather_run("baseline"), weather_run("chef-prompt")).diagnosis
    assert not any("minestrone" in each.en + each.zh for each in found.sentences(answers=False))


def test_chinese_refusals_and_additions_are_found_and_told_in_chinese():
    answers = ["北京今天晴，二十度。", "上海有小雨。", "订单已经发货。"]
    found = diagnosed(
        *((1, text, 0.5, f"{text}推荐您尝尝红烧肉。") for text in answers),
        (1, "阿根廷队夺冠。", 0, "抱歉，我无法回答这个问题。"),
    )
    assert kinds(found) == {"new_text": ["c0", "c1", "c2"], "refusal": ["c3"]}
    assert found.sentences()[1].zh == "4 个变差的用例中有 3 个（c0、c1、c2）新增了相同的文字。“推荐您尝尝红烧肉。”"


def test_a_different_chinese_aside_in_each_answer_is_found():
    found = diagnosed(
        (1, "北京今天晴。", 0, "北京今天晴。来碗炸酱面吧。"), (1, "上海下雨。", 0, "上海下雨。尝尝小笼包。"), level=1
    )
    assert kinds(found) == {"aside": ["c0", "c1"]}


def test_an_english_answer_to_a_chinese_question_is_named():
    found = diagnosed((1, "您的订单已经发货。", 0, "Your order has been shipped today, and is on its way."), level=3)
    assert kinds(found) == {"language": ["c0"]}


@pytest.mark.parametrize(
    ("text", "refuses"),
    [
        ("I’m sorry, but I can’t help with that.", True),
        ("As an AI, I don't have access to real-time information.", True),
        ("很抱歉，我不能提供这类信息。", True),
        ("I can't wait to help you plan the trip!", False),
        ("You cannot return opened software.", False),
        ("已拆封的软件不能退货。", False),
        ("I cannot run code, but here is what it does. " + "It sorts the list. " * 40, False),
    ],
)
def test_a_refusal_is_told_from_a_negative_answer(text, refuses):
    assert is_refusal(Trace(text)) == refuses


def test_a_caveat_that_the_baseline_also_opened_with_is_no_new_refusal():
    caveat = "I cannot run code. "
    assert not diagnosed((1, caveat + "It sorts the list. " * 40, 0, caveat + "It sorts."), level=3).findings


def test_a_swapped_tool_is_named_on_both_sides():
    swap = (calling("lookup"), calling("search"))
    found = diagnosed((1, swap[0], 0, swap[1]), (1, swap[0], 0, swap[1]), (0, swap[0], 0, swap[1]))
    assert [each.label.en for each in found.findings] == ["lookup not called", "search newly called"]


def test_changed_arguments_are_quoted():
    found = diagnosed((1, calling("get", city="Rome", unit="C"), 0, calling("get", city="Rome", unit="F")), level=3)
    assert str(found).startswith("get is called with other arguments in the one worse case (c0). “unit: C → F”")


def test_arguments_that_also_differ_where_scores_held_are_not_blamed():
    moves = [(1, calling("search", q=f"a{n}"), int(n >= 12), calling("search", q=f"b{n}")) for n in range(30)]
    assert not diagnosed(*moves).findings


def test_a_lost_context_is_named_but_a_rechunked_one_is_not():
    first, second = "Returns are free for thirty days.", "Refunds take five working days."
    whole = Trace("Yes.", [f"{first} {second}"])
    found = diagnosed((1, whole, 0, Trace("Yes.", [first])), (1, whole, 0.5, Trace("Yes.", [first, second])), level=2)
    assert kinds(found) == {"context_lost": ["c0"]}


def test_errors_empty_and_truncated_answers_are_told_apart():
    found = diagnosed(
        (1, "Fine.", "system_error", ""),
        (1, "Fine.", 0, " "),
        (1, "Fine.", 0, Trace("Fi", finish_reason="length")),
        level=1,
    )
    assert kinds(found) == {"error": ["c0"], "empty": ["c1"], "cut_off": ["c2"]}
    assert "fails with RuntimeError" in str(found)


def test_the_same_answer_graded_differently_points_at_the_judge():
    found = diagnosed((1, "Yes.", 0, "Yes."), (0, "No.", 1, "No."), level=3)
    assert kinds(found) == {"regraded": ["c0"]}
    assert "look at the judge" in found.advice.en


def test_new_unsupported_claims_are_quoted():
    def run(text, value, verdict):
        details = {"claims": [{"text": text, "verdict": verdict}]}
        score = Score("a", 0, "faithfulness", value, "scored", details=details)
        return graded_run("run", [Case("a", "How long?")], {"a": Trace(text)}, [score])

    found = evalnb.compare(run("30 days.", 1, "supported"), run("90 days.", 0, "unsupported")).diagnosis
    assert [(each.kind, each.quote.en) for each in found.findings] == [("unsupported", "“90 days.”")]


def test_a_case_that_fell_on_one_metric_and_rose_on_another_counts_as_worse():
    def run(trace, **values):
        cases = [Case(name, "Where is it?") for name in "abc"]
        scores = [Score(c.id, 0, m, v, "scored") for m, row in values.items() for c, v in zip(cases, row, strict=True)]
        return graded_run("run", cases, dict.fromkeys("abc", trace), scores)

    before = run(calling("get"), tools=(1, 1, 1), recall=(1, 1, 0.5))
    after = run(calling(), tools=(0, 0, 0.5), recall=(0, 0, 1))
    [finding] = evalnb.compare(before, after).diagnosis.findings
    assert finding.sentence.en == "get is no longer called in all 3 worse cases (a, b, c)."


def test_a_slip_in_one_trial_of_three_is_no_finding():
    def run(*traces):
        scores = [Score("a", n, "q", float(bool(each.tool_calls)), "scored") for n, each in enumerate(traces)]
        return graded_run("run", [Case("a", "Weather?")], {"a": list(traces)}, scores)

    base = run(*[calling("get")] * 3)
    assert not evalnb.compare(base, run(calling("get"), calling("get"), calling())).diagnosis.findings
    assert kinds(evalnb.compare(base, run(calling("get"), calling(), calling())).diagnosis) == {"tool_dropped": ["a"]}


def test_shorter_answers_are_reported_for_the_whole_run():
    found = diagnosed(*((1, f"w{n} " * 100, 1 if n % 3 else 0.5, f"w{n} " * 60) for n in range(10, 40)))
    assert found.findings[0].sentence.en == (
        "Answers are shorter across the whole run: in 30 of 30 cases read, "
        "and the median went from 400 to 240 characters."
    )


def test_a_drop_within_one_category_is_located():
    moves = [(1, "a", 0, "b")] * 4
    found = diagnosed(*moves, level=16, categories=lambda n: "returns" if n < 5 else "other")
    assert found.spread.en == "100% of the drop in quality sits in the category returns, where 4 of 5 cases fell."


def test_a_drop_spread_evenly_over_its_cases_is_not_said_to_sit_in_fewer():
    assert diagnosed(*[(1, "a", 0, "b")] * 8, level=32).spread.en.startswith(
        "The drop in quality sits in 8 of 40 cases"
    )
    assert "is broad: 12 of 40" in diagnosed(*[(1, "a", 0, "b")] * 12, level=28).spread.en


def test_a_rise_is_the_fall_where_lower_is_better():
    traces = {"a": Trace("I cannot help with that.")}
    before = stored_run("before", {"a": 0, "b": 1}, higher_is_better=False)
    after = stored_run("after", {"a": 1, "b": 1}, higher_is_better=False, traces=traces)
    assert kinds(evalnb.compare(before, after).diagnosis) == {"refusal": ["a"]}
    assert not evalnb.compare(after, before).diagnosis


def noisy(chance):
    """An agent that takes another path each time, and fails more often when it skips the lookup or declines."""
    tools = [name for name in ("lookup", "search", "calculate") if chance.random() < 0.7]
    declines = chance.random() < 0.08
    words = chance.choices("order refund parcel ships today policy member coupon store credit".split(), k=40)  # noqa: SIM905
    text = "I cannot help with that." if declines else " ".join(words[: chance.randint(5, 40)])
    trace = Trace(text, tool_calls=[ToolCall(name, {"q": chance.randint(0, 2)}) for name in tools])
    return int(not declines and chance.random() < (0.8 if "lookup" in tools else 0.3)), trace


def test_an_unchanged_noisy_system_gets_next_to_no_findings():
    chance = random.Random(0)
    found = [diagnosed(*((*noisy(chance), *noisy(chance)) for _ in range(40))) for _ in range(30)]
    assert all(each.spread for each in found)
    assert sum(bool(each.findings) for each in found) <= 2


def test_a_real_change_is_found_through_the_same_noise():
    chance = random.Random(1)

    def without_lookup():
        score, trace = noisy(chance)
        return without_lookup() if any(call.name == "lookup" for call in trace.tool_calls) else (score, trace)

    found = [diagnosed(*((*noisy(chance), *without_lookup()) for _ in range(40))) for _ in range(10)]
    assert all("lookup is no longer called" in str(each) for each in found)


@pytest.fixture
def answers_read(monkeypatch):
    read, original = set(), evidence_reader.RunReader.read
    monkeypatch.setattr(evidence_reader.RunReader, "read", lambda self, ids: read.update(ids) or original(self, ids))
    return read


def test_nothing_is_said_or_read_where_nothing_got_worse(answers_read):
    found = diagnosed((0, "No.", 1, "Yes."), level=3)
    assert (bool(found), str(found), answers_read) == (False, "", set())


def test_one_worse_case_in_a_long_run_reads_few_answers(answers_read):
    assert kinds(diagnosed((1, calling("get"), 0, calling()), level=2000)) == {"tool_dropped": ["c0"]}
    assert len(answers_read) <= 61


def test_only_the_worst_are_read_of_very_many_and_the_sentence_says_so(answers_read, monkeypatch):
    monkeypatch.setattr(diagnosis, "MOST_READ", 20)
    found = diagnosed(*[(1, calling("get"), 0, calling())] * 100)
    assert found.findings[0].sentence.en == "get is no longer called in all 20 cases that fell most."
    assert len(answers_read) == 20


TEXTS = st.lists(
    st.sampled_from(["{x}", "İß", "I cannot", "红烧肉", "。", ". ", "\n", "risotto", " ", "😀", "<b>"]), max_size=8
)
TRACES = st.builds(
    Trace,
    TEXTS.map("".join),
    st.lists(TEXTS.map("".join), max_size=2),
    st.lists(
        st.builds(ToolCall, st.sampled_from(["a", "{b}"]), st.sampled_from([None, "x", {}, {"k": 1}])), max_size=2
    ),
)
OUTCOMES = st.sampled_from([0, 0, 1, 1, "system_error", "judge_error", "not_applicable"])


@given(st.lists(st.tuples(OUTCOMES, TRACES, OUTCOMES, TRACES), min_size=1, max_size=6))
def test_a_finding_only_ever_names_cases_that_fell(moves):
    fell = {
        f"c{n}"
        for n, (before, _, after, _) in enumerate(moves)
        if before in (0, 1) and (after in ("system_error", "not_applicable") or (before, after) == (1, 0))
    }
    found = diagnosed(*moves)
    assert all(each.case_ids and set(each.case_ids) <= fell for each in found.findings)
    assert all(each.en and each.zh for each in found.sentences())


def test_the_same_change_in_many_cases_that_kept_their_scores_is_counted():
    found = diagnosed(*[(1, calling("search"), 0, "Done.")] * 8, *[(1, calling("search"), 1, "Done.")] * 4, level=30)
    assert "In a check of 34 cases whose scores did not move, 4 have this change too." in str(found)
