import re
from contextlib import chdir
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from bakeoff.config import layout
from bakeoff.config.files import read_json
from bakeoff.data.split import load_split
from bakeoff.params import load_params
from bakeoff.report.advice import next_steps
from bakeoff.report.charts import amount_axis
from bakeoff.report.comparison import load_comparison
from bakeoff.report.leaderboard import build_leaderboard, console_leaderboard
from bakeoff.report.residual_picture import draw_residuals
from bakeoff.report.scatter import CELLS, comparable_residuals, fit_chart, residual_chart
from bakeoff.report.views import view_variant
from bakeoff.report.weak_segments import find_weak_segments
from bakeoff.statistics.metric import NumericPredictions
from bakeoff.tasks.table import METRICS
from bakeoff.tracking.artifacts import artifacts_of
from bakeoff.tracking.card import model_card
from bakeoff.tracking.lineage import Lineage
from bakeoff.training.results import load_evaluation, load_leaderboard, load_metrics, load_training
from tests.report.numeric_results import compare_houses, houses
from tests.report.results import SCRIPT, SOURCE
from tests.report.test_advice import follow
from tests.report.test_browser import check_page
from tests.report.test_leader import section
from tests.workloads import dataset_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("houses")):
        compare_houses(folder, houses())
    return folder


@pytest.fixture
def results(folder, monkeypatch):
    monkeypatch.chdir(folder)


def predictions_of(actual, predicted):
    return NumericPredictions(actual, predicted, predicted[:, None] + np.array([-1, 2]))


def test_no_sentence_speaks_of_classes(results):
    page = re.sub(r"<style>.*?</style>|<[^>]*>", " ", layout.REPORT.read_text(), flags=re.S)
    card = model_card(load_params(), Lineage("line"))
    for text in (page, console_leaderboard(load_leaderboard()), card):
        assert not re.findall("(?i)class|accura|probab|recall|threshold|confus|calibrat", text)
        assert f"{load_metrics('line').test['rmse']:,.0f}" in text
        assert ("target's logarithm" in text.replace("&#39;", "'")) != text.startswith("Ranked")


def test_the_page_has_scores_directions_and_weak_segments_in_the_target_s_unit(results):
    scores = load_metrics("line")
    for own in (scores.validation, scores.test):
        cells = "{rmse:,.0f} {mae:,.0f} {r2:.3f} {coverage:.1%} {interval_width:,.0f}".format(**own)
        assert "</td><td>".join(cells.split()) in section("scores")
    assert re.search(r"raises the prediction, from \d\d,\d{3} to \d,\d{3},", section("directions"))
    assert "secret" in section("weak")


def test_the_largest_held_out_miss_has_its_row_on_the_private_page_alone(results):
    worst = np.abs(load_evaluation("line").validation[0].residuals).argmax()
    house = houses().iloc[load_split().held_out[worst]]
    first = section("variants").partition("Largest misses")[2].split("<tr>")[2]
    assert f"row {house.name + 2}<" in first
    for private in (f"{house.price:,.0f}", f">{house.area:g}<", SOURCE):
        assert private in first
        assert private not in layout.SHAREABLE_REPORT.read_text()
    logged = artifacts_of("line", load_training("line")).tables["largest_misses.json"]
    assert logged["data"][0][0] == pytest.approx(house.price, rel=0.01)
    assert logged["data"][0][0] != house.price


def test_dvc_s_files_and_the_picture_are_written(results):
    assert sum(cell["rows"] for cell in read_json(layout.PLOTS / "confusion.json")) == 200
    assert len(layout.SUSPECT_LABELS.read_text().splitlines()) == 1
    path = layout.VARIANT_REPORTS / "line/residuals.png"
    first = path.read_bytes()
    draw_residuals("line")
    assert path.read_bytes() == first
    with Image.open(path) as picture:
        assert picture.size == (1080, 600)


