"""Add the winner to params.yaml. One line is inserted, and every other byte stays."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import count

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import replace_file
from bakeoff.config.sections import read_yaml, yaml_line
from bakeoff.params import parse_params

STEM = 54  # Leaves room for the suffix in a variant's name.


def add_winner(base: str, settings: Mapping[str, object], trials: int) -> str:
    """The name of the new variant. One that differs is never replaced."""
    path = layout.PARAMS.resolve()
    text, content = path.read_bytes().decode(), read_yaml(path)
    variants, winner = content["variants"], {**settings, "tuned_trials": trials}
    taken = {name.lower(): name for name in variants}
    for number in count(1):
        name = f"{base[:STEM]}-tuned" + f"-{number}" * (number > 1)
        if name.lower() not in taken:
            edited = _inserted(text, f"{name}: {yaml_line(winner)}")
            break
        if (earlier := variants.get(name)) and earlier | {"tuned_trials": trials} == winner:
            # The same winner again, perhaps of a longer search.
            if earlier == winner or f"{name}: {yaml_line(earlier)}" not in text:
                return name
            edited = text.replace(f"{name}: {yaml_line(earlier)}", f"{name}: {yaml_line(winner)}")
            break
    expected = content | {"variants": variants | {name: winner}}
    parse_params(expected)
    with suppress(YAMLError):
        if YAML(typ="safe", pure=True).load(edited) == expected:
            replace_file(path, edited.encode())
            return name
    raise UserError(
        f"The layout of {layout.PARAMS} leaves no safe place for the winner. "
        f"Add this under `variants`:\n  {name}: {yaml_line(winner)}"
    )


def _inserted(text: str, entry: str) -> str:
    """The text with one more entry at the end of `variants`."""
    depth, parts, key = 0, [], None
    for event in YAML(typ="safe", pure=True).parse(text):
        depth -= isinstance(event, events.CollectionEndEvent)
        if depth == 1 and isinstance(event, events.ScalarEvent):
            key = event.value
        elif key == "variants" and depth >= 1:
            parts.append(event)
        depth += isinstance(event, events.CollectionStartEvent)
    if len(parts) < 3:  # An alias, which an edit here cannot extend.
        return text
    # The end of a block has no width, and lies beyond the comments that follow it.
    end = max(
        event.end_mark.index
        for event in parts[:-1]
        if event.end_mark.index > event.start_mark.index
    )
    if parts[0].flow_style:
        return f"{text[:end]}, {entry}{text[end:]}"
    newline = "\r\n" if "\r\n" in text else "\n"
    end = f"{text}{newline}".index(newline, end - len(newline))
    return f"{text[:end]}{newline}{' ' * parts[1].start_mark.column}{entry}{text[end:]}"
