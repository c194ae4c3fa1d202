"""`evalnb import`, and the options with which other commands read the same files."""

import argparse
import re
from typing import TYPE_CHECKING, Any

from evalnb.cli.output import say, say_json

if TYPE_CHECKING:
    from evalnb.runs.importing import FileOptions


def _column(text: str) -> tuple[str, str | None]:
    field, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write FIELD=COLUMN, such as input={text}")
    return field.strip(), column.strip() or None


def _scale(text: str) -> tuple[str, tuple[float, float]]:
    if not (found := re.fullmatch(r"(.+)=\s*(-?\d+(?:\.\d+)?)\s*(?:-|:|,|\.\.)\s*(-?\d+(?:\.\d+)?)", text)):
        raise argparse.ArgumentTypeError("write METRIC=LOW-HIGH, such as quality=1-5")
    return found[1].strip(), (float(found[2]), float(found[3]))


def add_table_arguments(parser: "argparse._ActionsContainer") -> None:
    """The options that say where in a file the data is."""
    parser.add_argument(
        "--column",
        type=_column,
        action="append",
        default=[],
        metavar="FIELD=COLUMN",
        help="a field's column, as in id=ticket",
    )
    parser.add_argument("--sheet", metavar="NAME", help="a workbook's sheet")


def table_options(options: argparse.Namespace) -> dict[str, Any]:
    """Those options as keywords for `load_traces`."""
    return {"columns": dict(options.column), "sheet": options.sheet}


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that say how to read a file of results."""
    group = parser.add_argument_group("reading a file of results", "FILE#VARIANT names one system among several.")
    add_table_arguments(group)
    many: dict[str, Any] = {"action": "append", "default": []}
    group.add_argument("--metric", dest="file_metrics", metavar="METRIC", help="a score to take; default: all", **many)
    group.add_argument("--scale", type=_scale, metavar="METRIC=LOW-HIGH", help="as in quality=1-5", **many)
    group.add_argument("--lower-is-better", metavar="METRIC", help="less of this score is better", **many)
    group.add_argument("--higher-is-better", metavar="METRIC", help="more of this score is better", **many)


def file_options(options: argparse.Namespace) -> "FileOptions":
    """Those options as keywords for `open_run` and `import_run`."""
    from evalnb.records import EvalnbError

    if both := set(options.lower_is_better) & set(options.higher_is_better):
        raise EvalnbError(f"{min(both)} is given as both lower and higher is better. Keep one.")
    directions = dict.fromkeys(options.lower_is_better, False) | dict.fromkeys(options.higher_is_better, True)
    return {
        "columns": dict(options.column),
        "sheet": options.sheet,
        "metrics": options.file_metrics or None,
        "scales": dict(options.scale),
        "higher_is_better": directions,
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a table of scores, or results of agents-cli, ADK, ragas, deepeval, promptfoo or Inspect",
    )
    parser.add_argument("--name", help="the run's name; default: the file's, or each variant's")
    parser.add_argument("--suite", help="the suite whose baseline the run is gated against")
    parser.add_argument("--json", action="store_true", help="print JSON: a list with an item a run")
    add_file_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    from evalnb.runs.importing import import_runs

    runs = import_runs(options.file, name=options.name, suite=options.suite, **file_options(options))
    if options.json:
        say_json([row | {"notices": run.record.notices} for run, row in zip(runs, runs.rows(), strict=True)])
    else:
        from evalnb.views.terminal import run_text, runs_text

        say(run_text(runs[0]) if len(runs) == 1 else runs_text(runs))
    return 0
