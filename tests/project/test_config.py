import pytest

import evalnb
from evalnb.project.config import load_config


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("jugde: offline", "evalnb.yaml: unknown key 'jugde'. Did you mean 'judge'"),
        ("baseline: {trails: 3}", "evalnb.yaml, baseline: unknown key 'trails'. Did you mean 'trials'"),
        ("suites: {fast: {notebok: a}}", "suites, fast: unknown key 'notebok'"),
        ("baseline: {trials: 0}", ">= 1 at baseline.trials"),
        ("judge: [", "evalnb.yaml"),
    ],
)
def test_a_mistake_in_the_project_file_is_named(project, text, said):
    (project / "evalnb.yaml").write_text(text)
    with pytest.raises(evalnb.EvalnbError, match=said):
        load_config()


def test_the_root_and_its_metrics_are_found_from_a_subfolder(project, monkeypatch):
    (project / "evalnb.yaml").write_text("metrics: [exact_match]")
    (project / "notebooks").mkdir()
    monkeypatch.chdir(project / "notebooks")
    run = evalnb.evaluate(lambda case: "a", [evalnb.Case("a", "q", "a")])
    assert (run.folder.parent, list(run.metrics)) == (project.resolve() / "experiments", ["exact_match"])
