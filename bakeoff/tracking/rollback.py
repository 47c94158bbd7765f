"""Restoring an earlier champion, and reading the record."""

from bakeoff.config.errors import UserError
from bakeoff.config.params import Params
from bakeoff.tracking import local_store
from bakeoff.tracking.decisions import MOVES, Decision, lineage
from bakeoff.tracking.location import find_store
from bakeoff.tracking.record import append, read_record, settled_record, taking_down
from bakeoff.tracking.store import open_store
from bakeoff.tracking.versions import fetch_version, version_tags


def history(params: Params) -> list[Decision]:
    """Every decision, oldest first."""
    if not local_store.exists(find_store()):
        return []
    with open_store(params.name) as store:
        return settled_record(store).decisions


def rollback(params: Params, reason: str | None = None) -> Decision:
    nothing_before = UserError(
        f"{params.name!r} has no earlier champion to restore. `bakeoff history` shows the record."
    )
    if not local_store.exists(find_store()):
        raise nothing_before
    with open_store(params.name) as store:
        found = read_record(store)
        record = settled_record(store)
        moves = [past for past in found.decisions if past.verdict in MOVES]
        if found.unapplied and moves[-1].verdict == "rolled_back":
            return moves[-1]  # It was cut short and is now done: trying again must not undo two.
        crowned = [past.version for past in lineage(record.decisions)]
        earlier = (v for v in reversed(crowned[:-1]) if v and v != crowned[-1])
        if not (restored := next((v for v in earlier if version_tags(store, v)), None)):
            raise nothing_before
        with fetch_version(store, restored):  # Never make live what cannot be loaded.
            decision = taking_down(store, record.decisions, restored, reason or "Rolled back.")
        if committed := append(store, record, decision):
            return committed
    raise UserError(
        "Another decision was recorded meanwhile, so nothing was rolled back. "
        "See `bakeoff history`, and run this again if it is still wanted."
    )
