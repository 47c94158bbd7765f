"""`model: sklearn`: names, options, the export, and what is refused before training."""

import os
import re
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import all_estimators

from bakeoff.config.errors import UserError
from bakeoff.estimators.base import EXPORT_TOLERANCE, FitData, Unexportable
from bakeoff.estimators.scikit import estimator, extras
from bakeoff.estimators.scikit.building import build, parts_of
from bakeoff.estimators.scikit.settings import SEARCH_SPACES
from bakeoff.estimators.variants import check_suits
from bakeoff.pipeline.cache_keys import train_keys
from bakeoff.serving.session import open_session
from bakeoff.training.executors.cluster import open_executor
from bakeoff.training.executors.local import WorkerState
from bakeoff.training.search.space import check_space_exportable, check_space_suits, space_of
from bakeoff.training.trainer import Trainer, check_exportable
from tests.projects import REPOSITORY, make_project, run
from tests.workloads import (
    check_regresses,
    exported,
    fitted,
    images,
    params_of,
    prices,
    table,
    variant,
    workload_of,
)

PAGE = (REPOSITORY / "docs/scikit-learn.md").read_text("utf-8")
WORKING, WITH_MORE, REFUSED = (
    re.findall(r"`([A-Z]\w+)`", PAGE.split(heading)[1].split("\n\n")[0])
    for heading in ("these work by name", "these work with more", "| refused |")
)
REGRESSORS = [name for name, _ in all_estimators("regressor")] + ["LGBMRegressor", "XGBRegressor"]
IMPORTS = """
from sklearn.decomposition import *
from sklearn.ensemble import *
from sklearn.linear_model import *
from sklearn.multiclass import *
from sklearn.naive_bayes import *
from sklearn.pipeline import *
from sklearn.preprocessing import *
from sklearn.svm import *
"""


def named(name, **keys):
    if name in extras.ESTIMATORS and not os.getenv("CI"):
        pytest.importorskip(extras.ESTIMATORS[name])
        pytest.importorskip(extras.CONVERTERS)
    return {"model": "sklearn", "estimator": name, **keys}


def written(folder, expression, imports=IMPORTS, **keys):
    (folder / "mine.py").write_text(f"{imports}\ndef build(size=3):\n    return {expression}\n")
    return {"model": "sklearn", "function": "mine.build", **keys}


def check_served(workload, keys, folder):
    """Gives the accuracy, once the joined graph has predicted as the trainer did."""
    check_suits("x", variant(**keys), workload.dataset.schema)
    check_exportable(workload, variant(**keys))
    trainer, result = fitted(workload, **keys)
    dataset, rows = workload.dataset, workload.split.held_out
    session = open_session(exported(trainer, folder).SerializeToString(), 1)
    feed = {
        form: workload.final_encoder.encode(dataset.schema, dataset.rows.take(rows), form)
        for form in (given.name for given in session.get_inputs())
    }
    (served,) = session.run(None, {form: x.astype(np.float32) for form, x in feed.items()})
    np.testing.assert_allclose(served, result.outputs, atol=EXPORT_TOLERANCE)
    np.testing.assert_allclose(served.sum(axis=1), 1, atol=1e-4)
    assert served.min() >= np.float32(1e-6)
    assert all(layer.parameters for one in trainer.estimators for layer in one.layers())
    return np.mean(served.argmax(axis=1) == dataset.labels[rows])


def test_the_page_names_every_classifier():
    own = [name for name, _ in all_estimators("classifier")]
    assert sorted(WORKING + WITH_MORE + REFUSED) == sorted(
        [*own, "LGBMClassifier", "XGBClassifier"]
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", WORKING)
def test_what_the_page_lists_learns_and_is_served(name, classes, tmp_path):
    quicker = {"n_estimators": 10} if re.search("Forest|Trees|^Gradient|Ada", name) else {}
    accuracy = check_served(table(classes=classes), named(name, options=quicker), tmp_path)
    is_weak = re.search("Dummy|NB|Radius|ExtraTreeC", name)
    assert accuracy > (0.2 if is_weak else 0.8)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "expression",
    [
        "make_pipeline(StandardScaler(), LinearSVC())",
        "make_pipeline(PCA(size), SVC(decision_function_shape='ovo'))",
        "VotingClassifier([('a', LogisticRegression()), ('b', GaussianNB())], voting='soft')",
    ],
)
def test_a_function_with_class_weights(expression, classes, custom_folder):
    keys = written(custom_folder, expression, class_weight="balanced", options={"size": 4})
    assert check_served(table(classes=classes), keys, custom_folder) > 0.8


