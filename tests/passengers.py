"""A table whose label follows from a name and a ratio, and the function that derives them."""

from pathlib import Path

import numpy as np
import pandas as pd

FEATURES = """\
def derive(df):
    return df.assign(
        title=df["name"].str.extract(r", (\\w+)\\.", expand=False),
        fare_each=df["fare"] / df["party"],
        hour=df["boarded"].dt.hour,
        local=df["zip"].str.startswith("0") & (df["member"] == "TRUE"),
    )
"""
KEYS = {"ignore": ["name", "zip", "boarded", "note"], "time": False, "features": "features.derive"}


def passengers(rows=300, seed=0):
    random = np.random.default_rng(seed)
    title = random.choice(["Mr", "Mrs", "Miss"], rows)
    fare, party = random.integers(900, 9000, rows), random.integers(0, 5, rows)
    boarded = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(5000, size=rows), "h")
    return pd.DataFrame(
        {
            "name": [f"Family{seed}x{row}, {own}. Ann Lee" for row, own in enumerate(title)],
            "age": np.where(
                random.random(rows) < 0.1, np.nan, random.uniform(1, 80, rows).round(1)
            ),
            "fare": [f"${amount:,}" for amount in fare],
            "party": party,
            "zip": random.choice(["00501", "02134", "94110"], rows),
            "member": random.choice(["TRUE", "FALSE"], rows),
            "boarded": boarded.strftime("%d/%m/%Y %H:%M"),
            "note": "none",
            "kind": np.where((title == "Mr") & (fare < 3000 * party), "lost", "saved"),
        }
    )


def write_features(source=FEATURES):
    Path("custom").mkdir(exist_ok=True)
    Path("custom/features.py").write_text(source)
