from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.model_selection import train_test_split

seed = yaml.safe_load(Path("params.yaml").read_text())["seed"]
table = pd.read_csv("mnist.csv")
labels = table.pop("label").to_numpy()
pixels = table.to_numpy(np.uint8)
parts = train_test_split(pixels, labels, test_size=0.2, stratify=labels, random_state=seed)
np.savez("split.npz", **dict(zip(("x_train", "x_test", "y_train", "y_test"), parts, strict=True)))
