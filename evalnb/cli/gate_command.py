"""`evalnb gate`."""

import argparse

from evalnb.cli.output import add_output_arguments, put_out, saver
from evalnb.gating.gate import Default, gate
from evalnb.views.terminal import verdict_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an id, a name, latest, a folder or a file of results")
    parser.add_argument("--baseline", metavar="RUN", help="default: the baseline of the run's suite")
    parser.add_argument("--rules", metavar="FILE", help="default: the project's eval_gates.yaml")
    add_output_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    baseline = Default.BASELINE if options.baseline is None else options.baseline
    verdict = gate(options.run, baseline=baseline, rules=options.rules)
    put_out(options, text=lambda: verdict_text(verdict), data=verdict.to_data, save=saver(verdict))
    return verdict.exit_code
