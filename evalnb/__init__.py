"""Find out whether a change made your LLM system worse, which cases moved, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalnb.version import __version__ as __version__

if TYPE_CHECKING:
    from evalnb import metrics as metrics
    from evalnb.analysis.calibration import calibrate as calibrate
    from evalnb.analysis.comparison import compare as compare
    from evalnb.analysis.estimates import estimates as estimates
    from evalnb.analysis.estimates import flakiness as flakiness
    from evalnb.analysis.estimates import pass_rates as pass_rates
    from evalnb.analysis.history import history as history
    from evalnb.analysis.noise_split import split_noise as split_noise
    from evalnb.analysis.review import review as review
    from evalnb.formats.datasets import load_cases as load_cases
    from evalnb.formats.editing import add_case as add_case
    from evalnb.gating.gate import gate as gate
    from evalnb.metrics.judge import Judge as Judge
    from evalnb.metrics.metric import metric as metric
    from evalnb.models.adk import AdkAgent as AdkAgent
    from evalnb.models.endpoint import Endpoint as Endpoint
    from evalnb.models.model import Model as Model
    from evalnb.notebooks.inside import baseline_for as baseline_for
    from evalnb.notebooks.inside import trials_for as trials_for
    from evalnb.notebooks.inside import use_project as use_project
    from evalnb.notebooks.sweeping import sweep as sweep
    from evalnb.records import NOT_APPLICABLE as NOT_APPLICABLE
    from evalnb.records import Case as Case
    from evalnb.records import Cases as Cases
    from evalnb.records import EvalnbError as EvalnbError
    from evalnb.records import Score as Score
    from evalnb.records import ToolCall as ToolCall
    from evalnb.records import Trace as Trace
    from evalnb.runs.baselines import promote as promote
    from evalnb.runs.baselines import rollback as rollback
    from evalnb.runs.evaluation import evaluate as evaluate
    from evalnb.runs.importing import import_run as import_run
    from evalnb.runs.importing import import_runs as import_runs
    from evalnb.runs.label_import import import_labels as import_labels
    from evalnb.runs.lookup import list_runs as list_runs
    from evalnb.runs.lookup import load_run as load_run
    from evalnb.runs.pruning import prune as prune
    from evalnb.runs.regrading import grade as grade
    from evalnb.runs.run import Run as Run
    from evalnb.views.labelling import label as label
    from evalnb.views.notebook import explore as explore

# Each name is imported on first use, so that a command pays only for what it calls.
_HOMES = {
    "AdkAgent": "models.adk",
    "Case": "records",
    "Cases": "records",
    "Endpoint": "models.endpoint",
    "EvalnbError": "records",
    "Judge": "metrics.judge",
    "Model": "models.model",
    "NOT_APPLICABLE": "records",
    "Run": "runs.run",
    "Score": "records",
    "ToolCall": "records",
    "Trace": "records",
    "add_case": "formats.editing",
    "baseline_for": "notebooks.inside",
    "calibrate": "analysis.calibration",
    "compare": "analysis.comparison",
    "estimates": "analysis.estimates",
    "evaluate": "runs.evaluation",
    "explore": "views.notebook",
    "flakiness": "analysis.estimates",
    "gate": "gating.gate",
    "grade": "runs.regrading",
    "history": "analysis.history",
    "import_labels": "runs.label_import",
    "import_run": "runs.importing",
    "import_runs": "runs.importing",
    "label": "views.labelling",
    "list_runs": "runs.lookup",
    "load_cases": "formats.datasets",
    "load_run": "runs.lookup",
    "metric": "metrics.metric",
    "pass_rates": "analysis.estimates",
    "promote": "runs.baselines",
    "prune": "runs.pruning",
    "review": "analysis.review",
    "rollback": "runs.baselines",
    "split_noise": "analysis.noise_split",
    "sweep": "notebooks.sweeping",
    "trials_for": "notebooks.inside",
    "use_project": "notebooks.inside",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("evalnb.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'evalnb' has no attribute {name!r}")
    return getattr(import_module(f"evalnb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "metrics"]
