import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bakeoff.config.errors import UserError
from bakeoff.data.dataset import load_dataset
from bakeoff.data.split import load_split
from bakeoff.params import load_params
from bakeoff.pipeline.freshness import refusing_stale_results
from bakeoff.project.prediction.models import fetch_champion
from bakeoff.promotion import promote as promotion
from bakeoff.promotion import record
from bakeoff.promotion.promote import history, rollback
from bakeoff.tracking.mirror import mirror
from bakeoff.training.model_folder import model_digest
from tests.driving import (
    GOOD,
    VARIANTS,
    WEAK,
    alias,
    client,
    delete_store,
    edit_params,
    promote,
    reproduce,
    snapshot,
    versions,
)
from tests.projects import flowers, run

DATA = {"folder": "data/raw", "train": "*.csv", "target": "kind"}
STUMPS = GOOD | {"leaves": 2, "rounds": 1, "rows_per_class": 30, "feature_share": 1.0}


def verdicts():
    return [(past.verdict, past.version, past.champion) for past in history(load_params())]


def check_freshness():
    with refusing_stale_results(load_params()):
        pass


def make_champion(variant, **changes):
    reproduce(variants={"only": variant}, **changes)
    return promote(forced_for="Set up")


@pytest.mark.slow
def test_the_commands_from_first_champion_to_history(project):
    first = json.loads(run(project, "bakeoff", "promote", "--json").stdout)
    assert (first["verdict"], first["rows"]) == ("promoted", len(load_split().test))
    assert 0 < first["low"] < first["difference"] < first["high"]
    assert "commonest class" in first["reason"]
    assert promote().verdict == "unchanged"
    listing = run(project, "bakeoff", "history")
    assert "1. promoted version 1 (good), against no champion" in listing.stdout
    assert not listing.stderr
    with fetch_champion(load_params()) as (version, folder):
        assert version == 1
        assert model_digest(folder) == model_digest(Path("models/good"))
    refused = run(project, "bakeoff", "promote", "--force", check=False)
    assert (refused.returncode, "--reason" in refused.stderr) == (1, True)


@pytest.mark.slow
def test_stale_params_and_data_are_refused(project):
    edit_params(seed=5)
    with pytest.raises(UserError, match=r"train@good.*out of date"):
        check_freshness()
    edit_params(seed=0)
    Path(".dvc/tmp/rwlock").write_bytes(b"")  # What a kill inside DVC can leave.
    flowers(1001).to_csv("data/raw/rows.csv", index=False)
    with pytest.raises(UserError, match=r"'validate' are out of date"):
        check_freshness()


@pytest.mark.slow
def test_a_dry_run_writes_nothing(project):
    make_champion(WEAK)
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    before = snapshot(project)
    assert promote(dry_run=True).verdict == "promoted"
    assert snapshot(project) == before
    delete_store()
    assert promote(dry_run=True).verdict == "promoted"
    assert history(load_params()) == []
    with pytest.raises(UserError, match="no champion"), fetch_champion(load_params()):
        pass
    assert not Path("mlflow.db").exists()


@pytest.mark.slow
def test_shuffled_labels_are_held_and_the_refusal_is_recorded_once(project):
    promote()
    table = flowers(1000)
    training = load_split().train
    table.loc[training, "kind"] = np.random.default_rng(0).permutation(table.kind[training])
    reproduce(table)
    assert [promote().verdict, promote().verdict] == ["held", "held"]
    assert verdicts() == [("promoted", 1, None), ("held", 2, 1)]
    assert alias() == 1


@pytest.mark.slow
def test_another_seed_is_held_however_lucky(project):
    unlucky = GOOD | {"rows_per_class": 4, "rounds": 3, "early_stopping": None}
    unlucky |= {"min_rows_per_leaf": 1, "feature_share": 0.3}
    scores = {}
    for seed in range(4):
        reproduce(variants={"only": unlucky}, seed=seed)
        scores[seed] = promote(dry_run=True).difference
    make_champion(unlucky, seed=min(scores, key=scores.get))
    reproduce(seed=max(scores, key=scores.get))
    decision = promote()
    assert decision.low > 0  # The paired test alone would have let it through.
    assert decision.verdict == "held"
    assert "only by training seed" in decision.reason


@pytest.mark.slow
def test_rows_that_the_champion_has_seen_are_left_out(project):
    promote()
    old_test = load_split().test
    reproduce(split={"validation": 0.2, "test": 0.2, "seed": 1})
    decision, test = promote(), load_split().test
    assert 0 < decision.rows == len(np.intersect1d(old_test, test)) < len(test)
    assert decision.left_out == len(test) - decision.rows
    assert "the champion has seen them" in decision.reason


@pytest.mark.slow
def test_a_changed_ignore_cannot_hide_an_overlap(project):
    promote()
    old_test = load_split().test
    split = {"validation": 0.2, "test": 0.015}
    reproduce(data=DATA | {"ignore": ["soil"]}, split=split)
    decision = promote()
    assert decision.rows == len(np.intersect1d(old_test, load_split().test)) < 5
    assert decision.verdict == "held"
    assert "Too few test rows" in decision.reason
    assert "the champion has seen them" in decision.reason