def regressors_under(heading):
    return re.findall(r"`([A-Z]\w+)`", PAGE.split(heading)[1].split("\n\n")[0])


def test_the_page_names_every_regressor():
    headings = ("regressors work by name", "regressors work with more", "refused regressors")
    assert sorted(name for one in headings for name in regressors_under(one)) == sorted(REGRESSORS)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in regressors_under("regressors work by name")),
        *((name, {"alpha": 0.01}) for name in ("Lasso", "LassoLars", "QuantileRegressor")),
        ("GaussianProcessRegressor", {"alpha": 0.1}),
        ("LGBMRegressor", {"objective": "tweedie"}),
        ("XGBRegressor", {"objective": "count:poisson"}),
    ],
)
def test_a_listed_regressor_learns_and_is_served(name, options, tmp_path):
    if re.search("Forest|Trees|Ada", name):
        options = {"n_estimators": 10}
    if name == "TheilSenRegressor":
        options = {"max_subpopulation": 100}
    unexplained = {"DummyRegressor": 1.1, "ElasticNet": 0.7}.get(name, 0.4)
    check_regresses(prices(), named(name, options=options), tmp_path, unexplained)


@pytest.mark.parametrize(
    "expression",
    [
        "make_pipeline(PCA(5), SVR())",
        "make_pipeline(StandardScaler(), PoissonRegressor(alpha=0.01))",
        "VotingRegressor([('a', Ridge()), ('b', SVR())])",
        "StackingRegressor([('a', Ridge()), ('b', SVR())])",
    ],
)
def test_a_function_that_returns_a_regressor(expression, custom_folder):
    keys = written(custom_folder, expression)
    check_regresses(prices(skewed=True), keys, custom_folder)


def test_one_note_when_a_penalty_leaves_nothing_to_learn(capsys):
    estimator._note_once.cache_clear()
    for name in ("Lasso", "Lasso", "LassoCV", "DummyRegressor"):
        fitted(prices(), **named(name))
    assert capsys.readouterr().err.count("predicts one value for all rows") == 1


@pytest.mark.parametrize(
    ("make", "name", "message"),
    [
        (prices, "SVC", "not a regressor.*A classifier needs classes.*Did you mean 'SVR'"),
        (prices, "RidgeClassifier", "A classifier needs classes.*Did you mean 'Ridge'"),
        (prices, "RandomForest", r"XGBoost\. Did you mean 'RandomForestRegressor'"),
        (table, "Ridge", "A regressor needs a numeric target.*Did you mean 'RidgeClassifier'"),
    ],
)
def test_an_estimator_of_the_other_task(make, name, message):
    with pytest.raises(UserError, match=message):
        check_suits("x", variant(**named(name)), make().dataset.schema)


def test_a_function_that_returns_a_classifier_for_a_number(custom_folder):
    keys = written(custom_folder, "make_pipeline(PCA(), SVC())")
    with pytest.raises(UserError, match=r"an unfitted regressor.*A classifier needs classes"):
        check_suits("x", variant(**keys), prices().dataset.schema)


def test_a_regressor_is_refused_before_training():
    with pytest.raises(Unexportable, match="no converter for KernelRidge"):
        check_exportable(prices(), variant(**named("KernelRidge")))


def test_the_documented_function(custom_folder):
    source = (REPOSITORY / "custom/README.md").read_text().split("```python")[2].split("```")[0]
    (custom_folder / "mine.py").write_text(source)
    keys = {"model": "sklearn", "function": "mine.build", "options": {"components": 4}}
    assert check_served(table(), keys, custom_folder) > 0.9


def test_an_ensemble_of_several_forms(tmp_path):
    knn = named("KNeighborsClassifier")
    members = [knn, knn | {"scaling": "robust"}, named("XGBClassifier"), {"model": "boosted"}]
    assert check_served(table(), {"model": "ensemble", "members": members}, tmp_path) > 0.9


@pytest.mark.parametrize("scaling", [None, "per_image", "trees"])
def test_images(scaling, tmp_path):
    assert check_served(images(), named("RidgeClassifier", scaling=scaling), tmp_path) > 0.9


def test_neighbours_that_are_all_tied(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"colour": random.choice(["red", "blue"], 300)})
    labels = (frame["colour"] == "red") ^ (random.random(300) < 0.2)
    workload = workload_of(frame, labels, validation=0.3)
    assert check_served(workload, named("KNeighborsClassifier"), tmp_path) > 0.6


