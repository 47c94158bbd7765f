"""The workflow's own steps, run as GitHub would run them."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.driving import GOOD, alias
from tests.projects import make_project, run
from tests.tracking.servers import required
from tests.tracking.workflow import WORKFLOW, run_step

BOT = {"login": "github-actions[bot]"}


@contextmanager
def loopback(respond):
    """A server whose `respond(method, path, body)` gives a status and a JSON value."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = respond(self.command, self.path, body and json.loads(body))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode() * (self.command != "HEAD"))

        do_HEAD = do_POST = do_PATCH = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.slow
def test_the_workflow_is_clean():
    run(WORKFLOW.parent, required("actionlint"), WORKFLOW)


@pytest.mark.parametrize(
    ("event", "ref", "default", "words"),
    [
        ("push", "refs/heads/master", "master", "retrain"),
        ("schedule", "refs/heads/trunk", "", "retrain"),
        ("workflow_dispatch", "refs/heads/main", "master", "retrain --dry-run"),
        ("pull_request", "refs/pull/7/merge", "master", "retrain --dry-run"),
    ],
)
def test_only_the_default_branch_promotes_whatever_its_name(tmp_path, event, ref, default, words):
    echo = {"BASH_FUNC_bakeoff%%": '() { echo "$@"; }'}
    env = {"GITHUB_EVENT_NAME": event, "GITHUB_REF": ref, "DEFAULT_BRANCH": default}
    assert run_step("Retrain", tmp_path, **env, **echo).stdout == f"{words}\n"


@pytest.mark.slow
def test_without_a_lasting_registry_it_says_so_first_and_promotes_nothing(project):
    done = run_step("Retrain", project)
    assert done.stderr.startswith("No lasting registry")
    assert "No lasting registry" in done.stdout
    assert "good" in done.stdout
    assert alias() is None


@pytest.mark.slow
@pytest.mark.parametrize(("source", "status"), [("a-fork/models", 0), ("team/models", 3)])
def test_without_the_remotes_credentials_the_report_says_why_nothing_ran(tmp_path, source, status):
    origin, clone = make_project(tmp_path / "origin", variants={"trees": GOOD}), tmp_path / "clone"
    with loopback(lambda *_: (401, {})) as address:
        run(origin, "git", "rm", "-qr", "--cached", "data/raw")
        run(origin, "dvc", "add", "data/raw")
        run(origin, "dvc", "remote", "add", "-d", "team", address)
        run(origin, "git", "add", "-A")
        run(origin, "git", "commit", "-qm", "Move the data to DVC")
        run(tmp_path, "git", "clone", "-q", origin, clone)
        done = run_step(
            "Retrain", clone, GITHUB_REF="refs/pull/7/merge", SOURCE=source, check=False
        )
    assert done.returncode == status
    summary = (tmp_path / "summary").read_text()
    assert "Nothing ran, since `dvc pull` could not get the data" in summary
    assert ("A fork's pull request gets no secrets" in summary) == (status == 0)


@pytest.mark.slow
def test_only_this_projects_own_comment_changes(tmp_path):
    required("gh")
    others = [
        {"id": 1, "user": {"login": "someone"}, "body": "<!-- bakeoff: . -->\nA quotation"},
        {"id": 2, "user": BOT, "body": "<!-- bakeoff: other -->\nAnother project's report"},
    ]
    comments = [dict(comment) for comment in others]

    def github(method, path, body):
        if method == "PATCH":
            comments[int(path.removeprefix("/repos/team/models/issues/comments/")) - 1] |= body
        else:
            assert path.startswith("/repos/team/models/issues/7/comments")
        if method == "POST":
            comments.append({"id": len(comments) + 1, "user": BOT} | body)
        return 200, comments

    with loopback(github) as address:
        for report in ("First", "`Second` $(true)"):
            Path(tmp_path, "report.md").write_text(report)
            env = {"GITHUB_API_URL": address, "NUMBER": "7", "GH_NO_UPDATE_NOTIFIER": "1"}
            run_step("Post the report", tmp_path, GH_TOKEN="token", **env)
            github("POST", "/repos/team/models/issues/7/comments", {"body": "Coverage"})
    assert comments[:2] == others
    bodies = [comment["body"] for comment in comments[2:]]
    assert bodies == ["<!-- bakeoff: . -->\n`Second` $(true)", "Coverage", "Coverage"]
