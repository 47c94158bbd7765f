"""From `init`'s defaults to the verdict, on data that would fool a careless pipeline."""

from pathlib import Path

import numpy as np
import pytest

import bakeoff
from bakeoff.config import layout
from bakeoff.params import load_params
from bakeoff.report.leaderboard import console_leaderboard, markdown_leaderboard
from bakeoff.training.results import load_leaderboard
from tests.driving import GOOD, WEAK, edit_params, promote, reproduce, stage
from tests.leaky import customers, noise, repeated, spells, visits

pytestmark = pytest.mark.slow
MEMORISER = GOOD | {"rounds": 40, "leaves": 64, "learning_rate": 1.0, "early_stopping": None}


@pytest.fixture
def start(tmp_path, monkeypatch):
    def project_of(table, variant, **changes):
        table.to_csv(tmp_path / "rows.csv", index=False)
        bakeoff.init(tmp_path / "project", tmp_path / "rows.csv", "kind")
        monkeypatch.chdir(tmp_path / "project")
        drafted = layout.PARAMS.read_text()
        edit_params(variants={"only": variant}, threads=1, **changes)
        for arguments in (["validate"], ["split"], ["normalize"], ["train", "only"]):
            stage(*arguments)
        stage("evaluate", "only")
        stage("compare")
        return drafted

    return project_of


def data_with(**keys):
    return load_params().data.model_dump(exclude_defaults=True) | keys


@pytest.mark.parametrize(
    ("table", "line"),
    [
        (visits(), "group: customer_id"),
        (repeated(noise(150), 20), ""),
        (repeated(noise(600), 5, 1e-3), ""),
        (spells(), "time: seen_on"),
    ],
    ids=["customers", "copies", "near-copies", "spells"],
)
def test_coin_flips_are_not_learned_or_promoted(start, table, line):
    assert line in start(table, MEMORISER)
    leaderboard = load_leaderboard()
    assert not leaderboard.beats_guessing and leaderboard.ranked[0].low < 0.55
    assert promote().verdict == "held"


def test_init_says_what_it_chose_and_how_to_undo_it(start, capsys):
    drafted = start(visits().assign(visit_id=range(3200)), WEAK)
    assert "# an id that repeats, with 400 values; `false` undoes this" in drafted
    assert (load_params().data.id, load_params().data.ignore) == ("visit_id", [])
    assert capsys.readouterr().err.count("write `group: false`") == 1


@pytest.mark.parametrize("columns", [6, 320])
def test_one_column_with_all_the_skill_is_asked_about_until_it_is_kept(start, rng, columns):
    table = noise(1500, columns)
    table["called <b>"] = (table.kind == "yes") ^ (rng.random(1500) < 0.06)
    start(table, GOOD, split={"validation": 0.2, "test": 0.2})
    question = "one column, 'called <b>'. Is it known at prediction time?"
    assert question in " ".join(console_leaderboard(load_leaderboard()).split())
    assert "prediction time" in markdown_leaderboard(load_leaderboard())
    page = Path("reports/index.html").read_text()
    assert page.index("called &lt;b&gt;") < page.index("<table") and "called <b>" not in page
    assert question in promote(dry_run=True).reason

    reproduce(data=data_with(keep=["Called <b>"]))
    assert load_leaderboard().question is None and "prediction time" not in promote().reason


@pytest.mark.parametrize("has_id", [True, False])
def test_a_refreshed_export_does_not_favour_the_champion(start, has_id):
    def export(count, week):
        return customers(count, week).drop(columns=[] if has_id else "customer_id")

    start(export(2500, 0), MEMORISER, split={"validation": 0.1, "test": 0.3})
    assert promote().verdict == "promoted" and load_leaderboard().question is None
    reproduce(export(5000, 1), variants={"only": GOOD | {"leaves": 4, "rounds": 40}})
    decision = promote()
    assert decision.verdict == "promoted"
    # Of 750 old customers among the test rows, 70% were seen, unless they have kept their split.
    assert decision.left_out < 50 if has_id else 470 < decision.left_out < 620


def test_challengers_share_the_error_until_the_test_rows_are_new(start):
    start(customers(2500), GOOD)
    promote()
    spent = []
    for leaves in (2, 3, 4):
        reproduce(variants={"only": WEAK | {"leaves": leaves, "rounds": leaves}})
        spent.append(promote().error)
    assert spent == [0.03, 0.004, 0.00267]
    again = promote()
    assert again.error == spent[-1] and "now judged 3 challengers" in again.reason

    reproduce(customers(2500, week=1), data=data_with(ignore=["plan"]))
    assert promote().challengers_judged == 4
    reproduce(customers(5000)[2500:])
    assert np.isclose(promote().error, 0.03)
