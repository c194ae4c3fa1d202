"""A team on a loopback GitHub: a remote that protects main, the comments API, chat webhooks and throwaway runners."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import yaml

TOKEN = "ghs_loopback0123456789"
HOOK = """#!/bin/sh
while read old new ref; do
  [ -n "$MAINTAINER" ] && continue
  [ "$ref" = refs/heads/main ] && { echo "main is protected"; exit 1; }
  [ "$JOB_CONTENTS" = read ] && { echo "the token is read-only"; exit 1; }
done
exit 0
"""
ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}
PERSON = {f"GIT_{role}_{part}": "analyst" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def git(folder, *arguments):
    env = os.environ | ISOLATED | PERSON | {"MAINTAINER": "1"}
    done = subprocess.run(["git", *map(str, arguments)], cwd=folder, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, reply = self.server.hub.answer(self.command, self.path, raw, self.headers)
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *args):
        pass


@dataclass
class Posted:
    kind: str
    query: dict
    raw: bytes
    headers: dict

    @property
    def body(self):
        return json.loads(self.raw)


class Hub:
    """GitHub's comments API, and a webhook at /hook/KIND/TOKEN. Set `refusal` or `hook_reply` to make either fail."""

    def __init__(self):
        self.comments, self.alerts, self.refusal, self.hook_reply = [], [], None, (200, {"code": 0})

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub, self.url = self, f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def webhook(self, kind):
        return f"{self.url}/hook/{kind}/T0123456789abcdefghijklmnop"

    def comments_on(self, number):
        return [each["body"] for each in self.comments if each["number"] == number]

    def add_comment(self, number, body, user=None):
        user = user or {"login": "github-actions[bot]", "type": "Bot"}
        self.comments.append({"id": len(self.comments), "number": number, "body": body, "user": user})

    def answer(self, method, address, raw, headers):
        url = urlsplit(address)
        query = dict(parse_qsl(url.query))
        if url.path.startswith("/hook/"):
            self.alerts.append(Posted(url.path.split("/")[2], query, raw, {k.lower(): v for k, v in headers.items()}))
            return self.hook_reply
        if headers.get("authorization") != f"Bearer {TOKEN}":
            return 401, {}
        if url.path == "/user" or (self.refusal and method != "GET"):
            return self.refusal or 403, {"message": "Resource not accessible by integration"}
        body = json.loads(raw)["body"] if raw else ""
        if len(body) > 65_536:
            return 422, {}
        if (own := re.fullmatch(r"/repos/shop/bot/issues/comments/(\d+)", url.path)) and method == "PATCH":
            self.comments[int(own[1])]["body"] = body
            return 200, {}
        if not (thread := re.fullmatch(r"/repos/shop/bot/issues/(\d+)/comments", url.path)):
            return 404, {}
        if method == "POST":
            self.add_comment(int(thread[1]), body)
            return 201, {}
        size, page = int(query["per_page"]), int(query["page"])
        return 200, [each for each in self.comments if each["number"] == int(thread[1])][size * (page - 1) :][:size]


@dataclass
class Job:
    """What a runner leaves behind."""

    code: int
    log: str
    summary: str
    folder: Path
    artifact: Path
    alerts: list

    def __repr__(self):
        return f"<Job, exit {self.code}:\n{self.log}>"


