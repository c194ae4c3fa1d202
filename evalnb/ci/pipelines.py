"""The three pipelines. Each fills in an `Outcome` as it goes, so that what it found outlasts a later failure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evalnb.analysis.comparison import compare
from evalnb.analysis.phrases import listed
from evalnb.analysis.verdicts import stored_verdict
from evalnb.ci import results
from evalnb.ci.bar import Bar
from evalnb.ci.place import Checkout
from evalnb.ci.suites import Suite
from evalnb.gating import drift
from evalnb.gating.outcome import Outcome, SuiteOutcome
from evalnb.gating.promotion import Decision, decide_promotion, due
from evalnb.gating.terms import graded_otherwise
from evalnb.project.config import load_config
from evalnb.project.root import CONFIG_FILE, experiments_folder
from evalnb.records import EvalnbError
from evalnb.records.wording import Text
from evalnb.runs.baselines import current_promotion, promote, promotions
from evalnb.runs.lookup import list_runs
from evalnb.runs.run import Run

_JUDGE_MOVED = "judge moved"
"""Labels a night whose scores are no measure for later nights."""
_NO_BASELINE = Text(
    "This suite has no baseline yet, so a change cannot be judged.", "该用例集还没有基线，因此无法判断改动的影响。"
)
_HOW_TO_START = Text(
    "To make one, run `evalnb ci full` on the main branch (on GitHub: Actions → evalnb full → Run workflow). "
    "Or run `evalnb baseline promote RUN`, and commit experiments/ to that branch.",
    "创建基线：在主分支上运行 `evalnb ci full`（GitHub：Actions → evalnb full → Run workflow）；"
    "或执行 `evalnb baseline promote RUN`，并将 experiments/ 提交到主分支。",
)


@dataclass(frozen=True)
class Job:
    """What a pipeline is asked, and where."""

    outcome: Outcome
    checkout: Checkout | None
    bar: Bar
    chosen: list[str]
    """The suites that the command names."""
    timeout: float | None = None
    release: str | None = None
    uncommitted: Sequence[str] = ()
    """Taken before any notebook ran, since one may rebuild a tracked file."""

    @property
    def branch(self) -> str:
        """The main branch's name where that is checked out, else nothing."""
        return self.checkout.target if self.checkout and self.checkout.on_main else ""

    def suites(self, *default: str) -> list[Suite]:
        """Those named, else `default`, else all."""
        labels = {"pipeline": self.outcome.pipeline} | ({"branch": self.branch} if self.branch else {})
        if not (keys := self.chosen or default or list(load_config().suites)):
            raise EvalnbError(f"{CONFIG_FILE} has no `suites:`. See that of `evalnb init` for an example.")
        return [Suite(key, self.bar, labels, self.timeout) for key in dict.fromkeys(keys)]


def fast(job: Job) -> None:
    """Gate a change."""
    suites = job.suites("fast")
    if all(job.bar.can_skip(suite.baseline, suite.config.notebook) for suite in suites):
        files = listed(job.bar.changed)
        job.outcome.skipped = Text(
            f"The change touches only files under `ci.skip` in {CONFIG_FILE}: {files.en}.",
            f"本次改动只涉及 {CONFIG_FILE} 中 `ci.skip` 所列的文件：{files.zh}。",
        )
        return
    for suite in suites:
        job.outcome.suites.append(found := _with_advice(_gated(suite)))
        if job.bar.changed and found.verdict and found.verdict.status == "block":
            files = listed(job.bar.changed)
            found.remarks.append(Text(f"The change touches {files.en}.", f"本次改动涉及 {files.zh}。"))


def _gated(suite: Suite) -> SuiteOutcome:
    return suite.run(lambda run, _: _measured_otherwise(suite.baseline, run))


