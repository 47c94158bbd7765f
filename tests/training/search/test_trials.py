from dataclasses import replace

import numpy as np
import pytest

from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_value
from bakeoff.params import parse_params
from bakeoff.pipeline.cache_keys import train_keys
from bakeoff.tasks.goal import Goal
from bakeoff.training.executors.local import WorkerState, drop_test_rows, in_this_process
from bakeoff.training.search.space import space_of
from bakeoff.training.search.study import run_trials
from bakeoff.training.search.trials import open_journal, read_trials, run_trial, search_digest
from tests.projects import REPOSITORY, flowers
from tests.workloads import prices, variant, workload_of

pytestmark = pytest.mark.slow
TREES = {"model": "boosted", "rounds": 3, "early_stopping": None}


def params_of(**keys):
    content = {"name": "x", "data": {"folder": ".", "train": "."}, "variants": {"v": TREES}}
    return parse_params(content | {"metric": "log_loss"} | keys)


def flower_workload(rows=200, threads=1, **split):
    table = flowers(rows)
    workload = workload_of(table.drop(columns="kind"), table["kind"], threads, test=0.2, **split)
    return drop_test_rows(replace(workload, goal=Goal("log_loss")))


def test_a_poor_network_stops_within_its_first_fit_and_watching_changes_nothing():
    shares = []
    state = WorkerState(flower_workload(threads=2), shares.append)
    net = variant(model="mlp", hidden=[4], dropout=0.2, epochs=10)
    stopped = run_trial(state, params_of(), net, {20: 0.0})
    assert (stopped.status, max(shares)) == ("stopped", pytest.approx(0.2))
    whole = run_trial(state, params_of(), net, {})
    assert whole.status == "finished"
    assert whole.checkpoints[:1] == stopped.checkpoints
    assert whole.score < stopped.score


def test_a_poor_trial_stops_between_folds():
    fits = []
    state = WorkerState(flower_workload(folds=4), fits.append)
    result = run_trial(state, params_of(), variant(**TREES), {200: 0.0})
    assert result.status == "stopped"
    assert [step for step, _ in result.checkpoints] == [100, 200]
    assert fits.count(1) == 2


@pytest.mark.parametrize(("log_target", "steps"), [(True, [20, 50]), (None, [])])
def test_a_regressor_is_scored_and_stopped_in_the_targets_unit(log_target, steps):
    state, params = WorkerState(prices(skewed=True)), params_of(metric="rmse")
    net = variant(model="mlp", learning_rate=0.1, log_target=log_target)
    whole = run_trial(state, params, net, {})
    assert 0.02 < whole.score / state.workload.dataset.targets.std() < 0.5
    assert [step for step, _ in whole.checkpoints] == steps
    for step, error in whole.checkpoints:
        assert run_trial(state, params, net, {step: -0.99 * error}).status == "stopped"
        assert run_trial(state, params, net, {step: -1.01 * error}) == whole


def test_a_checkpoint_may_fall_in_the_middle_of_a_repeat():
    state = WorkerState(flower_workload(folds=3))
    result = run_trial(state, params_of(repeats=2), variant(**TREES), {})
    assert [step for step, _ in result.checkpoints] == [100, 200, 400]


def test_divergence_is_an_outcome():
    wild = variant(model="mlp", hidden=[8, 8], optimizer="sgd", learning_rate=1e12, epochs=2)
    assert (
        run_trial(WorkerState(flower_workload(threads=2)), params_of(), wild, {}).status
        == "diverged"
    )


def test_an_interrupted_search_goes_on_as_it_would_have(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params, executor = params_of(), in_this_process(WorkerState(flower_workload(folds=3)))

    def search(digest, stop_after=99):
        with open_journal("v", digest) as journal:
            for news in run_trials(params, space_of(params, "v"), 14, executor, journal):
                if news and news[-1].number >= stop_after:
                    break
        return journal

    cut = search("cut", stop_after=10)
    assert len(read_trials(cut)) == 10
    cut.write_bytes(cut.read_bytes()[:-20])  # As a kill in the middle of a write would leave it.
    trials = read_trials(search("cut"))
    assert trials == read_trials(search("whole"))
    assert [trial.number for trial in trials if trial.draw is None] == [1]
    assert {trial.result.status for trial in trials} == {"finished", "stopped"}


def test_one_search_runs_once_at_a_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refusal = pytest.raises(UserError, match="running already")
    with open_journal("v", "x"), refusal, open_journal("v", "x"):
        pass


def test_a_changed_space_data_or_seed_is_another_search(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    workload = flower_workload()
    relabelled = replace(workload.dataset, labels=np.roll(workload.dataset.labels, 1))

    def digest(workload=workload, **keys):
        params = params_of(**keys)
        return search_digest(
            params, space_of(params, "v"), workload, digest_of_value(train_keys(params)["v"])
        )

    assert digest() == digest(variants={"v": TREES, "v-tuned": TREES})
    others = [
        digest(replace(workload, dataset=relabelled)),
        digest(flower_workload(folds=2)),
        digest(search={"v": {"leaves": [2, 3]}}),
        digest(variants={"v": TREES | {"rounds": 4}}),
        digest(seed=1),
        digest(metric="accuracy"),
    ]
    assert len({digest(), *others}) == 7
