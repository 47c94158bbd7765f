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
LINE = re.compile(r"(.+): (\d+%) after [\d:]+(?:, ([\d:]+ left))?")
WIDEST_BAR = 30


@contextmanager
def progress(
    description: str, total: float, *, start: float = 0
) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the amount done so far. `start` was done by an earlier run.

    A thread reports, so the clock moves on during a step that takes minutes.
    """
    began, is_terminal = time.monotonic(), sys.stderr.isatty()
    # The pace is taken between these two. Start-up is left out of it as soon as it can be.
    origin = first = latest = start, began

    def reach(done: float) -> None:
        nonlocal first, latest
        if done != latest[0]:
            mark = done, time.monotonic()
            first, latest = mark if first is origin or done < latest[0] else first, mark

    def report() -> None:
        (base, since), (done, then) = origin if first is latest else first, latest
        share = min(done / total, 1) if total else 0
        times = _clock(time.monotonic() - began)
        if base < done < total:
            times += f", {_clock((then - since) * (total - done) / (done - base))} left"
        with suppress(OSError):  # Whoever read the reports has gone.
            if is_terminal:
                show_status(_bar(description, share, times))
            else:
                note(f"{description}: {int(100 * share)}% after {times}")

    is_watched = is_terminal or os.getenv(RELAY_VARIABLE)
    try:
        with repeating(report, *(ON_A_TERMINAL if is_watched else IN_A_LOG)):
            yield reach
    finally:
        show_status("")


@contextmanager
def repeating(action: Callable[[], None], wait: float, pause: float) -> Iterator[None]:
    """While the block runs, a thread calls `action` after `wait` seconds, then every `pause`."""
    ended = threading.Event()

    def repeat() -> None:
        seconds = wait
        while not ended.wait(seconds):
            action()
            seconds = pause

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def brief(line: str) -> str | None:
    """A log's line of progress, cut to stand beside others. None for any other line."""
    return " ".join(filter(None, found.groups())) if (found := LINE.fullmatch(line)) else None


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
