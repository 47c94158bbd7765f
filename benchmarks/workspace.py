"""Projects for benchmarks, and what their stages leave behind."""

import json
import shutil
from contextlib import chdir, contextmanager

from ruamel.yaml import YAML

from bakeoff.training.results import training_seconds
from benchmarks.timing import measure
from tests.projects import REPOSITORY

MNIST = REPOSITORY / "data/raw/mnist"


@contextmanager
def editing_params(project):
    params = YAML().load(project / "params.yaml")
    yield params
    YAML().dump(params, project / "params.yaml")


def copy_of(project, name):
    return shutil.copytree(project, project.with_name(name))


def idx_project(folder, data):
    """A project over the IDX files of MNIST, or of a data set in its form."""
    train, test = (next(data.glob(f"{part}-images*")) for part in ("train", "t10k"))
    measure(folder.parent, "bakeoff", "init", folder, "--data", train, "--test", test)
    return folder


def train_once(project, name, seed):
    """Train and score one variant: its seconds of training, its process, and its test scores."""
    with editing_params(project) as params:
        params["seed"] = seed
    if not (project / "data/normalized").exists():
        measure(project, "dvc", "repro", "normalize")
    cost = measure(project, "python", "stages/train.py", name)
    measure(project, "python", "stages/evaluate.py", name)
    with chdir(project):
        seconds = training_seconds(name)
    metrics = json.loads((project / f"reports/variants/{name}/metrics.json").read_text())
    return seconds, cost, metrics["test"]
