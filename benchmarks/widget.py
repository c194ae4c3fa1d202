"""How fast the comparison widget answers, and how large a notebook that shows a comparison becomes.

    python benchmarks/widget.py [--cases 805 10000] [--browser]

Times are the kernel's, from a control's change to the new HTML. `--browser` also times filters in JupyterLab, from the
change to the new rows on the page; it needs Playwright and Chromium.
"""

import argparse
import contextlib
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nbformat
from timing import table, timed

import evalnb
from evalnb.records import Answer, Cases, MetricInfo, Pin
from evalnb.runs.store import store_results

METRICS = ("faithfulness", "answer_relevancy", "context_recall")
WORDS = [f"{start}{end}" for start in ("ship", "refund", "order", "退货", "运费") for end in range(400)]


def store_pair(count: int) -> None:
    """Two runs with answers of 1,000 characters and three contexts. A fifth of the cases lose a context and fall."""

    def prose(seed: str, words: int) -> str:
        return " ".join(random.Random(seed).choices(WORDS, k=words)) + "."

    cases = Cases(evalnb.Case(f"case-{n}", prose(f"q{n}", 12), category=f"topic-{n % 12}") for n in range(count))
    for name in ("before", "after"):
        answers, scores = [], []
        for n, case in enumerate(cases):
            fell = name == "after" and n % 5 == 0
            contexts = [prose(f"c{n}.{k}", 60) for k in range(fell, 3)]
            answers.append(
                Answer(case.id, 0, evalnb.Trace(f"{prose(f'a{n}', 100)} {prose(f'{name}{n}', 25)}", contexts))
            )
            scores += [evalnb.Score(case.id, 0, m, n % 7 / 10 if fell else 0.9, "scored", case.input) for m in METRICS]
        infos = {metric: MetricInfo(metric, (0, 1), True, Pin("benchmark")) for metric in METRICS}
        store_results(name, cases, infos, answers, scores, kind="evaluated")


def milliseconds(action: Callable[[], object], clock: Callable[[], float] = time.process_time) -> int:
    started = clock()
    action()
    return round(1000 * (clock() - started))


def in_the_kernel() -> dict[str, object]:
    comparison = evalnb.compare("before", "after")
    assert comparison.metrics
    found: dict[str, object] = {"diagnosis": milliseconds(lambda: comparison.diagnosis)}
    widgets = []
    found["first drawing"] = milliseconds(lambda: widgets.append(comparison.explore()))
    cases = widgets[0].cases
    changes = {
        "metric": (cases.metric, METRICS[1]),
        "category": (cases.category, "topic-3"),
        "direction": (cases.direction, "same"),
        "diagnosis filter": (cases.diagnosis, cases.diagnosis.options[1][1]),
        "loading the text (in the background when live)": (cases.search, "order"),
        "search": (cases.search, "refund399 ship"),
        "last page": (cases.page, cases.page.max),
    }
    for name, (control, value) in changes.items():
        found[name] = milliseconds(partial(setattr, control, "value", value))
        cases.clear.click()
    assert len(set(cases.case_ids)) == len(comparison.candidate.keys)
    return found


def in_the_browser(folder: Path) -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.browser import chromium, jupyterlab

    with chromium() as browser, jupyterlab(browser, folder) as lab:
        lab.open("look.ipynb")
        lab.run_all()
        category, rows = lab.page.get_by_label("Category"), lab.page.locator(".ev-widget .ev-case")
        category.wait_for()
        time.sleep(5)  # as a reader would, over the verdict

        def choose(topic: str) -> None:
            category.select_option(topic)
            rows.last.locator("summary").first.get_by_text(topic, exact=True).wait_for()

        topics = [f"topic-{n}" for n in range(1, 10)]
        return round(statistics.median(milliseconds(partial(choose, topic), time.perf_counter) for topic in topics))


def measured(count: int, browser: bool) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name)
        store_pair(count)
        found = in_the_kernel()
        cell = nbformat.v4.new_code_cell('import evalnb\nevalnb.compare("before", "after")')
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel}), "look.ipynb")
        timed([sys.executable, "-m", "papermill", "look.ipynb", "executed.ipynb"], folder)
        found["executed notebook, MB"] = (folder / "executed.ipynb").stat().st_size / 1e6
        return found | ({"category, in the browser": in_the_browser(folder)} if browser else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[805, 10_000])
    parser.add_argument("--browser", action="store_true")
    arguments = parser.parse_args()
    columns = [measured(count, arguments.browser) for count in arguments.cases]
    head = ["milliseconds", *(f"{count:,} cases" for count in arguments.cases)]
    table("The comparison widget", head, [[name, *(column[name] for column in columns)] for name in columns[0]])


if __name__ == "__main__":
    main()
