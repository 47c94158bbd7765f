"""Which files a path or glob stands for, what kind of data they hold, and opening them."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from bakeoff.config.errors import UserError, did_you_mean
from bakeoff.serving.pictures import FORMATS

Form = Literal["table", "idx", "pictures"]
# A suffix says only that a file is an image. Its content says of which format.
PICTURES = (*(f".{name.lower()}" for name in FORMATS), ".jpg", ".jfif", ".tif")
UNREAD_PICTURES = (".heic", ".heif", ".avif")
SPLIT_FOLDERS = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing"),
}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
UNREAD = (".pkl", ".pickle", ".joblib", ".npy", ".npz", ".json", ".jsonl", ".h5", ".feather")
TABLE_NAME = re.compile(r"\.(csv|tsv|tab|parquet|pq|xls[xmb]?|ods)(\.\w+)?$", re.IGNORECASE)
IDX_NAME = re.compile(r"[-._]idx\d?([-.](ubyte|int))?(\.(gz|bz2|xz|zip|zst))?$|-ubyte(\.gz)?$")


@dataclass(frozen=True)
class Source:
    """Files of one form, in natural order. For IDX, they are the image files."""

    form: Form
    files: list[Path]
    labels: list[str] | None = None  # For pictures in class folders: each file's folder.
    subfolders: list[str] | None = None  # If any has one: each file's folder within that, or "".


def natural_order(text: str) -> tuple[list[str | int], str]:
    """A sorting key by which 2 comes before 10."""
    parts = re.split(r"([0-9]{1,30})", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def find_source(pattern: str | Path, folder: Path = Path()) -> Source:
    """The files of a file, folder or glob, given relative to `folder`."""
    path = folder / pattern
    if path.is_dir():
        return _folder_source(path)
    if path.exists():
        return _source_of([path])
    matches = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207
    matches = [name for name in matches if not _is_litter(Path(name).name)]
    found = [folder / name for name in sorted(matches, key=natural_order)]
    if files := [match for match in found if match.is_file()]:
        return _source_of(files)
    if found:
        return _source_of([inner / name for inner in found for name in _names_under(inner)])
    near = sorted(entry.name for entry in path.parent.glob("[!.]*"))
    raise UserError(f"No file matches {path}. {did_you_mean(path.name, near) if near else ''}")


def partition_folders(file: Path) -> list[str]:
    """The folders such as `region=east` that hold a Parquet file, each of which is a column."""
    if file.suffix.lower() not in PARQUET:
        return []
    return list(takewhile(re.compile(".+=").match, reversed(file.parent.parts)))[::-1]


def folders_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not _is_litter(path.name))


def _is_litter(name: str) -> bool:
    hidden = name.startswith((".", "~$")) and name != ".."
    return hidden or name in ("__MACOSX", "Thumbs.db", "desktop.ini", "_SUCCESS")


def _names_under(folder: Path | str, prefix: str = "") -> Iterator[str]:
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: natural_order(entry.name))
    for entry in entries:
        if _is_litter(entry.name):
            continue
        if entry.is_dir():
            yield from _names_under(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name


def _folder_source(folder: Path) -> Source:
    names = list(_names_under(folder))
    pictures = [name for name in names if name.lower().endswith(PICTURES + UNREAD_PICTURES)]
    tables = [name for name in names if TABLE_NAME.search(name) or IDX_NAME.search(name)]
    if len(tables) > len(pictures):
        return _source_of([folder / name for name in tables])
    if not pictures:
        raise UserError(f"{folder} holds no table, IDX file or image.")
    files = [folder / name for name in pictures]
    if not any("/" in name for name in pictures):
        return Source("pictures", files)
    # A picture beside the class folders gets an empty label, which validation refuses.
    labels = [name.partition("/")[0] if "/" in name else "" for name in pictures]
    inner = [name.split("/")[1] if name.count("/") > 1 else "" for name in pictures]
    return Source("pictures", files, labels, inner if any(inner) else None)


def _source_of(files: list[Path]) -> Source:
    forms = {_form_of(file): file for file in files}
    if len(forms) != 1:
        found = " and ".join(map(str, forms.values())) or "no file"
        raise UserError(f"Expected tables, IDX files or images, not a mixture; found {found}.")
    [form] = forms
    if form == "idx":
        return Source(form, [file for file in files if "labels" not in file.name] or files)
    folders = [file.parent.name for file in files]
    return Source(form, files, folders if form == "pictures" and len(set(folders)) > 1 else None)


def _form_of(file: Path) -> Form:
    suffix = file.suffix.lower()
    if suffix in UNREAD:
        raise UserError(f"{file}: {suffix} files are not read. Save it as CSV, Parquet or xlsx.")
    if suffix in PICTURES + UNREAD_PICTURES:
        return "pictures"
    return "idx" if IDX_NAME.search(file.name) else "table"


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The file's content, decompressed as its name says."""
    try:
        with _open(path) as stream:
            yield stream
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise unreadable(path, error) from None


def unreadable(path: Path, cause: object) -> UserError:
    return UserError(
        f"{path} cannot be read: {cause}. If it is damaged or cut short, copy or export it again."
    )


def _open(path: Path) -> Any:
    match path.suffix.lower():
        case ".gz":
            return gzip.open(path)
        case ".bz2":
            return bz2.open(path)
        case ".xz":
            return lzma.open(path)
        case ".zst":
            import pyarrow as pa

            return io.BufferedReader(pa.input_stream(path, compression="zstd"))
        case ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
                if len(names) != 1:
                    raise UserError(f"{path} holds {len(names)} files, not one. Unpack it first.")
                return archive.open(names[0])
    return path.open("rb")
