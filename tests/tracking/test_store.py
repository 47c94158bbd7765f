import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bakeoff.config.errors import UserError
from bakeoff.params import load_params
from bakeoff.project.prediction.models import fetch_champion
from bakeoff.tracking import store
from bakeoff.tracking.location import find_store
from bakeoff.tracking.mirror import how_to_open
from tests.driving import promote

SECRET = "s3cr%40t-word"


@pytest.fixture
def silent_port():
    """Takes connections and never predictions."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
@pytest.mark.slow
def test_a_silent_registry_is_an_error_and_never_no_champion(
    project, monkeypatch, silent_port, scheme, capfd
):
    monkeypatch.setattr(store, "SECONDS_TO_ANSWER", 0.3)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}://ann:{SECRET}@127.0.0.1:{silent_port}")
    with pytest.raises(UserError, match="cannot be reached") as first:
        promote(dry_run=True)
    with pytest.raises(UserError, match="cannot be reached") as second:
        fetch_champion(load_params()).__enter__()
    assert f"127.0.0.1:{silent_port}" in str(first.value)
    assert "s3cr" not in f"{first.value} {second.value} {capfd.readouterr()} {how_to_open()}"


def test_a_registry_that_refuses_midway_is_an_error_without_the_password(project, monkeypatch):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            knock = "experiments" in self.path
            self.send_response(404 if knock else 403)
            self.end_headers()
            self.wfile.write(
                b'{"error_code": "RESOURCE_DOES_NOT_EXIST"}' if knock else b"s3cr@t-word"
            )

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        uri = f"http://ann:{SECRET}@127.0.0.1:{server.server_port}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        with pytest.raises(UserError, match="403") as error:
            promote()
        server.shutdown()
    assert "s3cr" not in str(error.value)


@pytest.mark.parametrize(
    "uri",
    [
        "https://ann:hunter@2@host.invalid/mlflow",
        "https://hunter2@host.invalid",
        "postgresql://host.invalid/db?user=ann&password=hunter2",
    ],
)
def test_credentials_are_never_shown(monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    location = find_store()
    assert "host.invalid" in location.shown
    assert "hunter" not in f"{location!r} {location.shown} {location.redact(f'at {uri}/api')}"


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("MLFLOW_TRACKING_URI", "./mlruns"),
        ("MLFLOW_TRACKING_URI", "https://ann:hun/ter@host.invalid"),
        ("MLFLOW_REGISTRY_URI", "sqlite:///other.db"),
    ],
)
def test_a_setting_that_cannot_work_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UserError, match=variable):
        find_store()


def test_a_file_that_is_no_database_is_named(project):
    (project / "mlflow.db").write_text("not a database, " * 20)
    with pytest.raises(UserError, match=r"mlflow\.db cannot be used"):
        promote()