def _for_baseline(suite: Suite, trials: int) -> SuiteOutcome:
    """Held against the baseline's answers as they are graded today, so that a kinder judge cannot pass for a gain."""
    baseline = suite.baseline

    def cautions(run: Run, held_to: Run | None) -> list[Text]:
        changed = list(_measured_otherwise(baseline, run))
        return changed or [shift.sentence for shift in _judge_shifts(baseline, held_to) or ()]

    return suite.run(cautions, trials=trials, regrade=baseline is not None and _has_answers(baseline))


def _has_answers(run: Run) -> bool:
    return any(answer.trace for answer in run.read_answers())


def _judge_shifts(baseline: Run | None, held_to: Run | None) -> list[drift.Shift] | None:
    """None where the baseline's answers were not graded again."""
    return drift.judge_shifts(baseline, held_to) if baseline and held_to and held_to.id != baseline.id else None


def _measured_otherwise(baseline: Run | None, run: Run) -> Iterator[Text]:
    if baseline is None:
        return
    if unlike := graded_otherwise(baseline, run):
        names, why = listed(unlike), "; ".join(dict.fromkeys(unlike.values()))
        yield Text(
            f"Grading differs from the baseline's for {names.en} ({why}), so its stored answers were graded again.",
            f"{names.zh} 的评判方式与基线不同（{why}），因此已对基线保存的回答重新评分。",
        )
    if dropped := [name for name in baseline.metrics if name not in run.metrics]:
        names = listed(dropped)
        yield Text(f"No longer measured: {names.en}.", f"不再评测的指标：{names.zh}。")


def _with_advice(found: SuiteOutcome) -> SuiteOutcome:
    if found.verdict and found.verdict.needs_baseline and not found.first_baseline:
        found.headline = _NO_BASELINE
        found.remarks.append(_HOW_TO_START)
    return found


def full(job: Job) -> None:
    """Gate every suite and, on the main branch, apply the baseline policy and record the history."""
    barred = _why_no_promotion(job.checkout, job.uncommitted)
    for suite in job.suites():
        found, decision = _with_policy(job, suite, barred)
        job.outcome.suites.append(found)
        if found.verdict and decision.promote:
            _promote(found, found.verdict.run, decision.reason, job.release)
        elif found.verdict:
            found.remarks.append(Text(f"Not promoted: {decision.reason.en}.", f"未更新基线：{decision.reason.zh}。"))
        _record(job, _with_advice(found))


def _why_no_promotion(checkout: Checkout | None, edited: Sequence[str]) -> Text | None:
    if checkout is None:
        return Text("a baseline names its commit, and there is none", "基线必须对应一个提交，而当前没有提交")
    if not checkout.on_main:
        return Text(f"this is not the branch {checkout.target}", f"当前不在 {checkout.target} 分支上")
    if edited:
        return Text(f"there are uncommitted edits ({listed(edited).en})", f"存在未提交的修改（{listed(edited).zh}）")
    if checkout.git.fork_point(checkout.tip) != checkout.git.commit("HEAD"):
        return Text(f"this commit is not pushed to {checkout.target}", f"当前提交尚未推送到 {checkout.target}")
    return None


def _with_policy(job: Job, suite: Suite, barred: Text | None) -> tuple[SuiteOutcome, Decision]:
    if barred:
        return _gated(suite), Decision(False, barred)
    policy = job.bar.config.baseline
    released = Text(f"it was asked for ({job.release})", f"应手动要求（{job.release}）") if job.release else None
    reason = released or due(current_promotion(suite.name), policy)

    def attempt(trials: int | None) -> tuple[SuiteOutcome, Decision]:
        found = _gated(suite) if trials is None else _for_baseline(suite, trials)
        if found.problem or found.verdict is None:
            return found, Decision(False, Text("the job did not end well", "任务未正常结束"))
        return found, decide_promotion(found.verdict, policy, reason)

    first, decision = attempt(policy.trials if reason else None)
    if reason or not decision.promote:
        return first, decision
    # The run that showed the gain may have been lucky, and a lucky baseline would block the innocent.
    second, decision = attempt(policy.trials)
    second.runs, second.seconds = first.runs + second.runs, first.seconds + second.seconds
    return second, decision


