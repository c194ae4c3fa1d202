"""A real Chromium, and a real JupyterLab to open in it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import sync_playwright

# Read now: each test's environment is cleared of evalnb's variables.
REQUIRED = bool(os.environ.get("EVALNB_REQUIRE_BROWSER"))
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 120_000
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # draw the cells that are out of view too
    "apputils-extension/notification": {"fetchNews": "false"},
}


@contextmanager
def chromium():
    """A browser. Without one the test is skipped, or fails where a browser is required."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if REQUIRED else pytest.skip)("There is no chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def offline_page(browser, path, *, anchor="", **options):
    """A file opened with the network blocked. `page.requests` and `page.errors` hold what should not have happened."""
    context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}, "offline": True} | options)
    page = context.new_page()
    page.set_default_timeout(PATIENCE)
    page.requests, page.errors = [], []
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or page.requests.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    try:
        page.goto(Path(path).resolve().as_uri() + anchor)
        yield page
    finally:
        context.close()


class Lab:
    """A page of a running JupyterLab."""

    def __init__(self, page, url, token):
        self.page, self.url, self.token = page, url, token

    def open(self, notebook, *, kernel=True):
        """Load JupyterLab anew and open a notebook, with its kernel ready or with none."""
        self.page.goto(f"{self.url}lab?reset&token={self.token}")
        self.page.wait_for_function("window.jupyterapp !== undefined")
        self.page.evaluate("jupyterapp.restored.then(() => null)")
        preference = {} if kernel else {"shouldStart": False, "canStart": False, "shouldReuse": False}
        self.command("docmanager:open", path=str(notebook), factory="Notebook", kernelPreference=preference)
        self.page.locator(".jp-Notebook .jp-Cell").first.wait_for()
        if kernel:
            self.page.wait_for_function(
                "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
            )

    def command(self, name, **arguments):
        self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => null)", [name, arguments]
        )

    def run_all(self):
        self.command("notebook:run-all-cells")

    def save(self):
        self.command("docmanager:save")

    def stop_kernels(self):
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")


@contextmanager
def jupyterlab(browser, folder, *, height=2400):
    """JupyterLab on loopback, serving `folder`, with settings and a store of trusted notebooks of its own."""
    token = secrets.token_hex(16)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        home = Path(temporary)
        for plugin, values in SETTINGS.items():
            settings = home / f"config/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
            settings.parent.mkdir(parents=True)
            settings.write_text(json.dumps(values), encoding="utf-8")
        places = {f"JUPYTER_{kind.upper()}_DIR": str(home / kind) for kind in ("config", "data", "runtime")}
        arguments = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            f"--IdentityProvider.token={token}",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        with (home / "log").open("wb") as log:
            server = psutil.Popen(
                [sys.executable, "-m", "jupyterlab", *arguments],
                cwd=folder,
                env=os.environ | places | {"IPYTHONDIR": str(home / "ipython")},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        try:
            url = _address(server, home)
            with browser.new_context(viewport={"width": 1440, "height": height}) as context:
                page = context.new_page()
                page.set_default_timeout(PATIENCE)
                page.on("dialog", lambda dialog: dialog.accept())
                yield Lab(page, url, token)
        finally:
            _stop(server)


def _address(server, home):
    deadline = time.monotonic() + PATIENCE / 1000
    while server.poll() is None and time.monotonic() < deadline:
        for file in (home / "runtime").glob("jpserver-*.json"):
            if (text := file.read_text(encoding="utf-8")).endswith("}"):
                return json.loads(text)["url"]
        time.sleep(0.1)
    raise AssertionError((home / "log").read_text(encoding="utf-8", errors="replace"))


def _stop(server):
    if server.poll() is None:
        processes = [server, *server.children(recursive=True)]
        server.terminate()
        for survivor in psutil.wait_procs(processes, timeout=15)[1]:
            survivor.kill()
