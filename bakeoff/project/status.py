"""What is live, how the leader compares with it, and what is out of date. It writes nothing."""

from dataclasses import dataclass, replace

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.data.dataset import load_dataset
from bakeoff.params import Params
from bakeoff.pipeline.freshness import looking_for_stale_results
from bakeoff.promotion.decisions import Decision, last_move
from bakeoff.promotion.promote import is_data_of, promote
from bakeoff.promotion.record import settled_record
from bakeoff.tracking import local_store
from bakeoff.tracking.location import find_store
from bakeoff.tracking.ownership import open_registry
from bakeoff.tracking.store import load_mlflow
from bakeoff.tracking.versions import run_of
from bakeoff.training.results import load_leaderboard
from bakeoff.workspace.inputs import uncommitted


@dataclass(frozen=True)
class Status:
    name: str
    live: Decision | None  # The decision that made the champion.
    stale: list[str]  # The stages that `dvc repro` would start from.
    uncommitted: list[str]
    # None unless the results are there, and current.
    leaderboard: str | None = None  # Its verdict.
    leader: Decision | None = None  # The gate's verdict. It has a `time` if it is on the record.
    obstacle: str | None = None  # Why the gate has no verdict, such as the champion's lost files.
    data_changed: bool | None = None  # Whether it differs from the champion's.


def status(params: Params) -> Status:
    decisions, live, run = [], None, None
    with looking_for_stale_results(params) as stale_stages:
        load_mlflow()
        if local_store.exists(find_store()):
            with open_registry(params.name) as store:
                decisions = settled_record(store, write=False).decisions
                if (move := last_move(decisions)) and move.version:
                    live, run = move, run_of(store, move.version)
        stale = stale_stages()
    found = params.name, live, stale, uncommitted(params.data)
    if stale or not layout.LEADERBOARD.is_file():
        return Status(*found)
    current = Status(
        *found,
        leaderboard=load_leaderboard().summary,
        data_changed=not is_data_of(run, load_dataset()) if run else None,
    )
    try:
        verdict = promote(params, dry_run=True)
    except UserError as error:
        return replace(current, obstacle=str(error))
    held = (past for past in reversed(decisions) if past == verdict and past.verdict == "held")
    return replace(current, leader=next(held, verdict))
