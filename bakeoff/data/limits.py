"""The largest data that bakeoff accepts. docs/data.md states the same figures."""

from bakeoff.config.errors import UserError

LIMITS = {
    "rows": (50_000_000, "Train on a sample."),
    "columns": (100_000, "Remove columns, or reduce them first."),
    "cells": (10_000_000_000, "Train on a sample, on fewer columns or on smaller images."),
    "classes": (2_000, "Check `data.target`. For a quantity, set `data.task: regression`."),
    "categories": (1_000_000, "List the column in `data.ignore`, or merge its rare values."),
    "characters in a cell": (1_000_000, "Shorten it, or look for a quote that is not closed."),
    "characters in a row": (16_000_000, "Is it a table, and is every quote closed?"),
    "blank rows": (2_000_000, "Remove them."),
    "pixels in an image file": (120_000_000, "Shrink the image."),
    "pixels in a model's input": (1024 * 1024, "Set a smaller `data.image`."),
}


def refuse_beyond_limit(what: str, count: int, place: object) -> None:
    most, way_out = LIMITS[what]
    if count > most:
        raise UserError(f"{place}: {count:,} {what}, but the limit is {most:,}. {way_out}")
