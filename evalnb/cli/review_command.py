"""`evalnb review`."""

import argparse

from evalnb.cli.history_command import add_selection_arguments, put_study
from evalnb.cli.output import add_output_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", nargs="?", metavar="DATASET", help="a file or a name; default: the newest run's")
    add_selection_arguments(parser)
    parser.add_argument("--last", type=int, default=50, metavar="N", help="runs of each suite; default: %(default)s")
    parser.add_argument("--size", type=int, default=20, metavar="N", help="of the fast suite; default: %(default)s")
    parser.add_argument(
        "--pass-mark", type=float, default=0.7, metavar="SHARE", help="of each metric's scale; default: %(default)s"
    )
    add_output_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    from evalnb.analysis.review import review

    chosen = {name: getattr(options, name) for name in ("suite", "metrics", "last", "size", "pass_mark")}
    put_study(review(options.dataset, **chosen), options)
    return 0
