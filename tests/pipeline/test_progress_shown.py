"""Progress reaches the user through DVC, the warm worker and `bakeoff repro`."""

import os
import pty
import re
import select
import shutil
import time

import pytest

from tests.clusters import started
from tests.projects import make_project, run

pytestmark = pytest.mark.slow
ENDLESS = {"model": "mlp", "epochs": 20_000, "batch_size": 1}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    variants = {
        "one": ENDLESS,
        "two": {"model": "boosted", "rounds": 50_000, "early_stopping": None},
    }
    folder = make_project(tmp_path_factory.mktemp("progress"), variants=variants, threads=1)
    run(folder, "dvc", "repro", "normalize")
    return folder


BAR = r"\rone +[1-9]\d*% \[[# ]+\] [\d:]+, [\d:]+ left"
LINE = r"{}: \d+% after 0:1\d, [\d:]+ left\n"


@pytest.mark.parametrize(
    ("command", "worker", "stream", "patterns"),
    [
        ("dvc repro train@one", "on", pty.openpty, [BAR]),
        ("dvc repro train@one", "off", pty.openpty, [BAR]),
        ("dvc repro train@two", "on", os.pipe, [LINE.format("two")]),
        (
            "bakeoff repro --jobs 2",
            "on",
            pty.openpty,
            [r"\rone \d+% [\d:]+ left \| two \d+% [\d:]+ left"],
        ),
        ("bakeoff repro --jobs 2", "off", os.pipe, [LINE.format("one"), LINE.format("two")]),
    ],
    ids=["terminal", "terminal-alone", "log", "terminal-side-by-side", "log-side-by-side-alone"],
)
def test_it_shows_while_a_fit_runs(
    prepared, tmp_path, monkeypatch, command, worker, stream, patterns
):
    monkeypatch.setenv("BAKEOFF_WORKER", worker)
    folder = shutil.copytree(prepared, tmp_path / "project")
    screen, end = stream()  # A new terminal has no size yet.
    shown, deadline = "", time.monotonic() + 120
    with started(folder, *command.split(), stdout=end, stderr=end) as process:
        while not all(re.search(pattern, shown) for pattern in patterns):
            assert process.poll() is None and time.monotonic() < deadline, shown[-2000:]
            if select.select([screen], [], [], 1)[0]:
                shown += os.read(screen, 4096).decode(errors="replace")
    assert "trained" not in shown
    os.close(screen)
    os.close(end)
