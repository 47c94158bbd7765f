"""How far long work has come: a bar on a terminal, and a line now and then in a log."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from bakeoff.config.process import note, show_status, terminal_width

# Seconds before the first report, and between the later ones.
ON_A_TERMINAL, IN_A_LOG = (0.5, 0.2), (10.0, 30.0)
# Set by a process that shows this one's lines on its own terminal, and so wants them often.
RELAY_VARIABLE = "BAKEOFF_RELAY_PROGRESS"
LINE = re.compile(r"(?P<share>.+: \d+%) after [\d:]+(, (?P<left>[\d:]+ left))?")
WIDEST_BAR = 30


@contextmanager
def progress(
    description: str, total: float, *, start: float = 0
) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the amount done so far. `start` was done by an earlier run.

    A thread reports, so the clock moves on during a step that takes minutes.
    """
    began, ended = time.monotonic(), threading.Event()
    latest = start, began
    is_terminal = sys.stderr.isatty()

    def reach(done: float) -> None:
        nonlocal latest
        if done != latest[0]:
            latest = done, time.monotonic()

    def report() -> None:
        wait, pause = ON_A_TERMINAL if is_terminal or os.getenv(RELAY_VARIABLE) else IN_A_LOG
        with suppress(OSError):  # Whoever read the reports has gone.
            while not ended.wait(wait):
                (done, then), now, wait = latest, time.monotonic(), pause
                share = min(done / total, 1) if total else 0
                times = _clock(now - began)
                if start < done < total:
                    left = (then - began) * (total - done) / (done - start)
                    times += f", {_clock(left)} left"
                if is_terminal:
                    show_status(_bar(description, share, times))
                else:
                    note(f"{description}: {int(100 * share)}% after {times}")

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield reach
    finally:
        ended.set()
        reporter.join()
        show_status("")


def _bar(description: str, share: float, times: str) -> str:
    head = f"{description} {int(100 * share):3}%"
    width = min(WIDEST_BAR, terminal_width() - len(f"{head} [] {times} "))
    return f"{head} [{'#' * int(share * width):<{max(width, 0)}}] {times}"


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def prepare_progress_bars() -> None:
    """For libraries that use tqdm.

    Its own lock is a semaphore, of which Python warns when `process.run` skips the teardown.
    """
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())
