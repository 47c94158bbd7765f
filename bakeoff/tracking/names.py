"""The aliases and tags by which bakeoff finds its things in MLflow."""

CHAMPION = "champion"
CHALLENGER = "challenger"

RESULT_DIGEST = "bakeoff.result"
MODEL_DIGEST = "bakeoff.model"
DATA_DIGEST = "bakeoff.data"
VARIANT = "bakeoff.variant"
RECIPE = "bakeoff.recipe"

# Where a logged model keeps the files of `stored.SERVED_FILES`.
SERVED_FOLDER = "artifacts"
