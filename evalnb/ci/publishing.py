"""Telling people what a pipeline found. Nothing that fails here changes the verdict."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalnb.ci import alerts, github
from evalnb.gating.outcome import Outcome
from evalnb.project.config import Config, load_config
from evalnb.project.language import speaking
from evalnb.project.root import project_root, shown
from evalnb.project.writing import write_atomically, write_text
from evalnb.records import EvalnbError, describe_error
from evalnb.runs.record import REPORT
from evalnb.views import comment
from evalnb.views.junit import junit_xml
from evalnb.views.markdown import bullets

SUMMARY = "summary.md"
JUNIT = "junit.xml"
HISTORY = "history.html"


class Publisher:
    """Made before the pipeline runs, so that a mistake in the channels shows before it is too late to say so."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.failures = folder, list[str]()
        self._config, self._channels = Config(), alerts.channels(None)
        with suppress(EvalnbError):  # the pipeline meets that error too, and it must still be heard
            self._config = load_config()
        with self._trying("Alerts go to the usual channels"):
            self._channels = alerts.channels(self._config.alerts)

    @contextmanager
    def _trying(self, failure: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failures.append(f"{failure}: {error if isinstance(error, EvalnbError) else describe_error(error)}")
            warnings.warn(self.failures[-1], stacklevel=1)

    def publish(self, outcome: Outcome, *, alert: bool, change: str | None = None) -> str:
        """Write the files, comment, alert and write the job summary. Returns the outcome as plain text."""
        with speaking(self._config.language):
            text, markdown = comment.plain_text(outcome), ""
            with self._trying("The reports were not copied"):
                self._copy_reports(outcome)
            with self._trying("No summary was made"):
                markdown = comment.markdown(outcome, shown(self.folder))
                write_text(self.folder / SUMMARY, markdown)
            with self._trying("No JUnit XML was written"):
                write_text(self.folder / JUNIT, junit_xml(outcome))
        if markdown and outcome.pipeline == "fast" and (number := github.pull_request_number()):
            with self._trying("The comment was not posted"):
                github.Thread(number).put(f"<!-- evalnb {change} -->", markdown, create=not outcome.skipped)
        for channel in self._channels if alert and outcome.needs_attention else ():
            with self._trying(f"The {channel.kind} alert was not sent"):
                alerts.send(channel, f"{_project_name()} · {text}", outcome.link, _facts(outcome))
        with self._trying("The job summary was not written"):
            github.append_to("GITHUB_OUTPUT", f"status={outcome.status}\n")
            github.append_to("GITHUB_STEP_SUMMARY", f"{markdown}\n{bullets(self.failures)}\n")
        return text

    def _copy_reports(self, outcome: Outcome) -> None:
        for old in (path for kind in ("report-*.html", "executed-*.ipynb") for path in self.folder.glob(kind)):
            old.unlink()
        for found in outcome.suites:
            name = re.sub(r"\W+", "-", found.suite)
            report = found.verdict and found.verdict.run.folder / REPORT
            for source, copy in ((report, f"report-{name}.html"), (found.notebook, f"executed-{name}.ipynb")):
                if source and source.is_file():
                    write_atomically(self.folder / copy, [source.read_bytes()])
        if outcome.pipeline == "full" and any(found.verdict for found in outcome.suites):
            from evalnb.analysis.history import history
            from evalnb.views.studies import save_study

            save_study(history(), self.folder / HISTORY, ".html")


def _project_name() -> str:
    return os.environ.get("GITHUB_REPOSITORY") or project_root().name


def _facts(outcome: Outcome) -> dict[str, object]:
    """What a JSON channel gets beside the text."""
    suites = [
        {
            "suite": found.suite,
            "status": found.status,
            "run": run and run.id,
            "commit": run and run.record.git and run.record.git.commit,
            "means": {metric: run.summary_of(metric).mean for metric in run.metrics} if run else {},
        }
        for found in outcome.suites
        for run in [found.verdict and found.verdict.run]
    ]
    about = {"project": _project_name(), "pipeline": outcome.pipeline, "url": outcome.link}
    return about | {"status": outcome.status, "broken": outcome.broken, "suites": suites}
