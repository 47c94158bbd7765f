"""docs/architecture.md's three additions, made in a copy of the package and run through DVC."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.projects import LINEAR, REPOSITORY, make_project, run


def extend(root):
    """Each block names a file in its first line: Python is a new one, and a diff edits one."""
    manual = (REPOSITORY / "docs/architecture.md").read_text()
    for kind, name, body in re.findall(
        r"```(python|diff)\n# (bakeoff/\S+)\n(.*?)```", manual, re.DOTALL
    ):
        if kind == "python":
            assert not (root / name).exists()
            (root / name).write_text(body)
            continue
        text = (root / name).read_text()
        for hunk in body.split("...\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        (root / name).write_text(text)


@pytest.mark.slow
def test_a_new_column_type_estimator_and_metric_work_from_validation_to_serving(tmp_path):
    shutil.copytree(REPOSITORY / "bakeoff", tmp_path / "source/bakeoff")
    extend(tmp_path / "source")
    random = np.random.default_rng(0)
    sizes = random.integers(1, 7200, 600)
    sent = [f"{each} kB" for each in sizes]
    table = pd.DataFrame({"sent": sent, "noise": random.normal(size=600), "kind": sizes > 3600})
    variants = {"mine": {"model": "logistic", "strength": 0.5}, "linear": LINEAR}
    project = make_project(tmp_path / "project", table, variants=variants, metric="brier")
    (project / "contract.yaml").write_text("columns: {noise: {type: number}, sent: {type: size}}")
    env = {"PYTHONPATH": str(tmp_path / "source")}
    assert "Ranked by Brier score (lower is better)" in run(project, "dvc", "repro", env=env).stdout
    board = json.loads((project / "reports/leaderboard.json").read_text())
    assert all(entry["test_score"] < 0.1 for entry in board["variants"])
    assert "Promoted" in run(project, "bakeoff", "promote", "--variant", "mine", env=env).stdout
    assert (
        "trial   2"
        in run(
            project, "bakeoff", "tune", "mine", "--trials", "2", "--workers", "1", env=env
        ).stderr
    )
    assert "brier 0.0" in run(project, "bakeoff", "predict", "data/raw/rows.csv", env=env).stderr
    # The installed bakeoff knows no sizes, but the model carries its own parser.
    code = "import bakeoff; print(bakeoff.load('models/mine').predict([[0, '7 MB']]))"
    assert "True" in run(project, "python", "-c", code).stdout
