"""A stored model's answers on today's test rows, each model reading them in its own terms."""

import filecmp
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.errors import UserError, listed
from bakeoff.config.params import Params
from bakeoff.data.dataset import Dataset
from bakeoff.inference import runtime as installed_runtime
from bakeoff.inference.runtime import Array, Rows, hash_texts
from bakeoff.inference.stored import load_runtime
from bakeoff.models.evaluation import score_as_served
from bakeoff.statistics.answers import Answers


class Incomparable(UserError):
    """The model cannot answer today's rows. The message is a clause that says why."""


@dataclass(frozen=True)
class Scored:
    answers: Answers
    seen: Array  # Whether each test row, or its group, helped to make the model.


def score_test_rows(params: Params, dataset: Dataset, test: Array, folder: Path) -> Scored:
    runtime = load_runtime(folder)
    model = runtime.Model(folder)
    classes = dataset.schema.classes
    if changed := sorted(set(classes) ^ set(model.classes)):
        raise Incomparable(f"the classes have changed (only one of them knows {listed(changed)})")

    # Occurrences are counted over all rows; and any row may tie a new group to the model.
    regrouped = dataset.groups is not None and model.schema.group != dataset.schema.group
    everything = model.schema.repeats or regrouped
    wanted = np.arange(len(dataset.labels)) if everything else test
    rows, groups = _read(params, dataset, model, wanted, runtime)
    labels = hash_texts(classes)[dataset.labels[wanted]]
    seen = model.has_seen(rows, labels, groups)
    if regrouped and dataset.groups is not None:
        seen = np.isin(dataset.groups, dataset.groups[seen])
    if everything:
        rows, seen = rows.take(test), seen[test]

    probabilities = score_as_served(model, dataset, rows)
    todays_position = np.array([classes.index(name) for name in model.classes])
    predicted = todays_position[model.decide(probabilities)]
    answers = Answers(dataset.labels[test], predicted, probabilities[:, todays_position.argsort()])
    return Scored(answers, seen)


def _read(
    params: Params, dataset: Dataset, model: Any, wanted: Array, runtime: Any
) -> tuple[Rows, Array]:
    schema = model.schema
    todays = replace(dataset.schema, classes=schema.classes, repeats=schema.repeats)
    parses_alike = filecmp.cmp(model.folder / "runtime.py", installed_runtime.__file__, False)
    if (
        parses_alike
        and asdict(schema) == asdict(todays)
        and list(schema.columns) == list(todays.columns)
    ):
        groups = dataset.groups_of(wanted)
        no_groups = np.zeros(len(wanted), np.uint64)
        return dataset.rows.take(wanted), no_groups if groups is None else groups
    from bakeoff.data.reread import reread

    try:
        return reread(params, dataset, schema, wanted, runtime)
    except ValueError as error:
        if not getattr(error, "is_user_mistake", False):
            raise
        cause = " ".join(str(error).split()).rstrip(".")
        raise Incomparable(f"the columns have changed ({cause})") from None
