"""One judge held against labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import median

import msgspec

from evalnb.analysis.agreement import FEWEST_LABELS, Pair, pairs_of
from evalnb.analysis.correction import corrected_mean, labels_alone
from evalnb.analysis.resampling import STATISTICS, Interval, Resampled
from evalnb.runs.labels import AnswerId, Label
from evalnb.runs.run import Run
from evalnb.runs.scales import scale_of
from evalnb.runs.table import mean

_FAR_APART = 0.5


class Confusion(msgspec.Struct, frozen=True):
    """Answers by the two verdicts."""

    both_pass: int
    too_strict: int
    """The judge fails what the labels pass."""
    too_lenient: int
    both_fail: int


class Correction(msgspec.Struct, frozen=True):
    """The mean that labels would give to all the answers that the judge scored, in the metric's units."""

    judge_mean: float
    corrected: Interval
    labels_alone: Interval
    labels: int
    """In the random sample."""
    skipped: int
    """Drawn, but the labeller could not tell. The intervals allow for the best and the worst label on each."""
    answers: int


class Disagreement(msgspec.Struct, frozen=True):
    """An answer to read. `judge` and `label` are in the metric's units."""

    case_id: str
    trial: int
    judge: float
    label: float
    lenient: bool
    input: str
    reference: str
    output: str
    reason: str
    """The judge's."""
    note: str
    """The labeller's."""


class JudgeCheck:
    """One metric of one run against labels."""

    def __init__(self, name: str, run: Run, metric: str, labels: list[Label], pass_above: float) -> None:
        self.name, self.run, self.metric, self.labels, self.pass_above = name, run, metric, labels, pass_above
        self.info, self.scale = run.metrics[metric], scale_of(run, metric)
        self._own_pairs = pairs_of(run, metric, labels, self.scale)
        self.pairs = self._own_pairs
        """The labelled answers that it scored. Beside other judges, only those that all of them scored."""

    @cached_property
    def resampled(self) -> Resampled:
        """The pairs under the bootstrap's weights."""
        lengths = {key: len(output) for key, output in self._outputs(self.pairs).items()}
        if len(lengths) < len(self.pairs):
            return Resampled(self.pairs, self.pass_above)
        middle = median(lengths.values())
        return Resampled(self.pairs, self.pass_above, [lengths[p.case_id, p.trial] > middle for p in self.pairs])

    def _outputs(self, pairs: Sequence[Pair]) -> dict[AnswerId, str]:
        wanted = {(pair.case_id, pair.trial) for pair in pairs}
        answers = self.run.read_answers({pair.case_id for pair in pairs})
        return {
            key: each.trace.output for each in answers if each.trace and (key := (each.case_id, each.trial)) in wanted
        }

    @cached_property
    def statistics(self) -> dict[str, Interval]:
        """`accuracy`, `kappa`, `auroc` and `rank_correlation`, without those that the labels leave undefined."""
        return self.resampled.intervals(*STATISTICS) if self.pairs else {}

    @cached_property
    def length_bias(self) -> Interval | None:
        """The share of the scale by which the judge favours the longer half of the answers, at like labels."""
        return self.resampled.intervals("length_bias").get("length_bias") if len(self.pairs) >= FEWEST_LABELS else None

    @property
    def confusion(self) -> Confusion:
        """The confusion matrix."""
        counts = Counter(map(self._verdicts, self.pairs))
        return Confusion(counts[True, True], counts[False, True], counts[True, False], counts[False, False])

    def _verdicts(self, pair: Pair) -> tuple[bool, bool]:
        return round(pair.judge, 12) > self.pass_above, round(pair.label, 12) > self.pass_above

    @cached_property
    def correction(self) -> Correction | None:
        """None without ten labels of a random sample. Labels on every answer count as one."""
        trials = self.run.record.trials
        # Confirmation draws its trials for doubtful cases only, so they are no part of the population.
        scored: dict[str, dict[int, float]] = defaultdict(dict)
        for case, outcomes in self.run.table(self.metric).outcomes.items():
            for trial, outcome in enumerate(outcomes[:trials]):
                if isinstance(outcome, float):
                    scored[case][trial] = self.scale.share(outcome)
        population = sum(map(len, scored.values()))
        sample = [pair for pair in self._own_pairs if pair.trial < trials]
        sample = sample if len(sample) == population else [pair for pair in sample if pair.random]
        if len(sample) < FEWEST_LABELS:
            return None
        drawn = {(label.case_id, label.trial) for label in self.labels if label.random}
        undecided = drawn - {(pair.case_id, pair.trial) for pair in sample}
        skipped = [scored[case][trial] for case, trial in sorted(undecided) if trial in scored.get(case, ())]
        judge_mean = mean([mean(list(values.values())) for values in scored.values()])
        labels, judged = [pair.label for pair in sample], [pair.judge for pair in sample]
        fillings = [(labels, judged)]
        fillings += [(labels + [end] * len(skipped), judged + skipped) for end in (0.0, 1.0) if skipped]
        corrected = self._spanning([corrected_mean(*each, judge_mean, population) for each in fillings])
        alone = self._spanning([labels_alone(each, population) for each, _ in fillings])
        return Correction(self.scale.score(judge_mean), corrected, alone, len(sample), len(skipped), population)

    def _spanning(self, intervals: list[Interval]) -> Interval:
        ends = [self.scale.score(end) for each in intervals for end in (each.low, each.high)]
        return Interval(self.scale.score(intervals[0].value), min(ends), max(ends))

    @cached_property
    def disputed(self) -> list[Pair]:
        """Where the verdicts differ or the scores lie half the scale apart; the widest gap first."""
        found = (p for p in self.pairs if len(set(self._verdicts(p))) > 1 or abs(p.judge - p.label) >= _FAR_APART)
        return sorted(found, key=lambda pair: (-abs(pair.judge - pair.label), pair.judge < pair.label))

    def disagreements(self, limit: int | None = None) -> list[Disagreement]:
        """The first of `disputed`, with their texts."""
        pairs = self.disputed[:limit]
        ids = {pair.case_id for pair in pairs}
        cases, outputs = {case.id: case for case in self.run.read_cases(ids)}, self._outputs(pairs)
        reasons = {(s.case_id, s.trial): s.reason for s in self.run.read_scores(ids) if s.metric == self.metric}
        notes = {(label.case_id, label.trial): label.note for label in self.labels if label.note}
        return [
            Disagreement(
                *(pair.case_id, pair.trial, self.scale.score(pair.judge), self.scale.score(pair.label)),
                *(pair.judge > pair.label, case.input, " | ".join(case.references)),
                *(texts.get((pair.case_id, pair.trial), "") for texts in (outputs, reasons, notes)),
            )
            for pair in pairs
            for case in [cases[pair.case_id]]
        ]
