"""A library's error as one short line, which is stored and so must be the same on every run."""

import re

LONGEST = 240
NOISE = re.compile(
    r"\x1b\[\d+m"  # Colours.
    r"| at 0x[0-9a-f]+"
    r"|\[\d\d:\d\d:\d\d\] \S+ "  # XGBoost's time and source file.
    r"|\[ONNXRuntimeError\] : \d+ : \w+ : "
    r"|Exception encountered when calling .*"  # Keras's.
)


def first_line(error: Exception) -> str:
    return _shortened(error, "\n")


def first_paragraph(error: Exception) -> str:
    return _shortened(error, "\n\n")


def _shortened(error: Exception, end: str) -> str:
    start = NOISE.sub("", str(error)).strip().partition(end)[0]
    line = " ".join(start.split()).rstrip(". ") or type(error).__name__
    return line if len(line) <= LONGEST else f"{line[:LONGEST]}..."
