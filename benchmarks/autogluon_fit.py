"""AutoGluon's default preset with a 60 s limit. Run by a Python that has it, with:

TRAIN TEST FOLDER [regression]
"""

import json
import sys
import time

import pandas as pd
from autogluon.tabular import TabularPredictor
from sklearn import metrics

train, test = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
started = time.perf_counter()
task = "regression" if sys.argv[4:] else None
predictor = TabularPredictor("label", task, path=sys.argv[3], verbosity=0).fit(train, time_limit=60)
scores = {"seconds": time.perf_counter() - started, "models": predictor.model_names()}
if task:
    scores["rmse"] = metrics.root_mean_squared_error(test.label, predictor.predict(test))
else:
    probabilities = predictor.predict_proba(test).sort_index(axis=1)
    scores["accuracy"] = metrics.accuracy_score(test.label, predictor.predict(test))
    scores["log_loss"] = metrics.log_loss(test.label, probabilities)
    if probabilities.shape[1] == 2:
        scores["roc_auc"] = metrics.roc_auc_score(test.label, probabilities.iloc[:, 1])
print(json.dumps(scores))
