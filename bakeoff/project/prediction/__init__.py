"""Predicting new rows: what `predict` and `load` do."""
