"""`evalnb init`."""

import argparse
import shlex
import textwrap
from pathlib import Path

from evalnb.ci.workflows import advice, render
from evalnb.cli.output import say
from evalnb.notebooks.starter import WORKFLOWS, lay_out, starter_files

PURPOSES = {
    "evalnb.yaml": "the judge, the metrics and the suites",
    "eval_gates.yaml": "the limits that a change must hold to",
    "notebooks/": "experiments and analyses to copy and edit",
    "datasets/": "the cases",
    "examples/": "two systems to try: a support assistant and a weather agent",
    ".github/": "workflows for pull requests, baselines and nightly drift",
}
NEXT_STEPS = {
    "evalnb demo": "see the whole loop; needs no key",
    "jupyter lab notebooks/experiment.ipynb": "put in your own system; set OPENAI_API_KEY first",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default=".", metavar="DIR", help="where (default: here); no file is replaced"
    )


def execute(options: argparse.Namespace) -> int:
    folder = Path(options.folder).expanduser()
    files = {
        name: render(content.decode()).encode() if name.startswith(WORKFLOWS) else content
        for name, content in starter_files().items()
    }
    written = lay_out(folder, files)
    kept = [
        name for name, content in files.items() if (folder / name).is_file() and (folder / name).read_bytes() != content
    ]
    if written:
        made = {part: purpose for part, purpose in PURPOSES.items() if any(name.startswith(part) for name in written)}
        say(f"Wrote {len(written)} file{'s' * (len(written) > 1)} in {folder.resolve()}\n{_columns(made)}")
    else:
        say(f"{folder.resolve()} is already laid out. Nothing was changed.")
    if kept:
        say(f"\nKept your own {', '.join(kept)}")
    if any(name.startswith(WORKFLOWS) for name in written) and (needed := advice()):
        say(f"\n{textwrap.fill(needed, 110, break_long_words=False, break_on_hyphens=False)}")
    moving = {} if folder.resolve() == Path.cwd() else {f"cd {shlex.quote(str(folder))}": ""}
    say(f"\nNext\n{_columns(moving | NEXT_STEPS)}")
    return 0


def _columns(rows: dict[str, str]) -> str:
    width = max((len(left) for left, right in rows.items() if right), default=0)
    return "\n".join(f"  {left:<{width}}   {right}".rstrip() for left, right in rows.items())
