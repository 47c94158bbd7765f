import os
import pty
import sys
import termios
import time
from types import SimpleNamespace

import pytest

from bakeoff.config import progress as module
from bakeoff.config.process import note
from bakeoff.config.progress import brief, progress


@pytest.fixture
def clock(monkeypatch):
    """The time stands still until a test moves it, and reports come at once."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    for name in ("ON_A_TERMINAL", "IN_A_LOG"):
        monkeypatch.setattr(module, name, (0.005, 0.005))
    return clock


def wait_for_text(read, text):
    seen, deadline = "", time.monotonic() + 10
    while text not in (seen := seen + read()):
        assert time.monotonic() < deadline, seen[-200:]
        time.sleep(0.005)
    return seen


def test_short_work_leaves_nothing_in_a_log(capsys):
    with progress("fit", 2) as reach:
        reach(1)
        time.sleep(0.6)
    assert capsys.readouterr() == ("", "")


def test_the_time_left_leaves_out_earlier_work_and_the_start_up(clock, capfd):
    def expect(now, done, line):
        clock.now = now
        reach(done)
        wait_for_text(lambda: capfd.readouterr().err, f"fit: {line}\n")

    with progress("fit", 100, start=50) as reach:
        expect(5, 50, "50% after 0:05")
        expect(100, 60, "60% after 1:40, 6:40 left")
        expect(110, 70, "70% after 1:50, 0:30 left")
        expect(120, 10, "10% after 2:00")  # It began again.
        expect(4120, 50, "50% after 1:08:40, 1:23:20 left")


@pytest.mark.parametrize("columns", [0, 40, 120])
def test_a_bar_fits_its_terminal_and_makes_way(clock, monkeypatch, columns):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (columns and 24, columns))

    def read():
        return os.read(screen, 4096).decode()

    with os.fdopen(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        with progress("fit", 4) as reach:
            clock.now = 10
            reach(1)
            bar = wait_for_text(read, "0:10, 0:30 left").rpartition("\r")[2]
            assert bar.startswith("fit  25% [#") and len(bar) < (columns or 80)
            note("a note")
            wait_for_text(read, f"\r{' ' * len(bar)}\ra note\r\n\r\r{bar}")
        assert read() == f"\r{' ' * len(bar)}\r"
    os.close(screen)


def test_only_lines_of_progress_are_cut_short():
    assert brief("cnn: 34% after 1:10, 2:16 left") == "cnn 34% 2:16 left"
    assert brief("cnn: 0% after 0:10") == "cnn 0%"
    assert brief("blend: weighed cnn 34% in 0.1 s") is None
