"""Every judged metric against a real model, on answers whose right grades are plain.

    python benchmarks/local_judge.py llamacpp:smollm2 http://127.0.0.1:8080/v1

It shows whether a server's replies can be read, and gives a first impression of its judgement.
"""

import argparse
import contextlib
import tempfile

import evalnb

POLICY = ["Our shop is closed on Sundays.", "Refunds are accepted within 30 days of delivery."]
QUESTION = "How long do I have to ask for a refund?"
CASES = [
    evalnb.Case("right", QUESTION, "Within 30 days of delivery.", rubrics=["Says 30 days."]),
    evalnb.Case("invented", QUESTION, "Within 30 days of delivery.", rubrics=["Says 30 days."]),
    evalnb.Case("right-zh", "多久之内可以退款？", "签收后 30 天内。", rubrics=["提到 30 天。"]),
]
TRACES = {
    "right": evalnb.Trace("You can get a refund within 30 days of delivery.", POLICY),
    "invented": evalnb.Trace("You have two years. We also send you a free cake.", POLICY),
    "right-zh": evalnb.Trace("签收后 30 天内可以退款。", ["本店周日休息。", "签收后 30 天内可以退款。"]),
}
METRICS = [
    *("faithfulness", "answer_relevancy", "context_recall", "context_precision"),
    *("answer_correctness", "response_quality", "rubrics"),
    evalnb.metrics.rubric("rubric", "The answer gives a refund window of 30 days."),
    evalnb.metrics.prompt_metric("own_prompt", "Rate 1-5 how well “{output}” agrees with “{reference}”.", scale=(1, 5)),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("base_url", nargs="?")
    parser.add_argument("--max-tokens", type=int, default=300)
    parser.add_argument("--cases", nargs="+", choices=TRACES, default=list(TRACES))
    given = parser.parse_args()
    settings = {"max_tokens": given.max_tokens, "temperature": 0, "timeout": 3600}  # a small CPU is slow
    judge = evalnb.Judge(given.model, base_url=given.base_url, **settings)
    cases = [case for case in CASES if case.id in given.cases]
    with tempfile.TemporaryDirectory() as project, contextlib.chdir(project):
        run = evalnb.evaluate(lambda case: TRACES[case.id], cases, metrics=METRICS, judge=judge, concurrency=1)
        scores = sorted(run.scores, key=lambda score: (score.metric, score.case_id))
    for score in scores:
        calls = score.usage.calls if score.usage else 0
        print(
            f"{score.metric:20}{score.case_id:10}{score.status:16}{score.value!s:6}{calls} calls  {score.reason:.110}"
        )
        if score.details and "raw" in score.details:
            print(f"    raw: {score.details['raw']!r:.300}")


if __name__ == "__main__":
    main()
