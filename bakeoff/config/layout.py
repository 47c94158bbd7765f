"""Where a project keeps things. Paths are relative to its root, where DVC runs every stage."""

from pathlib import Path

PARAMS = Path("params.yaml")
CONTRACT = Path("contract.yaml")
LOCK = Path("dvc.lock")
CUSTOM = Path("custom")

VALIDATED = Path("data/validated")
SPLIT = Path("data/split")
NORMALIZED = Path("data/normalized")
MODELS = Path("models")

DATA_REPORTS = Path("reports/data")
VARIANT_REPORTS = Path("reports/variants")
LEADERBOARD = Path("reports/leaderboard.json")
REPORT = Path("reports/index.html")
SHAREABLE_REPORT = Path("reports/shareable.html")
SUSPECT_LABELS = Path("reports/suspect-labels.csv")
SCORES = Path("reports/scores")
PLOTS = Path("reports/plots")

DIGESTS = Path(".bakeoff/digests")
TIMINGS = Path(".bakeoff/timings")
SEARCHES = Path(".bakeoff/searches")
