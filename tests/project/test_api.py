"""The Python API, from a DataFrame to a champion's predictions."""

import io
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bakeoff
from bakeoff.config.errors import UserError
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.params import load_params
from bakeoff.pipeline import stages
from tests.driving import GOOD, WEAK, edit_params
from tests.projects import REPOSITORY, flowers, make_project, run

pytestmark = pytest.mark.slow
WILD = {"model": "mlp", "hidden": [8, 8], "optimizer": "sgd", "learning_rate": 1e20}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = bakeoff.init(tmp_path_factory.mktemp("api") / "my flowers", flowers(), target="kind")
    assert project._repr_html_() is None
    with pytest.raises(UserError, match="Run `dvc repro` first"):
        project.leaderboard()
    edit_params(project.folder, variants={"weak": WEAK, "good": GOOD, "wild": WILD}, split={})
    return project.run()


def test_the_leaderboard_is_a_data_frame_with_the_files_numbers(made):
    board = made.leaderboard()
    assert list(board.index) == ["good", "weak", "wild"]
    assert list(board.status) == ["ok", "ok", "failed"]
    assert "diverged" in board.cause["wild"]
    assert (
        f'"score": {board.score["good"]},' in (made.folder / "reports/leaderboard.json").read_text()
    )
    assert "good leads with" in board.attrs["summary"]


def test_promote_and_predict_agree_with_the_command_line(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="no champion"):
        made.predict(flowers(3))
    with pytest.raises(UserError, match="expected a reason"):
        made.promote(force=True)
    assert made.promote(dry_run=True).verdict == made.promote().verdict == "promoted"
    assert made.promote("weak", force="A drill").forced
    assert made.rollback().version == made.history()[0].version == 1

    new = flowers(20, seed=1).drop(columns="kind").set_axis(range(100, 120))
    new.to_csv("new.csv", index=False)
    printed = run(made.folder, "bakeoff", "predict", tmp_path / "new.csv").stdout
    expected = pd.read_csv(io.StringIO(printed))
    assert list(made.predict(new).index) == list(new.index)
    for given in (new, new.to_dict("records"), "new.csv", Path("new.csv")):
        found = made.predict(given).reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)
    assert "model_version" not in made.predict(new, variant="weak")
    assert Path.cwd() == tmp_path


def test_a_notebook_shows_the_report_and_its_links_stay_inside(made, browser):
    page = browser.new_page()
    page.set_content(f"<h1>Notebook</h1>{made._repr_html_()}")
    report = page.frame_locator("iframe")
    assert report.locator("h1").inner_text() == made.leaderboard().attrs["summary"]
    assert page.inner_text("body").strip() == "Notebook"
    report.locator("a[href$='#variant-weak']").first.click()
    report.locator("#variant-weak").wait_for(state="visible")


def test_a_data_frame_as_people_have_it(tmp_path):
    table = flowers(300).assign(
        day=pd.date_range("2024-01-01", periods=300).to_numpy()[
            np.random.default_rng(0).permutation(300)
        ],
        count=pd.array([1, None, 3] * 100, "Int64"),
        mixed=[1, "two", None] * 100,
        tame=[True, False] * 150,
    )
    table = table.astype({"soil": "category"}).rename(columns={"length": 7})
    table.index = pd.Index(np.arange(300) // 3, name="farm")
    project = bakeoff.init(tmp_path / "p", table[:240], "kind", test=table[240:], group="farm")
    data = load_params(project.folder / "params.yaml").data
    dataset = inspect_data(
        data.model_copy(update={"folder": str(project.folder / data.folder)})
    ).dataset
    assert dataset.schema.named("number") == ["7", "width", "count"]
    assert dataset.schema.named("date", "category") == ["day", "soil", "mixed", "tame"]
    assert dataset.rows.missing_counts().tolist() == [0, 0, 100, 0, 0, 100, 0]
    assert (len(set(dataset.groups)), dataset.supplied_test.sum()) == (100, 60)


def test_every_type_of_column_is_predicted_as_it_was_trained(tmp_path):
    random = np.random.default_rng(0)
    draws = [
        pd.Series(random.integers(4, size=400)).where(random.random(400) < 0.9) for _ in range(7)
    ]
    months = pd.Timestamp("2020-01-01") + pd.to_timedelta(draws[2] * 92, "D")
    table = pd.DataFrame(
        {
            "band": pd.cut(draws[0], 4),
            "interval": pd.cut(draws[1], 4).astype("interval"),
            "quarter": months.dt.to_period("Q"),
            "month": months.dt.to_period("M"),
            "wait": pd.to_timedelta(draws[3], "h"),
            "grade": draws[4].astype("Int64").astype("category"),
            "city": draws[5].map(dict(enumerate("abcd"))),
            "noise": random.normal(size=400),
            "label": sum(draw.fillna(0) for draw in draws) > 9,
        }
    ).set_index("city")
    project = bakeoff.init(tmp_path / "p", table, "label", classes=[True, False])
    edit_params(project.folder, variants={"trees": GOOD}, split={})
    for stage in (stages.validate, stages.split, stages.normalize, partial(stages.train, "trees")):
        stage(project.folder)
    assert len(bakeoff.load(project.folder, "trees").schema.columns) == 8
    with pytest.warns(UserWarning, match="empty cells"):
        from_frame = project.predict(table, "trees").reset_index(drop=True)
    from_file = project.predict(project.folder / "data/raw/data.parquet", "trees")
    pd.testing.assert_frame_equal(from_frame, from_file)


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        (np.zeros((9, 2)), {}, "a path or a pandas DataFrame; received ndarray"),
        (flowers().set_axis([*"aab", "kind"], axis=1), {}, "2 columns are named 'a'"),
        (flowers(), {"target": "knd"}, "the DataFrame `data` has no column 'knd'.*'kind'"),
        (flowers(), {"train": "rows.csv"}, "sets data.train itself"),
        (flowers(), {"grup": "soil"}, "unknown key 'grup'. Did you mean 'group'"),
        (None, {"example": "irs"}, "Did you mean 'iris'"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(tmp_path, data, keys, message):
    with pytest.raises(UserError, match=message):
        bakeoff.init(tmp_path / "p", data, **keys)
    assert not (tmp_path / "p").exists()


def test_one_process_runs_the_stages_of_several_projects(tmp_path):
    source = "from keras import *\nbuild = lambda s, c: Sequential([*map(layers.Dense, [{}, c])])"
    variants = {"own": {"model": "custom", "function": "own.build", "epochs": 1}}
    before = Path.cwd(), list(sys.path)
    for units in (2, 5):
        folder = make_project(tmp_path / str(units), variants=variants)
        (folder / "custom/own.py").write_text(source.format(units))
        for stage in (stages.validate, stages.split, stages.normalize):
            stage(folder)
        stages.train("own", folder)
        assert f'"shape": "{units}"' in (folder / "models/own/training.json").read_text()
    assert (Path.cwd(), sys.path) == before


def test_the_documented_example(tmp_path):
    code = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.DOTALL
    )[0]
    table = flowers(2100).rename(columns={"kind": "species"})
    table.to_csv(tmp_path / "their.csv", index=False)
    table[:5].drop(columns="species").to_csv(tmp_path / "new.csv", index=False)
    assert "model_version" in run(tmp_path, sys.executable, "-c", code).stdout
