"""Kill a run at random moments, resume it each time, and count what was lost, stored twice or paid for twice.

python benchmarks/kills.py [--kills 50]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.server import ScriptedServer, default_handler

CASES, AT_ONCE = 3000, 16
PROGRAM = f"""
import sys, evalnb
url = sys.argv[1]
evalnb.evaluate(
    evalnb.Model("openai:agent", base_url=url),
    [evalnb.Case(f"c{{n}}", f"question {{n}}") for n in range({CASES})],
    metrics=["response_quality"],
    judge=evalnb.Judge("openai:judge", base_url=url),
    concurrency={AT_ONCE},
)
"""
JOURNALS = ("traces.jsonl", "scores.jsonl", "measures.jsonl")


def whole_lines(project: Path) -> Counter[tuple[str, bytes]]:
    paths = [path for name in JOURNALS for path in project.glob(f"experiments/*/{name}")]
    return Counter((path.name, line) for path in paths for line in path.read_bytes().split(b"\n")[:-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    kills, chance = parser.parse_args().kills, random.Random(0)

    def slow(request: dict[str, object]) -> str:
        time.sleep(random.uniform(0.01, 0.09))
        return default_handler(request)

    with tempfile.TemporaryDirectory() as folder, ScriptedServer(slow) as server:
        project, command = Path(folder), [sys.executable, "-c", PROGRAM, server.url]
        finished: Counter[tuple[str, bytes]] = Counter()
        unstored, most_repeated, mid_run = 0, 0, 0
        for _ in range(kills):
            process, before = subprocess.Popen(command, cwd=project), len(server.requests)
            if chance.random() < 0.2:  # while it starts, makes its folder or reads what is there
                time.sleep(chance.uniform(0, 0.8))
            else:
                while len(server.requests) == before and process.poll() is None:
                    time.sleep(0.001)
                time.sleep(chance.uniform(0, 0.4))
            process.kill()
            if process.wait() >= 0:
                sys.exit(f"The run ended by itself, with {process.returncode}, before its kill.")
            time.sleep(0.1)
            mid_run += len(server.requests) > before
            stored = whole_lines(project)
            finished |= stored
            calls_stored = sum(count for (name, _), count in stored.items() if name != "measures.jsonl")
            most_repeated = max(most_repeated, len(server.requests) - calls_stored - unstored)
            unstored = len(server.requests) - calls_stored
        subprocess.run(command, cwd=project, check=True)
        final = whole_lines(project)
        rows = [(name, json.loads(line)) for name, line in final.elements()]
        keys = Counter((name, row["case_id"], row["trial"], row.get("metric")) for name, row in rows)
        print(f"{kills} kills, {mid_run} of them among calls; {len(list(project.glob('experiments/*/run.json')))} run")
        print(f"scored: {sum(name == 'scores.jsonl' and row['status'] == 'scored' for name, row in rows)} of {CASES}")
        print(f"finished records lost: {len(finished - final)}; records stored twice: {keys.total() - len(keys)}")
        print(f"calls repeated: {len(server.requests) - 2 * CASES}; most after one kill: {most_repeated} of {AT_ONCE}")


if __name__ == "__main__":
    main()
