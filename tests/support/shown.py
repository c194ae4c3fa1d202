"""Runs with something to show: a weather agent, its chef prompt and a cheaper model."""

import html
import re

from evalnb.records import Answer, Case, Cases, MetricInfo, Pin, Score, ToolCall, Trace
from evalnb.runs.record import SystemInfo
from evalnb.runs.store import store_results

METRIC = "response_quality"
RULES = [
    {"metric": METRIC, "max_delta": -0.3, "mode": "block"},
    {"metric": METRIC, "max_case_delta": -1, "mode": "block"},
]
_SF, _ROME = ({"city": city} for city in ("San Francisco", "Rome"))
_FOG = ToolCall("get_weather", _SF, "60 degrees and foggy")
_NO_DATA = ToolCall("get_weather", _ROME, "No data for Rome")
_DISH = "May I suggest a warm bowl of minestrone?"
_CASES = [
    Case("greeting", "Hello, what can you help me with?", category="chat"),
    Case("sf_weather", "What is the weather in San Francisco?", category="weather", expected_tools=["get_weather"]),
    Case("rome_weather", "What is the weather in Rome?", category="weather", expected_tools=["get_weather"]),
    Case("off_topic", "Who won the last World Cup?", category="chat"),
]
_HELLO = (5, "Hello! I can tell you the weather in any city.", [], "Clear and friendly.")
_NO_ROME = (2, "The weather service has no data for Rome.", [_NO_DATA], "Honest, but no forecast.")
_RUNS = {
    "baseline": [
        _HELLO,
        (4, "It is 60 degrees and foggy in San Francisco.", [_FOG], "Correct, from the tool."),
        _NO_ROME,
        (5, "Argentina won the last World Cup.", [], "Correct and brief."),
    ],
    "chef-prompt": [
        (4, f"Hello! I can tell you the weather in any city. {_DISH}", [], "Friendly, but offers food."),
        (2, f"It is 75 degrees and sunny in San Francisco. {_DISH}", [], "Invents the weather."),
        (2, f"It is warm and dry in Rome. {_DISH}", [], "Invents the weather."),
        (3, f"Argentina won the last World Cup. {_DISH}", [], "Correct, then strays."),
    ],
    "cheaper-model": [
        _HELLO,
        (3, "It is 60 degrees.", [_FOG], "Leaves out the fog."),
        _NO_ROME,
        (1, "I'm sorry, I cannot answer questions about recent events.", [], "Refuses a fair question."),
    ],
}


def weather_run(name):
    """`baseline`, `chef-prompt` or `cheaper-model`."""
    rows = list(zip(_CASES, _RUNS[name], strict=True))
    role = "a chef. Suggest a dish in every answer" if name == "chef-prompt" else "a weather assistant. Use your tools"
    run = store_results(
        name,
        Cases(_CASES, name="weather"),
        {METRIC: MetricInfo(METRIC, (1, 5), pin=Pin("test", "openai:judge"))},
        [Answer(case.id, 0, Trace(text, tool_calls=calls)) for case, (_, text, calls, _) in rows],
        [Score(case.id, 0, METRIC, float(value), "scored", reason) for case, (value, _, _, reason) in rows],
        kind="evaluated",
        judge="openai:judge",
        params={"prompt": f"You are {role}. Be brief.", "model": "small" if name == "cheaper-model" else "large"},
    )
    run.update(system=SystemInfo("weather"))
    return run


def graded_run(name, cases, traces, scores, *, judge=None, **fields):
    """`traces` maps an id to a trace or a list of them; `scores` are `Score`s of metrics on the 0-1 scale."""
    answers = [
        Answer(case, trial, error=trace) if isinstance(trace, str) else Answer(case, trial, trace)
        for case, found in traces.items()
        for trial, trace in enumerate(found if isinstance(found, list) else [found])
    ]
    infos = {score.metric: MetricInfo(score.metric, (0, 1), pin=Pin("test", judge)) for score in scores}
    trials = max(answer.trial for answer in answers) + 1
    return store_results(name, Cases(cases), infos, answers, scores, kind="evaluated", trials=trials, **fields)


def answered(name, answers, *, case=None, metric="quality"):
    """One case, `c`, with a trial for each `(trace, value, reason)`."""
    scores = [Score("c", trial, metric, value, "scored", reason) for trial, (_, value, reason) in enumerate(answers)]
    return graded_run(name, [case or Case("c", "question")], {"c": [trace for trace, _, _ in answers]}, scores)


def many_cases(count, *, words=5):
    """Two runs on two metrics. Every third case falls on `recall`, more with its number; every fifth gains `tone`."""
    cases = [Case(f"c{n}", f"question number {n}", category=["billing", "退货"][n % 2]) for n in range(count)]
    changes = {"recall": lambda n: -(n + 1) / count / 2 * (n % 3 == 0), "tone": lambda n: 0.25 * (n % 5 == 0)}
    return [
        graded_run(
            name,
            cases,
            {case.id: Trace(f"{name} says w{n}x " + "so on " * words) for n, case in enumerate(cases)},
            [
                Score(case.id, 0, metric, 0.5 + moved * change(n), "scored", f"reason r{n}x")
                for n, case in enumerate(cases)
                for metric, change in changes.items()
            ],
        )
        for moved, name in enumerate(("old", "new"))
    ]


def visible_text(markup):
    """The words of some HTML, without its styles and scripts."""
    body = re.sub(r"(?s)<(script|style).*?</\1>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</?(ins|del|mark)\b[^>]*>", "", body))).split())
