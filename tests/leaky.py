"""Data on which a careless split scores well. Labels are coin flips, unless it says otherwise."""

import io

import numpy as np
import pandas as pd
from PIL import Image


def noise(rows, columns=6, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, columns)).round(5)).add_prefix("x")
    return table.assign(kind=random.choice(["no", "yes"], rows))


def repeated(table, times, jitter=0.0, seed=1):
    """Shuffled. The index still tells each row's original."""
    random = np.random.default_rng(seed)
    table = table.loc[table.index.repeat(times)].copy()
    columns = table.select_dtypes("float").columns
    table[columns] += random.normal(0, jitter, (len(table), len(columns))).round(6)
    return table.iloc[random.permutation(len(table))]


def visits(subjects=400, times=8, name="customer_id", write="C{:04}".format):
    """A subject's rows resemble each other, but too loosely to pass for copies."""
    table = repeated(noise(subjects), times, jitter=1.0)
    numbers = np.random.default_rng(2).permutation(subjects) + 1
    return table.assign(**{name: [write(number) for number in numbers[table.index]]})


def spells(rows=2000, days=400, name="seen_on"):
    random = np.random.default_rng(3)
    day = np.sort(random.integers(days, size=rows))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    kind = random.choice(["no", "yes"], days // 10 + 1)[day // 10]
    return noise(rows).assign(kind=kind, **{name: dates.strftime("%Y-%m-%d")})


def customers(count, week=0):
    """An export with real signal. A later one has the same customers, a week older, and more."""
    random = np.random.default_rng(4)
    usage, spend, chance, age = random.normal(size=(4, 20_000))[:, :count]
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(count)],
            "tenure_days": (600 + 150 * age).astype(int) + 7 * week,
            "usage": usage.round(3),
            "spend": (50 + 10 * spend).round(2),
            "plan": np.array(["basic", "plus", "pro"])[np.arange(count) % 3],
            "kind": np.where(usage + spend + 0.9 * chance > 0, "yes", "no"),
        }
    )


def photograph(seed):
    coarse = np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((96, 96), Image.Resampling.BICUBIC)


def saved(picture, quality=90, side=96):
    file = io.BytesIO()
    picture.resize((side, side)).save(file, "JPEG", quality=quality)
    return file.getvalue()
