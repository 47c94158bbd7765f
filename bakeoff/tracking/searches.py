"""A search in MLflow: one parent run, and a child for each trial.

Searches have an experiment of their own, so the project's keeps one run for each result.
"""

import re
from dataclasses import dataclass

from mlflow.entities import Metric, Param

from bakeoff.config.sections import Range
from bakeoff.tracking import local_store
from bakeoff.tracking.store import Store, experiment_id
from bakeoff.training.search.space import Space
from bakeoff.training.search.trials import Trial

SEARCH_DIGEST = "bakeoff.search"
TRIAL_NUMBER = "bakeoff.trial"
PARENT = "mlflow.parentRunId"
STATUS = {"finished": "FINISHED", "stopped": "KILLED", "diverged": "FAILED"}


@dataclass(frozen=True)
class SearchRun:
    store: Store
    experiment: str
    parent: str
    metric: str
    space: Space
    logged: set[str]  # The children that an earlier run left, by `_identity`.


def open_search_run(store: Store, name: str, digest: str, metric: str, space: Space) -> SearchRun:
    """The parent run of this search: a resumed search goes on under the one that it had."""
    client = store.client
    with local_store.locked(store.location):
        experiment = experiment_id(store, f"{store.name}-search")
        found = client.search_runs([experiment], f"tags.`{SEARCH_DIGEST}` = '{digest}'")
        tags = {SEARCH_DIGEST: digest, "mlflow.source.name": "bakeoff tune"}
        run = found[0] if found else client.create_run(experiment, None, tags, f"tune {name}")
    parent, logged = run.info.run_id, set()
    client.update_run(parent, "RUNNING")
    for child in client.search_runs(
        [experiment], f"tags.`{PARENT}` = '{parent}'", max_results=50_000
    ):
        if child.info.status == "RUNNING":  # Cut off while it was being written.
            client.delete_run(child.info.run_id)
        else:
            logged.add(_identity(child.data.tags[TRIAL_NUMBER], child.data.params))
    return SearchRun(store, experiment, parent, f"validation_{metric}", space, logged)


def log_trial(search: SearchRun, trial: Trial) -> None:
    client, result, params = search.store.client, trial.result, _params(search.space, trial)
    if _identity(str(trial.number), params) in search.logged:
        return
    tags = {PARENT: search.parent, TRIAL_NUMBER: str(trial.number), "outcome": result.status}
    run = client.create_run(search.experiment, None, tags, f"trial {trial.number}").info
    scores = [] if result.score is None else [result.score]
    client.log_batch(
        run.run_id,
        metrics=[Metric(search.metric, score, run.start_time, 0) for score in scores],
        params=[Param(key, value) for key, value in params.items()],
        synchronous=True,
    )
    client.set_terminated(run.run_id, STATUS[result.status])


def close_search_run(search: SearchRun, best: Trial | None, whole: bool) -> None:
    client = search.store.client
    if best:
        client.set_tag(search.parent, "best_trial", best.number)
        client.set_tag(search.parent, "best_score", best.result.score)
    client.set_terminated(
        search.parent, "KILLED" if not whole else "FINISHED" if best else "FAILED"
    )


def _params(space: Space, trial: Trial) -> dict[str, str]:
    """Every axis as a number, for parallel coordinates: other choices also give their position."""
    params = {}
    for key, value in space.values(trial.draw).items():
        axis, name = space.axes[key], re.sub(r"[^\w.-]", "_", key)
        if not isinstance(axis, Range) and any(type(choice) not in (int, float) for choice in axis):
            params[name] = str(value)[:6000]
            params[f"{name}_choice"] = str(axis.index(value) if value in axis else -1)
        elif type(value) in (int, float):  # The variant's own value may be unset, or a word.
            params[name] = str(value)
    return params


def _identity(number: str, params: dict[str, str]) -> str:
    """More than the number, since colleagues may run the same search against one server."""
    return repr((number, sorted(params.items())))
