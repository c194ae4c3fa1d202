"""deepeval's test runs. Its goldens need only the field names."""

import re

from evalnb.formats import cells
from evalnb.formats.scales import UNIT
from evalnb.formats.table import Row, Table, first_of, without
from evalnb.records import MetricInfo

_LOWER_IS_BETTER = ("Bias", "Toxicity", "Hallucination", "Misuse")
_POSITIONAL = re.compile(r"(conversational_)?test_case_\d+|\w+\[\w*(case|golden)\d+\]")  # the latter by pytest
_GRADES = ("metricsData", "metrics_data", "metricsMetadata")
_OF_THE_TEST_RUN = ("name", *_GRADES, "success", "order", "runDuration", "evaluationCost")


def read_run(run: Row, table: Table) -> None:
    """Add a test run's cases to a table."""
    table.sparse, table.columns["scores"] = True, "scores"
    evidence: dict[str, bool] = {}
    for case in (*(run.get("testCases") or ()), *(run.get("conversationalTestCases") or ())):
        graded = first_of(case, *_GRADES) or ()
        row = without(case, *_OF_THE_TEST_RUN, "completionTime", "tokenCost")
        row |= without({"latency": case.get("completionTime"), "cost": case.get("tokenCost")})
        row["scores"] = {found.get("name") or found["metric"]: _grade(found) for found in graded}
        for name, found in zip(row["scores"], graded, strict=False):
            score, threshold = found.get("score"), found.get("threshold")
            if None not in (score, threshold, found.get("success")) and score != threshold and not found.get("error"):
                evidence[name] = (score > threshold) == found["success"]
        # A default name is a position, which would pair unrelated cases once one is added.
        if case.get("name") and not _POSITIONAL.fullmatch(case["name"]):
            row["name"] = case["name"]
        table.rows.append(row)
    for name in {name for row in table.rows for name in row["scores"]}:
        table.metrics[name] = MetricInfo(name, UNIT, evidence.get(name, name not in _LOWER_IS_BETTER))


def _grade(found: Row) -> Row:
    return {
        "value": found.get("score"),
        "reason": found.get("reason"),
        "error": found.get("error"),
        "judge": first_of(found, "evaluationModel", "evaluation_model"),
    }


def ask_scenarios(table: Table) -> None:
    """A conversational golden may have no turns, only a scenario for a simulated user."""
    for index, row in enumerate(table.rows):
        if row.get("scenario") and not cells.items(row.get("turns")) and not row.get("input"):
            table.rows[index] = row | {"input": row["scenario"]}
            table.notice("A scenario without turns is asked as it stands: evalnb simulates no user.")
