"""A gate's verdict with its runs. Its plain fields are those of `analysis.verdicts.VerdictRecord`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evalnb.analysis.comparison import Comparison
from evalnb.analysis.verdicts import VerdictRecord
from evalnb.project.config import load_config
from evalnb.records import EvalnbError
from evalnb.runs.run import Run

if TYPE_CHECKING:
    import pandas as pd

    from evalnb.analysis.diagnosis import Diagnosis


class GateFailed(EvalnbError):
    """What `Verdict.enforce` raises on block or undecided."""


class Verdict(VerdictRecord, frozen=True, kw_only=True):
    """Whether a run may pass: `status` is `pass`, `warn`, `block` or `undecided`."""

    run: Run
    comparison: Comparison | None
    """None without a baseline."""

    @property
    def baseline(self) -> Run | None:
        """The run that this one was held against."""
        return self.comparison.baseline if self.comparison else None

    @property
    def diagnosis(self) -> "Diagnosis | None":
        """What changed in the cases that got worse; None without a baseline."""
        return self.comparison.diagnosis if self.comparison else None

    @property
    def record(self) -> VerdictRecord:
        """The verdict as it is stored."""
        return VerdictRecord(**{field: getattr(self, field) for field in VerdictRecord.__struct_fields__})

    def enforce(self) -> None:
        """Raise on block or undecided, which fails a headless notebook."""
        if self.exit_code:
            raise GateFailed(self.sentence.in_language(load_config().language))

    def to_data(self) -> dict[str, Any]:
        """Plain data, for JSON: the stored verdict, and the diagnosis without any quoted answer."""
        data: dict[str, Any] = msgspec.to_builtins(self.record)
        sentences = self.diagnosis.sentences(answers=False) if self.diagnosis else []
        return data | {"diagnosis": msgspec.to_builtins(sentences)}

    def to_frame(self) -> "pd.DataFrame":
        """A row a rule: `metric, kind, limit, mode, category, reason, status, observed, cases, sentence`."""
        import pandas as pd

        return pd.DataFrame(
            msgspec.structs.asdict(result.rule)
            | {
                "status": result.status,
                "observed": result.observed,
                "cases": [case.case_id for case in result.cases],
                "sentence": result.sentence.en,
            }
            for result in self.results
        )

    def save(self, path: str | os.PathLike[str], *, answers: bool = True) -> Path:
        """Write a report, as `.html`, `.md`, `.csv` or `.xlsx`. `answers=False` leaves the answers out."""
        from evalnb.views.report import save

        save(self, Path(path), answers=answers)
        return Path(path)

    def explore(self) -> Any:
        """The widget: filter, search and page through the cases in a live notebook."""
        from evalnb.views.notebook import explore

        return explore(self)

    def __repr__(self) -> str:
        return f"<Verdict {self.status} on {self.run.name}. {self.sentence}>"

    def _repr_html_(self) -> str:
        from evalnb.views.fragments import verdict_html

        return verdict_html(self)

    def _ipython_display_(self) -> None:
        from evalnb.views.notebook import display_comparison

        display_comparison(self)
