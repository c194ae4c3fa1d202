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
        ("language: 中文", "language: '中文' is not allowed. Write one of: en, zh"),
        ("alerts: [{kind: teams}]", "alerts, item 1, kind: 'teams' is not allowed. Write one of: .*slack"),
        ("ci: {push_answers: all-but}", "Write one of: all, baselines"),
        ("judge: [", "evalnb.yaml"),
    ],
)
def test_a_mistake_in_the_project_file_is_named(project, text, said):
    (project / "evalnb.yaml").write_text(text, "utf-8")
    with pytest.raises(evalnb.EvalnbError, match=said):
        load_config()


def test_the_root_and_its_metrics_are_found_from_a_subfolder(project, monkeypatch):
    (project / "evalnb.yaml").write_text("metrics: [exact_match]")
    (project / "notebooks").mkdir()
    monkeypatch.chdir(project / "notebooks")
    run = evalnb.evaluate(lambda case: "a", [evalnb.Case("a", "q", "a")])
    assert (run.folder.parent, list(run.metrics)) == (project.resolve() / "experiments", ["exact_match"])


@pytest.mark.parametrize("typed", ["zh-CN", "zh_CN", "ZH"])
def test_a_choice_may_have_any_letter_case_and_a_language_its_region(project, typed):
    (project / "evalnb.yaml").write_text(f"language: {typed}\nalerts: [{{kind: Slack}}]")
    assert (load_config().language, load_config().alerts[0].kind) == ("zh", "slack")