@pytest.mark.parametrize("kept", [[0, 2], [1]])
@pytest.mark.parametrize("name", ["SVC", "XGBClassifier"])
def test_a_fold_that_lacks_classes(name, kept):
    workload = table()
    dataset, trainer = workload.dataset, Trainer(workload, variant(**named(name)))
    rows = np.flatnonzero(np.isin(dataset.labels, kept))
    trainer.fit(FitData(dataset, workload.final_encoder, rows, rows[:0], seed=0))
    probabilities = trainer.predict(dataset.rows.take(rows))
    assert np.mean(probabilities.argmax(axis=1) == dataset.labels[rows]) > 0.95
    np.testing.assert_allclose(np.delete(probabilities, kept, axis=1), 1e-6)


def test_class_weight_and_rows_per_class_reach_the_fit():
    workload = table()
    weights = {workload.dataset.schema.classes[2]: 8}
    keys = named("DummyClassifier", rows_per_class=5, class_weight=weights)
    np.testing.assert_allclose(fitted(workload, **keys)[1].outputs[0], [0.1, 0.1, 0.8])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ExtraTreesClassifier", {"n_estimators": 5}),
        ("LGBMClassifier", {"feature_fraction": 0.5, "n_estimators": 5}),
        ("XGBClassifier", {"subsample": 0.5, "n_estimators": 5}),
    ],
)
def test_the_seed_alone_decides_the_bytes_and_nothing_is_printed(name, options, tmp_path, capfd):
    keys = named(name, options=options)
    first, again, other = (
        exported(fitted(table(), seed, **keys)[0], tmp_path).SerializeToString()
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("inner", "jobs"), [("ExtraTreesClassifier(random_state=1)", 3), ("SVC()", 1)]
)
def test_seed_and_threads_reach_every_part(inner, jobs, custom_folder):
    keys = written(custom_folder, f"make_pipeline(PCA(), BaggingClassifier({inner}))")
    _, *parts = parts_of(build(variant(**keys), "classification", seed=7, threads=3))
    assert [part.random_state for part in parts] == [7, 7, 7]
    assert {part.n_jobs for part in parts if hasattr(part, "n_jobs")} == {jobs}


def test_one_note_when_fits_do_not_converge(capsys, recwarn):
    estimator._note_once.cache_clear()
    for seed in range(2):
        fitted(table(), seed, **named("LogisticRegression", options={"max_iter": 1}))
    assert capsys.readouterr().err.count("stopped before it converged") == 1
    assert not recwarn.list


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("KNeighboursClassifier", {}, "Did you mean 'KNeighborsClassifier'"),
        ("RandomForestRegressor", {}, "not a classifier.*'RandomForestClassifier'"),
        ("sklearn.tree.SVC", {}, "Did you mean 'sklearn.svm.SVC'"),
        ("this.Classifier", {}, "not a classifier"),
        ("SVC", {"options": {"kernal": "rbf"}}, "Did you mean 'kernel'"),
        ("LGBMClassifier", {"options": {"max_bins_": 9}}, "Did you mean 'max_bin"),
        ("XGBClassifier", {"options": {"max_dept": 2}}, "Did you mean 'max_depth'"),
        ("SVC", {"options": {"random_state": 1}}, "top-level key seed"),
        ("VotingClassifier", {}, "function in custom/"),
        ("KNeighborsClassifier", {"class_weight": "balanced"}, "takes no sample weights"),
        ("SVC", {"scaling": "per_image"}, "is for images"),
        ("SVC", {"function": "a.b"}, "either estimator"),
        ("SVC", {"estimater": "SVC"}, "Did you mean 'estimator'"),
    ],
)
def test_mistakes_in_the_keys(name, keys, message):
    with pytest.raises(UserError, match=f"variants.x: .*{message}"):
        check_suits("x", variant(**named(name, **keys)), table().dataset.schema)
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    ("expression", "options", "message"),
    [("Ridge()", {}, "it returned Ridge"), ("SVC()", {"sise": 1}, "Did you mean 'size'")],
)
def test_mistakes_in_a_function(expression, options, message, custom_folder):
    keys = written(custom_folder, expression, options=options)
    with pytest.raises(UserError, match=message):
        check_suits("x", variant(**keys), table().dataset.schema)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("NearestCentroid", {}, "no converter for NearestCentroid"),
        ("GaussianProcessClassifier", {}, "cannot be exported"),
        ("CategoricalNB", {}, "values that training did not see"),
        ("SVC", {"C": -1}, "cannot be fitted: The 'C' parameter"),
    ],
)
def test_a_refusal_comes_before_training(name, options, message):
    with pytest.raises(Unexportable, match=message):
        check_exportable(table(classes=2), variant(**named(name, options=options)))


