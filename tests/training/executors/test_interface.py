import pickle
from dataclasses import replace

import numpy as np
import pytest

from bakeoff.training.executors.local import WorkerState, drop_test_rows
from bakeoff.training.trainer import Trainer
from tests.projects import flowers
from tests.workloads import variant, workload_of


def workload_with_secrets(**split):
    table = flowers(300)
    features, labels = table.drop(columns="kind"), table["kind"]
    workload = workload_of(features, labels, test=0.2, **split)
    features.loc[workload.split.test, ["length", "soil"]] = [12345.678, "a-secret-soil"]
    return replace(workload, dataset=workload_of(features, labels).dataset)


@pytest.mark.parametrize("folds", [1, 3])
def test_nothing_of_the_test_rows_is_in_what_travels(folds):
    workload = workload_with_secrets(folds=folds)
    identity = workload.dataset.identities[workload.split.test[0]]
    whole, sent = (pickle.dumps(sent) for sent in (workload, drop_test_rows(workload)))
    for secret in (b"a-secret-soil", np.float64(12345.678).tobytes(), identity.tobytes()):
        assert secret in whole
        assert secret not in sent


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "boosted", "rounds": 12, "rows_per_class": 50},
        {"model": "mlp", "epochs": 3, "shuffle": False, "early_stopping": 1},
    ],
)
def test_fits_are_the_same_without_the_test_rows(keys):
    workload = workload_with_secrets(folds=3)
    whole, dropped = (
        Trainer(sent, variant(**keys)).fit_fold(1, seed=5).outputs
        for sent in (workload, drop_test_rows(workload))
    )
    assert whole.tobytes() == dropped.tobytes()


def test_a_worker_keeps_its_trainer_while_the_variant_stays():
    state = WorkerState(workload_with_secrets())
    first = state.trainer(variant(model="boosted"))
    assert state.trainer(variant(model="boosted")) is first
    assert state.trainer(variant(model="boosted", leaves=4)) is not first