@pytest.mark.slow
def test_a_new_group_is_left_out_whole_if_the_champion_has_seen_any_of_it(project):
    promote()
    unseen = load_split().test
    table = flowers(1000).assign(bed=[f"bed {row // 2}" for row in range(1000)])
    reproduce(table, data=DATA | {"group": "bed"})
    clean = [row for row in load_split().test if row in unseen and row ^ 1 in unseen]
    assert promote().rows == len(clean)


@pytest.mark.slow
def test_a_table_of_repeats_can_be_promoted(project):
    table = flowers(1000).round(0).drop(columns="width")
    reproduce(table, variants={"only": STUMPS})
    assert load_dataset().schema.low_cardinality
    assert promote().verdict == "promoted"
    reproduce(variants={"only": GOOD})
    decision = promote()
    assert (decision.rows, decision.left_out) == (len(load_split().test), 0)


@pytest.mark.slow
def test_repeated_rows_that_move_into_a_test_file_are_still_seen(project):
    table = flowers(1000).round(0).drop(columns="width")
    reproduce(table, variants={"only": STUMPS})
    promote()
    unseen = len(load_split().test)
    table[500:].to_csv("data/raw/test.csv", index=False)
    reproduce(table[:500], data=DATA | {"train": "rows.csv", "test": "test.csv"})
    decision = promote()
    assert decision.rows <= unseen
    assert decision.left_out == 500 - decision.rows


@pytest.mark.slow
def test_image_files_are_scored_and_judged_as_predict_scores_them(project):
    random = np.random.default_rng(0)
    for index in range(240):
        pixels, kind = np.zeros((8, 8), np.uint8), index % 2
        pixels[1 + 3 * kind : 4 + 3 * kind, 1:7] = random.integers(150, 256, (3, 6))
        part = "train" if index < 200 else "test"
        (folder := Path("data/raw", part, str(kind))).mkdir(parents=True, exist_ok=True)
        # Dark on white: the model inverts these, or every one would be wrong.
        Image.fromarray(255 - pixels if part == "test" else pixels).save(folder / f"{index}.png")
    data = {"folder": "data/raw", "train": "train", "test": "test"}
    reproduce(data=data, variants={"only": GOOD}, gate={"floor": 0.9})
    scores = json.loads(Path("reports/variants/only/metrics.json").read_text())
    assert scores["test"]["accuracy"] == 1
    assert promote().verdict == "promoted"


@pytest.mark.slow
def test_classes_in_another_order_are_matched_by_name(project):
    promote()
    reproduce(data=DATA | {"classes": ["rose", "aster", "iris"]})
    decision = promote()
    assert decision.rows > 150
    assert abs(decision.difference) < 0.05


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.replace("rose", "tulip"), "classes have changed .*'rose', 'tulip'"),
        (lambda table: table.drop(columns="width"), "columns have changed .*'width'"),
    ],
)
@pytest.mark.slow
def test_changed_classes_or_columns_are_named_and_need_force(project, change, words):
    promote()
    reproduce(change(flowers(1000)))
    held = promote()
    assert held.verdict == "held"
    assert re.search(words, held.reason)
    forced = promote(forced_for="New catalogue")
    assert (forced.verdict, forced.forced, alias()) == ("promoted", True, 2)
    assert history(load_params())[-1].reason.startswith("Forced: New catalogue.")


@pytest.mark.slow
def test_this_workspaces_leader_is_judged_wherever_challenger_points(project):
    reproduce(variants={"only": WEAK})
    mirror(load_params())
    reproduce(variants=VARIANTS)
    assert alias("challenger") == 2
    assert (promote().version, alias()) == (1, 1)


@pytest.mark.slow
def test_small_steps_down_cannot_add_up(project):
    timid = GOOD | {"rounds": 3, "calibrate": False}
    promote()
    reproduce(variants={"only": timid}, metric="log_loss")
    edit_params(gate={"margin": 1})
    step = promote()
    assert (step.verdict, step.outright) == ("promoted", False)
    reproduce(variants={"only": timid | {"learning_rate": 0.1}})
    edit_params(gate={"margin": -promote(dry_run=True).low + 0.001})  # Just enough for one step.
    decision = promote()
    assert decision.verdict == "held"
    assert decision.reason.startswith("Against version 1, the last champion to win outright")


@pytest.mark.slow
def test_rollback_walks_back_and_bars_what_it_took_down(project):
    promote()
    make_champion(STUMPS)
    make_champion(WEAK)
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    assert promote().verdict == "promoted"
    assert [rollback(load_params()).version, alias()] == [3, 3]
    for seed in (0, 1):
        reproduce(seed=seed)
        decision = promote()
        assert (decision.verdict, decision.low > 0) == ("held", True)
        assert "version 4, which was rolled back" in decision.reason
    client().delete_model_version("flowers", "2")
    assert [rollback(load_params()).version, alias()] == [1, 1]
    with pytest.raises(UserError, match="no earlier champion"):
        rollback(load_params())


