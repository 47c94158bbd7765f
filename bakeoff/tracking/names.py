"""The aliases and tags by which bakeoff finds its things in MLflow."""

CHAMPION = "champion"
CHALLENGER = "challenger"

RESULT_DIGEST = "bakeoff.result"
MODEL_DIGEST = "bakeoff.model"
DATA_DIGEST = "bakeoff.data"
VARIANT = "bakeoff.variant"
RECIPE = "bakeoff.recipe"
PROJECT = "bakeoff.project"
COMMIT = "mlflow.source.git.commit"
UNCOMMITTED = "bakeoff.uncommitted"
DATA_HASH = "bakeoff.dvc_data"
CUSTOM_DIGEST = "bakeoff.custom"
DEVICE = "bakeoff.device"

# Where a logged model keeps the files that serve it.
SERVED_FOLDER = "artifacts"
