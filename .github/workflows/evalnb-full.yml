# Runs every suite on the main branch, records the history, alerts when quality falls, and renews the baselines.
name: evalnb full

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
    inputs:
      release:
        description: To make this commit the baseline even if it is no better, name the release
        type: string
  push:
    branches: [main, master]
    paths: # add your knowledge base, if it lies elsewhere
      - "**/knowledge/**"
      - "**/knowledge_base/**"
      - "datasets/**"
      - "evalnb.yaml"

permissions: {}

concurrency:
  group: evalnb-full

jobs:
  full:
    permissions:
      contents: write # to push to the branch evalnb-results
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install evalnb
        env:
          SOURCE: ${{ vars.EVALNB_SOURCE || '.' }}
        run: pip install uv && uv pip install --system "$SOURCE"
      - name: Install the project's dependencies
        run: |
          if [ -f requirements.txt ]; then
            uv pip install --system -r requirements.txt
          elif grep -qs '^\[project\]' pyproject.toml; then
            uv pip install --system -r pyproject.toml
          fi
      - name: Evaluate every suite
        id: pipeline
        timeout-minutes: 105
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          EVALNB_SLACK_WEBHOOK: ${{ secrets.EVALNB_SLACK_WEBHOOK }}
          EVALNB_FEISHU_WEBHOOK: ${{ secrets.EVALNB_FEISHU_WEBHOOK }}
          EVALNB_FEISHU_WEBHOOK_SECRET: ${{ secrets.EVALNB_FEISHU_WEBHOOK_SECRET }}
          EVALNB_DINGTALK_WEBHOOK: ${{ secrets.EVALNB_DINGTALK_WEBHOOK }}
          EVALNB_DINGTALK_WEBHOOK_SECRET: ${{ secrets.EVALNB_DINGTALK_WEBHOOK_SECRET }}
          EVALNB_WECOM_WEBHOOK: ${{ secrets.EVALNB_WECOM_WEBHOOK }}
          EVALNB_JSON_WEBHOOK: ${{ secrets.EVALNB_JSON_WEBHOOK }}
          EVALNB_JSON_WEBHOOK_SECRET: ${{ secrets.EVALNB_JSON_WEBHOOK_SECRET }}
          RELEASE: ${{ inputs.release }}
        run: evalnb ci full --release "$RELEASE"
      - name: Alert if the job broke before it could say so
        if: ${{ failure() && !steps.pipeline.outputs.status }}
        env:
          EVALNB_SLACK_WEBHOOK: ${{ secrets.EVALNB_SLACK_WEBHOOK }}
          EVALNB_FEISHU_WEBHOOK: ${{ secrets.EVALNB_FEISHU_WEBHOOK }}
          EVALNB_FEISHU_WEBHOOK_SECRET: ${{ secrets.EVALNB_FEISHU_WEBHOOK_SECRET }}
          EVALNB_DINGTALK_WEBHOOK: ${{ secrets.EVALNB_DINGTALK_WEBHOOK }}
          EVALNB_DINGTALK_WEBHOOK_SECRET: ${{ secrets.EVALNB_DINGTALK_WEBHOOK_SECRET }}
          EVALNB_WECOM_WEBHOOK: ${{ secrets.EVALNB_WECOM_WEBHOOK }}
          EVALNB_JSON_WEBHOOK: ${{ secrets.EVALNB_JSON_WEBHOOK }}
          EVALNB_JSON_WEBHOOK_SECRET: ${{ secrets.EVALNB_JSON_WEBHOOK_SECRET }}
        run: evalnb ci broken full
      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: evalnb-full
          path: .evalnb/ci/full/
          include-hidden-files: true
          if-no-files-found: ignore
          retention-days: 30
          overwrite: true
