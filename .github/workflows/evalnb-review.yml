# The monthly look at the dataset. It reads the recorded history, and calls no model.
name: evalnb review

on:
  schedule:
    - cron: "29 6 1 * *"
  workflow_dispatch:

permissions: {}

jobs:
  review:
    permissions:
      contents: read
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install evalnb
        env:
          SOURCE: ${{ vars.EVALNB_SOURCE || '.' }}
        run: pip install uv && uv pip install --system "$SOURCE"
      - name: Review the dataset
        run: |
          evalnb ci pull
          evalnb history --html .evalnb/ci/review/history.html
          evalnb review --html .evalnb/ci/review/review.html --markdown .evalnb/ci/review/review.md
          cat .evalnb/ci/review/review.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: evalnb-review
          path: .evalnb/ci/review/
          include-hidden-files: true
          if-no-files-found: ignore
          retention-days: 90
          overwrite: true
