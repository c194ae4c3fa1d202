"""Running one suite's notebook on a pipeline's terms, and deciding on what it stored."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from evalnb.analysis.best import distance_from_best
from evalnb.analysis.phrases import listed
from evalnb.analysis.verdicts import Rule, stored_verdict
from evalnb.ci.bar import Bar, variables
from evalnb.gating.gate import gate
from evalnb.gating.outcome import SuiteOutcome
from evalnb.gating.terms import Terms
from evalnb.notebooks.runner import Execution, run_notebook
from evalnb.project.config import SuiteConfig, load_config
from evalnb.project.launch import Launch
from evalnb.project.root import CONFIG_FILE
from evalnb.project.secrets import mask
from evalnb.project.writing import write_json
from evalnb.records import EvalnbError, did_you_mean
from evalnb.records.wording import Text, joined
from evalnb.runs.baselines import find_baseline
from evalnb.runs.record import REPORT
from evalnb.runs.run import Run

Cautions = Callable[[Run, Run | None], Iterable[Text]]
"""From the run and what it is held against: the baseline, or its answers graded again."""


@dataclass(frozen=True)
class Suite:
    """One entry of `suites:`, in one pipeline."""

    key: str
    bar: Bar
    labels: dict[str, str]
    timeout: float | None

    @property
    def config(self) -> SuiteConfig:
        """The checkout's own, since the notebook and its parameters are what a change may be about."""
        suites = load_config().suites
        if self.key not in suites:
            raise EvalnbError(
                f"{CONFIG_FILE} has no suite {self.key!r}.{did_you_mean(self.key, suites)} Name one with --suite, or "
                f"add it under `suites:` as {{notebook: notebooks/experiment.ipynb, parameters: {{suite: {self.key}}}}}"
            )
        return suites[self.key]

    @property
    def name(self) -> str:
        """The dataset's suite, whose baseline applies."""
        return str((self.bar.config.suites.get(self.key) or self.config).parameters.get("suite", self.key))

    @property
    def baseline(self) -> Run | None:
        """None before the first."""
        return find_baseline(self.name)

    def run(self, cautions: Cautions, *, trials: int | None = None, regrade: bool = False) -> SuiteOutcome:
        """A new run, with every cache off. A mistake in one suite is its `problem`, and does not stop the others."""
        outcome, started = SuiteOutcome(suite=self.key), time.monotonic()
        try:
            baseline = self.baseline
            execution = self._execute(baseline, trials, regrade)
            outcome.runs, outcome.notebook = execution.runs, execution.notebook
            outcome.problem = explained(execution.error) if execution.error else None
            if execution.gated or not execution.error:
                self._decide(outcome, execution, baseline, cautions)
        except EvalnbError as error:
            outcome.problem = outcome.problem or explained(str(error))
        outcome.seconds = time.monotonic() - started
        return outcome

    def _execute(self, baseline: Run | None, trials: int | None, regrade: bool) -> Execution:
        config = self.config
        with tempfile.TemporaryDirectory() as scratch:
            rules = Path(scratch, "rules.json")
            write_json(rules, [_written(rule) for rule in self.bar.rules])
            folder = str(baseline.folder) if baseline else None
            terms = Terms(str(rules), folder, self.bar.config.confirmation, regrade)
            with variables(terms.environment()):
                launch = Launch(fresh=True, cache=False, trials=trials, labels=self.labels)
                return run_notebook(config.notebook, config.parameters, launch=launch, timeout=self.timeout)

    def _decide(self, outcome: SuiteOutcome, execution: Execution, baseline: Run | None, cautions: Cautions) -> None:
        """Gate the stored trials again, out here, where no cell has a say."""
        from evalnb.views.report import save

        regraded = [run for run in execution.runs if baseline and run.record.source == baseline.id]
        run, held_to = self._candidate(execution, regraded), regraded[-1] if regraded else baseline
        for each in regraded:  # so that `latest` means the run under test
            each.update(created=run.record.created - timedelta(microseconds=1))
        before, outcome.remarks = stored_verdict(run), [*self.bar.cautions, *cautions(run, held_to)]
        outcome.verdict = gate(run, baseline=held_to, rules=self.bar.rules, cautions=list(outcome.remarks))
        if outcome.verdict.record != before:
            save(outcome.verdict, run.folder / REPORT)
        outcome.remarks += [
            each.sentence for each in distance_from_best(run).values() if each.gain < 0 and not each.in_force
        ]
        if regraded and baseline:
            outcome.problem = outcome.problem or next(self._dropped(baseline, run), None)

    def _candidate(self, execution: Execution, regraded: list[Run]) -> Run:
        made = [run for run in execution.runs if run not in regraded]
        gated = {run.folder for run in execution.gated}
        if not made:
            raise EvalnbError(f"{self.config.notebook} made no run. Let it call evalnb.evaluate, then evalnb.gate.")
        run = ([each for each in made if each.folder in gated] or made)[-1]
        if run.suite != self.name:
            raise EvalnbError(
                f"{self.config.notebook} ran the suite {run.suite!r}, where the pipeline holds it to the baseline of "
                f"{self.name!r}. Load its cases with evalnb.load_cases(..., suite={self.name!r})."
            )
        return run

    def _dropped(self, baseline: Run, run: Run) -> Iterator[Text]:
        """Regraded answers have only the run's metrics, so the gate cannot see that one went missing."""
        ruled = {rule.metric.casefold() for rule in self.bar.rules}
        if dropped := [name for name in baseline.metrics if name not in run.metrics and name.casefold() in ruled]:
            names = listed(dropped)
            yield Text(
                f"Only the baseline has {names.en}, which the rules limit. Restore it, or remove those rules first.",
                f"只有基线含有 {names.zh}，而规则对其设有限值。请恢复该指标，或先删除相关规则。",
            )


def _written(rule: Rule) -> dict[str, object]:
    return {rule.kind: rule.limit} | {name: getattr(rule, name) for name in ("metric", "mode", "category", "reason")}


def explained(error: str) -> Text:
    """An error for the job's readers, with what to do on a runner if it is about a key that is not set."""
    said = Text(mask(error), mask(error))
    unset = [name for name in re.findall(r"\b[A-Z][A-Z_]*_(?:KEY|TOKEN)\b", error) if not os.environ.get(name)]
    if not unset:
        return said
    advice = Text(
        f"The job has no {unset[0]}, so nothing was evaluated. Add it to the repository's secrets, and pass it in the "
        "workflow's env. A pull request from a fork or from Dependabot gets no secrets: a maintainer can read the "
        "change, then push it to a branch of this repository.",
        f"任务中没有 {unset[0]}，因此未进行评测。请将其添加到仓库的 Secrets，并在工作流的 env 中传入。"
        "来自 fork 或 Dependabot 的拉取请求拿不到 Secrets：维护者可在审阅改动后，将其推送到本仓库的分支。",
    )
    return joined([advice, Text(f"({said.en})", f"（{said.zh}）")])
