"""All that stands above the cases, as plain text and tables, so that every medium says the same."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from evalnb.analysis.agreement import measured_agreement
from evalnb.analysis.best import distance_from_best
from evalnb.analysis.comparison import Comparison
from evalnb.analysis.differences import Difference
from evalnb.analysis.evidence_diff import merged_diff
from evalnb.analysis.evidence_listing import graded_metrics, leading_metric
from evalnb.analysis.notices import run_notices
from evalnb.analysis.phrases import listed
from evalnb.analysis.verdicts import VerdictRecord, stored_verdict
from evalnb.formats.notices import is_routine
from evalnb.gating.verdict import Verdict
from evalnb.project.language import cases_count, said, tr
from evalnb.project.secrets import mask
from evalnb.records.trace import as_text
from evalnb.records.wording import Text, joined
from evalnb.runs.baselines import is_promoted
from evalnb.runs.run import Run, run_names
from evalnb.views import summaries
from evalnb.views.numbers import NONE, moment
from evalnb.views.tables import Table, one_line

if TYPE_CHECKING:
    from evalnb.analysis.diagnosis import Diagnosis

Shown = Run | Comparison | Verdict


class Part(msgspec.Struct, frozen=True, kw_only=True):
    """What is said of one candidate. `name` is empty where there is only one."""

    name: str = ""
    status: str | None = None
    headline: str = ""
    more: str = ""
    verdict: VerdictRecord | None = None
    diagnosis: "Diagnosis | None" = None
    prompts: list[Difference] = []
    differences: Table | None = None

    @property
    def rules(self) -> Table | None:
        """The gate's rules that applied."""
        table = summaries.rules_table(self.verdict) if self.verdict else None
        return table if table and table.rows else None

    @property
    def rules_say_more(self) -> bool:
        """Whether the rules hold a failure or a team's reason that the headline does not."""
        failures = self.verdict.failures if self.verdict and not self.verdict.needs_baseline else []
        return len(failures) > 1 or any(each.rule.reason for each in failures)

    @property
    def skipped(self) -> str:
        """The metrics whose rules had nothing to judge, in a sentence."""
        results = self.verdict.results if self.verdict else []
        names = dict.fromkeys(result.rule.metric for result in results if result.status == "skipped")
        return tr("Skipped, with nothing to judge: rules on {names}.", names=", ".join(names)) if names else ""


class Overview(msgspec.Struct, frozen=True):
    """A run or a comparison, without its cases."""

    title: str
    subtitle: str
    parts: list[Part]
    metrics: Table
    notices: list[str]
    facts: Table
    remarks: list[str]
    """What backs the scores: fresh trials, and the judge's agreement with labels where that was measured."""
    reading: list[str]
    """Where in their files the cases were found. It changes no result, so it stands among the details."""


def subject_of(shown: Shown) -> Run | Comparison:
    """The run or comparison behind what is shown."""
    return (shown.comparison or shown.run) if isinstance(shown, Verdict) else shown


def prompt_diff(prompt: Difference) -> list[tuple[str, str]]:
    """Stretches that are `same`, `removed` or `added`. Masked first, as a mark could split a credential."""
    return merged_diff(mask(prompt.baseline or ""), mask(prompt.candidate or ""))


def overview(shown: Shown) -> Overview:
    """In the current language."""
    subject, given = subject_of(shown), shown if isinstance(shown, Verdict) else None
    return _of_run(subject, given) if isinstance(subject, Run) else _of_comparison(subject, given)


def _of_run(run: Run, verdict: VerdictRecord | None) -> Overview:
    verdict = verdict or _standing_verdict(run)
    parts = [Part(status=verdict.status, headline=said(verdict.sentence), verdict=verdict)] if verdict else []
    notices = [*map(said, run_notices(run)), *map(said, _warnings(verdict))]
    return Overview(
        run.name,
        _subtitle(run),
        parts,
        summaries.run_metrics(run),
        _distinct([*notices, *_behind_best(run, run), *_own_notices([run])]),
        summaries.run_facts([run]),
        _remarks(run, parts),
        _stored_notices([run], routine=True),
    )


def _standing_verdict(run: Run) -> VerdictRecord | None:
    """The stored verdict, unless all it asks for is a promotion that has since been made."""
    verdict = stored_verdict(run)
    return None if verdict and verdict.needs_baseline and is_promoted(run) else verdict


def _of_comparison(comparison: Comparison, given: VerdictRecord | None) -> Overview:
    baseline, *names = run_names(comparison.runs)
    several = len(names) > 1
    parts, notices = [], []
    for name, pair in zip(names, comparison.pairs, strict=True):
        verdict = given or pair.verdict
        parts.append(_part(name if several else "", pair, verdict))
        said_of_pair = [*map(said, [*pair.notices, *_warnings(verdict)])]
        said_of_pair += _behind_best(pair.candidate, pair.baseline)
        notices += [(name, notice) for notice in dict.fromkeys(said_of_pair)]
    return Overview(
        tr("{candidate} against {baseline}", candidate=", ".join(names), baseline=baseline),
        _subtitle(comparison.candidate),
        parts,
        summaries.comparison_metrics(comparison),
        _distinct([*_each_once(notices, len(names)), *_own_notices(comparison.runs)]),
        summaries.run_facts(comparison.runs),
        _remarks(comparison.candidate, parts),
        _stored_notices(comparison.runs, routine=True),
    )


