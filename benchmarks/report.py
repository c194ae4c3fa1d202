"""The report in a browser, with 805 cases and with 10,000, and the size of the notebook's fragment.

    report.py [CASES ...]

The cases are those of workload.py: five metrics and about 2 KB of text each. The report is usable once a filter,
chosen as soon as the filters show, has answered.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from timing import table, timed

HERE = Path(__file__).parent
REPEATS = 5
FRAGMENT = """
import evalnb, json
print(len(json.dumps(evalnb.compare("base", "candidate")._repr_html_(), ensure_ascii=False).encode()))
"""
# Sets a filter, and resolves with the milliseconds until the new rows were painted.
PROBE = """
window.probe = (name, value) => new Promise((resolve) => {
  const started = performance.now(), control = document.forms.filters.elements[name];
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
  }).observe(document.getElementById("rows"), { childList: true });
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
});
window.usable = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (document.forms.filters?.hidden !== false) return;
  observer.disconnect();
  probe("state", "worse").then(() => resolve(performance.now()));
}).observe(document, { subtree: true, attributeFilter: ["hidden"] }));
"""
FILTERS = [("metric", "2"), ("sort", "id"), ("category", "3"), ("category", ""), ("sort", "best")]


def in_browser(browser: Browser, report: Path, count: int) -> list[float]:
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.add_init_script(PROBE)
        page.goto(report.as_uri(), timeout=0)
        usable = page.evaluate("usable")
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].domComplete")
        page.evaluate("probe('state', '')")
        first_search = page.evaluate("probe('text', 'no such words')")
        searches = [page.evaluate("text => probe('text', text)", text) for text in (f"c{count - 1}", "eta", "")]
        filters = [page.evaluate("([name, value]) => probe(name, value)", each) for each in FILTERS]
    return [usable, loaded, max(filters), first_search, max(searches)]


def measure(browser: Browser, count: int) -> list[object]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for step in ("inputs", "evaluate", "evaluate_candidate", "report"):
            made = timed([sys.executable, HERE / "workload.py", step, count], folder)
        fragment = int(timed([sys.executable, "-c", FRAGMENT], folder).said.split()[-1])
        report = folder / "report.html"
        tries = [in_browser(browser, report, count) for _ in range(REPEATS)]
        medians = [round(statistics.median(each)) for each in zip(*tries, strict=True)]
        return [count, made.seconds, round(made.megabytes), report.stat().st_size / 1e6, fragment / 1e6, *medians]


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        rows = [measure(chromium, int(count)) for count in sys.argv[1:] or (805, 10_000)]
    sizes = ["cases", "written, s", "peak, MB", "file, MB", "notebook fragment, MB"]
    waits = ["usable", "fully loaded", "slowest filter", "first search", "later search"]
    table("The report in Chromium", [*sizes, *(f"{wait}, ms" for wait in waits)], rows)
