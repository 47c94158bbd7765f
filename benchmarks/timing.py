"""Time whole processes, and print Markdown rows."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # Peak resident memory of the largest process.
    printed: str = ""

    def __add__(self, other):
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds < 10 else 1}f} s, {self.megabytes:,.0f} MB"


def measure(folder, *command):
    """Run a command in this environment, with none of the shell's MLflow settings."""
    ignored = ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "PYTHONDONTWRITEBYTECODE")
    environment = {key: value for key, value in os.environ.items() if key not in ignored}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        words = [str(word) for word in command]
        child = subprocess.Popen(words, cwd=folder, env=environment, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = status
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{words} failed in {folder}:\n{out.read()}\n{err.read()}")
        return Cost(seconds, usage.ru_maxrss / 1024, out.read())


def median(costs):
    return Cost(
        statistics.median(its.seconds for its in costs), max(its.megabytes for its in costs)
    )


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def versus(work, ours, peer):
    ours, peer = median(ours), median(peer)
    row(work, ours, peer, f"{peer.seconds / ours.seconds:.1f}x")
