"""Regression: its metrics, the scales on which a target is learned, and intervals."""
