"""The one kind of error that reaches users without a traceback."""

import difflib
from collections.abc import Callable, Iterable
from typing import Any


class UserError(ValueError):
    """A mistake that the user can mend. The message names the place and the way out."""

    # An attribute rather than a type, since each stored model has an error class of its own.
    is_user_mistake = True
    exit_status = 1


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, or lists the choices."""
    choices = {choice.casefold(): choice for choice in known}
    if near := difflib.get_close_matches(word.casefold(), choices, n=1):
        return f"Did you mean {choices[near[0]]!r}?"
    return f"The choices are {listed(choices.values(), most=30)}."


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def place(file: object, row: int) -> str:
    """Where a row lies. An image file has the row 0."""
    return f"{file}, row {row}" if row else str(file)


def listed(items: Iterable[Any], most: int = 8, quote: Callable[[Any], str] = repr) -> str:
    """The first few items, quoted, and a count of the rest."""
    quoted = [quote(item) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
