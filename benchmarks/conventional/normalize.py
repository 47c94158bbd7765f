import numpy as np

arrays = dict(np.load("split.npz"))
for name in ("x_train", "x_test"):
    arrays[name] = arrays[name].astype(np.float32) / 255
np.savez("normalized.npz", **arrays)
