"""A project's requirements.txt and constraints.txt: writing them, and renewing them."""

import re

from bakeoff.config import layout
from bakeoff.workspace.installation import library_name

NO_INDEX = "# bakeoff is on no package index, so it must never be asked for by name alone."
NO_SOURCE = "# Its installer recorded no source. Add a line: bakeoff @ git+URL"
LOCAL = "# This path is on one machine. For CI, use a URL: bakeoff @ git+URL@COMMIT"
CONSTRAINT = f"--constraint {layout.CONSTRAINTS}"
BAKEOFF = re.compile(r"(?i)\s*bakeoff(\[.*?\])?\s*@\s*(\S+)")


def requirements(source: str | None, extras: str = "") -> str:
    lines = [NO_SOURCE] if source is None else [LOCAL] if _is_local(source) else []
    lines += [f"bakeoff{extras} @ {source}"] if source else []
    return "\n".join([NO_INDEX, *lines, CONSTRAINT, ""])


def renewed_requirements(
    text: str, base: str, source: str | None, commit: str | None
) -> tuple[str, list[str]]:
    """The file with this bakeoff and all of the user's lines, and what is left for the user."""
    lines = [line for line in text.splitlines() if line not in (NO_INDEX, NO_SOURCE, LOCAL)]
    lines = [line for line in lines if line != CONSTRAINT]
    old = next((line for line in lines if re.search(r"(?i)^[^#]*\bbakeoff\b", line)), "")
    named = BAKEOFF.match(old)
    if named and named[2].startswith("git+") and not _is_local(named[2]) and commit:
        if source is None or _is_local(source):  # The user's URL is one that CI can reach.
            source = re.sub(r"^(git\+\w+://[^/]*[^@#]*)(@[^#]*)?", rf"\1@{commit}", named[2])
    elif old and not (named and source and (_is_local(named[2]) or not _is_local(source))):
        kept = "\n".join([NO_INDEX, *lines, CONSTRAINT, ""])
        return kept, [f"Make sure that `{old.strip()}` in {layout.REQUIREMENTS} is this release."]
    new = requirements(source, named[1] or "" if named else "").splitlines()
    if old:
        is_edit = old not in (*base.splitlines(), *new)
        lines[lines.index(old) : lines.index(old) + 1] = [f"# Replaced: {old}"] * is_edit
    return "\n".join([*new, *lines, ""]), []


def renewed_constraints(text: str, base: str, new: str) -> tuple[str, list[str]]:
    """The new pins, but for those that the user wrote or deleted."""
    now, before = text.splitlines(), base.splitlines()
    own = [line for line in now if line not in before and line not in new.splitlines()]
    deleted = set(map(library_name, before)) - set(map(library_name, now))
    taken = {*map(library_name, own), *deleted} - {""}
    kept = [line for line in new.splitlines() if library_name(line) not in taken]
    overruled = [line for line in new.splitlines() if library_name(line) in taken - deleted]
    notes = [
        f"{layout.CONSTRAINTS} keeps your line for {library_name(pin)}; {pin} is installed."
        for pin in overruled
    ]
    return "\n".join([*kept, *own, ""]), notes


def _is_local(source: str) -> bool:
    return source.removeprefix("git+").startswith("file:")
