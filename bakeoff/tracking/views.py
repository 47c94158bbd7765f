"""Saved views of MLflow's runs page, in the form in which its own Views menu stores them."""

import json

from bakeoff.params import Params
from bakeoff.tracking import names
from bakeoff.tracking.artifacts import PICTURE_KEYS
from bakeoff.tracking.store import Store, experiment_id, upsert

TAG = "mlflow.sharedViewState."
RESULTS, PICTURES = "bakeoff-results", "bakeoff-pictures"
WORKFLOW = "workflowType=machine_learning"  # Not the sidebar for language models.


def save_views(store: Store, params: Params) -> None:
    picture = PICTURE_KEYS[params.data.task or "classification"]
    experiment = store.client.get_experiment(experiment_id(store))
    standing, score = (f"tags.`{tag}`" for tag in (names.STANDING, names.SCORE))
    # Narrow enough for a laptop, even beside the panel that MLflow opens on a first visit.
    widths = {"attributes.`Run Name`": 135, "runDateAndNestInfo": 90, standing: 155, score: 245}
    widths[f"metrics.`test_{params.metric}`"] = 150
    table = {
        "searchFilter": f"{standing} != ''",
        "orderByKey": standing,
        "orderByAsc": True,
        "selectedColumns": [*list(widths)[2:], "attributes.`Dataset`", "attributes.`Models`"],
        "columnOrder": list(widths),
        "columnWidths": widths,
    }
    chart = {"uuid": "chart", "metricSectionId": PICTURES, "type": "IMAGE", "step": 0}
    section = {"uuid": PICTURES, "name": "Test rows", "display": True}
    pictures = table | {
        "compareRunCharts": [chart | {"imageKeys": [picture], "showRunParams": False}],
        "compareRunSections": [section | {"columns": 1, "cardHeight": 800}],
        "chartsSearchFilter": picture,
        "isAccordionReordered": True,
        "runListHidden": True,
        "runsHiddenMode": "SHOW_ALL",
        "orderByAsc": False,  # The chart draws the runs in reverse.
    }
    for key, title, state in (
        (RESULTS, "Current results", table),
        (PICTURES, f"Current results: {picture} (chart view)", pictures),
    ):
        view = {"name": title, "createdAt": experiment.creation_time, "state": json.dumps(state)}
        if experiment.tags.get(TAG + key) != (text := json.dumps(view)):
            upsert(store.client.set_experiment_tag, experiment.experiment_id, TAG + key, text)


def page_of(store: Store, view: str) -> str:
    """Its address after the server's. A store that has no such view yet shows all its runs."""
    experiment = store.client.get_experiment(experiment_id(store))
    page = f"/#/experiments/{experiment.experiment_id}/runs?{WORKFLOW}"
    if TAG + view not in experiment.tags:
        return page
    return f"{page}&viewStateShareKey={view}" + "&compareRunsMode=CHART" * (view == PICTURES)
