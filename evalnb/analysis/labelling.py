"""A sitting in which someone labels a random sample of a run's answers. It never tells what the judge gave."""

from evalnb.analysis.agreement import MIDDLE
from evalnb.records import Case, EvalnbError, Trace, fingerprint
from evalnb.runs.labels import AnswerId, Label, LabelStore, add_labels, answer_fingerprints
from evalnb.runs.run import Run
from evalnb.runs.scales import scale_of

_MOST_GRADES = 10


class Sitting:
    """The sample is the start of one fixed random order, so it stays random when it is resumed, cut short or grown.

    Regraded runs have their source's order, and every labeller gets the same.
    """

    def __init__(self, run: Run, metric: str, by: str, count: int) -> None:
        if run.record.status != "complete":
            raise EvalnbError(
                f"Run {run.id} is {run.status}. Finish it first, so that the sample is of all its answers."
            )
        self.run, self.metric, self.by, self.scale = run, metric, by, scale_of(run, metric)
        store = LabelStore(run.folder.parent)
        self.sample = _draw(run, metric, store.origin(run.folder.name))[:count]
        ids = {case_id for case_id, _ in self.sample}
        self._traces = {(each.case_id, each.trial): each.trace for each in run.read_answers(ids) if each.trace}
        self.sample = [answer for answer in self.sample if answer in self._traces]
        if not self.sample:
            raise EvalnbError(f"Run {run.id} has no answer that was scored on {metric}, so there is nothing to label.")
        self._cases = {case.id: case for case in run.read_cases(ids)}
        self._fingerprints = answer_fingerprints(run, ids)
        own = (label for label in store.of(run) if (label.metric, label.by, label.random) == (metric, by, True))
        self.given = {(label.case_id, label.trial): label for label in own}
        self.position = self._first_unlabelled()

    @property
    def grades(self) -> list[float]:
        """What may be given, lowest first: each point of a scale such as 1 to 5, else only the scale's two ends."""
        low, high = self.scale.ends
        if low.is_integer() and high.is_integer() and 0 <= low < high < _MOST_GRADES:
            return list(map(float, range(int(low), int(high) + 1)))
        return [low, high]

    @property
    def criterion(self) -> str:
        """What the judge was asked, where the metric is a rubric."""
        spec = self.run.metrics[self.metric].spec
        return str(spec.get("criterion", "")) if isinstance(spec, dict) else ""

    @property
    def done(self) -> int:
        """How many answers of the sample have a label."""
        return sum(answer in self.given for answer in self.sample)

    @property
    def current(self) -> tuple[Case, Trace, Label | None] | None:
        """The answer to grade, with any label that it already has; None at the end."""
        if self.position == len(self.sample):
            return None
        answer = self.sample[self.position]
        return self._cases[answer[0]], self._traces[answer], self.given.get(answer)

    def grade(self, value: float | None, note: str = "") -> Label:
        """Store a label for the current answer, or None for "cannot tell", and go on to the first without one."""
        answer = self.sample[self.position]
        label = Label(
            case_id=answer[0],
            trial=answer[1],
            metric=self.metric,
            value=value,
            scale=self.scale.ends,
            answer=self._fingerprints[answer],
            random=True,
            by=self.by,
            source="widget",
            note=note,
        )
        add_labels(self.run, [label])
        self.given[answer] = label
        self.position = self._first_unlabelled()
        return label

    def failed_cases(self) -> list[Case]:
        """Those whose answer this labeller failed, the last first."""
        labels = (self.given[answer] for answer in reversed(self.sample) if answer in self.given)
        failed = (each for each in labels if each.value is not None and self.scale.share(each.value) <= MIDDLE)
        return [self._cases[each.case_id] for each in failed]

    def move(self, steps: int) -> None:
        """Go back or forth, but never past an answer without a label: choosing what to label would bias the sample."""
        self.position = max(0, min(self.position + steps, self._first_unlabelled()))

    def _first_unlabelled(self) -> int:
        return next((n for n, answer in enumerate(self.sample) if answer not in self.given), len(self.sample))


def _draw(run: Run, metric: str, seed: str) -> list[AnswerId]:
    """One scored trial of the first pass for each case, in an order that nothing about the answers bears on."""
    drawn = []
    for case_id, outcomes in run.table(metric).outcomes.items():
        scored = [trial for trial, outcome in enumerate(outcomes[: run.record.trials]) if isinstance(outcome, float)]
        if scored:
            drawn.append((case_id, min(scored, key=lambda trial: fingerprint([seed, case_id, trial]))))
    return sorted(drawn, key=lambda answer: fingerprint([seed, answer[0]]))
