import re
from xml.etree import ElementTree

import mistune
import pytest
from support.runs import stored_run

from evalnb import Trace, gate
from evalnb.ci.github import Thread
from evalnb.gating.outcome import Outcome, SuiteOutcome
from evalnb.project.language import speaking
from evalnb.records.wording import Text
from evalnb.views import comment
from evalnb.views.junit import junit_xml
from evalnb.views.markdown import document
from evalnb.views.terminal import verdict_text

RULES = [{"metric": "quality", "max_delta": -0.05, "reason": "Customers notice."}]
UNRULY = "@octocat #12 | a\n\n![x](http://127.0.0.1/x.png) <img src=x> </script> <b> `x` ``` **[y](z)** <!-- \x00\x1b"


def outcome_of(before, after, rules=RULES, **fields):
    verdict = gate(after, baseline=before, rules=rules)
    return Outcome(pipeline="fast", suites=[SuiteOutcome(suite="fast", verdict=verdict, runs=[after], **fields)])


def scored(before, after, rules=RULES, **fields):
    return outcome_of(stored_run("base", before), stored_run("new", after), rules, **fields)


def text_of(outcome):
    return comment.markdown(outcome, "out")


@pytest.mark.parametrize(
    ("after", "mode", "row"),
    [
        (0.9, "block", "| quality | 0.90 | 0.80 | ▲ +0.10 | ✅ improved |"),
        (0.75, "block", "| quality | 0.75 | 0.80 | ▼ -0.05 | ✅ within range |"),
        (0.5, "warn", "| quality | 0.50 | 0.80 | ▼ -0.30 | ⚠️ warning |"),
        (0.5, "block", "| quality | 0.50 | 0.80 | ▼ -0.30 | ⛔ blocked |"),
    ],
)
def test_a_metric_has_a_row_with_its_status(after, mode, row):
    text = text_of(scored({"a": 0.8}, {"a": after}, [RULES[0] | {"mode": mode}]))
    assert row in text
    assert ("Customers notice." in text) == ("Failing cases" in text) == (after == 0.5)


def test_errors_show_as_a_count_and_never_as_a_pass():
    text = text_of(scored({"a": 1, "b": 1}, {"a": 1, "b": "system_error"}))
    assert "| quality | 1.00 (1 of 2) | 1.00 | 0.00 | ❓ undecided |" in text and "RuntimeError: down" in text


def test_a_flaky_cases_evidence_is_that_of_a_trial_that_failed():
    after = stored_run("new", {"a": [1, 1, 1, 0, 1]})
    scores = after.folder / "scores.jsonl"
    scores.write_text(scores.read_text().replace('"value":0,', '"value":0,"reason":"It is invented.",'))
    assert "It is invented." in text_of(outcome_of(stored_run("base", {"a": [1] * 5}), after))


def test_lower_latency_is_an_improvement():
    before, after = (stored_run("run", {"a": 1}, traces={"a": Trace("Yes.", latency=s)}) for s in (2, 1))
    assert "| p95 latency | 1.00 s | 2.00 s | ▲ -1.00 s | ✅ improved |" in text_of(outcome_of(before, after))


def test_the_comment_the_report_and_the_terminal_have_the_same_numbers():
    outcome = scored({"a": 0.9137, "b": 0.7, "c": 1}, {"a": 0.3, "b": 0.6551, "c": 1})
    verdict = outcome.suites[0].verdict
    for text in (text_of(outcome), document(verdict), verdict_text(verdict)):
        row = next(line for line in text.splitlines() if line.lstrip("| ").startswith("quality") and "▼" in line)
        assert {"0.871", "0.652", "-0.220"} <= set(re.findall(r"-?\d\.\d+", row))


def test_models_and_users_text_mentions_nobody_loads_nothing_and_breaks_no_table():
    before = stored_run("base", {UNRULY: 1, "b": 1}, metric="a|b")
    after = stored_run(UNRULY, {UNRULY: 0, "b": 0}, metric="a|b", traces=dict.fromkeys([UNRULY, "b"], Trace(UNRULY)))
    rules = [{"metric": "a|b", "max_case_delta": -0.1, "reason": UNRULY}]
    outcome = outcome_of(before, after, rules, problem=Text(UNRULY, ""), remarks=[Text(UNRULY, "")])
    page = mistune.create_markdown(escape=False, plugins=["table", "url", "strikethrough"])(text_of(outcome))
    tree = ElementTree.fromstring(f"<div>{page}</div>")
    assert not {each.tag for each in tree.iter()} & {"a", "img", "b", "script", "pre"}
    assert [[len(row) for row in table.iter("tr")] for table in tree.iter("table")] == [[5, 5], [4, 4, 4]]
    assert "octocat" in page and not re.search(r"@\w|#\d|<!--", page)
    assert "octocat" in ElementTree.fromstring(junit_xml(outcome)).find(".//failure").text


