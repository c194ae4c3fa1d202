"""The terms that a pipeline imposes on each gate in its notebook, whatever that call asks for."""

import os
from pathlib import Path

import msgspec

from evalnb.analysis.pairing import pin_difference
from evalnb.project.config import ConfirmationConfig
from evalnb.records import MEASURES
from evalnb.runs.run import Run

VARIABLE = "EVALNB_TERMS"


class Terms(msgspec.Struct, frozen=True):
    """The target branch's rules, baseline and confirmation budget."""

    rules: str
    """A file."""
    baseline: str | None
    """A run's folder."""
    confirmation: ConfirmationConfig
    always_regrade: bool = False
    """Grade the baseline's answers again even under the same pins, to see whether the judge has drifted."""

    def environment(self) -> dict[str, str]:
        """The variables that carry this to a kernel."""
        return {VARIABLE: msgspec.json.encode(self).decode()}

    def baseline_for(self, run: Run) -> Run | None:
        """The baseline or, where `run` was graded otherwise, its answers graded with the live metrics of `run`.

        Only the process that evaluated `run` has those metrics: none is ever loaded by a name in a result file.
        """
        if self.baseline is None:
            return None
        baseline = Run(Path(self.baseline))
        if run.source is None or not (self.always_regrade or graded_otherwise(baseline, run)):
            return baseline
        return run.source.regrade(baseline)


def imposed_terms() -> Terms | None:
    """The terms of the pipeline that this process belongs to, if any."""
    return msgspec.json.decode(os.environ[VARIABLE], type=Terms) if os.environ.get(VARIABLE) else None


def graded_otherwise(baseline: Run, run: Run) -> dict[str, str]:
    """By metric of `run`, why the baseline has no scores to hold against it."""
    found = {
        name: pin_difference(baseline.metrics[name], info) if name in baseline.metrics else "it is new"
        for name, info in run.metrics.items()
        if name not in MEASURES
    }
    return {name: difference for name, difference in found.items() if difference}
