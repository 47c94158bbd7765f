"""The files that the stages before `compare` leave behind, from simulated predictions."""

from dataclasses import replace

import numpy as np
from onnx import numpy_helper, parser

from bakeoff.config import layout
from bakeoff.config.files import write_json, write_typed
from bakeoff.data.dataset import Dataset, ValidationSummary, save_dataset
from bakeoff.data.holdout import Fold
from bakeoff.data.normalize import fit_encoder
from bakeoff.data.split import Split, SplitSummary, save_split
from bakeoff.estimators.base import Layer
from bakeoff.params import parse_params
from bakeoff.report.page import compare_variants
from bakeoff.serving.class_output import ClassOutput
from bakeoff.serving.model import FORMAT
from bakeoff.serving.schema import Rows, Schema
from bakeoff.statistics.metric import Predictions
from bakeoff.tasks.classification.scores import summarize
from bakeoff.training.model_folder import copy_serving_code
from bakeoff.training.results import (
    Evaluation,
    Metrics,
    Training,
    load_leaderboard,
    load_training,
    save_evaluation,
    save_training,
)

SCRIPT, FORMULA = "<script>x</script>", "=1+1"
FIRST_VALUE = 700_000  # A table's first column is this plus the row's position.
SOURCE = "private-file.csv"
DIGEST = "0123456789abcdef" * 4


def simulated_predictions(labels, classes, accuracy, seed):
    random = np.random.default_rng(seed)
    other = (labels + random.integers(1, classes, len(labels))) % classes
    predicted = np.where(random.random(len(labels)) < accuracy, labels, other)
    logits = random.normal(0, 0.3, (len(labels), classes))
    logits[np.arange(len(labels)), predicted] += np.log(classes) + random.uniform(2, 6, len(labels))
    odds = np.exp(logits, dtype=np.float32)
    return Predictions(labels, predicted, odds / odds.sum(axis=1, keepdims=True))


def simulated_dataset(rows, classes, columns, image, source):
    random = np.random.default_rng(0)
    positions = np.arange(rows)
    if image:
        schema = Schema(classes, None, {}, {}, image)
        pixels = random.integers(256, size=(rows, np.prod(image)), dtype=np.uint8)
        content = Rows(pixels, np.empty((rows, 0), np.int32), [])
    else:
        kinds = dict.fromkeys(columns, "number") | {"sown": "date", "soil": "category"}
        schema = Schema(classes, "kind", kinds, {})
        numbers = random.normal(size=(rows, len(columns) + 1)).round(2)
        numbers[:, 0], numbers[:, -1] = FIRST_VALUE + positions, 19_000
        numbers[::7, 1] = np.nan
        content = Rows(numbers, positions[:, None] % 3, [["", "<b>clay</b>", "secret-loam"]])
    zeros, identities = np.zeros(rows, int), positions.astype(np.uint64)
    labels = random.permutation(rows) % len(classes)
    return Dataset(
        schema,
        content,
        [source],
        DIGEST,
        labels,
        *[identities] * 3,
        zeros > 0,
        zeros,
        positions + 2,
    )


def write_results(
    accuracies,
    *,
    classes=("aster", "iris", "rose"),
    columns=("length", "width"),
    rows=900,
    image=None,
    folds=1,
    source=SOURCE,
    test_accuracies=None,
    **settings,
):
    """The last third of the rows is for test. Text in place of an accuracy is a failure."""
    data = {"folder": "data/raw", "train": source} | settings.pop("data", {})
    variants = {name: {"model": "mlp"} for name in accuracies} | settings.pop("variants", {})
    settings.setdefault("split", {"folds": folds})
    params = parse_params({"name": "flowers", "data": data, "variants": variants} | settings)
    dataset = simulated_dataset(rows, list(classes), columns, image, source)
    train, validation, test = np.array_split(np.arange(rows), 3)
    split = Split([Fold(train, validation)], train, test)
    if folds > 1:
        rest = np.arange(test[0])
        parts = [Fold(np.setdiff1d(rest, part), part) for part in np.array_split(rest, folds)]
        split = Split(parts, rest, test)
    save_dataset(dataset)
    save_split(split)
    goal = params.goal(classes, dataset.class_counts(split.train))
    encoder = fit_encoder(dataset, split.train)
    write_typed(layout.SPLIT_SUMMARY, SplitSummary({}, [f"{source}, row 5 repeats row 4."]))
    found = ValidationSummary(rows, len(columns), 1, 12, True, {"id": "a counter"}, [])
    write_typed(layout.VALIDATION_SUMMARY, found)
    for position, (name, accuracy) in enumerate(accuracies.items()):
        if isinstance(accuracy, str):
            failure = Metrics("failed", accuracy)
            write_typed(layout.VARIANT_REPORTS / name / "metrics.json", failure)
            continue
        held_out = [
            simulated_predictions(
                dataset.labels[split.held_out], len(classes), accuracy, (position, seed)
            )
            for seed in range(params.repeats)
        ]
        accuracy = (test_accuracies or accuracies)[name]
        tested = simulated_predictions(
            dataset.labels[test], len(classes), accuracy, 1000 + position
        )
        save_evaluation(name, Evaluation(held_out, tested))
        metrics = Metrics("ok", None, summarize(held_out[0], goal), summarize(tested, goal))
        write_typed(layout.VARIANT_REPORTS / name / "metrics.json", metrics)
        save_training(name, simulated_training(dataset.schema))
        store_model(layout.MODELS / name, dataset.schema, encoder, goal.positive)
    return params


def edit_training(name, **changes):
    save_training(name, replace(load_training(name), **changes))


def store_model(folder, schema, encoder, positive):
    """A softmax regression, in which the second column raises the last class."""
    form, classes = "pixels" if schema.image else "standard", len(schema.classes)
    weights = np.zeros((encoder.width(schema), classes), np.float32)
    weights[1, -1] = 1
    model = parser.parse_model(
        f"""<ir_version: 9, opset_import: ["": 18]>
        linear (float[rows, {len(weights)}] {form}) => (float[rows, {classes}] probabilities) {{
            logits = MatMul({form}, weights)
            probabilities = Softmax(logits)
        }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    copy_serving_code(folder)
    output = ClassOutput(schema.classes, positive=positive)
    stored = {
        "format": FORMAT,
        "backbones": {},
        "schema": schema,
        "encoder": encoder,
        "output": output,
    }
    write_json(folder / "model.json", stored)


def simulated_training(schema):
    curves = [
        {"epoch": epoch, "loss": 1 / epoch, "accuracy": 1 - 0.5 / epoch}
        | {"validation_loss": 0.1 + 1 / epoch, "validation_accuracy": 0.95 - 0.5 / epoch}
        for epoch in range(1, 151)
    ]
    return Training(
        "ok",
        parameters=1000,
        layers=[Layer("dense", "Dense", "3", 1000)],
        curves=curves,
        shifted={"0": 0.9, "1": 0.85, "2": 0.6} if schema.image else {},
        importance={name: 0.2 / place for place, name in enumerate(schema.columns, 1)},
    )


def compared(accuracies, **options):
    """Run the stage on simulated results, and return the leaderboard."""
    compare_variants(write_results(accuracies, **options))
    return load_leaderboard()
