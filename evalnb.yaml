# The judge grades every run. Scores from different judges are never compared, so change it rarely.
# Its key comes from the environment: OPENAI_API_KEY.
judge: openai:gpt-4o

# Built-in names, your own functions as module:function, or {name: tone, rubric: Is polite.}
metrics:
  - faithfulness
  - answer_relevancy
  - context_recall
  - context_precision
  - tool_correctness

# What the pipelines run: `fast` on pull requests, `full` weekly. Each suite has a baseline of its own.
suites:
  fast:
    notebook: notebooks/experiment.ipynb
    parameters: {suite: fast}
  full:
    notebook: notebooks/experiment.ipynb
    parameters: {suite: full}

baseline:
  trials: 5 # answers a case in a new baseline
  min_improvement: 0.02 # a green run on main replaces the baseline when it is this much better, on a scale of 0-1,
  max_age_days: 30 # or when the baseline is this old

confirmation:
  max_trials: 15 # the most answers a case that the gate draws before it blocks

ci:
  # A pull request that touches only these is not evaluated. Add "docs/*" if your system reads nothing there.
  skip: ["README*", "CHANGELOG*", "CONTRIBUTING*", "LICENSE*", "tests/*", ".gitignore"]

# Alerts go to each of these variables that is set: EVALNB_SLACK_WEBHOOK, EVALNB_FEISHU_WEBHOOK,
# EVALNB_DINGTALK_WEBHOOK, EVALNB_WECOM_WEBHOOK, EVALNB_JSON_WEBHOOK. To name others:
# alerts: [{kind: feishu, variable: TEAM_WEBHOOK}]

language: en # of reports, pull-request comments and alerts; zh for Chinese
