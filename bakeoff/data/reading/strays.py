"""Image files that cannot be read. A stray few are left out; more stop the run."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from bakeoff.config.errors import UserError, counted, listed
from bakeoff.data.reading.source import Source

STRAY_FILES, STRAY_SHARE = 3, 0.01  # Whichever allows more.


def unreadable_files(faults: Mapping[Path, str], total: int, verdict: str = "") -> UserError:
    """The count comes last, where a long list cannot push it off the screen."""
    lines = [f"{path} cannot be read: {why}" for path, why in faults.items()]
    count = f"{len(faults):,} of {total:,} image files cannot be read{verdict}. " * (total > 1)
    return UserError("\n".join([*lines, f"{count}Replace, convert or remove each such file."]))


def refuse_more_than_strays(sources: Sequence[Source], faults: Mapping[Path, str]) -> None:
    total = sum(len(source.files) for source in sources)
    if len(faults) > (most := max(STRAY_FILES, int(STRAY_SHARE * total))):
        raise unreadable_files(faults, total, f", and at most {most:,} may be left out")
    for source in sources if faults else ():
        pairs = list(zip(source.files, source.labels or (), strict=False))
        sizes = Counter(label for _, label in pairs if label)
        lost = Counter(label for file, label in pairs if file in faults)
        if classes := [label for label, size in sizes.items() if lost[label] > size / 2]:
            raise unreadable_files(faults, total, f", and they are most of {listed(classes)}")


def stray_notes(faults: Mapping[str, str]) -> list[str]:
    named = listed(faults, 10, lambda file: f"{file} ({faults[file]})")
    files = counted(len(faults), "image file")
    return [f"Left out {files} that cannot be read: {named}."] if faults else []
