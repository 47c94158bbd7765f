"""Make MLflow hold one run for each current result, and the leader as `challenger`."""

from pathlib import Path

from bakeoff.config.params import Params
from bakeoff.tracking import local_store, names
from bakeoff.tracking.location import SERVERS, find_store
from bakeoff.tracking.results import current_leader, current_results


def is_mirrored(params: Params) -> bool:
    """Whether a local store has it all already. Asking MLflow would take ten times as long."""
    location = find_store()
    if not (whole := local_store.whole_results(location, params.name)):
        return False
    for result in current_results(params):
        if result.digest not in whole or not Path(whole[result.digest]).is_dir():
            return False
    leader = current_leader()
    challenger = local_store.aliased_model(location, params.name, names.CHALLENGER)
    return leader is None or (challenger is not None and challenger[0] == leader.model_digest)


def mirror(params: Params) -> None:
    from bakeoff.tracking.runs import ensure_runs
    from bakeoff.tracking.store import open_store
    from bakeoff.tracking.versions import aliases, ensure_version

    results, leader = current_results(params), current_leader()
    with open_store(params.name) as store, local_store.locked(store.location):
        runs = ensure_runs(store, results)
        if leader:
            version = ensure_version(store, leader, runs[leader.variant])
            if aliases(store).get(names.CHALLENGER) != version:
                store.client.set_registered_model_alias(store.name, names.CHALLENGER, str(version))


def track(params: Params) -> None:
    """`mirror`, as the work of a whole process."""
    if not is_mirrored(params):
        from bakeoff.tracking.store import import_mlflow

        import_mlflow(to_log_models=True)
        mirror(params)


def how_to_open() -> str:
    location = find_store()
    if location.uri.startswith(SERVERS):
        return f"The runs are in MLflow at {location.shown}"
    return "To compare the runs in MLflow: bakeoff ui"
