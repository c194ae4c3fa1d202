"""`evalnb prune`."""

import argparse

from evalnb.cli.output import say, say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A run that is or was a baseline, is kept, has labels or is running always stays."
    parser.add_argument("--older-than", type=float, default=90, metavar="DAYS", help="default: %(default)s")
    parser.add_argument("--keep-last", type=int, default=10, metavar="N", help="of each suite; default: %(default)s")
    parser.add_argument("--suite", help="only the runs of this suite")
    parser.add_argument("--delete", action="store_true", help="really delete; without it, only list")
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")


def execute(options: argparse.Namespace) -> int:
    from evalnb.runs.pruning import prune

    done = prune(older_than=options.older_than, keep_last=options.keep_last, suite=options.suite, delete=options.delete)
    if options.json:
        say_json(done)
        return 0
    say("\n".join([*(run.id for run in done.pruned), repr(done)]))
    if done.pruned and not done.deleted:
        say("Nothing was deleted. Add --delete to remove these runs, from history too.")
    return 0
