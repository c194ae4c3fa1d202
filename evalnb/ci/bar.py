"""The bar that a pipeline holds a run to. For a change it is the target branch's, so a change cannot lower it."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from evalnb.analysis.phrases import listed
from evalnb.analysis.verdicts import Rule
from evalnb.ci import results
from evalnb.ci.place import Checkout
from evalnb.gating.rules import load_rules, parse_rules, shipped_rules
from evalnb.project.config import Config, load_config, parse_config
from evalnb.project.root import CONFIG_FILE, cache_folder, experiments_folder, ignored_folder
from evalnb.records import EvalnbError
from evalnb.records.wording import Text
from evalnb.runs.baselines import BASELINES
from evalnb.runs.lookup import run_ids
from evalnb.runs.run import Run

_SETTINGS = {
    "gates": Text("the rules", "规则"),
    "confirmation": Text("the confirmation budget", "确认预算"),
    "baseline": Text("the baseline policy", "基线策略"),
    "ci": Text("the pipelines' settings", "流水线设置"),
}
_MEASURING = {
    "judge": Text("the judge", "评判模型"),
    "metrics": Text("the metrics", "指标"),
    "prices": Text("the prices", "价格"),
}


@dataclass(frozen=True)
class Bar:
    """Settings and rules. The baselines are those of the store that is in force while this is."""

    config: Config
    rules: list[Rule]
    changed: list[str] = field(default_factory=list)
    """The files that the change touches; none on the main branch."""
    cautions: list[Text] = field(default_factory=list)
    """How the change would move the bar."""

    def can_skip(self, baseline: Run | None, notebook: str) -> bool:
        """Whether the change touches only files on the skip list. What the baseline was made from never is."""
        used = {notebook, *([*baseline.files, baseline.record.dataset.path or ""] if baseline else ())}
        folders = {PurePosixPath(path).parent for path in used if not path.endswith(".py")} - {PurePosixPath()}

        def is_idle(path: str) -> bool:
            listed_as_idle = any(fnmatchcase(path.replace("../", ""), pattern) for pattern in self.config.ci.skip)
            return listed_as_idle and path not in used and folders.isdisjoint(PurePosixPath(path).parents)

        return bool(self.changed) and not self.cautions and all(map(is_idle, self.changed))


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Set variables for this process and the kernels that it starts."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def bar_of(checkout: Checkout | None, *, with_history: bool) -> Iterator[Bar]:
    """The project's own on the main branch and outside git; else the target branch's, with a store of its own."""
    if checkout is None or checkout.on_main:
        if checkout:
            results.pull(checkout.git, experiments_folder(), only_baselines=not with_history)
        yield Bar(load_config(), load_rules())
        return
    own_store, git = experiments_folder(), checkout.git
    committed = results.folders_of(git, checkout.tip, checkout.store) if checkout.store else {}
    with tempfile.TemporaryDirectory(prefix="store-", dir=ignored_folder(cache_folder())) as scratch:
        store = Path(scratch)
        results.copy_into(store, git, committed, only_baselines=True)
        results.pull(git, store, only_baselines=True)
        bar = _of_target(checkout, [f"{checkout.store}/{name}/" for name in {BASELINES, *run_ids(store)}])
        try:
            with variables({"EVALNB_EXPERIMENTS": scratch}):
                yield bar
        finally:
            for name in set(run_ids(store)) - {BASELINES, *run_ids(own_store)}:
                shutil.copytree(store / name, own_store / name)


def _of_target(checkout: Checkout, baseline_folders: list[str]) -> Bar:
    git, target, own = checkout.git, checkout.target, load_config()
    start = git.fork_point(checkout.tip)
    changed = git.changed_since(start, untracked=True)
    own_rules = load_rules()  # read even where they do not apply, so that a broken file is not merged
    config = _config_at(checkout, checkout.tip)
    written = git.read(checkout.tip, (config or Config()).gates)
    if config is None and written is None:
        first = Text(
            f"{target} has no {CONFIG_FILE} yet, so this change's own rules were applied.",
            f"{target} 分支还没有 {CONFIG_FILE}，因此采用了本次改动自带的规则。",
        )
        return Bar(own, own_rules, changed, [first])
    config = config or Config()
    if written is None and config.gates != Config().gates:
        raise EvalnbError(
            f"{CONFIG_FILE} on {target} names the rules {config.gates}, which it lacks. Commit them there."
        )
    rules = load_rules(shipped_rules()) if written is None else parse_rules(written, f"{config.gates} on {target}")
    before = _config_at(checkout, start) or Config()
    edited = {name for name in _SETTINGS | _MEASURING if getattr(before, name) != getattr(own, name)}
    if PurePosixPath(config.gates).as_posix() in changed:
        edited.add("gates")
    settings = [label for name, label in _SETTINGS.items() if name in edited]
    if any(path.startswith(tuple(baseline_folders)) for path in changed):
        settings.append(Text("a baseline", "基线"))
    measuring = [label for name, label in _MEASURING.items() if name in edited]
    return Bar(config, rules, changed, list(_cautions(target, settings, measuring)))


def _config_at(checkout: Checkout, commit: str) -> Config | None:
    text = checkout.git.read(commit, CONFIG_FILE)
    return None if text is None else parse_config(text, f"{CONFIG_FILE} on {checkout.target}")


def _cautions(target: str, settings: list[Text], measuring: list[Text]) -> Iterator[Text]:
    if settings:
        names = _named(settings)
        yield Text(
            f"This change edits {names.en}. It was held to what {target} has; the edit counts once it is merged.",
            f"本次改动修改了{names.zh}。判定仍以 {target} 分支为准，这些修改在合并后才生效。",
        )
    if measuring:
        names = _named(measuring)
        yield Text(
            f"This change edits {names.en}, and so how quality is measured.",
            f"本次改动修改了{names.zh}，质量的衡量方式因此改变。",
        )


def _named(labels: list[Text]) -> Text:
    return Text(listed([each.en for each in labels]).en, listed([each.zh for each in labels]).zh)