def test_an_alert_names_the_change_but_quotes_no_answer():
    before, after = (
        stored_run("run", dict.fromkeys("abcd", value), traces=dict.fromkeys("abcd", Trace(answer)))
        for value, answer in ((1, "Thirty days."), (0, "Thirty days. Ask Mr Private about it."))
    )
    outcome = outcome_of(before, after)
    assert "Mr Private" in text_of(outcome)
    assert "Mr Private" not in comment.plain_text(outcome) and "new text" in comment.plain_text(outcome)


def test_five_thousand_regressed_cases_show_the_worst_few_and_a_count(hub):
    cases = [f"case-{n}" for n in range(5000)]
    outcome = scored(dict.fromkeys(cases, 1), dict.fromkeys(cases, 0.5) | {"case-4321": 0})
    text = text_of(outcome)
    assert re.findall(r"^\| (case-\d+)", text, re.M)[:2] == ["case-4321", "case-0"]
    assert "and 4,992 more" in text and len(text) < 5000
    assert ElementTree.fromstring(junit_xml(outcome)).get("failures") == "5002"


def test_the_longest_outcome_still_fits_a_comment_and_keeps_its_link(hub):
    outcome = scored({"a": 1}, {"a": 0}, remarks=[Text(f"{n}{'&' * 9000}", "") for n in range(40)])
    outcome.suites, outcome.link = outcome.suites * 9, f"{hub.url}/runs/1"
    Thread(1).put("<!-- evalnb -->", text_of(outcome))
    assert hub.comments_on(1)[0].endswith("/runs/1)\n")


def test_a_chinese_comment_has_no_english_but_names():
    outcome = scored({"a": 1, "b": 1}, {"a": 0, "b": 1}, [RULES[0] | {"reason": "顾客会察觉。"}])
    with speaking("zh"):
        text = text_of(outcome) + comment.plain_text(outcome)
    assert "已拦截" in text and "顾客会察觉。" in text
    assert set(re.findall("[A-Za-z]{2,}", text)) <= {
        "evalnb",
        "question",
        "fast",
        "quality",
        "UTC",
        "out",
        "base",
        "new",
        "system",
    }


@pytest.mark.parametrize(
    ("after", "mode", "failures", "errors"),
    [(1, "block", "0", "0"), (0, "warn", "0", "0"), (0, "block", "3", "0"), ("judge_error", "block", "0", "3")],
)
def test_junit_fails_exactly_where_the_exit_code_does(after, mode, failures, errors):
    root = ElementTree.fromstring(
        junit_xml(scored({"a": 1, "b": 1}, {"a": after, "b": 1}, [RULES[0] | {"mode": mode}]))
    )
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["4", failures, errors]


def test_junit_of_a_broken_job_has_an_error():
    root = ElementTree.fromstring(junit_xml(Outcome(pipeline="full", problem=Text("No key.", ""))))
    assert root.find(".//error").get("message") == "No key."


def test_the_comment_is_found_behind_many_others_and_a_persons_copy_is_left_alone(hub):
    marker, person = "<!-- evalnb fast -->", {"login": "someone", "type": "User"}
    for body in [f"{marker}\nquoted", *["chat"] * 150]:
        hub.add_comment(1, body, person)
    for text in ("first", "second"):
        Thread(1).put(marker, text)
    assert [body for body in hub.comments_on(1) if body != "chat"] == [f"{marker}\nquoted", f"{marker}\nsecond"]


def test_a_failing_case_shows_its_question():
    assert "| 7 (question 7) |" in text_of(scored({"7": 1}, {"7": 0})).replace("\\", "")


@pytest.mark.parametrize("kind", ["regraded", "evaluated"])
def test_cases_that_moved_against_a_regraded_baseline_are_said_to_share_a_judge(kind):
    before = stored_run("base", dict(zip("abcde", (0.3, 0.3, 0.1, 0.1, 0.1), strict=True)), kind=kind)
    outcome = outcome_of(
        before, stored_run("new", dict.fromkeys("abcde", 0.17)), [{"metric": "quality", "threshold": 0.7}]
    )
    for text in (text_of(outcome), comment.plain_text(outcome)):
        assert ("Both runs were graded by today" in text.partition("2 cases got worse")[0]) == (kind == "regraded")
        assert "2 cases got worse" in text
