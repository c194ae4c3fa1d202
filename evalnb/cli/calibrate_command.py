"""`evalnb calibrate`."""

import argparse
import sys

from evalnb.cli.history_command import put_study
from evalnb.cli.output import add_output_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a labelled run, then its answers under other judges")
    parser.add_argument("--metric", action="append", help="repeat it to set several of one run side by side")
    parser.add_argument("--threshold", type=float, help="a better score passes; default: the middle of the scale")
    labels = parser.add_argument_group("importing labels")
    labels.add_argument("--labels", metavar="FILE", help="store this table's labels beside the first run")
    labels.add_argument("--random", action="store_true", help="the labelled answers were drawn at random")
    labels.add_argument("--by", metavar="NAME", help="who or what labelled")
    labels.add_argument("--scale", type=float, nargs=2, metavar=("LOW", "HIGH"), help="where it is not the metric's")
    labels.add_argument("--column", action="append", default=[], metavar="FIELD=HEADER", help="as in label=QA")
    labels.add_argument("--first-trial", type=int, choices=(0, 1), help="how the table counts trials")
    labels.add_argument("--sheet", help="of a workbook")
    add_output_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    from evalnb.analysis.calibration import calibrate
    from evalnb.analysis.comparison import as_run
    from evalnb.records import EvalnbError
    from evalnb.runs.label_import import import_labels

    run, *others = map(as_run, options.runs)
    described = {name: getattr(options, name) for name in ("random", "by", "scale", "sheet", "first_trial")}
    if options.labels:
        columns = {field: header or None for field, _, header in (each.partition("=") for each in options.column)}
        metric = next(iter(options.metric or ()), None)
        count = import_labels(run, options.labels, metric=metric, columns=columns, **described)
        print(f"Stored {count:,} label{'s' * (count != 1)} beside {run.id}.", file=sys.stderr)
    elif options.column or any(described.values()):
        raise EvalnbError("Options such as --random and --column describe a file. Name it with --labels.")
    put_study(calibrate(run, *others, metric=options.metric, threshold=options.threshold), options)
    return 0
