import json
import sys
from pathlib import Path

import keras
import mlflow
import numpy as np
import yaml

name = sys.argv[1]
params = yaml.safe_load(Path("params.yaml").read_text())
variant, data = params["variants"][name], np.load("normalized.npz")
keras.utils.set_random_seed(params["seed"])
hidden = [keras.layers.Dense(units, activation="relu") for units in variant["hidden"]]
model = keras.Sequential([keras.Input((784,)), *hidden, keras.layers.Dense(10, "softmax")])
optimizer = getattr(keras.optimizers, variant["optimizer"])(variant["learning_rate"])
model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])

mlflow.set_experiment("mnist")
with mlflow.start_run(run_name=name) as run:
    mlflow.log_params(variant)
    validation = (data["x_test"], data["y_test"])
    history = model.fit(
        data["x_train"], data["y_train"], 4200, epochs=15, validation_data=validation, verbose=2
    ).history
    for epoch in range(15):
        mlflow.log_metrics({key: values[epoch] for key, values in history.items()}, step=epoch)
    requirements = ["tensorflow", "keras"] if params["explicit_requirements"] else None
    logged = mlflow.tensorflow.log_model(model, name="model", pip_requirements=requirements)
model.save(f"{name}.keras")
Path(f"{name}.run.json").write_text(json.dumps({"run": run.info.run_id, "uri": logged.model_uri}))
