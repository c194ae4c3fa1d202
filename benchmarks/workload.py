"""One step of the work that speed.py times, through the Python interface.

    workload.py STEP CASES

Each case has about 2 KB of English and Chinese text, and five metrics. The candidate is worse on a tenth of them.
Prints the seconds of the step itself, without start-up and the making of its input.
"""

import json
import random
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import evalnb

METRICS = [f"quality_{n}" for n in range(5)]
RULES = [{"metric": name, "max_delta": -0.01, "mode": "block"} for name in METRICS]
RULES.append({"metric": METRICS[0], "max_case_delta": -0.3, "mode": "block"})

_chance = random.Random(0)
_WORDS = ["".join(_chance.choices("etaoinshrdlu", k=_chance.randint(2, 9))) for _ in range(3000)]
_WORDS += ["".join(chr(0x4E00 + _chance.randrange(2000)) for _ in range(2)) for _ in range(300)]


def text(seed: str, words: int) -> str:
    return " ".join(random.Random(seed).choices(_WORDS, k=words)) + "."


def case(n: int) -> evalnb.Case:
    return evalnb.Case(f"c{n}", text(f"q{n}", 40), text(f"r{n}", 40), category=f"kind {n % 8}")


def trace(case_id: str, worse: bool) -> evalnb.Trace:
    lapsed = worse and zlib.crc32(case_id.encode()) % 10 == 0
    contexts = [text(f"{case_id}{k}", 65) for k in range(1 if lapsed else 2)]
    return evalnb.Trace(text(f"a{case_id}", 50 if lapsed else 100), contexts)


def value(case_id: str, metric: str, answer: evalnb.Trace) -> float:
    return zlib.crc32((case_id + metric).encode()) % 50 / 100 + len(answer.contexts) / 4


def metric(name: str) -> object:
    async def grade(case: evalnb.Case, trace: evalnb.Trace) -> tuple[float, str]:
        return value(case.id, name, trace), "A reason of about the length that a judge gives for its score."

    return evalnb.metric(name=name)(grade)


def write_inputs(count: int) -> None:
    with (
        Path("cases.jsonl").open("w", encoding="utf-8") as cases,
        Path("results.jsonl").open("w", encoding="utf-8") as results,
    ):
        for each in map(case, range(count)):
            row = {"id": each.id, "input": each.input, "reference": each.reference, "category": each.category}
            answer = trace(each.id, worse=False)
            scores = {name: value(each.id, name, answer) for name in METRICS}
            print(json.dumps(row, ensure_ascii=False), file=cases)
            row |= {"output": answer.output, "contexts": answer.contexts, **scores}
            print(json.dumps(row, ensure_ascii=False), file=results)
    Path("rules.yaml").write_text(json.dumps({"gates": RULES}), encoding="utf-8")


def evaluation(name: str) -> Callable[[], object]:
    cases = evalnb.load_cases("cases.jsonl")

    async def system(case: evalnb.Case) -> evalnb.Trace:
        return trace(case.id, worse=name == "candidate")

    return lambda: evalnb.evaluate(system, cases, metrics=list(map(metric, METRICS)), name=name)


def comparison() -> object:
    return evalnb.compare(evalnb.load_run("base"), evalnb.load_run("candidate"))


STEPS: dict[str, Callable[[], Callable[[], object]]] = {
    "load_cases": lambda: lambda: evalnb.load_cases("cases.jsonl"),
    "evaluate": lambda: evaluation("base"),
    "evaluate_candidate": lambda: evaluation("candidate"),
    "load_run": lambda: lambda: evalnb.load_run("base").to_frame(),
    "compare": lambda: lambda: (lambda found: (found.summary(), found.to_frame()))(comparison()),
    "gate": lambda: lambda: evalnb.gate(evalnb.load_run("candidate"), baseline=evalnb.load_run("base"), rules=RULES),
    "report": lambda: lambda: comparison().save("report.html"),
    "import_run": lambda: lambda: evalnb.import_run("results.jsonl", name="imported"),
    "grade": lambda: lambda: evalnb.grade("base", metrics=["exact_match"]),
}

if __name__ == "__main__":
    if sys.argv[1] == "inputs":
        write_inputs(int(sys.argv[2]))
    else:
        step = STEPS[sys.argv[1]]()
        started = time.perf_counter()
        step()
        print(time.perf_counter() - started)