class Team:
    """`folder` is an analyst's clone, which holds a project that is yet to be committed."""

    def __init__(self, root, folder, hub):
        self.root, self.folder, self.hub, self.remote = root, folder, hub, root / "remote.git"
        self.secrets, self.vars, self._jobs = {}, {}, count(1)
        git(root, "init", "--bare", "--initial-branch=main", self.remote)
        git(self.remote, "config", "uploadpack.allowAnySHA1InWant", "true")
        (self.remote / "hooks").mkdir(exist_ok=True)
        (self.remote / "hooks/pre-receive").write_text(HOOK, newline="\n")
        (self.remote / "hooks/pre-receive").chmod(0o755)
        git(folder, "init", "--initial-branch=main")
        git(folder, "remote", "add", "origin", self.remote.as_uri())
        self.commit()

    def commit(self, files=None, *, branch="main"):
        """Write files on a branch, which begins at main, and push it. A function edits a file's text."""
        if branch != "main":
            git(self.folder, "switch", *([] if git(self.folder, "branch", "--list", branch) else ["-c"]), branch)
        for name, change in (files or {}).items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(change(path.read_text("utf-8")) if callable(change) else change, "utf-8")
        git(self.folder, "add", "--all")
        git(self.folder, "commit", "--allow-empty", "-m", "Change")
        git(self.folder, "push", "origin", branch)
        git(self.folder, "switch", "main")
        return git(self.folder, "rev-parse", branch)

    def merge(self, branch):
        git(self.folder, "merge", "--no-ff", "-m", "Merge", branch)
        return self.commit()

    def pull_request(self, number, branch, files=None, **options):
        """Push to a pull request, and run its check on the merge commit."""
        self.commit(files, branch=branch)
        git(self.folder, "switch", "--detach", "main")
        git(self.folder, "merge", "--no-ff", "-m", "Merge", branch)
        git(self.folder, "push", "--force", "origin", f"HEAD:refs/pull/{number}/merge")
        git(self.folder, "switch", "main")
        event = {"pull_request": {"number": number, "base": {"ref": "main"}}}
        return self.workflow("fast", ref=f"refs/pull/{number}/merge", event=event, **options)

    def workflow(self, name, *, ref="refs/heads/main", event=None, inputs=None, fork=False, install_fails=False):
        """Run a workflow's evalnb steps as its file has them, with its variables only, in a new shallow clone."""
        runner = self.root / f"runner-{next(self._jobs)}"
        folder, summary, output = runner / "bot", runner / "summary.md", runner / "output"
        folder.mkdir(parents=True)
        git(folder, "init", "--initial-branch=unborn")
        git(folder, "remote", "add", "origin", self.remote.as_uri())
        git(folder, "fetch", "--depth=1", "origin", ref)
        git(folder, "checkout", *(["--detach"] if event else ["-B", ref.removeprefix("refs/heads/")]), "FETCH_HEAD")
        (job,) = yaml.safe_load((folder / f".github/workflows/evalnb-{name}.yml").read_text("utf-8"))["jobs"].values()
        (runner / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}} | (event or {})))
        for file in (summary, output):
            file.touch()
        env = {key: value for key, value in os.environ.items() if not key.startswith(("OPENAI", "EVALNB"))} | ISOLATED
        env |= {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "JOB_CONTENTS": job["permissions"]["contents"],
            "GITHUB_REF": ref,
            "GITHUB_BASE_REF": "main" if event else "",
            "GITHUB_EVENT_PATH": str(runner / "event.json"),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_API_URL": self.hub.url,
            "GITHUB_SERVER_URL": self.hub.url,
            "GITHUB_REPOSITORY": "shop/bot",
            "GITHUB_RUN_ID": runner.name.removeprefix("runner-"),
        }
        contexts = {"secrets": {} if fork else self.secrets, "vars": self.vars, "inputs": inputs or {}}
        contexts["github"] = {"token": TOKEN}
        self.hub.refusal = 403 if fork or job["permissions"].get("pull-requests") != "write" else None
        code, log, earlier = int(install_fails), "", len(self.hub.alerts)
        for step in (step for step in job["steps"] if step.get("run", "").startswith("evalnb ")):
            unreported = code and "status=" not in output.read_text()
            if not {None: not code, "${{ failure() && !steps.pipeline.outputs.status }}": unreported}[step.get("if")]:
                continue
            own = {key: _expanded(value, contexts) for key, value in step.get("env", {}).items()}
            done = subprocess.run(
                ["bash", "-e", "-c", step["run"]], cwd=folder, env=env | own, capture_output=True, encoding="utf-8"
            )
            code, log = code or done.returncode, log + done.stdout + done.stderr
        artifact = folder / job["steps"][-1]["with"]["path"]
        return Job(code, log, summary.read_text("utf-8"), folder, artifact, self.hub.alerts[earlier:])

    def recorded(self):
        """The results branch's files."""
        exists = git(self.remote, "branch", "--list", "evalnb-results")
        return git(self.remote, "ls-tree", "-r", "--name-only", "evalnb-results").splitlines() if exists else []

    def promotions(self, suite):
        """Those on the results branch, oldest first."""
        paths = [path for path in self.recorded() if "/baselines/" in path]
        found = [json.loads(git(self.remote, "show", f"evalnb-results:{path}")) for path in paths]
        return sorted((each for each in found if each["suite"] == suite), key=lambda each: each["promoted"])


def _expanded(value, contexts):
    return re.sub(r"\$\{\{ (\w+)\.(\w+) \}\}", lambda found: contexts[found[1]].get(found[2], ""), value)
