"""Answering new rows: what `bakeoff predict` and `bakeoff.load` do."""
