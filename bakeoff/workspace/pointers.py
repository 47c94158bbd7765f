"""The `.dvc` files that stand for the raw data, and whether all of that data is here.

`dvc repro` takes what it finds in a tracked folder for the new truth. In a clone that has not
pulled, one new file would so replace the whole data set.
"""

import hashlib
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.errors import UserError, listed
from bakeoff.config.files import files_in, hash_file, json_bytes, read_json, replace_file
from bakeoff.config.process import note
from bakeoff.config.sections import read_yaml
from bakeoff.workspace import dvc, git

NEW_FILES = Path(".bakeoff/new-files.txt")


@dataclass(frozen=True)
class Pointer:
    path: Path
    target: Path
    md5: str
    files: int
    is_import: bool


@dataclass(frozen=True)
class Seen:
    """A tracked folder, as the last run in this workspace found it."""

    files: list[str]
    in_git: str | None = None  # The hash that git had for it.


def seen_bytes(seen: dict[str, Seen]) -> bytes:
    return json_bytes({target: vars(state) for target, state in seen.items()}, compact=True)


def pointer_files(folder: Path, files: list[str]) -> list[Path]:
    """Those for the data folder, for a folder around it, and for `files` within it."""
    around = [Path(f"{path}.dvc") for path in (folder, *folder.parents) if path.name]
    within = [folder / name for name in files if name.endswith(".dvc")]
    return [path for path in (*around, *within) if path.is_file()]


def read_pointers(path: Path, text: str | None = None) -> list[Pointer]:
    content = read_yaml(path, text) or {}
    is_import = "deps" in content
    return [
        Pointer(
            path, path.parent / out["path"], out.get("md5", ""), out.get("nfiles", 1), is_import
        )
        for out in content.get("outs", [])
    ]


def refuse_unpulled_data(folder: Path) -> None:
    """A file may be missing only if it once was here, so that someone removed it."""
    stored = read_json(layout.SEEN_DATA) if layout.SEEN_DATA.is_file() else {}
    before = {target: Seen(**state) for target, state in stored.items()}
    files, now = files_in(folder), dict(before)
    for path in pointer_files(folder, files):
        staged = read_pointers(path, git.ask("show", f":./{path.as_posix()}") or "")
        for pointer in read_pointers(path):
            # DVC itself reports, or pulls, a target that is missing whole.
            if not (pointer.md5.endswith(".dir") and pointer.target.is_dir()):
                continue
            seen = before.get(pointer.target.as_posix())
            present = files if pointer.target == folder else files_in(pointer.target)
            in_git = next((old for old in staged if old.target == pointer.target), pointer)
            # Given a target, DVC may rewrite the pointer before this runs. Git still has it.
            if not (in_git == pointer or pointer.is_import or (seen and seen.in_git == in_git.md5)):
                _check(in_git, present, seen, rewritten=True)
            # A removed file is remembered for as long as the pointer lists it.
            removed = _check(pointer, present, seen, rewritten=False)
            now[pointer.target.as_posix()] = Seen([*present, *removed], in_git.md5)
    if now != before:
        replace_file(layout.SEEN_DATA, seen_bytes(now))


def _check(
    pointer: Pointer, present: list[str], seen: Seen | None, *, rewritten: bool
) -> list[str]:
    """The files that were removed on purpose. Any other that is missing is an error."""
    cache, earlier = dvc.find_cache(pointer.md5), set(seen.files if seen else ())
    if (listing := cache.listing(pointer.md5)) is None:
        # A cache that was cleared is no loss while the files that it listed are still here.
        tracked = dvc.tracked_files(pointer.target)
        if _is_whole(pointer, tracked) or _is_whole(pointer, sorted(earlier & {*tracked})):
            return []
        lack = f"the {pointer.files:,} file{'s' * (pointer.files != 1)} that it should have"
    elif not (missing := sorted(listing.keys() - {*present})):
        return []
    else:
        if seen is None:  # The first run here: what was pulled and then removed is in the cache.
            pulled = layout.VALIDATED.is_dir() or dvc.has_checked_out(pointer.target)
            removed = {name for name in missing if pulled and cache.path(listing[name]).is_file()}
        else:
            removed = {n for n in earlier & {*missing} if rewritten or _went_since(pointer, n)}
        if not (lack := listed([name for name in missing if name not in removed], 3)):
            note(f"Removed from {pointer.target}, and so from the data set: {listed(missing, 3)}.")
            return missing
    new = sorted(set(dvc.tracked_files(pointer.target)) - earlier - {*(listing or ())})
    raise UserError(
        f"{pointer.target} lacks data that {pointer.path} stands for: {lack}. "
        + _way_out(pointer, new, rewritten=rewritten)
    )


def _went_since(pointer: Pointer, name: str) -> bool:
    """False if git wrote the pointer after the file had gone, as on a switch of branches."""
    folder = next(path for path in (pointer.target / name).parents if path.is_dir())
    return folder.stat().st_mtime_ns >= pointer.path.stat().st_mtime_ns


def _is_whole(pointer: Pointer, names: list[str]) -> bool:
    """Whether these files have the pointer's hash, as DVC computes it."""
    if len(names) != pointer.files:
        return False
    entries = [{"md5": hash_file(pointer.target / name, "md5"), "relpath": name} for name in names]
    return f"{hashlib.md5(json.dumps(entries).encode()).hexdigest()}.dir" == pointer.md5


def _way_out(pointer: Pointer, new: list[str], *, rewritten: bool) -> str:
    """Only new files go back: an old one may have been mended or removed by a colleague."""
    folder, file = shlex.quote(str(pointer.target)), shlex.quote(str(pointer.path))
    steps = [f"git checkout -- {file}"] * rewritten + [f"dvc pull {file}"]
    if new:
        aside = f"{NEW_FILES.parent}/before-pull-{pointer.md5[:8]}"
        replace_file(NEW_FILES, b"".join(os.fsencode(f"./{name}\n") for name in new))
        copy_back = f"tar -cf - -C {aside} -T - < {NEW_FILES} | tar -xkf - -C {folder}"
        steps = [f"mv {folder} {aside}", *steps, copy_back]
    return (
        f"To get it{f', and keep your new {listed(new, 3)}' if new else ''}:\n"
        + "".join(f"  {step}\n" for step in steps)
        + f"If the folder is as you want it: dvc add {folder} && git add {file}"
    )
