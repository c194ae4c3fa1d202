"""A pipeline's outcome as JUnit XML: a test for the verdict, for each rule and for each case."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalnb.analysis.verdicts import Rule
from evalnb.gating.outcome import Outcome, SuiteOutcome
from evalnb.gating.verdict import Verdict
from evalnb.project.language import said, speaking
from evalnb.views.comment import conclusions
from evalnb.views.failing import FailingCases
from evalnb.views.tables import one_line

_ELEMENTS = {"block": "failure", "undecided": "error", "skipped": "skipped"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


@speaking()
def junit_xml(outcome: Outcome) -> str:
    """A block is a failure and an undecided verdict an error. A warning passes, with its text as output."""
    name = f"evalnb {outcome.pipeline}"
    root = Element("testsuites", name=name)
    if cause := outcome.problem or outcome.skipped:
        job = SubElement(root, "testsuite", name=name, time="0")
        _add_test(job, "evalnb", outcome.pipeline, "undecided" if outcome.problem else "skipped", [said(cause)])
    for found in outcome.suites:
        started, seconds = f"{outcome.started:%Y-%m-%dT%H:%M:%S}", f"{found.seconds:.3f}"
        suite = SubElement(root, "testsuite", name=one_line(found.suite), timestamp=started, time=seconds)
        _add_test(suite, f"evalnb.{found.suite}", "verdict", found.status, conclusions(found))
        if found.verdict:
            _add_rules_and_cases(suite, found, found.verdict)
    for element in (root, *root):
        element.attrib |= {count: str(len(list(element.iter(tag)))) for count, tag in _COUNTS.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_rules_and_cases(suite: Element, found: SuiteOutcome, verdict: Verdict) -> None:
    for result in verdict.results:
        status = "skipped" if found.first_baseline and result.status == "undecided" else result.status
        lines = [said(result.sentence), result.rule.reason or ""]
        _add_test(suite, f"evalnb.{found.suite}.rules", _rule_name(result.rule), status, lines)
    failing = {case[0].case_id: case for case in FailingCases(verdict).first()}
    for case_id in verdict.run.keys:
        fails = failing.get(case_id, [])
        lines = [f"{each.metric} {each.score}: {each.evidence}" for each in fails]
        _add_test(suite, f"evalnb.{found.suite}.cases", case_id, fails[0].status if fails else "pass", lines)


def _rule_name(rule: Rule) -> str:
    return " ".join(filter(None, [rule.metric, rule.category and f"[{rule.category}]", rule.kind, f"{rule.limit:g}"]))


def _add_test(suite: Element, group: str, name: str, status: str, lines: Iterable[str]) -> None:
    test = SubElement(suite, "testcase", classname=one_line(group), name=one_line(name))
    said_of_it = [one_line(line, 2000) for line in lines if line]
    if status in _ELEMENTS:
        SubElement(test, _ELEMENTS[status], message=said_of_it[0]).text = "\n".join(said_of_it)
    elif said_of_it:
        SubElement(test, "system-out").text = "\n".join(said_of_it)
