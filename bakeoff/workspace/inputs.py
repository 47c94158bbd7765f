"""What in this workspace makes a model: its files, and which of them git lacks."""

from pathlib import Path

from bakeoff.config import layout
from bakeoff.config.files import files_in, hash_file
from bakeoff.config.sections import DataParams
from bakeoff.workspace import git
from bakeoff.workspace.imports import with_own_modules
from bakeoff.workspace.pointers import pointer_files

MOST_NAMED = 20  # MLflow limits the length of a tag.


def custom_files() -> list[Path]:
    """All that a custom network may read: custom/, and the project's modules that it imports."""
    files = [
        path
        for name in files_in(layout.CUSTOM)
        if name != "README.md"
        and (path := layout.CUSTOM / name).is_file()
        and not any(part.startswith((".", "__pycache__")) for part in path.parts)
    ]
    return with_own_modules(files)


def custom_code() -> dict[str, str]:
    """The SHA-256 of each of `custom_files`."""
    return {path.as_posix(): hash_file(path) for path in custom_files()}


def input_files(data: DataParams) -> list[Path]:
    """The settings, the user's code and the data's `.dvc` files."""
    folder = Path(data.folder)
    files = [layout.PARAMS, layout.CONTRACT, layout.PIPELINE, Path(".dvcignore")]
    files += with_own_modules(list(layout.STAGES.glob("*.py"))) + custom_files()
    files += pointer_files(folder, files_in(folder))
    return sorted({path for path in files if path.is_file() and _is_inside(path)})


def uncommitted(settings: DataParams) -> list[str]:
    """The inputs that differ from the commit, or that neither git nor DVC keeps."""
    files, data = input_files(settings), Path(settings.folder)
    # Whole folders, so that a deleted file shows too.
    places = [*files, layout.CONTRACT, layout.STAGES, layout.CUSTOM, *[data] * _is_inside(data)]
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"]
    if (status := git.ask("status", *options, "--", *map(str, places))) is None:
        found = {*files, data}
    else:
        prefix, found = git.prefix(), set() if _is_inside(data) else {data}
        for entry in filter(None, status.split("\0")):
            state, path = entry[:2], Path(entry[3:].removeprefix(prefix))
            is_data = path.is_relative_to(data) or data.is_relative_to(path)
            is_input = "D" in state or path in files or (is_data and path.name[:1] != ".")
            if is_input and not pointer_files(path, []):
                found.add(data if is_data and path not in files else path)
    names = sorted(path.as_posix() for path in found)
    more = len(names) - MOST_NAMED
    return names[:MOST_NAMED] + [f"and {more:,} more"] * (more > 0)


def _is_inside(path: Path) -> bool:
    return not path.is_absolute() and ".." not in path.parts
