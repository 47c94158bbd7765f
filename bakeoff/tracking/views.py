"""Saved views of MLflow's runs page, in the form in which its own Views menu stores them."""

import json
from typing import Any

from bakeoff.params import Params
from bakeoff.tracking import names
from bakeoff.tracking.artifacts import PICTURE_KEYS
from bakeoff.tracking.store import Store, experiment_id

TAG = "mlflow.sharedViewState."
RESULTS, PICTURES = "bakeoff-results", "bakeoff-pictures"
WORKFLOW = "workflowType=machine_learning"  # Not the sidebar for language models.


def save_views(store: Store, params: Params) -> None:
    picture = PICTURE_KEYS[params.data.task or "classification"]
    experiment = store.client.get_experiment(experiment_id(store))
    standing, score = f"tags.`{names.STANDING}`", f"validation_{params.metric}"
    scores = [score, f"{score}_low", f"{score}_high", f"test_{params.metric}"]
    columns = [standing, *(f"metrics.`{key}`" for key in scores)]
    table = {
        "searchFilter": f"{standing} != ''",
        "orderByKey": standing,
        "orderByAsc": True,
        "selectedColumns": [*columns, "attributes.`Dataset`", "attributes.`Models`"],
        "columnOrder": columns,
        "columnWidths": dict.fromkeys(columns, 170),
    }
    chart = {"uuid": PICTURES, "metricSectionId": PICTURES, "type": "IMAGE", "step": 0}
    section = {"uuid": PICTURES, "name": "Test rows", "display": True}
    pictures = table | {
        "compareRunCharts": [chart | {"imageKeys": [picture], "showRunParams": False}],
        "compareRunSections": [section | {"columns": 1, "cardHeight": 800}],
        "chartsSearchFilter": picture,
        "isAccordionReordered": True,
        "runListHidden": True,
    }
    for key, title, state in (
        (RESULTS, "Current results", table),
        (PICTURES, f"Current results: {picture} (chart view)", pictures),
    ):
        view = {"name": title, "createdAt": experiment.creation_time, "state": json.dumps(state)}
        if experiment.tags.get(TAG + key) != (text := json.dumps(view)):
            store.client.set_experiment_tag(experiment.experiment_id, TAG + key, text)


def page_of(store: Store, view: str) -> str:
    """Its address after the server's. A store that has no such view yet shows all its runs."""
    experiment: Any = store.client.get_experiment(experiment_id(store))
    page = f"/#/experiments/{experiment.experiment_id}/runs?{WORKFLOW}"
    if TAG + view not in experiment.tags:
        return page
    return f"{page}&viewStateShareKey={view}" + "&compareRunsMode=CHART" * (view == PICTURES)
