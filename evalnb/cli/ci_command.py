"""`evalnb ci`."""

import argparse
import signal
from pathlib import Path

from evalnb.cli.output import say
from evalnb.project.root import experiments_folder, shown
from evalnb.records import EvalnbError

PIPELINES = {
    "fast": ("gate a change by the target branch's rules and baseline, and comment", "fast"),
    "full": ("run every suite; on the main branch, record the history and renew the baselines", "all"),
    "nightly": ("look for drift in the system and the judge", "the first that has a baseline"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, (purpose, suites) in PIPELINES.items():
        action = actions.add_parser(name, help=purpose)
        action.set_defaults(action=_pipeline, pipeline=name, release=None)
        action.add_argument("--suite", action="append", default=[], help=f"may be repeated; default: {suites}")
        action.add_argument("--target", metavar="BRANCH", help="default: the pull request's target, or the main branch")
        action.add_argument("--out", type=Path, metavar="DIR", help=f"for the reports; default: .evalnb/ci/{name}")
        action.add_argument("--timeout", type=float, metavar="SECONDS", help="for each notebook")
        if name == "full":
            action.add_argument("--release", metavar="NAME", help="promote each green suite, better or not")
    pull = actions.add_parser("pull", help="copy the pipelines' history and baselines into experiments/")
    pull.set_defaults(action=_pull)
    broken = actions.add_parser("broken", help="alert that a job failed before its pipeline could say so")
    broken.add_argument("pipeline", choices=["full", "nightly"])
    broken.set_defaults(action=_broken)


def execute(options: argparse.Namespace) -> int:
    return int(options.action(options))


def _pipeline(options: argparse.Namespace) -> int:
    from evalnb.analysis.verdicts import EXIT_CODES
    from evalnb.ci.running import output_folder, run_pipeline
    from evalnb.notebooks.runner import quick_start

    if options.timeout is not None and not 0 < options.timeout < float("inf"):
        raise EvalnbError("--timeout takes seconds above 0.")
    # A cancelled job gets SIGTERM, and should stop its kernel as an interrupted one does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = options.out or output_folder(options.pipeline)
    passed = {name: getattr(options, name) for name in ("target", "timeout", "release")}
    with quick_start():
        outcome, text = run_pipeline(options.pipeline, folder, suites=options.suite, **passed)
    say(f"{text}\n\nReports: {shown(folder)}")
    return EXIT_CODES[outcome.status]


def _pull(_: argparse.Namespace) -> int:
    from evalnb.analysis.phrases import counted
    from evalnb.ci import results
    from evalnb.ci.place import repository

    if (git := repository()) is None:
        raise EvalnbError("This project is in no git repository with a commit. Clone the team's, and pull there.")
    if git.tip(results.BRANCH) is None:
        say(f"There is no branch {results.BRANCH} yet. `evalnb ci full` makes it, on the main branch.")
    else:
        new = results.pull(git, experiments_folder())
        say(f"Pulled {counted(len(new), 'new run')} into {shown(experiments_folder())}/. See `evalnb history`.")
    return 0


def _broken(options: argparse.Namespace) -> int:
    from evalnb.ci.running import report_broken

    delivered, text = report_broken(options.pipeline)
    say(text)
    return 0 if delivered else 2
