import json
from pathlib import Path

import mlflow

scores = [json.loads(path.read_text()) for path in Path("scores").glob("*.json")]
best = max(scores, key=lambda v: v["test_accuracy"])
version = mlflow.register_model(best["uri"], "mnist").version
mlflow.MlflowClient().set_registered_model_alias("mnist", "champion", version)
