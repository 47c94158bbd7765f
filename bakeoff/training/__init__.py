"""Fitting, exporting and evaluating variants."""
