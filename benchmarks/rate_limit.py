"""A run under a rate limit and faults, with default settings; then a dead judge and a wrong key.

    python benchmarks/rate_limit.py MOCK_LLM_PY [--cases 1000]

The mock server takes 500 ms a reply and admits 50 requests a second. 5% of its replies are 500s and 5% garbage.
The least time is the requests that it admitted, retries included, over the limit.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import evalnb

RATE = 50
FAULTS = [f"--rate-limit={RATE}", "--latency-ms=500", "--fail-rate=0.05", "--garbage-rate=0.05"]
RUBRIC = evalnb.metrics.rubric("rubric", "The answer states the refund window.")


@contextlib.contextmanager
def mock_server(script: Path) -> Iterator[str]:
    with subprocess.Popen([sys.executable, script, "--port=0", *FAULTS], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


class WrongKey(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(401)
        self.end_headers()
        self.wfile.write(b'{"error": {"message": "Incorrect API key provided.", "code": "invalid_api_key"}}')

    def log_message(self, *args: object) -> None:
        pass


def limited_run(url: str, count: int) -> evalnb.Run:
    cases = [evalnb.Case(f"c{n}", f"Can I get a refund for order ORD-{n:05d}?") for n in range(count)]
    model, judge = evalnb.Model("openai:gpt-4o-mini", base_url=url), evalnb.Judge("openai:gpt-4o", base_url=url)
    started = time.perf_counter()
    run = evalnb.evaluate(model, cases, metrics=[RUBRIC], judge=judge, progress=False)
    seconds = time.perf_counter() - started
    with build_opener(ProxyHandler({})).open(url.removesuffix("/v1") + "/stats") as response:
        stats = Counter(json.load(response))
    admitted = stats["requests"] - stats["status_429"]
    print(f"outcomes: {dict(Counter(score.status for score in run.scores))}")
    print(f"{admitted} requests admitted and {stats['status_429']} refused")
    print(f"{seconds:.1f} s, {seconds / (admitted / RATE):.2f} times the least time of {admitted / RATE:.1f} s")
    return run


def regrade(label: str, run: evalnb.Run, judge_url: str) -> None:
    environment = os.environ | {"OPENAI_BASE_URL": judge_url}
    command = [sys.executable, "-m", "evalnb", "grade", run.id, "--judge", "openai:gpt-4.1"]
    started = time.perf_counter()
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    print(f"{label}: exit {ended.returncode} after {time.perf_counter() - started:.1f} s\n  {ended.stderr.strip()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mock", type=Path)
    parser.add_argument("--cases", type=int, default=1000)
    given = parser.parse_args()
    script = given.mock.resolve()
    os.environ["OPENAI_API_KEY"] = "mock"
    with tempfile.TemporaryDirectory() as project, contextlib.chdir(project):
        with mock_server(script) as url:
            run = limited_run(url, given.cases)
        regrade("dead judge", run, url)
        with ThreadingHTTPServer(("127.0.0.1", 0), WrongKey) as refusing:
            threading.Thread(target=refusing.serve_forever, daemon=True).start()
            regrade("wrong key", run, f"http://127.0.0.1:{refusing.server_port}/v1")
            refusing.shutdown()


if __name__ == "__main__":
    main()
