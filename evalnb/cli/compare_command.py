"""`evalnb compare`."""

import argparse
from pathlib import Path

from evalnb.analysis.comparison import compare
from evalnb.cli.import_command import add_file_arguments, file_options
from evalnb.cli.output import add_output_arguments, put_out, saver, say
from evalnb.runs.importing import open_run
from evalnb.views.terminal import comparison_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", metavar="A", help="an id, a name, latest, baseline, a folder or a file of results")
    parser.add_argument("candidates", nargs="+", metavar="B", help="one run or several to hold against A")
    parser.add_argument("--suite", help="whose latest run or baseline is meant")
    add_output_arguments(parser)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write a row for each case and metric")
    parser.add_argument("--excel", type=Path, metavar="FILE", help="also write a workbook")
    parser.add_argument("--no-answers", action="store_true", help="leave out answers, traces and judges' reasons")
    add_file_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    reading, answers = file_options(options), not options.no_answers
    candidates = [open_run(each, suite=options.suite, **reading) for each in options.candidates]
    suite = options.suite or (candidates[0].suite if options.baseline == "baseline" else None)
    comparison = compare(open_run(options.baseline, suite=suite, **reading), *candidates)
    save = saver(comparison, answers=answers)
    put_out(options, text=lambda: comparison_text(comparison, answers=answers), data=comparison.to_data, save=save)
    for path, kind in ((options.csv, ".csv"), (options.excel, ".xlsx")):
        if path:
            save(path, kind)
            if not options.json:
                say(f"Wrote {path}")
    return 0