@pytest.mark.slow
def test_a_kill_between_record_and_alias_heals_and_undoes_nothing_twice(project, monkeypatch):
    def killed(action):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(record, "_apply", lambda _, now: 1 / 0 if now.unapplied else now)
            action()

    killed(promote)
    assert alias() is None
    assert (promote().verdict, alias()) == ("unchanged", 1)
    make_champion(STUMPS)
    make_champion(WEAK)
    killed(lambda: rollback(load_params()))
    assert alias() == 3
    assert (rollback(load_params()).version, alias()) == (2, 2)
    assert [verdict for verdict, *_ in verdicts()] == [*["promoted"] * 3, "rolled_back"]


@pytest.mark.slow
def test_of_two_at_once_one_wins_and_the_other_is_judged_again(project, tmp_path, monkeypatch):
    mirror(load_params())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project}/mlflow.db")
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "colleague"))
    reproduce(variants={"only": STUMPS})

    def append_too_late(*arguments):
        with monkeypatch.context() as patch:
            patch.chdir(project)
            patch.setattr(promotion, "append", record.append)
            promote()
        return record.append(*arguments)

    assert promote(dry_run=True).verdict == "promoted"
    monkeypatch.setattr(promotion, "append", append_too_late)
    assert promote().verdict == "held"
    assert verdicts() == [("promoted", 1, None), ("held", 2, 1)]
    assert alias() == 1


@pytest.mark.slow
def test_an_alias_moved_by_hand_is_respected_and_recorded(project):
    make_champion(WEAK)
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    promote()
    client().set_registered_model_alias("flowers", "champion", "2")
    assert "rolled back" in promote().reason
    client().set_registered_model_alias("flowers", "champion", "1")
    assert verdicts()[2:] == [("rolled_back", 2, 3), ("held", 3, 2), ("moved", 1, 2)]
    assert alias() == 1


@pytest.mark.slow
def test_a_deleted_model_takes_its_record_with_it(project):
    promote()
    client().delete_registered_model("flowers")
    assert promote().verdict == "promoted"
    assert verdicts() == [("promoted", 1, None)]


@pytest.mark.slow
def test_a_damaged_champion_is_an_error_that_force_can_replace(project):
    promote()
    Path(versions()[0].source, "artifacts/model.onnx").write_bytes(b"")
    with pytest.raises(UserError, match="missing or changed"), fetch_champion(load_params()):
        pass
    reproduce(variants={"only": STUMPS})
    with pytest.raises(UserError, match="missing or changed"):
        promote()
    assert promote(forced_for="Lost files").verdict == "promoted"


@pytest.mark.slow
def test_deleting_the_champion_makes_no_first_champion_of_a_worse_model(project):
    champion = promote().version
    reproduce(variants={"only": STUMPS})
    assert promote().verdict == "held"
    client().delete_model_version("flowers", str(champion))
    for _ in range(2):
        decision = promote()
        assert decision.verdict == "held" and "--force" in decision.reason and alias() is None
    assert promote(forced_for="Start again").verdict == "promoted"


@pytest.mark.slow
def test_a_chosen_variant_faces_the_same_gate(project):
    def chosen(*words):
        return json.loads(run(project, "bakeoff", "promote", "--json", "--variant", *words).stdout)

    assert promote().verdict == "promoted"
    held = chosen("weak")
    assert (held["verdict"], held["variant"], held["version"]) == ("held", "weak", 2)
    assert "is worse than the champion" in held["reason"]
    refused = run(project, "bakeoff", "promote", "--variant", "wek", check=False)
    assert (refused.returncode, "Did you mean 'weak'" in refused.stderr) == (1, True)


@pytest.mark.slow
def test_a_smaller_variant_that_ties_may_replace_the_leader_within_the_margin(project):
    reproduce(variants={"good": GOOD, "small": GOOD | {"rounds": 5}}, metric="log_loss")
    assert promote().variant == "good"
    edit_params(gate={"margin": 0.5})
    chosen = promote(variant="small")
    assert (chosen.verdict, chosen.outright, alias("challenger")) == ("promoted", False, 1)
    assert (alias(), promote(variant="small").verdict) == (2, "unchanged")
    assert promote().verdict == "promoted"


@pytest.mark.slow
def test_rollback_to_a_version_bars_every_champion_that_it_passes(project):
    make_champion(WEAK)
    make_champion(GOOD | {"rounds": 12})
    make_champion(STUMPS)
    for version, words in ((1, "before this one; those are 3, 2"), (4, "champion already")):
        with pytest.raises(UserError, match=words):
            rollback(load_params(), to=version)
    assert "version 2" in run(project, "bakeoff", "rollback", "--to", "2").stdout
    assert (alias(), verdicts()[-1]) == (2, ("rolled_back", 2, 4))
    reproduce(variants={"only": GOOD | {"rounds": 12}})
    assert "version 3, which was rolled back" in promote().reason