def _promote(found: SuiteOutcome, run: Run, reason: Text, release: str | None) -> None:
    first = current_promotion(run.suite) is None
    promotion = promote(run, note=release or reason.en, how="manual" if release else "automatic")
    results.claim(promotion, experiments_folder())
    commit, trials = (promotion.commit or "")[:10], run.record.trials
    found.first_baseline = first
    found.headline = Text(
        f"New baseline, from commit {commit} with {trials} trials a case: {reason.en}.",
        f"已更新基线（提交 {commit}，每个用例 {trials} 次试验）：{reason.zh}。",
    )


def nightly(job: Job) -> None:
    """Look for drift, by default in the first suite that has a baseline."""
    suites = job.suites()
    for suite in suites if job.chosen else ([each for each in suites if each.baseline] or suites)[:1]:
        job.outcome.suites.append(found := _with_advice(_drift_of(suite, job.branch)))
        _record(job, found)


def _drift_of(suite: Suite, branch: str) -> SuiteOutcome:
    if (baseline := suite.baseline) is None:
        return _gated(suite)
    green = _last_green(baseline, branch)
    since_green, since_baseline = Text("the last green run", "上次通过的运行"), Text("the baseline", "基线")
    shifts: list[drift.Shift] | None = None
    news: list[Text] = []

    def cautions(run: Run, held_to: Run | None) -> list[Text]:
        nonlocal shifts
        shifts = _judge_shifts(baseline, held_to)
        news.extend([*(shift.sentence for shift in shifts or ()), *drift.model_changes(green, run, since_green)])
        return news

    found = suite.run(cautions, regrade=_has_answers(baseline))
    if found.verdict is None:
        return found
    run = found.verdict.run
    found.headline, found.drifted = drift.attribution(found.verdict, shifts), bool(news)
    if not any(drift.model_changes(green, run, since_green)):
        found.remarks += drift.model_changes(baseline, run, since_baseline)
    found.remarks += filter(None, [drift.package_changes(green, run)])
    if shifts:
        run.update(labels=run.record.labels | {_JUDGE_MOVED: "yes"})
    elif drift.graded_alike(green, run):
        found.last_green = compare(green, run)
    else:
        found.remarks.append(
            Text(
                "The last green run was graded otherwise, so its scores are not compared.",
                "上次通过的运行采用了不同的评判方式，因此不比较其分数。",
            )
        )
    return found


def _last_green(baseline: Run, branch: str) -> Run:
    """The newest green run of the scheduled pipelines, or the baseline if that is newer."""
    for run in list_runs(suite=baseline.suite):
        record = run.record
        if record.created <= baseline.record.created:
            break
        scheduled = record.labels.get("pipeline") in ("full", "nightly") and record.labels.get("branch", "") == branch
        if scheduled and _JUDGE_MOVED not in record.labels and (verdict := stored_verdict(run)) and verdict.green:
            return run
    return baseline


def _record(job: Job, found: SuiteOutcome) -> None:
    """Push a suite's runs and promotion as soon as it ends, so that a later suite's failure cannot lose them."""
    if not (job.checkout and job.checkout.on_main and found.verdict) or job.uncommitted:
        return
    git, settings = job.checkout.git, job.bar.config.ci
    message = f"Record suite {found.suite} of evalnb ci {job.outcome.pipeline}"
    try:
        results.push(git, experiments_folder(), found.runs, message, all_answers=settings.push_answers == "all")
        if job.outcome.pipeline == "full":
            oldest = datetime.now(UTC) - timedelta(days=min(settings.keep_days, 36_500))
            results.prune(git, f"{oldest:%Y%m%d}", keep=[each.run for each in promotions()])
    except EvalnbError as error:
        job.outcome.problem = Text(f"The results were not recorded. {error}", f"结果未能保存。{error}")


PIPELINES: dict[str, Callable[[Job], None]] = {"fast": fast, "full": full, "nightly": nightly}
