"""Users' text, made harmless for the places that would otherwise act on it."""

import re

PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def one_line(text: str, most: int | None = None) -> str:
    """Without line breaks or terminal controls, and cut to `most` characters."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text).split())
    return line if most is None or len(line) <= most else f"{line[: most - 1]}…"


def markdown_text(text: str) -> str:
    """Text for a Markdown line or table cell: no markup, HTML, link, mention or formula."""
    escaped = re.sub(r"[\\`*_\[\]|~#$!]", r"\\\g<0>", one_line(text))
    escaped = re.sub(r"^(\d*)([-+=.)])(?=\s|$|[-=])", r"\1\\\2", escaped)  # Lists and rules.
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Links and mentions are found after unescaping, so only an invisible joiner stops them.
    return re.sub(r"(?i)@|:(?=//)|www(?=\.)", "\\g<0>\u2060", escaped)


def plot_text(text: str) -> str:
    """Text for DVC's plots page, which pastes data into a script element without escaping it."""
    return re.sub(r"<(?=[A-Za-z/!])", "<\u2060", text)


def as_text_cell(text: str) -> str:
    """Put an apostrophe before a cell that would run as a formula. Numbers such as -1 stay."""
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs and not PLAIN_NUMBER.fullmatch(text.strip()) else text


def markdown_code(text: str) -> str:
    """A Markdown code span, in which a user's text stays text."""
    text = one_line(text, 60)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
