"""The keys of `model: linear`."""

from typing import Literal

from pydantic import Field, PositiveFloat

from bakeoff.estimators import base
from bakeoff.estimators.linear_estimator import LinearEstimator


class Linear(base.SingleModel):
    """Logistic or ridge regression on scaled numbers, one-hot categories and n-grams of text."""

    LIBRARIES = ("sklearn.linear_model",)

    model: Literal["linear"]
    l2: PositiveFloat = Field(
        1.0,
        description="L2 penalty: scikit-learn's `alpha`. Ridge regression on a table has this for "
        "every eight columns.",
    )

    def estimator(self, workload: base.Workload) -> base.Estimator:
        return LinearEstimator(self, self.l2, workload)

    def search_space(self) -> base.SearchSpace:
        return {"l2": base.log_range(0.001, 1000.0)}
