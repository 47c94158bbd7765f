import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_curve

from bakeoff.config import layout
from bakeoff.data.dataset import load_dataset
from bakeoff.data.split import load_split
from bakeoff.report.dependence import partial_dependence
from bakeoff.report.page import compare_variants
from bakeoff.report.thresholds import precision_by_recall, view_thresholds
from bakeoff.statistics.metric import Predictions
from bakeoff.training.results import (
    Evaluation,
    load_evaluation,
    load_training,
    save_evaluation,
    save_training,
)
from tests.report.results import compared, write_results
from tests.workloads import dataset_of


def section(name, path=layout.REPORT):
    return re.search(f'<section id="{name}">.*?</section>', path.read_text(), re.S)[0]


def test_thresholds_count_rows_and_costs_for_a_positive_class_that_comes_first():
    chance, labels = np.array([0.95, 0.65, 0.45, 0.35, 0.15]), np.array([0, 1, 0, 1, 0])
    predictions = Predictions(labels, (chance < 0.42).astype(int), np.c_[chance, 1 - chance])
    view = view_thresholds(predictions, ["ill", "well"], 0, 0.42, [[0, 10], [1, 0]])
    assert [
        (each.threshold, each.flagged, each.caught, each.missed, each.false_alarms, each.cost)
        for each in view.table
    ] == [
        (0.01, 5, 3, 0, 2, 2),
        (0.2, 4, 2, 1, 2, 12),
        (0.42, 3, 2, 1, 1, 11),
        (0.5, 2, 1, 2, 1, 21),
        (0.7, 1, 1, 2, 0, 20),
    ]
    assert view.chart.dots[0][:2] == (2 / 3, 2 / 3)


def test_the_curve_is_scikit_learn_s(rng):
    scores = rng.random(500).round(1)
    actual = rng.random(500) < scores
    precision, recall, _ = precision_recall_curve(actual, scores)
    np.testing.assert_allclose(
        precision_by_recall(actual, scores), np.c_[recall, precision][-2::-1]
    )


def test_the_page_marks_the_own_rule_from_held_out_rows():
    data = {"folder": "data/raw", "train": "*", "positive": "b"}
    settings = {"data": data, "costs": {"b": {"a": 10}}}
    compared({"x": 0.9}, classes=["a", "b"], test_accuracies={"x": 0.2}, **settings)
    held_out = load_evaluation("x").validation[0]
    _, alarms, missed, caught = np.bincount(2 * held_out.labels + held_out.predicted)
    own = re.search('<tr class="own">.*?</tr>', section("thresholds"), re.S)[0]
    counts = [caught + alarms, caught, missed, alarms, 10 * missed + alarms]
    assert re.findall(r"<td>(\d+)</td>", own) == list(map(str, counts))


@pytest.mark.parametrize(("positive", "written"), [("a", "0.99"), ("b", "0.01")])
def test_the_value_to_write_is_for_the_second_class(positive, written):
    data = {"folder": "data/raw", "train": "*", "positive": positive}
    compared({"x": 0.9}, classes=["a", "b"], data=data)
    lowest = re.search("<tr><th>0.01</th>.*?</tr>", section("thresholds"), re.S)[0]
    assert lowest.endswith(f"<td>{written}</td></tr>")


def test_dependence_says_which_way_each_column_pushes_within_its_budget(rng):
    frame = pd.DataFrame(rng.uniform(-1, 1, (5000, 4)), columns=["up", "down", "bowl", "idle"])
    frame["soil"] = rng.choice(["clay", "sand"], 5000, p=[0.7, 0.3])
    dataset, calls = dataset_of(frame, np.arange(5000) % 2), []

    def score(rows):
        calls.append(len(rows))
        up, down, bowl, _ = rows.numbers.T
        chance = 0.3 + (up - down + bowl**2 + 2 * (rows.codes[:, 0] == 2)) / 10
        return np.c_[1 - chance, chance]

    model = SimpleNamespace(schema=dataset.schema, output=SimpleNamespace(positive=1), score=score)
    found = partial_dependence(model, dataset.rows, dict.fromkeys(frame, 0.1))
    up, down, bowl, idle, soil = (each.sentence(masked=False) for each in found)
    assert up.startswith("A higher value raises the probability of 1")
    assert down.startswith("A higher value lowers")
    assert re.search("lowest for “-?0.0", bowl)
    assert "hardly" in idle
    assert re.search("highest for “sand” .* lowest for “clay”", soil)
    assert np.diff(found[-1].means) == pytest.approx(0.2)
    assert sum(calls) <= 10_000


def test_the_shareable_page_shows_a_weak_segment_and_directions_without_their_values():
    params = write_results({"a": 0.95})
    evaluation, soil = load_evaluation("a"), load_dataset().rows.codes[load_split().held_out, 0]
    held_out = evaluation.validation[0]
    predicted = np.where(soil == 2, 0, held_out.predicted)
    save_evaluation("a", Evaluation([replace(held_out, predicted=predicted)], evaluation.test))
    compare_variants(params)
    assert "A higher value raises the probability of rose" in section("directions")
    for name in ("weak", "directions"):
        assert "secret-loam" in section(name)
        assert "level 2" in section(name, layout.SHAREABLE_REPORT)
    for private in ("secret-loam", "clay", "7003"):
        assert private in layout.REPORT.read_text()
        assert private not in layout.SHAREABLE_REPORT.read_text()


def test_a_blend_shows_its_weights_and_importance_is_in_the_project_s_metric():
    params = write_results({"a": 0.9, "b": 0.8, "c": 0.8}, metric="log_loss")
    save_training("a", replace(load_training("a"), curves=[], weights={"b": 0.625, "c": 0.375}))
    compare_variants(params)
    for text in ("62.5%", "37.5%", "<td>0.2000</td>", "how much worse log loss gets"):
        assert text in section("variants")
