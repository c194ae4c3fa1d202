"""`evalnb show`."""

import argparse
from typing import Any

import msgspec

from evalnb.cli.output import add_output_arguments, put_out, saver
from evalnb.runs.lookup import load_run
from evalnb.runs.run import Run
from evalnb.views.terminal import run_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an id, a name, latest, baseline or a folder")
    parser.add_argument("--suite", help="whose latest run or baseline is meant")
    add_output_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    show(load_run(options.run, suite=options.suite), options)
    return 0


def show(run: Run, options: argparse.Namespace) -> None:
    """Print a run, and write the files that were asked for."""
    put_out(options, text=lambda: run_text(run), data=lambda: _data(run), save=saver(run))


def _data(run: Run) -> dict[str, Any]:
    summary = {metric: run.summary_of(metric) for metric in (*run.metrics, *run.record.summary)}
    return msgspec.structs.asdict(run.record) | {"status": run.status, "summary": summary}
