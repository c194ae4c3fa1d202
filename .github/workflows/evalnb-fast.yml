# Gates each pull request on the fast suite. There is no `paths` filter, since a required check that never starts
# holds up the merge: the command itself skips a change that touches only the files under `ci.skip` in evalnb.yaml.
name: evalnb fast

on: pull_request

permissions: {}

concurrency:
  group: evalnb-fast-${{ github.ref }}
  cancel-in-progress: true

jobs:
  fast:
    permissions:
      contents: read
      pull-requests: write # for the comment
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
      - name: Install the project's dependencies
        run: |
          if [ -f requirements.txt ]; then
            uv pip install --system -r requirements.txt
          elif grep -qs '^\[project\]' pyproject.toml; then
            uv pip install --system -r pyproject.toml
          fi
      - name: Gate the change
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          GITHUB_TOKEN: ${{ github.token }}
        run: evalnb ci fast
      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: evalnb-fast
          path: .evalnb/ci/fast/
          include-hidden-files: true
          if-no-files-found: ignore
          retention-days: 30
          overwrite: true
