"""Live runs of a system whose answers are its scores."""

from collections import Counter

import evalnb
from evalnb import Case


@evalnb.metric(scale=(1, 5))
async def grade(case, trace):
    return float(trace.output)


@evalnb.metric
async def passed(case, trace):
    return evalnb.NOT_APPLICABLE if trace.output == "No idea." else float(trace.output)


class Scripted:
    """`script` maps a case id to a score, an exception, a function that draws one, or a list of those in turn."""

    def __init__(self, script):
        self.cases = [Case(case, f"question {case}") for case in script]
        self.calls = Counter()
        self.model = self._serve(script)  # a generator, so that a run does not fingerprint the script
        next(self.model)

    def _serve(self, script):
        case = yield
        while True:
            turns = script[case] if isinstance(script[case], list) else [script[case]]
            turn = turns[min(self.calls[case], len(turns) - 1)]
            self.calls[case] += 1
            case = yield turn() if callable(turn) else turn

    async def __call__(self, case):
        answer = self.model.send(case.id)
        if isinstance(answer, Exception):
            raise answer
        return answer if isinstance(answer, evalnb.Trace) else str(answer)

    def run(self, metric=grade, **options):
        metrics = metric if isinstance(metric, list) else [metric]
        return evalnb.evaluate(self, self.cases, metrics=metrics, fresh=True, progress=False, **options)


def live_run(script, metric=grade, **options):
    return Scripted(script).run(metric, **options)


def named(scores):
    return {f"c{number}": score for number, score in enumerate(scores)}


def said(result):
    """All the English sentences of a verdict or a comparison."""
    first = (
        [result.sentence, *(r.sentence for r in result.results)] if hasattr(result, "results") else [result.conclusion]
    )
    return " ".join(text.en for text in [*first, *result.notices])


def failing(result):
    return [case.case_id for case in result.cases]
