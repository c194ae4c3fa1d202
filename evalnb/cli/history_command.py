"""`evalnb history`."""

import argparse
from typing import TYPE_CHECKING

from evalnb.cli.output import add_output_arguments, put_out

if TYPE_CHECKING:
    from evalnb.analysis.study import Study


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    """What `history` and `review` both take."""
    parser.add_argument("--suite", help="only the runs of this suite")
    parser.add_argument("--metrics", "--metric", nargs="+", action="extend", metavar="METRIC", help="only these")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection_arguments(parser)
    parser.add_argument("--cases", "--case", nargs="*", metavar="ID", help="add these cases, or those that moved most")
    parser.add_argument("--last", type=int, metavar="N", help="only the newest runs")
    add_output_arguments(parser)


def put_study(study: "Study", options: argparse.Namespace) -> None:
    """Print a history, a review or a calibration, and write the files that were asked for."""
    from evalnb.views.studies import save_study, study_text

    put_out(
        options,
        text=lambda: study_text(study),
        data=study.to_data,
        save=lambda path, suffix: save_study(study, path, suffix),
    )


def execute(options: argparse.Namespace) -> int:
    from evalnb.analysis.history import history

    cases = options.cases or options.cases is not None
    put_study(history(suite=options.suite, metrics=options.metrics, cases=cases, last=options.last), options)
    return 0
