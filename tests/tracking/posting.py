"""Requests to MLflow's scoring server, without its process."""

import json

import numpy as np
import pandas as pd
from mlflow.pyfunc.scoring_server import invocations


def probabilities(predictions):
    return predictions.filter(like="probability_").to_numpy(np.float32)


def post(model, body):
    kind, text = ("text/csv", body) if isinstance(body, str) else ("application/json", None)
    answer = invocations(text or json.dumps(body), kind, model, None)
    return pd.DataFrame(json.loads(answer.response)["predictions"])
