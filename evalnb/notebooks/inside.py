"""What a notebook calls so that it behaves alike in JupyterLab, under `evalnb run` and under bare papermill."""

import os

from evalnb.project.config import load_config
from evalnb.project.root import CONFIG_FILE, is_project, make_importable, project_root
from evalnb.records import EvalnbError
from evalnb.runs.baselines import find_baseline
from evalnb.runs.files import notice_loads
from evalnb.runs.lookup import RunLike, load_run
from evalnb.runs.run import Run


def use_project() -> None:
    """Let paths and imports resolve from the project root. JupyterLab starts a kernel in the notebook's folder."""
    if not is_project(project_root()):
        raise EvalnbError(
            f"There is no {CONFIG_FILE} in or above the working directory. Start inside the project "
            "(papermill takes --cwd), or lay one out with `evalnb init`."
        )
    os.chdir(make_importable())
    notice_loads()


def baseline_for(suite: str, run: RunLike | None = None) -> Run | None:
    """The run to gate against: `run` if one is named, else the suite's baseline, or None before there is one."""
    return find_baseline(suite) if run is None else load_run(run, suite=suite)


def trials_for(baseline: Run | None) -> int:
    """One trial a case against a baseline; without one, as many as a baseline should have, since this may become it."""
    return 1 if baseline else load_config().baseline.trials
