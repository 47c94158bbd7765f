"""Running a stored model, without TensorFlow."""
