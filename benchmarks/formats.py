"""Read other tools' public files, and check what comes out against the facts in their manifest.

python benchmarks/formats.py FOLDER    # the folder that holds MANIFEST.json
"""

import argparse
import json
import math
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import evalnb
from evalnb.formats.traces import load_traces
from evalnb.runs.importing import import_runs

Fact = tuple[str, Any, Any]
"""What is checked, the manifest's value, and evalnb's."""


def case_facts(cases: evalnb.Cases, facts: dict[str, Any]) -> Iterator[Fact]:
    first = cases[0]
    asked = [*(turn["content"] for turn in first.history if turn["role"] == "user"), first.input]
    yield "cases", facts["num_cases"], len(cases)
    yield "first input", facts["first_case_input"], asked[0]
    # deepeval's default names are positions, which evalnb replaces by ids from the content.
    if facts["first_case_id"] not in (None, "test_case_0"):
        yield "first id", str(facts["first_case_id"]), first.id
    if "first_case_last_user_input" in facts:
        yield "last input", facts["first_case_last_user_input"], first.input
        yield "user turns", facts["first_case_user_turns"], len(asked)


def turn_facts(path: Path, facts: dict[str, Any]) -> Iterator[Fact]:
    turns = evalnb.load_cases(path, each_turn=True)
    yield "turns", facts.get("turns_total") or facts["graded_turns_total"], len(turns)
    if "expected_tool_calls_total" in facts:
        yield "expected calls", facts["expected_tool_calls_total"], sum(len(c.expected_tools or ()) for c in turns)


def result_facts(path: Path, facts: dict[str, Any]) -> Iterator[Fact]:
    runs = import_runs(path)
    yield from case_facts(runs[0].cases, facts)
    scores = [score for run in runs for score in run.scores]
    for metric, expected in facts["metrics"].items():
        values = [score.value for score in scores if score.metric.lower() == metric.lower()]
        present = [value for value in values if value is not None]
        yield f"{metric} scored", expected["valid"], len(present)
        yield f"{metric} missing", expected["missing"], len(values) - len(present)
        yield f"{metric} mean", expected["mean"], sum(present) / max(len(present), 1)
    by_case = {(score.case_id, score.metric): score.value for score in scores}
    for case_id, expected in facts.get("scores_by_case", {}).items():
        yield case_id, expected, {metric: by_case.get((case_id, metric), "absent") for metric in expected}
    for position, expected in facts.get("score_by_prompt_index", {}).items():
        yield f"variant {position}", expected["mean"], runs[int(position)].summary_of("score").mean


def file_facts(path: Path, kind: str, facts: dict[str, Any]) -> Iterator[Fact]:
    if kind == "results":
        yield from result_facts(path, facts)
        return
    yield from case_facts(evalnb.load_cases(path), facts)
    if {"turns_total", "graded_turns_total"} & facts.keys():
        yield from turn_facts(path, facts)
    elif kind == "traces":
        cases, answers = load_traces(path)
        yield from case_facts(cases, facts)
        yield "calls", facts["tool_calls_total"], sum(len(each.trace.tool_calls) for each in answers if each.trace)


def agrees(expected: Any, found: Any) -> bool:
    return math.isclose(expected, found) if isinstance(expected, float) else bool(expected == found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    listed = json.loads((folder / "MANIFEST.json").read_text(encoding="utf-8"))["files"]
    entries = [entry for entry in listed if entry["kind"] != "config"]
    right = 0
    with tempfile.TemporaryDirectory() as project, chdir(project), warnings.catch_warnings(action="ignore"):
        for entry in entries:
            try:
                checked = list(file_facts(folder / entry["file"], entry["kind"], entry["facts"]))
                wrong = [f"{name}: {got!r}, not {want!r}" for name, want, got in checked if not agrees(want, got)]
            except evalnb.EvalnbError as error:
                checked, wrong = [], [str(error)]
            right += not wrong
            print(f"{entry['file']:50} {'; '.join(wrong) or f'{len(checked)} facts agree'}")
    print(f"{right} of {len(entries)} files agree with the manifest.")
    return int(right < len(entries))


if __name__ == "__main__":
    raise SystemExit(main())
