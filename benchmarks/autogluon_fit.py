"""AutoGluon's default preset with a 60 s limit. Run by a Python that has it: TRAIN TEST FOLDER."""

import json
import sys
import time

import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn import metrics

train, test = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
started = time.perf_counter()
predictor = TabularPredictor("label", path=sys.argv[3], verbosity=0).fit(train, time_limit=60)
seconds = time.perf_counter() - started
probabilities = predictor.predict_proba(test).sort_index(axis=1)
scores = {
    "seconds": seconds,
    "accuracy": metrics.accuracy_score(test.label, predictor.predict(test)),
    "log_loss": metrics.log_loss(test.label, probabilities),
    "models": predictor.model_names(),
}
if probabilities.shape[1] == 2:
    scores["roc_auc"] = metrics.roc_auc_score(test.label, probabilities.iloc[:, 1])
print(json.dumps(scores))
