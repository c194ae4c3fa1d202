"""A pipeline from start to end. Whatever breaks is published like any other outcome."""

import os
import traceback
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from evalnb.ci import github
from evalnb.ci.bar import bar_of
from evalnb.ci.pipelines import PIPELINES, Job
from evalnb.ci.place import find_checkout
from evalnb.ci.publishing import Publisher
from evalnb.ci.suites import explained
from evalnb.gating.outcome import Outcome
from evalnb.project.root import cache_folder, ignored_folder
from evalnb.records import EvalnbError, describe_error
from evalnb.records.wording import Text


def output_folder(pipeline: str) -> Path:
    """Where a pipeline's summary, JUnit XML and reports go by default."""
    return ignored_folder(cache_folder()) / "ci" / pipeline


def run_pipeline(
    pipeline: str,
    folder: Path,
    *,
    suites: Sequence[str] = (),
    target: str | None = None,
    timeout: float | None = None,
    release: str | None = None,
) -> tuple[Outcome, str]:
    """The outcome, and the same as plain text. Its files are written to `folder`."""
    outcome, publisher, checkout = Outcome(pipeline=pipeline, link=github.job_url()), Publisher(folder), None
    # A workflow passes an unset variable as an empty one, which OpenAI's SDK in a user's system takes for an address.
    if os.environ.get("OPENAI_BASE_URL") == "":
        del os.environ["OPENAI_BASE_URL"]
    with ExitStack() as stack:
        try:
            checkout = find_checkout(target)
            bar = stack.enter_context(bar_of(checkout, with_history=pipeline != "fast"))
            edited = checkout.uncommitted() if checkout else []
            PIPELINES[pipeline](Job(outcome, checkout, bar, list(suites), timeout, release, edited))
        except EvalnbError as error:
            outcome.problem = explained(str(error))
        except Exception as error:
            warnings.warn(traceback.format_exc(), stacklevel=1)
            outcome.problem = explained(describe_error(error))
        # One repository may hold several projects, and each has a comment of its own.
        project = checkout.git.ask("rev-parse", "--show-prefix") if checkout else None
        alert = pipeline != "fast" and (checkout is None or checkout.on_main)
        return outcome, publisher.publish(
            outcome, alert=alert, change=" ".join(filter(None, ["fast", project, *suites]))
        )


def report_broken(pipeline: str) -> tuple[bool, str]:
    """Say that a job failed where the pipeline could not. Returns whether all was delivered, and the text."""
    problem = Text(
        "The job failed before the pipeline could report: an installation failed, or it ran out of time. See its log.",
        "任务在流水线给出结果之前就已失败：可能是安装出错或运行超时。请查看任务日志。",
    )
    publisher = Publisher(output_folder(pipeline))
    text = publisher.publish(Outcome(pipeline=pipeline, problem=problem, link=github.job_url()), alert=True)
    return not publisher.failures, text
