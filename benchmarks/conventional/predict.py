import sys

import keras
import pandas as pd

pixels = pd.read_csv(sys.argv[1]).to_numpy("float32") / 255
probabilities = keras.saving.load_model("adam-128-32.keras").predict(pixels, verbose=0)
predictions = pd.DataFrame(probabilities).assign(prediction=probabilities.argmax(axis=1))
predictions.to_csv(sys.argv[2], index=False)
