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
SCORE = "validation score"  # For people: the leaderboard's, with its interval.
CHOSEN = "bakeoff.chosen"  # The params that training chose, each with its value in params.yaml.
LOGGED = "bakeoff.logged"  # When logging began, in milliseconds. A run's own times are training's.

# These change. The first two are on the runs of the latest leaderboard only.
RANK = "bakeoff.rank"
COMPARISON = "bakeoff.comparison"
STANDING = "standing"  # For people: the rank, and whether it is the champion.

# Where a logged model keeps the files that serve it.
SERVED_FOLDER = "artifacts"
