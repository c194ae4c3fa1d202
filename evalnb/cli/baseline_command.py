"""`evalnb baseline`."""

import argparse

from evalnb.cli.output import say, say_json
from evalnb.project.root import experiments_folder, shown
from evalnb.runs import baselines
from evalnb.runs.baselines import Promotion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    promote = actions.add_parser("promote", help="make a run the baseline of its suite")
    promote.add_argument("run", metavar="RUN", help="an id, a name, latest or a folder")
    promote.add_argument("--override", metavar="REASON", help="promote a blocked or incomplete run, and record why")
    promote.set_defaults(action=_promote)
    listing = actions.add_parser("list", help="list current and earlier baselines")
    listing.set_defaults(action=_list)
    rollback = actions.add_parser("rollback", help="restore an earlier baseline")
    rollback.add_argument("to", nargs="?", metavar="RUN", help="default: the one before the current")
    rollback.set_defaults(action=_rollback)
    for action in (promote, listing, rollback):
        action.add_argument("--suite")
        action.add_argument("--json", action="store_true", help="print JSON")
    for action in (promote, rollback):
        action.add_argument("--note", help="why, such as the release that it stands for")


def execute(options: argparse.Namespace) -> int:
    options.action(options)
    return 0


def _promote(options: argparse.Namespace) -> None:
    promotion = baselines.promote(options.run, suite=options.suite, note=options.note, override=options.override)
    _announce(promotion, options)


def _rollback(options: argparse.Namespace) -> None:
    _announce(baselines.rollback(suite=options.suite, to=options.to, note=options.note), options)


def _announce(promotion: Promotion, options: argparse.Namespace) -> None:
    if options.json:
        say_json(promotion)
        return
    say(f"The baseline of suite {promotion.suite} is now {promotion.run}.")
    say(f"Commit {shown(experiments_folder())}/ to share it, answers included.")


def _list(options: argparse.Namespace) -> None:
    from evalnb.views.terminal import promotions_text

    found = baselines.promotions(options.suite)
    if options.json:
        say_json(found[::-1])
    else:
        say(promotions_text(found))
