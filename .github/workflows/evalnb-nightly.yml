# Looks for what no diff shows: a model, a judge or a package that changed by itself.
name: evalnb nightly

on:
  schedule:
    - cron: "43 1 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: evalnb-nightly

jobs:
  nightly:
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
      - name: Look for drift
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
        run: evalnb ci nightly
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
        run: evalnb ci broken nightly
      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: evalnb-nightly
          path: .evalnb/ci/nightly/
          include-hidden-files: true
          if-no-files-found: ignore
          retention-days: 30
          overwrite: true
