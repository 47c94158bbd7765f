# The logic is in `bakeoff retrain`. Two optional repository secrets connect it to your team:
#   MLFLOW_TRACKING_URI  the MLflow server; without it, nothing is promoted
#   DVC_CONFIG_LOCAL     the text of .dvc/config.local, if the DVC remote needs credentials
name: retrain

on:
  pull_request:
  push:
    branches: ["**"]  # The job keeps to the default branch, whatever its name.
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions: {}

env:
  PROJECT: "."  # The project's folder in this repository.

# One at a time for each branch or pull request. Only a pull request's run may be cut short.
concurrency:
  group: ${{ github.workflow_ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  retrain:
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0  # The history shows that a model of release 0.1.0 is this project's.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: Install
        working-directory: ${{ env.PROJECT }}
        run: |
          if [ -f bakeoff/__init__.py ]; then  # bakeoff's own repository
            make install
          else
            python -m venv .venv
            .venv/bin/pip install -r requirements.txt
          fi
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - name: Retrain
        working-directory: ${{ env.PROJECT }}
        env:
          MLFLOW_TRACKING_URI: ${{ secrets.MLFLOW_TRACKING_URI }}
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
          SOURCE: ${{ github.event.pull_request.head.repo.full_name }}
        run: |
          if [ -n "$DVC_CONFIG_LOCAL" ]; then
            printf '%s\n' "$DVC_CONFIG_LOCAL" > .dvc/config.local
          fi
          options=(--dry-run)
          # GitHub runs a schedule only on the default branch.
          if [ "$GITHUB_EVENT_NAME" = schedule ] || [ "$GITHUB_REF" = "refs/heads/$DEFAULT_BRANCH" ]; then
            options=()
          fi
          report="$RUNNER_TEMP/report.md" status=0
          bakeoff retrain "${options[@]}" > "$report" || status=$?
          if [ "$status" = 3 ] && [ -n "$SOURCE" ] && [ "$SOURCE" != "$GITHUB_REPOSITORY" ]; then
            printf '\n%s\n' "A fork's pull request gets no secrets. To test it, push it to a branch here." >> "$report"
            status=0
          fi
          tee -a "$GITHUB_STEP_SUMMARY" < "$report"
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        with:
          name: report
          path: ${{ runner.temp }}/report.md
          overwrite: true

  # A job of its own, so that the pull request's code never holds a token that can write.
  # A fork's token cannot comment; its report is in the run's summary.
  comment:
    needs: retrain
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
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
        run: |
          # Every workflow comments as the same bot, so a mark tells this project's comment apart.
          export MARK="<!-- bakeoff: $PROJECT -->"
          { echo "$MARK"; cat report.md; } > comment.md
          api="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api --paginate "$api/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$api/comments/$id" --field body=@comment.md
          else
            gh api --silent --method POST "$api/$NUMBER/comments" --field body=@comment.md
          fi
