# What a change must hold to. Landing exactly on a limit passes.
#   threshold        the least that the mean may be
#   max_delta        how far the mean may fall from the baseline
#   max_case_delta   how far any one case may fall
# A rule may also name a `category`, or limit `cost` (dollars a case) or `latency` (p95, seconds).
gates:
  - {metric: faithfulness, threshold: 0.70, mode: block, reason: Invented facts cost trust.}
  - {metric: answer_relevancy, threshold: 0.65, mode: block}
  - {metric: context_recall, threshold: 0.60, mode: block}
  - {metric: context_precision, threshold: 0.70, mode: warn}
  - {metric: tool_correctness, threshold: 0.60, mode: warn}
  - {metric: faithfulness, max_delta: -0.05, mode: block}
  - {metric: context_recall, max_delta: -0.05, mode: block}
  - {metric: tool_correctness, max_delta: -0.05, mode: block}
  - {metric: answer_relevancy, max_delta: -0.05, mode: warn}
  - {metric: response_quality, max_delta: -0.30, mode: block}
  - {metric: response_quality, max_case_delta: -1.0, mode: block}