def _each_once(notices: Iterable[tuple[str, str]], runs: int) -> list[str]:
    """The texts of (run, text) pairs. One that is not true of all `runs` names those that it is true of."""
    about = defaultdict(list)
    for name, notice in notices:
        about[notice].append(name)
    return [text if len(of) == runs else f"{', '.join(of)}: {text}" for text, of in about.items()]


def _part(name: str, pair: Comparison, verdict: VerdictRecord | None) -> Part:
    lead = leading_metric(pair)
    moved = [
        each for each in map(pair.metrics.__getitem__, graded_metrics(pair.infos)) if each.regressed or each.improved
    ]
    main = pair.metrics[lead].conclusion if lead and moved else pair.conclusion
    others = joined(each.conclusion for each in moved if each.metric != lead and each.general)
    return Part(
        name=name,
        status=verdict.status if verdict else None,
        headline=said(verdict.sentence if verdict else main),
        more=said(joined([main, others]) if verdict else others),
        verdict=verdict,
        diagnosis=pair.diagnosis,
        prompts=[each for each in pair.differences if each.kind == "prompt"],
        differences=_differences(pair.differences),
    )


def _subtitle(run: Run) -> str:
    record = run.record
    judge = record.judge and tr("judge {name}", name=record.judge)
    suite = tr("suite {name}", name=run.suite)
    return summaries.notes(cases_count(record.dataset.count), record.dataset.name, suite, judge, moment(record.created))


def _behind_best(run: Run, beside: Run) -> list[str]:
    """The metrics on which an earlier baseline did better, unless that is the run that stands beside this one."""
    distances = distance_from_best(run).values()
    return [said(each.sentence) for each in distances if each.gain < 0 and each.run_id != beside.id]


def _warnings(verdict: VerdictRecord | None) -> list[Text]:
    """A verdict's notices but for the routine one of what was drawn."""
    return [notice for notice in verdict.notices if notice != _routine(verdict)] if verdict else []


def _routine(verdict: VerdictRecord | None) -> Text | None:
    drawn = verdict.drawn if verdict else None
    return drawn.sentence if drawn and drawn.trials and not drawn.cut_short else None


def _remarks(run: Run, parts: list[Part]) -> list[str]:
    drawn = [summaries.notes(part.name, said(text)) for part in parts if (text := _routine(part.verdict))]
    return [*drawn, *(said(each.sentence) for each in measured_agreement(run).values())]


def _own_notices(runs: list[Run]) -> Iterable[str]:
    if lexical := _distinct(name for run in runs for name, info in run.metrics.items() if summaries.is_lexical(info)):
        yield tr(
            "Lexical scores ({names}): the offline judge counts shared words, and cannot see a negation.",
            names=", ".join(lexical),
        )
    yield from _stored_notices(runs, routine=False)
    for name, run in zip(run_names(runs), runs, strict=True):
        if run.record.decision == "rejected":
            yield tr("{name} was rejected.", name=name) + (f" {run.record.note}" if run.record.note else "")
        elif run.record.note:
            yield tr("Note on {name}: {note}", name=name, note=run.record.note)


def _stored_notices(runs: list[Run], *, routine: bool) -> list[str]:
    named = zip(run_names(runs), runs, strict=True)
    found = ((name, notice) for name, run in named for notice in run.record.notices if is_routine(notice) == routine)
    return _each_once(found, len(runs))


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _differences(differences: list[Difference]) -> Table | None:
    rows = [
        [each.name, _value(each.baseline), _value(each.candidate)]
        for each in differences
        if each.kind not in ("prompt", "file", "package")
    ]
    files = defaultdict(list)
    for each in differences:
        if each.kind == "file":
            how = "added" if each.baseline is None else "removed" if each.candidate is None else "changed"
            files[how].append(each.name)
    labels = {"changed": tr("files changed"), "added": tr("files added"), "removed": tr("files removed")}
    for how, paths in files.items():
        names = said(listed(paths))
        rows.append([labels[how], *((names, NONE) if how == "removed" else (NONE, names))])
    if packages := [each for each in differences if each.kind == "package"]:
        before = [f"{each.name} {each.baseline or NONE}" for each in packages]
        after = [f"{each.name} {each.candidate or NONE}" for each in packages]
        rows.append([tr("packages"), said(listed(before)), said(listed(after))])
    return Table(["", tr("Baseline"), tr("Candidate")], rows) if rows else None


def _value(value: object) -> str:
    return NONE if value is None else one_line(as_text(value), 300)
