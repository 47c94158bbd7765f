"""Make MLflow hold one run for each current result, and the leader as `challenger`."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from bakeoff.config.errors import UserError
from bakeoff.params import Params
from bakeoff.tracking import local_store, names
from bakeoff.tracking.candidates import Candidate, current_leader, current_results
from bakeoff.tracking.lineage import lineages_of
from bakeoff.tracking.location import SERVERS, find_store
from bakeoff.tracking.ownership import claim, is_surely_ours, open_registry
from bakeoff.tracking.standings import comparison_digest, mark_current
from bakeoff.tracking.versions import aliases, are_lost, ensure_version, fetch_version, set_alias
from bakeoff.tracking.views import save_views
from bakeoff.training.model_folder import served_files
from bakeoff.training.results import load_leaderboard


def is_mirrored(params: Params) -> bool:
    """Whether a local store has it all already. Asking MLflow would take ten times as long."""
    location = find_store()
    if not local_store.exists(location) or location.database is None:
        return False
    results = current_results(params)
    whole = local_store.whole_results(location, params.name, comparison_digest(results))
    if not all(own.digest in whole and Path(whole[own.digest]).is_dir() for own in results):
        return False
    challenger, champion = (
        local_store.aliased_model(location, params.name, alias)
        for alias in (names.CHALLENGER, names.CHAMPION)
    )
    if challenger is None or challenger[1] != current_leader().model_digest:
        return False
    folders = [model[2] for model in (challenger, champion) if model]
    return all(map(served_files, folders)) and is_surely_ours(location, params.name)


def mirror(params: Params, also: Candidate | None = None) -> None:
    """`also` gets a version too, though it does not lead."""
    from bakeoff.tracking.runs import ensure_runs

    results, leader = current_results(params), current_leader()
    lineages = cache(partial(lineages_of, params))
    with open_registry(params.name, writes=True) as store, local_store.locked(store.location):
        claim(store)
        runs = ensure_runs(store, params, results, lineages)
        version = ensure_version(store, params, leader, runs[leader.variant], lineages)
        if also and also != leader:
            ensure_version(store, params, also, runs[also.variant], lineages)
        save_views(store, params)
        mark_current(store, runs, load_leaderboard(), comparison_digest(results))
        named = aliases(store)
        if named.get(names.CHALLENGER) != version:
            set_alias(store, names.CHALLENGER, version)
        if (champion := named.get(names.CHAMPION)) and are_lost(store, champion):
            # If DVC lacks them too, whoever needs the champion is told the way out.
            with suppress(UserError), fetch_version(store, champion):
                pass


def how_to_open() -> str:
    location = find_store()
    if location.uri.startswith(SERVERS):
        return f"The runs are in MLflow at {location.shown}"
    return "To compare the runs in MLflow: bakeoff ui"
