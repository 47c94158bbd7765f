"""Users' text in CSV files that a spreadsheet may open."""

import re

PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def as_text_cell(text: str) -> str:
    """Put an apostrophe before a cell that would run as a formula. Numbers such as -1 stay."""
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs and not PLAIN_NUMBER.fullmatch(text.strip()) else text