def test_a_wrong_conversion_marks_the_variant_as_failed(train, custom_folder):
    training = train(**written(custom_folder, "OneVsRestClassifier(LinearSVC())"))
    assert training.status == "failed"
    assert "ONNX gives other probabilities" in training.cause


def test_options_that_need_more_rows_than_the_first_sample():
    keys = named("KNeighborsClassifier", options={"n_neighbors": 250})
    check_exportable(table(600), variant(**keys))
    with pytest.raises(Unexportable, match="n_neighbors"):
        check_exportable(table(300), variant(**keys))


def test_the_cache_key_names_the_extra_that_a_variant_uses(custom_folder):
    def libraries(keys):
        return {name.partition("-")[0] for name in train_keys(params_of(keys))["x"].libraries}

    (custom_folder.parent / "stages").symlink_to(REPOSITORY / "stages")
    assert libraries(named("XGBClassifier")) - libraries(named("SVC")) == {"xgboost", "onnxmltools"}
    module = named("LGBMClassifier")["estimator"]
    assert "lightgbm" in libraries(written(custom_folder, module, "from lightgbm import *"))


def test_a_missing_extra_names_the_pip_command(monkeypatch):
    monkeypatch.setattr(extras, "installed_package", lambda module: None)
    keys = {"model": "sklearn", "estimator": "xgboost.XGBClassifier"}
    with pytest.raises(UserError, match="pip install xgboost-cpu onnxmltools"):
        train_keys(params_of(keys))
    with pytest.raises(UserError, match="pip install xgboost-cpu onnxmltools"):
        check_suits("x", variant(**keys), table().dataset.schema)


def test_reading_params_imports_no_library():
    code = (
        "import sys; from bakeoff.params import parse_params\n"
        f"parse_params({params_of(named('SVC')).model_dump(exclude_unset=True)})"
        ".variants['x'].libraries()\n"
        "print({'sklearn', 'onnx', 'lightgbm', 'xgboost'} & set(sys.modules))"
    )
    assert run(REPOSITORY, sys.executable, "-c", code).stdout.strip() == "set()"


@pytest.mark.parametrize("name", SEARCH_SPACES)
def test_default_spaces_name_real_options(name):
    space = space_of(params_of(named(name)), "x")
    workload = prices() if name in REGRESSORS else table()
    check_space_suits("x", space, workload.dataset.schema)
    assert space.settings(dict.fromkeys(space.axes, 1))["estimator"] == name


def test_a_search_without_a_space_or_with_a_bad_edge():
    with pytest.raises(UserError, match="no default search space for GaussianNB"):
        space_of(params_of(named("GaussianNB")), "x")
    space = space_of(params_of(named("SVC"), search={"x": {"options.C": [1, -1]}}), "x")
    with (
        open_executor(WorkerState(table()), None) as executor,
        pytest.raises(UserError, match=r"No trial was run for x with options\.C -1"),
    ):
        check_space_exportable("x", space, executor)


@pytest.mark.slow
def test_from_dvc_repro_to_a_tuned_variant(tmp_path):
    variants = {
        "knn": named("KNeighborsClassifier"),
        "lgbm": named("LGBMClassifier"),
        "xgb": named("XGBClassifier"),
        "refused": named("NearestCentroid"),
        "both": {"model": "blend", "of": ["knn", "xgb"]},
    }
    project = make_project(tmp_path / "project", variants=variants)
    done = run(project, "dvc", "repro")
    assert "refused failed, and will not be ranked" in done.stderr
    assert "Warning" not in done.stderr
    graphs = {path: path.read_bytes() for path in project.glob("models/*/model.onnx")}
    assert len(graphs) == 4
    run(
        project,
        "dvc",
        "repro",
        "-f",
        "-s",
        "train@knn",
        "train@lgbm",
        "train@xgb",
        env={"BAKEOFF_WORKER": "off"},
    )
    assert graphs == {path: path.read_bytes() for path in graphs}
    tuned = run(project, "bakeoff", "tune", "lgbm", "--trials", "3", "--workers", "1")
    assert "trial   2" in tuned.stderr
