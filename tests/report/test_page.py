import csv
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bakeoff.config import layout
from bakeoff.data.split import load_split
from bakeoff.report.charts import axis
from bakeoff.report.page import compare_variants
from bakeoff.statistics.metric import Predictions
from bakeoff.training.results import Evaluation, load_evaluation, save_evaluation
from tests.report.results import FORMULA, SCRIPT, SOURCE, compared, write_results


def outputs():
    paths = [*Path("reports").glob("*.*"), *layout.SCORES.iterdir(), *layout.PLOTS.iterdir()]
    return {path: path.read_bytes() for path in paths}


def suspects():
    with layout.SUSPECT_LABELS.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("image", [None, [8, 8, 1]])
@pytest.mark.parametrize("folds", [1, 3])
def test_no_test_row_is_shown(image, folds):
    compared({"a": 0.97, "b": 0.7}, image=image, folds=folds)
    shown = {int(row) for row in re.findall(r"row (\d+)", layout.REPORT.read_text())}
    shown |= {int(suspect["row"]) for suspect in suspects()}
    assert len(shown) > 20
    assert shown.isdisjoint(load_split().test + 2)


@pytest.mark.parametrize(
    ("image", "private"),
    [(None, [SOURCE, "secret-loam", ">7000", "2022-01-08"]), ([64, 64, 3], [SOURCE, "data:image"])],
)
def test_the_shareable_edition_holds_no_rows_pictures_or_file_names(image, private):
    board = compared({"a": 0.97, "b": 0.7}, image=image, rows=300)
    full, shareable = layout.REPORT.read_text(), layout.SHAREABLE_REPORT.read_text()
    for text in private:
        assert text in full
        assert text not in shareable
    for text in (board.summary, "Confusion matrix", "Reliability", "Class shares", "By class"):
        assert text in full
        assert text in shareable
    assert ("off centre" if image else "Permutation importance:") in shareable


def test_suspects_name_the_file_and_row_of_flipped_labels_and_run_no_formula():
    params = write_results({"a": 1.0}, classes=[FORMULA, SCRIPT, "-1"], source="@rows.csv")
    evaluation = load_evaluation("a")
    labels, flipped = evaluation.validation[0].labels, [3, 50, 120]
    truth = labels.copy()
    truth[flipped] = (labels[flipped] + 1) % 3
    predictions = Predictions(labels, truth, np.eye(3)[truth] * 0.997 + 0.001)
    save_evaluation("a", Evaluation([predictions], evaluation.test))
    compare_variants(params)
    written = ["'=1+1", SCRIPT, "-1"]
    found = [(s["file"], int(s["row"]), s["label"], s["suggested"]) for s in suspects()]
    assert sorted(found) == [
        ("'@rows.csv", load_split().held_out[i] + 2, written[labels[i]], written[truth[i]])
        for i in flipped
    ]
    assert "Check 3 labels" in layout.REPORT.read_text()


@pytest.mark.slow
def test_another_process_writes_the_same_bytes_without_heavy_libraries(tmp_path):
    params = write_results({"a": 0.9, "b": 0.9, "c": "diverged"}, image=[8, 8, 1], repeats=2)
    compare_variants(params)
    first = outputs()
    layout.PARAMS.write_text(params.model_dump_json(exclude_unset=True))
    code = (
        "import sys; from bakeoff.params import load_params;"
        "from bakeoff.report.page import compare_variants; compare_variants(load_params());"
        "print({'pandas', 'matplotlib', 'sklearn', 'scipy.stats'} & set(sys.modules))"
    )
    for path in first:
        path.unlink()
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert outputs() == first
    assert not any(str(tmp_path).encode() in content for content in first.values())


def test_a_perfect_variant_on_a_handful_of_rows():
    board = compared({"perfect": 1.0}, rows=9, metric="roc_auc")
    assert board.best == "perfect"
    assert suspects() == []
    assert "Most confident mistakes" not in layout.REPORT.read_text()


def test_an_axis_encloses_any_values_with_a_few_distinct_ticks():
    random = np.random.default_rng(0)
    for _ in range(300):
        values = random.random() + random.random(2) * 10.0 ** random.integers(-9, 9)
        scale = axis(values.tolist())
        assert -0.1 <= scale.place(values.min()) <= scale.place(values.max()) <= 100.1
        assert 2 <= len(set(scale.ticks.values())) == len(scale.ticks) <= 7


@pytest.mark.slow
def test_intervals_are_at_the_gate_s_confidence_and_the_first_seed_is_named():
    def recall_ends():
        return re.search(r'<td class="faint">(.*?) to (.*?)%', layout.REPORT.read_text()).groups()

    compared({"a": 0.9})
    usual = recall_ends()
    assert "first seed" not in layout.REPORT.read_text()
    compared({"a": 0.9}, repeats=2, gate={"confidence": 0.8})
    text = layout.REPORT.read_text()
    assert float(usual[0]) < float(recall_ends()[0]) < float(recall_ends()[1]) < float(usual[1])
    assert "80% interval" in text and "95% interval" not in text
    assert "those of the first seed, which is the stored model" in text


def test_the_leader_s_most_confused_classes_are_named():
    params = write_results({"a": 1.0})
    evaluation = load_evaluation("a")
    labels = evaluation.validation[0].labels
    predicted = labels.copy()
    for actual, called, rows in ((0, 1, 4), (2, 1, 3), (1, 2, 2)):
        predicted[np.flatnonzero(labels == actual)[:rows]] = called
    predictions = Predictions(labels, predicted, np.eye(3)[predicted])
    save_evaluation("a", Evaluation([predictions], evaluation.test))
    compare_variants(params)
    assert (
        "a most often confuses “rose” with “iris”: it takes the first for the second in 3 rows, "
        "and the reverse in 2."
    ) in layout.SHAREABLE_REPORT.read_text()
