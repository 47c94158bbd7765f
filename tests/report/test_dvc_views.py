import json
import re

import pytest

from bakeoff.config import layout
from bakeoff.config.files import read_json
from tests.projects import LINEAR, flowers, make_project, run
from tests.report.results import FORMULA, SCRIPT, compared


def test_scores_are_short_and_plots_hold_every_variant_and_row():
    board = compared({"a": 0.9, "b": 0.6, "wild": "diverged"}, classes=[SCRIPT, FORMULA])
    leader = vars(board.variants[0])
    names = {"accuracy": "score", "low": "low", "high": "high", "test": "test_score"}
    assert read_json(layout.SCORES / "a.json") == {k: round(leader[v], 4) for k, v in names.items()}
    curves = read_json(layout.PLOTS / "curves.json")
    assert {point["variant"] for point in curves if point["epoch"] == 150} == {"a", "b"}
    cells = read_json(layout.PLOTS / "confusion.json")
    right = sum(cell["rows"] for cell in cells if cell["actual"] == cell["predicted"])
    assert sum(cell["rows"] for cell in cells) == board.rows
    assert right / board.rows == pytest.approx(leader["score"])
    assert "</script" not in json.dumps(cells)


@pytest.mark.slow
def test_dvc_shows_metrics_their_changes_and_plots(tmp_path, browser):
    table = flowers().replace({"aster": SCRIPT, "iris": FORMULA})
    variants = {"linear": LINEAR, "trees": {"model": "boosted"}}
    make_project(tmp_path, table, variants=variants)
    run(tmp_path, "dvc", "repro", "compare")
    run(tmp_path, "git", "add", "-A")
    run(tmp_path, "git", "commit", "-qm", "Compare")
    header, *rows = run(tmp_path, "dvc", "metrics", "show").stdout.strip().splitlines()
    assert sorted(header.split()) == ["Path", "accuracy", "high", "low", "test"]
    assert len(rows) == 2

    layout.PARAMS.write_text(layout.PARAMS.read_text().replace("0.05", "0.00001"))
    run(tmp_path, "dvc", "repro", "compare")
    changes = json.loads(run(tmp_path, "dvc", "metrics", "diff", "--json").stdout)
    assert list(changes) == ["reports/scores/linear.json"]
    assert changes["reports/scores/linear.json"]["accuracy"]["diff"] < 0

    for command, revisions in (("show", 1), ("diff", 2)):
        run(tmp_path, "dvc", "plots", command)
        html = (tmp_path / "dvc_plots/index.html").read_text()
        # DVC's page fetches Vega from the internet: a stand-in collects what it would draw.
        stand_in = "<script>drawn = []; vegaEmbed = (_, spec) => drawn.push(spec)</script>"
        page = browser.new_page()
        page.set_content(stand_in + re.sub(r"<script src=.*?</script>", "", html))
        curves, cells = (spec["data"]["values"] for spec in page.evaluate("drawn"))
        assert {point["variant"] for point in curves} == set(variants)
        assert len({point["rev"] for point in curves}) == revisions
        assert {c["actual"].replace("\u2060", "") for c in cells} == {SCRIPT, FORMULA, "rose"}
        assert page.inner_text("body").strip() == ""
