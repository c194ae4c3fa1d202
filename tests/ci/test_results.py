from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.runs import stored_run
from support.team import git

import evalnb
from evalnb.ci import results
from evalnb.ci.git import Git
from evalnb.cli.main import main

STORE = Path("experiments")


def clone(shop, name):
    git(shop.root, "clone", "--depth=1", shop.remote.as_uri(), name)
    return shop.root / name


def recorded_runs(shop):
    return {path.split("/")[1] for path in shop.recorded()} - {"baselines"}


def test_a_job_that_loses_the_race_pushes_on_top_of_the_winner(shop):
    first, second = stored_run("first", {"a": 1}), stored_run("second", {"a": 1})
    rivals = [Git(clone(shop, "rival"))]

    class Overtaken(Git):
        def raw(self, *arguments, **options):
            if arguments[0] == "push" and rivals:
                results.push(rivals.pop(), STORE, [first], "First")
            return super().raw(*arguments, **options)

    results.push(Overtaken(clone(shop, "slow")), STORE, [second], "Second")
    assert recorded_runs(shop) == {first.id, second.id}
    assert git(shop.remote, "log", "--format=%s", "evalnb-results").split() == ["Second", "First"]


def test_jobs_that_push_at_once_lose_nothing(shop):
    jobs = [(Git(clone(shop, f"job-{n}")), stored_run(f"run-{n}", {"a": 1})) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: results.push(job[0], STORE, [job[1]], "Record"), jobs))
    assert recorded_runs(shop) == {run.id for _, run in jobs}


def test_an_analyst_pulls_history_and_whole_baselines_and_git_sees_none_of_it(shop, monkeypatch, capsys):
    assert main(["ci", "pull"]) == 0 and "no branch evalnb-results yet" in capsys.readouterr().out
    results.claim(evalnb.promote(stored_run("base", {"a": 1, "b": 1})), STORE)
    results.push(Git(shop.folder), STORE, [stored_run("later", {"a": 0, "b": 1})], "Record")

    monkeypatch.chdir(clone(shop, "colleague"))
    for count in (2, 0):
        assert main(["ci", "pull"]) == 0 and f"Pulled {count} new runs" in capsys.readouterr().out
    assert git(".", "status", "--porcelain") == ""
    assert (len(evalnb.load_run("baseline").answers), evalnb.load_run("later").answers) == (2, [])
    assert evalnb.compare("baseline", "later").metrics["quality"].delta == -0.5
    assert main(["compare", "baseline", "later", "--html", "report.html"]) == 0


def test_pruning_the_branch_spares_baselines(shop):
    base, old, kept = (stored_run(name, {"a": 1}) for name in ("base", "old", "kept"))
    results.claim(evalnb.promote(base), STORE)
    results.push(Git(shop.folder), STORE, [old, kept], "Record")
    assert results.prune(Git(shop.folder), "2000", keep=[]) == []
    assert results.prune(Git(shop.folder), "9999", keep=[kept.id]) == [old.id]
    assert recorded_runs(shop) == {base.id, kept.id}
