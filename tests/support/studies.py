"""Runs of a versioned dataset under named judges."""

from evalnb.records import Answer, Case, Cases, MetricInfo, Pin, Score, Trace
from evalnb.runs.store import store_results


def dataset(ids, *, version="1", categories=None, asked="question"):
    categories = categories or [None] * len(ids)
    cases = (Case(case, f"{asked} {case}", category=kind) for case, kind in zip(ids, categories, strict=True))
    return Cases(cases, name="shop", version=version)


def judged(name, scores, *, judge="usual", source=None, cases=None, traces=None, scale=(0, 1), more=None, **fields):
    """One trial a case. With `source`, that run's answers regraded. `more` holds the scores of further metrics."""
    cases = source.cases if source else cases or dataset(list(scores))
    answers = [Answer(case, 0, (traces or {}).get(case) or Trace(f"answer to {case}")) for case in scores]
    by_metric = {"quality": scores} | (more or {})
    rows = [
        Score(case, 0, metric, *((None, value) if isinstance(value, str) else (value, "scored")), "The judge's view.")
        for metric, values in by_metric.items()
        for case, value in values.items()
    ]
    infos = {metric: MetricInfo(metric, scale, pin=Pin("test", judge)) for metric in by_metric}
    fields |= {"kind": "regraded", "source": source.id} if source else {"kind": "evaluated"}
    return store_results(name, cases, infos, source.answers if source else answers, rows, **fields)
