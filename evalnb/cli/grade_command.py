"""`evalnb grade`."""

import argparse

from evalnb.cli.import_command import add_table_arguments, table_options
from evalnb.cli.output import add_output_arguments
from evalnb.cli.show_command import show
from evalnb.metrics.judge import Judge
from evalnb.records import EvalnbError
from evalnb.runs.regrading import grade


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="RUN_OR_TRACES", help="a run, or a file of answers")
    parser.add_argument(
        "--metrics", "--metric", nargs="+", action="extend", metavar="METRIC", help="names or module:function"
    )
    parser.add_argument("--judge", metavar="MODEL", help="provider:model, or offline; default: that of evalnb.yaml")
    parser.add_argument("--base-url", metavar="URL", help="where the judge is served")
    parser.add_argument("--config", metavar="FILE", help="an agents-cli eval_config.yaml whose metrics to run")
    parser.add_argument("--name", help="the new run's name")
    parser.add_argument("--concurrency", type=int, metavar="N")
    parser.add_argument("--max-cost", type=float, metavar="DOLLARS", help="stop when this much is spent")
    parser.add_argument("--no-cache", action="store_true", help="ask the judge anew")
    parser.add_argument("--fresh", action="store_true", help="start anew even if there is a run to resume")
    parser.add_argument("--resume", metavar="RUN", help="go on with this run, and retry its errors")
    add_table_arguments(parser)
    add_output_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    if options.base_url and not options.judge:
        raise EvalnbError("--base-url says where the judge is served. Name it too, with --judge.")
    run = grade(
        options.source,
        metrics=options.metrics and [name.strip() for given in options.metrics for name in given.split(",") if name],
        judge=Judge(options.judge, base_url=options.base_url) if options.base_url else options.judge,
        config=options.config,
        name=options.name,
        concurrency=options.concurrency,
        max_cost=options.max_cost,
        cache=not options.no_cache,
        fresh=options.fresh,
        resume=options.resume,
        **table_options(options),
    )
    show(run, options)
    summaries = [run.summary_of(metric) for metric in run.metrics]
    if broken := [
        m for m, found in zip(run.metrics, summaries, strict=True) if found.judge_errors and not found.scored
    ]:
        raise EvalnbError(f"No answer could be graded on {', '.join(broken)}. See why with `evalnb show {run.id}`.")
    return 0
