"""A data set that comes split, in folders such as train/, val/ and test/."""

from pathlib import Path

from bakeoff.config.errors import UserError, listed
from bakeoff.config.process import note
from bakeoff.config.sections import DataParams
from bakeoff.data.reading.source import SPLIT_FOLDERS, Source, find_source, folders_in


def with_split_folders(data: DataParams) -> DataParams:
    """`data` with a path for each such folder in `data.train`. A path that was given stays."""
    root = Path(data.train)
    folders = folders_in(root) if root.is_dir() else []
    named = {
        key: own
        for key, names in SPLIT_FOLDERS.items()
        if (own := [folder for folder in folders if folder.name.casefold() in names])
    }
    # Beside car/ and ship/, train/ is a class.
    if "train" not in named or (len(named) == 1 and len(folders) > 1):
        return data
    train = find_source(_unwrapped(named["train"][0]))
    if train.form == "pictures" and not train.labels:
        return data
    paths, reasons = {}, dict.fromkeys(folders, "its name is not that of a split")
    for key, (folder, *others) in named.items():
        if key != "train" and key in data.paths:
            reasons |= dict.fromkeys(named[key], f"--{key} was given")
        elif others:
            raise UserError(
                f"{listed(map(str, named[key]))} could each be the {key} rows. Name the folders "
                "with --data, --validation and --test."
            )
        elif key != "train" and (reason := _why_unusable(_unwrapped(folder), train)):
            reasons[folder] = f"{reason}. Some training rows are held out instead"
        else:
            paths[key] = str(_unwrapped(folder))
            del reasons[folder]
    note(f"Found {', '.join(f'{key} rows in {path}' for key, path in paths.items())}.")
    for folder, reason in reasons.items():
        note(f"Left out {folder}: {reason}.")
    return data.model_copy(update=paths)


def _unwrapped(folder: Path) -> Path:
    """Unpacking train.zip often makes train/train/."""
    inner = folder / folder.name
    return inner if folders_in(folder) == [inner] else folder


def _why_unusable(folder: Path, train: Source) -> str | None:
    try:
        source = find_source(folder)
    except UserError as error:
        return str(error).replace(str(folder), "it", 1).removesuffix(".")
    # PyTorch's ImageFolder makes people put unlabelled images in one folder, such as unknown/.
    labels = set(source.labels or ())
    if source.form == "pictures" and len(labels) < 2 and labels.isdisjoint(train.labels or ()):
        return "its images are not in class folders, so they serve only `bakeoff predict`"
    return None
