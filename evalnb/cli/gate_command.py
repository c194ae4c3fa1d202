"""`evalnb gate`."""

import argparse

from evalnb.cli.output import say, say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an id, a name, `latest`, a folder or a file of results")
    parser.add_argument("--baseline", metavar="RUN", help="default: the baseline of the run's suite")
    parser.add_argument("--rules", metavar="FILE", help="default: the project's eval_gates.yaml")
    parser.add_argument("--json", action="store_true", help="print the verdict as JSON")
    parser.add_argument("--markdown", metavar="FILE", help="also write the verdict as Markdown")
    parser.add_argument("--html", metavar="FILE", help="also write the report")


def execute(options: argparse.Namespace) -> int:
    from evalnb.gating.gate import Default, gate

    baseline = Default.BASELINE if options.baseline is None else options.baseline
    verdict = gate(options.run, baseline=baseline, rules=options.rules)
    if options.json:
        say_json(verdict.to_data())
    else:
        from evalnb.views.terminal import verdict_text

        say(verdict_text(verdict))
    for path in filter(None, (options.markdown, options.html)):
        verdict.save(path)
    return verdict.exit_code
