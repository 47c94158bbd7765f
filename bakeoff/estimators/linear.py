"""The keys of `model: linear`."""

from typing import Literal

from pydantic import Field, PositiveFloat

from bakeoff.estimators import base
from bakeoff.estimators.logistic import LogisticEstimator


class Linear(base.SingleModel):
    """Logistic regression on scaled numbers, one-hot categories and the n-grams of text."""

    LIBRARIES = ("sklearn.linear_model",)

    model: Literal["linear"]
    l2: PositiveFloat = Field(1.0, description="L2 penalty: scikit-learn's `alpha`.")

    def estimator(self, workload: base.Workload) -> base.Estimator:
        return LogisticEstimator(self, self.l2, workload)

    def search_space(self) -> base.SearchSpace:
        return {"l2": base.log_range(0.001, 1000.0)}
