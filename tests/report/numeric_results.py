"""A real regressor's results in the current folder, without the time that validation takes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bakeoff.config import layout
from bakeoff.config.files import write_typed
from bakeoff.data.dataset import ValidationSummary, save_dataset
from bakeoff.pipeline import stages
from tests.projects import write_params
from tests.report.results import SCRIPT, SOURCE
from tests.workloads import dataset_of

DATA = {"folder": "data/raw", "train": "*.csv", "target": "price", "task": "regression"}


def houses(rows=1000, unit=1):
    """Prices grow by a share with the area, and are hard to tell in one town."""
    random = np.random.default_rng(0)
    area, town = random.uniform(40, 200, rows).round(2), random.choice(["secret", SCRIPT], rows)
    noise = random.normal(size=rows) * np.where(town == "secret", 0.2, 0.02)
    price = unit * 20_000 * np.exp(area / 40 + noise)
    return pd.DataFrame({"area": area, "town": town, "price": price})


def compare_houses(folder, table):
    write_params(folder, data=DATA, metric="rmse", variants={"line": {"model": "linear"}})
    dataset = dataset_of(table.drop(columns="price"), table.price)
    save_dataset(replace(dataset, files=[SOURCE], file_row=np.arange(len(table)) + 2))
    write_typed(layout.VALIDATION_SUMMARY, ValidationSummary(len(table), 2, 1, 9, True, {}, []))
    stages.split()
    stages.normalize()
    stages.train("line")
    stages.evaluate("line")
    stages.compare()
