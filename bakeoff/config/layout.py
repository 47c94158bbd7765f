"""Where a project keeps things. Paths are relative to its root, where DVC runs every stage."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")
CONTRACT = Path("contract.yaml")
LOCK = Path("dvc.lock")
CUSTOM = Path("custom")
STAGES = Path("stages")
PIPELINE = Path("dvc.yaml")
REQUIREMENTS = Path("requirements.txt")
CONSTRAINTS = Path("constraints.txt")
MANIFEST = Path(".bakeoff.json")

VALIDATED = Path("data/validated")
SPLIT = Path("data/split")
SEEN = SPLIT / "seen.npz"
SPLIT_SUMMARY = SPLIT / "summary.json"
NORMALIZED = Path("data/normalized")
MODELS = Path("models")

DATA_REPORTS = Path("reports/data")
VALIDATION_SUMMARY = DATA_REPORTS / "validation.json"
VARIANT_REPORTS = Path("reports/variants")
LEADERBOARD = Path("reports/leaderboard.json")
REPORT = Path("reports/index.html")
SHAREABLE_REPORT = Path("reports/shareable.html")
SUSPECT_LABELS = Path("reports/suspect-labels.csv")
SCORES = Path("reports/scores")
PLOTS = Path("reports/plots")

CACHE_KEYS = Path(".bakeoff/cache-keys")
TIMINGS = Path(".bakeoff/timings")
TRAINED_EARLY = Path(".bakeoff/trained-early")
CHECKPOINTS = Path(".bakeoff/checkpoints")
BACKBONES = Path(".bakeoff/backbones")
EMBEDDINGS = Path(".bakeoff/embeddings")
SEARCHES = Path(".bakeoff/searches")
SEEN_DATA = Path(".bakeoff/seen-data.json")

# In bakeoff's examples/.
EXAMPLES = ("mnist-csv", "optdigits", "mnist-png", "iris", "penguins", "diabetes")


def project_root() -> Path:
    """The real root, also for `dvc exp run --temp` and `--queue`, which run in a copy."""
    root = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    return root if Path.cwd().is_relative_to(root / ".dvc") else Path.cwd()
