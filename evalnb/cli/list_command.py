"""`evalnb list`."""

import argparse

from evalnb.cli.output import add_output_arguments, put_out, saver
from evalnb.project.root import CONFIG_FILE, is_project, project_root
from evalnb.runs.lookup import Runs, list_runs
from evalnb.views.terminal import runs_text

_SHOWN = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--suite", help="only this suite's runs")
    parser.add_argument("--name", help="only the runs of this name")
    parser.add_argument("--all", action="store_true", help=f"print more than the newest {_SHOWN}")
    add_output_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    runs = list_runs(suite=options.suite, name=options.name)
    shown = runs if options.all else Runs(runs[:_SHOWN])
    more = f"\n{len(runs) - len(shown)} older runs; see them with --all." if len(shown) < len(runs) else ""
    if not runs and not is_project(project_root()):
        more = (
            f"\nThere is no {CONFIG_FILE} in or above this folder. Go to your project, or make one with `evalnb init`."
        )
    put_out(options, text=lambda: runs_text(shown) + more, data=runs.rows, save=saver(runs))
    return 0
