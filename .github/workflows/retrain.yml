# The logic is in `bakeoff retrain`. Two optional repository secrets connect it to your team:
#   MLFLOW_TRACKING_URI  the MLflow server; without it, nothing is promoted
#   DVC_CONFIG_LOCAL     the text of .dvc/config.local, if the DVC remote needs credentials
name: retrain

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions: {}

# One at a time for each branch or pull request. Only a pull request's run may be cut short.
concurrency:
  group: retrain-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  retrain:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: |
          if [ -f bakeoff/__init__.py ]; then  # bakeoff's own repository
            make install
          else
            python -m venv .venv
            .venv/bin/pip install -r requirements.txt
          fi
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - name: Retrain
        env:
          MLFLOW_TRACKING_URI: ${{ secrets.MLFLOW_TRACKING_URI }}
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
        run: |
          if [ -n "$DVC_CONFIG_LOCAL" ]; then
            printf '%s\n' "$DVC_CONFIG_LOCAL" > .dvc/config.local
          fi
          if [ "$GITHUB_REF" = refs/heads/main ]; then
            bakeoff retrain > "$RUNNER_TEMP/report.md"
          else
            bakeoff retrain --dry-run > "$RUNNER_TEMP/report.md"
          fi
          tee -a "$GITHUB_STEP_SUMMARY" < "$RUNNER_TEMP/report.md"
      - uses: actions/upload-artifact@v4
        if: github.event_name == 'pull_request'
        with:
          name: report
          path: ${{ runner.temp }}/report.md
          overwrite: true

  # A job of its own, so that the pull request's code never holds a token that can write.
  # A fork's token cannot comment; its report is in the run's summary.
  comment:
    needs: retrain
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: report
      - name: Post the report
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: >-
          gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY"
          --body-file report.md --edit-last --create-if-none
