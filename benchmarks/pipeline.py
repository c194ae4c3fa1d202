"""How long `evalnb ci fast` takes on the project that `evalnb init` lays out, with slow and noisy models.

    pipeline.py [SECONDS_A_CALL]

The system and the judge are a scripted server on loopback. The judge rejects a claim or passage at a rate that the
prompt sets: 5% on main, and more in the worse changes.
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.runs import command
from support.server import ScriptedServer, plainest
from support.team import Team, git

PROMPT = "examples/support/prompts/careful.txt"
CHANGES = {"harmless": "Be kind.", "20% rejected": "Be hasty.", "30%": "Be rash.", "60%": "Be wild."}
REJECTED = {"hasty": 0.2, "rash": 0.3, "wild": 0.6}

latency = float(sys.argv[1]) if sys.argv[1:] else 3.0
dice = random.Random(0)


def reply(request: dict) -> str:
    time.sleep(latency)
    said = str(request["messages"])
    word = next((word for word in REJECTED if f"e {word}." in said), "calm")
    if "response_format" not in request:
        return f"Returns are accepted within 30 days, to be {word}."
    schema = request["response_format"]["json_schema"]["schema"]
    ruling = plainest(schema)
    for name, part in schema["properties"].items():
        if part.get("type") == "array" and "verdict" in part["items"].get("properties", ()):
            good, bad, *_ = part["items"]["properties"]["verdict"]["enum"]
            rate = REJECTED.get(word, 0.05)
            ruling[name] = [each | {"verdict": bad if dice.random() < rate else good} for each in ruling[name]]
    return json.dumps(ruling)


def timed(label: str, pipeline: str, folder: Path, server: ScriptedServer) -> None:
    server.requests.clear()
    started, before = time.perf_counter(), os.times()
    done = command("ci", pipeline, cwd=folder, env={"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "sk-benchmark-1"})
    seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
    ending = done.stdout.partition("\n")[0].partition(": ")[2]
    summary = (folder / ".evalnb/ci" / pipeline / "summary.md").read_text("utf-8")
    faithfulness = summary.partition("| faithfulness | ")[2].partition(" ")[0]
    print(
        f"| {label} | {faithfulness} | {ending} | {len(server.requests):,} | {seconds:.0f} s | {cpu:.0f} s |",
        flush=True,
    )


with tempfile.TemporaryDirectory() as scratch, ScriptedServer(reply) as models:
    project = Path(scratch, "project")
    command("init", project)
    team = Team(Path(scratch), project, hub=None)
    print("| job | faithfulness | result | model calls | time | CPU |\n|---|---|---|---|---|---|")
    timed("`full`, first baselines", "full", project, models)
    timed("`nightly`, nothing changed", "nightly", project, models)
    for number, (name, sentence) in enumerate(CHANGES.items()):
        team.commit({PROMPT: f"{(project / PROMPT).read_text('utf-8')}{sentence}\n"}, branch=f"change-{number}")
        git(project, "switch", f"change-{number}")
        timed(f"`fast`, {name}", "fast", project, models)
        git(project, "switch", "main")
