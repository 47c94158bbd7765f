import numpy as np
import pandas as pd
import pytest

import bakeoff as package
from tests.invoking import bakeoff, digits, train_trees, write_class_folders
from tests.projects import REPOSITORY, flowers


def customers(rows, seed):
    """Debt and the monthly plan make a customer leave, and years make one stay."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)).round(2))
    frame.columns = ["noise", "debt", "hum", "years"]
    frame["plan"] = random.choice(["=monthly", "yearly"], rows)
    risk = frame.debt - frame.years + 2 * (frame.plan == "=monthly")
    return frame.assign(fate=np.where(risk > 1.5, "leaves", "stays"))


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("churn")
    (folder / "data/raw").mkdir(parents=True)
    customers(3000, 0).to_csv(folder / "data/raw/rows.csv", index=False)
    return train_trees(folder, target="fate")


def test_reasons_are_the_rule_s_columns_signed_towards_the_positive_class(churn):
    rows = customers(300, 1).query("abs(debt) > 0.7 and abs(years) > 0.7")
    found = package.Project(churn).predict(rows, "trees", explain=True)
    assert set(found.prediction) == {"leaves", "stays"}
    assert set(found.explained_class) == {"leaves"}
    for at, row in rows.iterrows():
        told = found.loc[at]
        signs = {told[f"reason_{n}"]: told[f"reason_{n}_effect"] > 0 for n in (1, 2, 3)}
        assert signs == {"debt": row.debt > 0, "years": row.years < 0, "plan": row.plan != "yearly"}
        assert told.reason_1_value == str(row[told.reason_1]).removesuffix(".0")
        assert abs(told.reason_1_effect) >= abs(told.reason_2_effect) >= abs(told.reason_3_effect)


def test_a_row_has_one_explanation_in_any_batch_and_from_any_interface(churn, monkeypatch):
    monkeypatch.chdir(churn)
    rows = customers(30, 2)
    rows.loc[0, "debt"], rows.loc[1, "plan"] = np.nan, "unheard of"
    rows.to_csv("new.csv", index=False)
    model = package.load("trees")
    with pytest.warns(UserWarning, match="empty cells|rarely or never"):
        together = model.predict_frame(rows, explain=True).filter(like="reason")
        for at in (0, 1, 29):
            alone = model.predict_frame(rows.loc[[at]], explain=True).filter(like="reason")
            assert alone.loc[at].equals(together.loc[at])
    from_file = package.Project().predict("new.csv", "trees", explain=True)
    assert from_file.filter(like="reason").equals(together)
    bakeoff("predict", "new.csv", "--variant", "trees", "--explain", "--output", "out.csv")
    written = pd.read_csv("out.csv")
    assert written.filter(like="effect").equals(together.filter(like="effect"))
    assert "'=monthly" in written.filter(like="value").to_numpy()


def test_a_format_1_model_explains_its_predicted_class():
    model = package.load(REPOSITORY / "tests/tracking/format_1/artifacts")
    found = model.predict_frame(flowers(40, noise=0.1), explain=True)
    assert found.explained_class.equals(found.prediction)
    assert set(found.reason_1[found.prediction != "iris"]) == {"length"}
    assert (found.reason_1_effect > 0).all()


def test_images_are_refused(tmp_path):
    images, labels = digits()
    write_class_folders(tmp_path / "data/raw/train", images[:150] * 15, labels[:150])
    project = package.Project(train_trees(tmp_path, train="train"))
    with pytest.raises(ValueError, match=r"reads images\. Leave out --explain") as refusal:
        project.predict(tmp_path / "data/raw/train", "trees", explain=True)
    assert refusal.value.is_user_mistake
