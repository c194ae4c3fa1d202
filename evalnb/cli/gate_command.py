"""`evalnb gate`."""

import argparse

from evalnb.cli.import_command import add_file_arguments, file_options
from evalnb.cli.output import add_output_arguments, put_out, saver
from evalnb.gating.gate import Default, gate
from evalnb.runs.importing import open_run
from evalnb.views.terminal import verdict_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an id, a name, latest, a folder or a file of results")
    parser.add_argument("--baseline", metavar="RUN", help="the same; default: the baseline of the run's suite")
    parser.add_argument("--rules", metavar="FILE", help="default: the project's eval_gates.yaml")
    parser.add_argument("--suite", help="whose latest run or baseline is meant")
    add_output_arguments(parser)
    add_file_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    reading = file_options(options)
    run = open_run(options.run, suite=options.suite, **reading)
    suite = options.suite or (run.suite if options.baseline == "baseline" else None)
    baseline = Default.BASELINE if options.baseline is None else open_run(options.baseline, suite=suite, **reading)
    verdict = gate(run, baseline=baseline, rules=options.rules)
    put_out(options, text=lambda: verdict_text(verdict), data=verdict.to_data, save=saver(verdict))
    return verdict.exit_code
