"""Small notebooks for tests, and what an executed one shows."""

import json
import re
from pathlib import Path

from evalnb.notebooks.starter import lay_out, starter_files
from support.server import default_handler, tool_call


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


def example_project(folder):
    """The files of `evalnb init`."""
    lay_out(Path(folder), starter_files())
    return Path(folder)


def example_models(request):
    """Plays the examples' models and their judge, each as well or as badly as its prompt and name say."""
    system, *_, last = (message["content"] for message in request["messages"])
    if "response_format" in request:
        good = json.loads(default_handler(request))
        return json.dumps(good | {"score": 1} if "score" in good and ("risotto" in last or "cannot" in last) else good)
    if request["messages"][-1]["role"] == "tool":
        return last
    if "chef" in system:
        return "A fine day for a mushroom risotto."
    if "nano" in request["model"] and "World Cup" in last:
        return "I cannot answer questions about recent events."
    if city := re.search("San Francisco|Rome", last):
        return tool_call("get_weather", city=city[0])
    if "get_order_status" in system and (order := re.search(r"A\d{4}", last.rpartition("Customer:")[2])):
        status, refund = (tool_call(name, order_id=order[0]) for name in ("get_order_status", "calculate_refund"))
        return status | {"tool_calls": status["tool_calls"] + refund["tool_calls"]}
    return "Glad to help."