@pytest.mark.slow
def test_the_page_fits_a_phone_and_keeps_text_as_text(results, browser):
    text = check_page(browser, layout.REPORT)
    assert SCRIPT in text
    assert "label, a number." in text
    assert f"Always guessing the mean scores {load_leaderboard().baseline:,.0f} RMSE" in text
    assert "Residuals side by side" in text


def test_the_blind_guess_is_the_mean_or_the_median(results):
    actual = load_evaluation("line").validation[0].targets
    assert load_leaderboard().baseline == pytest.approx(actual.std())
    board = build_leaderboard(load_comparison(load_params().model_copy(update={"metric": "mae"})))
    assert board.baseline == pytest.approx(np.abs(actual - np.median(actual)).mean())


def test_a_few_large_misses_call_for_mae(results):
    params = load_params()
    view = view_variant(load_comparison(params).finished["line"], [], None, 0.95)
    steps = next_steps(params, load_leaderboard(), replace(view, worst_share=0.9), 0)
    assert follow(params, steps) == {"metric"}


def test_residuals_share_axes_that_a_wild_variant_does_not_stretch(rng):
    actual, noise = rng.normal(size=(2, 1000))
    sizes = {"good": 1, "fair": 2, "wild": 1000}
    charts = comparable_residuals(
        {name: predictions_of(actual, actual + size * noise) for name, size in sizes.items()}
    )
    assert all((own.x, own.y) == (charts["good"].x, charts["good"].y) for own in charts.values())
    assert charts["good"].beyond == charts["fair"].beyond == 0 < charts["wild"].beyond


def test_tiny_scores_keep_their_digits(tmp_path):
    compare_houses(tmp_path, houses(200, unit=1e-12))
    board = load_leaderboard()
    score = board.ranked[0].score
    assert read_json(layout.SCORES / "line.json")["rmse"] == pytest.approx(score, 1e-5, 0)
    assert f"{score:.3e}".replace("e-0", "e-") in board.summary


@pytest.mark.parametrize("rows", [50, 500_000])
def test_a_chart_counts_every_row_in_few_dots(rng, rows):
    predicted = rng.normal(size=rows)
    predictions = predictions_of(predicted + 5, predicted)
    fit, residuals = fit_chart(predictions), residual_chart(predictions)
    for chart in (fit, residuals):
        assert sum(count for *_, count in chart.dots) == rows
        assert len(chart.dots) <= CELLS**2
    assert all(y - x == pytest.approx(5, abs=0.25) for x, y, _ in fit.dots)
    assert all(y == pytest.approx(5, abs=0.1) for _, y, _ in residuals.dots)
    assert [end for _, end in residuals.lines["high"]][:2] == pytest.approx([2, 2])


def test_one_wild_row_does_not_squeeze_the_others(rng):
    actual = rng.normal(size=1000)
    chart = fit_chart(predictions_of(actual, np.append(actual[:-1], 1e9)))
    assert (chart.beyond, chart.x.high < 5) == (1, True)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 45_000], "0 10k 20k 30k 40k 50k"),
        ([1e-7, 5e-7], "100e-9 200e-9 300e-9 400e-9 500e-9"),
        ([2001, 2004], "2,001 2,002 2,003 2,004"),
        ([0, 0], "0 1"),
        ([7, 7], "6 7"),
    ],
)
def test_ticks_are_short_and_distinct(values, labels):
    assert list(amount_axis(values).ticks.values()) == labels.split()


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_heavy_tails_rarely_make_a_segment_weak(rng, metric):
    dataset = dataset_of(pd.DataFrame(rng.normal(size=(1000, 5))).add_prefix("x"), np.zeros(1000))
    draws = (predictions_of(rng.lognormal(size=1000) - 1.65, np.zeros(1000)) for _ in range(100))
    reports = (
        find_weak_segments(dataset.schema, dataset.rows, each, METRICS[metric], None)
        for each in draws
    )
    assert sum(bool(each.found) for each in reports) <= 5
