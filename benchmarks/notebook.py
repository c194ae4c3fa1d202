"""Time `evalnb run` on a 10-case experiment, report included, beside bare papermill on an empty notebook.

    python benchmarks/notebook.py

The experiment is the shipped knowledge-base change, with no model and the offline judge, so no server's time is
counted. It is worse than its baseline, so the gate draws more trials, and the notebook and the report show what moved.
The commands take turns, so that a busy moment of the machine falls on all.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import nbformat
import yaml
from timing import EVALNB, table, timed

CASES = 10
ROUNDS = 7
PASS_OR_BLOCK = (0, 1)
RUN = [*EVALNB, "run", "notebooks/knowledge_base_change.ipynb", "-p", "model", "None", "-p", "judge", "offline"]


def prepare(project: Path) -> None:
    timed([*EVALNB, "init"], project)
    dataset = project / "datasets/support.yaml"
    content = yaml.safe_load(dataset.read_text(encoding="utf-8"))
    content["suites"]["fast"] = content["suites"]["fast"][:CASES]
    dataset.write_text(yaml.safe_dump(content, allow_unicode=True), encoding="utf-8")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    empty = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("pass")], metadata=kernel)
    nbformat.write(empty, project / "empty.ipynb")
    timed(RUN, project)
    timed([*EVALNB, "baseline", "promote", "latest"], project)


def main() -> None:
    commands = {
        "`papermill` on an empty notebook": [sys.executable, "-m", "papermill", "empty.ipynb", "out.ipynb"],
        f"`evalnb run`, {CASES} cases, with its report": [*RUN, "-p", "chunk_size", "20"],
        "the same over a grid of four": [*RUN, "--grid", "chunk_size", "20", "120", "--grid", "top_k", "2", "3"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch))
        rounds = [
            [timed(command, Path(scratch), codes=PASS_OR_BLOCK).seconds for command in commands.values()]
            for _ in range(ROUNDS)
        ]
    seconds = [statistics.median(each) for each in zip(*rounds, strict=True)]
    rows = [[name, each, each / seconds[0]] for name, each in zip(commands, seconds, strict=True)]
    table(f"A notebook, median of {ROUNDS}", ["", "s", "ratio"], rows)


if __name__ == "__main__":
    main()
