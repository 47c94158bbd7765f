"""Driving the project in the current folder without the start-up of a process for each stage."""

import shutil
from pathlib import Path

from mlflow import MlflowClient
from ruamel.yaml import YAML

from bakeoff.config import layout
from bakeoff.params import load_params
from bakeoff.pipeline import stages
from bakeoff.promotion import promote as promotion
from bakeoff.tracking.location import find_store

GOOD = {"model": "boosted", "rounds": 15, "learning_rate": 0.3}
WEAK = {"model": "boosted", "rounds": 1, "leaves": 2, "rows_per_class": 3, "early_stopping": None}
VARIANTS = {"good": GOOD, "weak": WEAK}


def stage(name, *arguments):
    getattr(stages, name)(*arguments)


def edit_params(folder=Path(), **changes):
    path = folder / layout.PARAMS
    YAML().dump(YAML(typ="safe").load(path) | changes, path)


def reproduce(table=None, **changes):
    """Change the data or the top-level params, and run the stages that follow, all but `track`."""
    edit_params(**changes)
    if table is not None:
        table.to_csv("data/raw/rows.csv", index=False)
    if table is not None or {"data", "split"} & set(changes):
        for folder in (layout.VALIDATED, layout.SPLIT, layout.NORMALIZED):
            shutil.rmtree(folder)
        for name in ("validate", "split", "normalize"):
            stage(name)
    for folder in (layout.MODELS, layout.VARIANT_REPORTS):
        shutil.rmtree(folder)
    for variant in load_params().variants:
        stage("train", variant)
        stage("evaluate", variant)
    stage("compare")


def promote(**options):
    return promotion.promote(load_params(), **options)


def client():
    return MlflowClient(find_store().uri, find_store().uri)


def runs():
    return client().search_runs([client().get_experiment_by_name("flowers").experiment_id])


def versions():
    return client().search_model_versions("name = 'flowers'")


def alias(name="champion"):
    version = client().get_registered_model("flowers").aliases.get(name)
    return version and int(version)


def delete_store():
    Path("mlflow.db").unlink()
    shutil.rmtree("mlruns")


def snapshot(folder):
    paths = [folder / "mlflow.db", *(folder / "mlruns").rglob("*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}
