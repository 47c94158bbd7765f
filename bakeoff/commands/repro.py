"""`bakeoff repro`: DVC does all the work, from several processes at once.

DVC holds its lock except while a stage's command runs, and rereads dvc.lock under it before each
update, so processes that wait for the lock lose nothing.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from typing import IO

from bakeoff.commands.parallel import (
    DATA_STAGE,
    default_processes,
    dvc,
    dvc_process,
    positive,
    treat_signals_as_ctrl_c,
)
from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import read_json
from bakeoff.config.params import Params, load_params
from bakeoff.config.process import note
from bakeoff.models.executors.cluster import require_dask
from bakeoff.models.executors.interface import SCHEDULER_VARIABLE

VARIANT_STAGES = ("train", "evaluate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", type=positive, metavar="N", help="variants at once (default: by cores)"
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="fit folds and repeats on this Dask cluster"
    )


def run(arguments: argparse.Namespace) -> None:
    params = load_params()
    treat_signals_as_ctrl_c()
    if arguments.scheduler:
        use_scheduler(params, arguments.scheduler)
    jobs = min(arguments.jobs or default_processes(params.threads), len(params.variants))
    if jobs > 1:
        dvc("repro", DATA_STAGE, stdout=sys.stderr)
        if len(stale := stale_variants(params)) > 1:
            side_by_side(batches(stale, jobs), jobs)
    dvc("repro")


def use_scheduler(params: Params, address: str) -> None:
    require_dask()
    os.environ[SCHEDULER_VARIABLE] = address
    if params.split.folds == params.repeats == 1:
        note("The cluster will stay idle: it fits folds and repeats, and params.yaml sets neither.")


def stale_variants(params: Params) -> list[str]:
    """Those that took longest last time come first, so that none is left to run alone."""
    output = dvc("status", "--json", *VARIANT_STAGES, stdout=subprocess.PIPE)
    stale = {stage.partition("@")[2] for stage in json.loads(output[output.index(b"{") :])}

    def seconds(name: str) -> float:
        path = layout.TIMINGS / f"{name}.json"
        return float(read_json(path)["training_seconds"]) if path.is_file() else math.inf

    return sorted((name for name in params.variants if name in stale), key=seconds, reverse=True)


def batches(names: list[str], jobs: int) -> list[list[str]]:
    """Starting DVC is dear, so quick variants ride with slow ones; the last go singly."""
    left, made = list(names), []
    while left:
        riders = (len(left) - 1) // (2 * jobs)
        made.append([left.pop(0), *(left.pop() for _ in range(riders))])
    return made


def side_by_side(waiting: list[list[str]], jobs: int) -> None:
    """Each process's messages are shown together when it ends. A failure stops the others."""
    with ExitStack() as cleanup:
        running: dict[subprocess.Popen[bytes], tuple[list[str], IO[str]]] = {}
        while waiting or running:
            while waiting and len(running) < jobs:
                names = waiting.pop(0)
                note(f"Training {', '.join(names)}")
                stages = [f"{stage}@{name}" for name in names for stage in VARIANT_STAGES]
                log = cleanup.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
                process = dvc_process("repro", "-s", *stages, stdout=subprocess.DEVNULL, stderr=log)
                running[cleanup.enter_context(process)] = names, log
            time.sleep(0.02)
            for child in [its for its in running if its.poll() is not None]:
                names, messages = running.pop(child)
                messages.seek(0)
                sys.stderr.write(messages.read())
                if child.returncode:
                    raise UserError(
                        f"DVC failed on {listed(names)}; its message is above. "
                        "The variants that finished are kept."
                    )
