from pathlib import Path

import pytest
from support.runs import stored_run
from support.team import git

from evalnb import EvalnbError, promote
from evalnb.ci import results
from evalnb.ci.bar import bar_of
from evalnb.ci.git import Git
from evalnb.ci.place import find_checkout
from evalnb.runs.baselines import find_baseline


def bar_after(shop, files, baseline=None):
    shop.commit(files, branch="change")
    git(shop.folder, "switch", "change")
    with bar_of(find_checkout(), with_history=False) as bar:
        return bar, bar.can_skip(baseline, "run.ipynb")


@pytest.mark.parametrize(
    ("path", "skipped"),
    [
        *((path, True) for path in ("README.md", "docs/guide.md", "tests/test_app.py")),
        *((path, False) for path in ("prompt.txt", "retrieval.py", "cases.yaml", "requirements.txt", "知识库/退货.md")),
        *((path, False) for path in ("docs/knowledge/returns.md", "docs/knowledge/new/shipping.md")),
    ],
)
def test_only_a_change_that_cannot_reach_the_system_is_skipped(shop, path, skipped):
    shop.commit({"evalnb.yaml": lambda text: f"{text}ci: {{skip: ['README*', 'docs/*', 'tests/*']}}\n"})
    baseline = stored_run("base", {"a": 1})
    (baseline.folder / "files.jsonl").write_text('{"path": "docs/knowledge/returns.md", "fingerprint": "x"}\n')
    assert bar_after(shop, {path: "edited"}, baseline)[1] is skipped


def test_by_default_a_document_is_never_skipped_since_the_system_may_read_it(shop):
    assert not bar_after(shop, {"docs/售后.md": "edited"}, stored_run("base", {"a": 1}))[1]


def test_a_change_cannot_put_itself_on_the_skip_list(shop):
    bar, skipped = bar_after(shop, {"evalnb.yaml": lambda text: f"{text}ci: {{skip: ['*']}}\n"})
    assert not skipped and "the pipelines' settings" in bar.cautions[0].en


def test_a_change_cannot_name_other_rules(shop):
    files = {"evalnb.yaml": lambda text: f"{text}gates: easy.yaml\n", "easy.yaml": "[{metric: quality, threshold: 1}]"}
    bar, _ = bar_after(shop, files)
    assert [rule.limit for rule in bar.rules] == [-5] and "edits the rules" in bar.cautions[0].en


def test_rules_that_main_changed_meanwhile_apply_and_are_no_edit_of_the_change(shop):
    shop.commit({"prompt.txt": "worth 91"}, branch="change")
    shop.commit({"eval_gates.yaml": lambda text: text.replace("-5", "-2")})
    bar, _ = bar_after(shop, {})
    assert ([rule.limit for rule in bar.rules], bar.cautions, bar.changed) == ([-2], [], ["prompt.txt"])


def test_broken_rules_are_refused_before_they_are_merged(shop):
    with pytest.raises(EvalnbError, match=r"eval_gates\.yaml, rule 1"):
        bar_after(shop, {"eval_gates.yaml": "gates: [{metric: quality}]"})


def test_the_change_that_brings_evalnb_is_held_to_its_own_rules_with_a_warning(shop):
    own = {name: Path(name).read_text() for name in ("evalnb.yaml", "eval_gates.yaml")}
    git(shop.folder, "rm", *own)
    shop.commit()
    bar, _ = bar_after(shop, own)
    assert [rule.limit for rule in bar.rules] == [-5] and "main has no evalnb.yaml yet" in bar.cautions[0].en


@pytest.mark.parametrize("order", [("job", "analyst"), ("analyst", "job")])
def test_the_latest_promotion_wins_wherever_it_is_kept(shop, order):
    store = Path("experiments").resolve()
    for who in order:
        promotion = promote(stored_run(who, {"a": 1}))
        if who == "job":
            results.claim(promotion, store)
            results.push(Git(shop.folder), store, [], "Promote")
        shop.commit()
    git(shop.folder, "switch", "-c", "change")
    promote(stored_run("the change's own", {"a": 0}))
    with bar_of(find_checkout(), with_history=False):
        assert find_baseline("full").name == order[-1]


def test_a_project_in_a_subfolder_has_its_own_rules_and_sees_changes_outside(shop, monkeypatch):
    shop.commit({"evals/evalnb.yaml": "judge: offline", "evals/eval_gates.yaml": "[{metric: quality, threshold: 7}]"})
    monkeypatch.chdir("evals")
    bar, skipped = bar_after(shop, {"prompt.txt": "worth 1"})
    assert ([rule.limit for rule in bar.rules], bar.changed, skipped) == ([7], ["../prompt.txt"], False)


def test_an_unknown_target_is_named(shop):
    with pytest.raises(EvalnbError, match="no branch trunk on origin"):
        find_checkout("trunk")
