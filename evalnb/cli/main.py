"""The `evalnb` command.

Each command has a module with `add_arguments(parser)` and `execute(options) -> int`. Only the chosen one is imported.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from evalnb.version import __version__

COMMANDS = {
    "init": "lay out a project",
    "demo": "run the example loop; needs no key",
    "run": "execute a notebook into a run folder, or sweep it over a grid",
    "grade": "grade stored answers without calling the system",
    "import": "take in results that were graded elsewhere",
    "list": "list runs",
    "show": "show one run",
    "compare": "compare runs, case by case",
    "gate": "decide from stored trials whether a run may pass",
    "baseline": "promote, list or roll back known-good runs",
    "ci": "run a pipeline: fast, full or nightly",
    "history": "show trends over the runs",
    "review": "find the cases that need attention, and propose a fast suite",
    "calibrate": "hold a judge against labels",
    "prune": "delete old runs",
}
BROKEN = 2
INTERRUPTED = 130


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="evalnb",
        description="Find out whether a change made your LLM system worse, which cases moved, and why.",
        epilog="Exit codes: 0 pass or warn, 1 block, 2 undecided, broken run or wrong use.",
    )
    parser.add_argument("--version", action="version", version=f"evalnb {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if name in arguments[:1]:
            module = import_module(f"evalnb.cli.{name}_command")
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    return parser.parse_args(arguments or ["--help"])


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        options = _parse(sys.argv[1:] if arguments is None else arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            return int(options.execute(options))
    except KeyboardInterrupt:
        import logging

        logging.disable()  # asyncio would report the abandoned tasks of a kernel's client
        _complain("Interrupted. Finished work is saved: `run` and `grade` go on from there when given again.")
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:  # Python's own exit code for a crash is 1, which here would mean a block
        import traceback

        from evalnb.records import EvalnbError

        _complain(f"error: {error}" if isinstance(error, EvalnbError) else traceback.format_exc())
    return BROKEN


def _complain(text: str) -> None:
    from evalnb.project.secrets import mask

    print(mask(text), file=sys.stderr)
