"""LightGBM and XGBoost, which are optional. Nothing here imports them."""

from importlib import metadata

from bakeoff.config.errors import UserError

# The module of each estimator. bakeoff's extra of the same name installs it.
ESTIMATORS = {
    "LGBMClassifier": "lightgbm",
    "LGBMRegressor": "lightgbm",
    "XGBClassifier": "xgboost",
    "XGBRegressor": "xgboost",
}
CONVERTERS = "onnxmltools"
# By module, the packages that provide it. The first is the one to suggest.
PACKAGES = {
    "lightgbm": ("lightgbm",),
    "xgboost": ("xgboost-cpu", "xgboost"),
    CONVERTERS: (CONVERTERS,),
}


def installed_package(module: str) -> str | None:
    found = (name for name in PACKAGES[module] if any(metadata.distributions(name=name)))
    return next(found, None)


def required_packages(module: str) -> list[str]:
    """The installed packages that fit and export this module's estimators."""
    found = {name: installed_package(name) for name in (module, CONVERTERS)}
    if missing := [name for name, package in found.items() if not package]:
        raise UserError(
            f"A variant needs {' and '.join(missing)}, which this environment lacks. "
            f"Run `pip install {' '.join(PACKAGES[name][0] for name in missing)}`."
        )
    return list(filter(None, found.values()))
