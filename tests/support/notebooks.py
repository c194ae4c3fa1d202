"""Small notebooks for tests, and what an executed one shows."""

import json
from pathlib import Path


def write_notebook(path, *sources, parameters=None, kernel="python3"):
    """Code cells, after a cell tagged `parameters` if that is given."""
    cells = [(parameters, ["parameters"])] * (parameters is not None) + [(source, []) for source in sources]
    document = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": {"name": kernel, "display_name": kernel, "language": "python"}},
        "cells": [
            {"cell_type": "code", "id": f"cell-{n}", "metadata": {"tags": tags}, "source": source}
            | {"outputs": [], "execution_count": None}
            for n, (source, tags) in enumerate(cells)
        ],
    }
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def outputs(path):
    cells = json.loads(Path(path).read_text(encoding="utf-8"))["cells"]
    return [output for cell in cells for output in cell.get("outputs", [])]


def printed(path):
    return "".join("".join(output["text"]) for output in outputs(path) if output.get("name") == "stdout")


def displayed(path):
    return "".join(
        "".join(text)
        for output in outputs(path)
        for kind, text in output.get("data", {}).items()
        if kind in ("text/html", "text/markdown")
    )
