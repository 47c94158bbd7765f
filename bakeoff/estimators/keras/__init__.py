"""Keras models. The only folder that imports TensorFlow."""
