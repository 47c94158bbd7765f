"""Raw rows in, predictions out. Start at `model.Model`.

This package is copied whole into every model and loaded from there, so that no upgrade changes a
stored model's predictions. It therefore imports only itself and NumPy, and pandas, Pillow,
tokenizers and onnxruntime where they are used. Training parses and encodes rows through the same
code.
"""

# Loading imports every module now: a model's folder may be temporary.
from .format_1 import Format1Model
from .model import Model

__all__ = ["Format1Model", "Model"]
