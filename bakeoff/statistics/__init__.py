"""Intervals and tests for any metric, as pure functions of arrays."""
