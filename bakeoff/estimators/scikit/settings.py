"""The keys of `model: sklearn`. Every command loads this file, so it imports no library."""

import warnings
from importlib import import_module
from pathlib import Path
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bakeoff.config.errors import UserError
from bakeoff.config.sections import FUNCTION
from bakeoff.estimators import base
from bakeoff.estimators.base import even_range, log_range
from bakeoff.estimators.scikit import extras
from bakeoff.serving.schema import Schema
from bakeoff.workspace import imports
from bakeoff.workspace.custom import file_of


def regressor_like(name: str) -> str:
    return name.replace("Classifier", "Regressor").replace("SVC", "SVR")


_BOOSTING = {
    "n_estimators": log_range(50, 600),
    "learning_rate": log_range(0.02, 0.3),
    "colsample_bytree": even_range(0.3, 1.0),
    "reg_lambda": log_range(0.01, 30.0),
}
_FOREST = {"min_samples_leaf": log_range(1, 32), "max_features": even_range(0.1, 1.0)}
SEARCH_SPACES: dict[str, base.SearchSpace] = {
    "LGBMClassifier": {
        **_BOOSTING,
        "num_leaves": log_range(4, 128),
        "min_child_samples": log_range(2, 64),
    },
    "XGBClassifier": {
        **_BOOSTING,
        "max_depth": even_range(2, 10),
        "min_child_weight": log_range(0.1, 20.0),
        "subsample": even_range(0.5, 1.0),
    },
    "RandomForestClassifier": {**_FOREST},
    "ExtraTreesClassifier": {**_FOREST},
    "KNeighborsClassifier": {"n_neighbors": log_range(1, 50), "weights": ["uniform", "distance"]},
    "LogisticRegression": {"alpha": log_range(0.01, 1000.0)},
    "LinearSVC": {"C": log_range(1e-3, 100.0)},
    "SVC": {"C": log_range(0.1, 100.0), "gamma": log_range(1e-3, 1.0)},
}
# A regressor has the options of its classifier. These ranges suit a standardised target.
SEARCH_SPACES |= {regressor_like(name): space for name, space in SEARCH_SPACES.items()} | {
    "Ridge": {"alpha": log_range(0.01, 1000.0)},
    "Lasso": {"alpha": log_range(1e-4, 0.3)},
    "ElasticNet": {"alpha": log_range(1e-4, 1.0), "l1_ratio": even_range(0.05, 1.0)},
}


class Scikit(base.SingleModel):
    """An estimator of scikit-learn, LightGBM or XGBoost: see [its page](scikit-learn.md)."""

    LIBRARIES = ("sklearn.ensemble", "skl2onnx", "onnxruntime")

    model_config = ConfigDict(serialize_by_alias=True)

    model: Literal["sklearn"]
    # `estimator` is also the method that every variant has, so the field goes by an alias.
    estimator_: str | None = Field(
        None, alias="estimator", description="A class, such as `SVC` or `lightgbm.LGBMClassifier`."
    )
    function: str | None = Field(
        None,
        pattern=FUNCTION,
        description="Or `FILE.FUNCTION` in `custom/`, which returns an estimator or a `Pipeline`.",
    )
    options: dict[str, object] = Field({}, description="Keyword arguments for either.")
    scaling: Literal["none", "unit", "standard", "robust", "per_image", "trees"] | None = Field(
        None,
        description="As for Keras models, or `trees`: unscaled numbers, missing values left in, "
        "and a code for each category. Unset: by what the estimator takes.",
    )

    @model_validator(mode="after")
    def name_one_estimator(self) -> Self:
        if (self.estimator_ is None) == (self.function is None):
            raise ValueError("set either estimator, such as SVC, or function, such as mine.build")
        return self

    @property
    def title(self) -> str:
        """The class without its module, or the function."""
        return self.function or str(self.estimator_).rpartition(".")[2]

    def estimator(self, workload: base.Workload) -> base.Estimator:
        from bakeoff.estimators.scikit.estimator import ScikitEstimator

        return ScikitEstimator(self, workload.threads)

    def search_space(self) -> base.SearchSpace:
        if self.title not in SEARCH_SPACES:
            raise UserError(
                f"There is no default search space for {self.title}. Give one in params.yaml, as "
                "`search: {VARIANT: {options.KEY: {low: 1, high: 10}}}`; "
                "in an ensemble, the key is members.0.options.KEY."
            )
        return {f"options.{key}": axis for key, axis in SEARCH_SPACES[self.title].items()}

    def mismatch(self, schema: Schema) -> str | None:
        from bakeoff.estimators.scikit.building import build

        if schema.image and self.scaling in ("standard", "robust"):
            return f"scaling: {self.scaling} is for tables. For images, use unit or per_image."
        if not schema.image and self.scaling == "per_image":
            return "scaling: per_image is for images. For a table, use standard or robust."
        try:
            with imports.own_modules_unloaded():
                build(self, schema.task)
        except UserError as error:
            return str(error)
        return None

    def check_exportable(self, workload: base.Workload) -> None:
        from bakeoff.estimators.scikit.estimator import dry_run

        with imports.own_modules_unloaded():
            dry_run(self, workload)

    def custom_file(self) -> Path | None:
        return file_of(self.function) if self.function else None

    def libraries(self) -> tuple[str, ...]:
        """An extra goes by its package, which holds the version: xgboost may be xgboost-cpu."""
        packages = [name for one in self._extras() for name in extras.required_packages(one)]
        return (*self.LIBRARIES, *packages)

    def import_libraries(self) -> None:
        modules = self._extras()
        with warnings.catch_warnings(action="ignore"):
            for name in (*self.LIBRARIES, *modules, *[extras.CONVERTERS] * bool(modules)):
                import_module(name)

    def _extras(self) -> list[str]:
        if not (path := self.custom_file()):
            return [extras.ESTIMATORS[self.title]] if self.title in extras.ESTIMATORS else []
        # Another function of the file may be the one that needs a library that is not installed.
        imported = imports.follow([path], ["bakeoff"]).libraries if path.is_file() else set()
        modules = sorted(imported & set(extras.ESTIMATORS.values()))
        return list(filter(extras.installed_package, modules))
