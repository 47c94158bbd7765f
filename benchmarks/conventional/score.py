import json
import sys
from pathlib import Path

import keras
import mlflow
import numpy as np
from sklearn.metrics import ConfusionMatrixDisplay, accuracy_score, f1_score

name, data = sys.argv[1], np.load("normalized.npz")
trained, labels = json.loads(Path(f"{name}.run.json").read_text()), data["y_test"]
predicted = keras.saving.load_model(f"{name}.keras").predict(data["x_test"], verbose=0).argmax(1)
scores = {
    "test_accuracy": accuracy_score(labels, predicted),
    "test_f1": f1_score(labels, predicted, average="macro"),
}
with mlflow.start_run(run_id=trained["run"]):
    mlflow.log_metrics(scores)
    picture = ConfusionMatrixDisplay.from_predictions(labels, predicted).figure_
    mlflow.log_figure(picture, "confusion.png")
Path("scores").mkdir(exist_ok=True)
Path(f"scores/{name}.json").write_text(json.dumps(scores | trained))
