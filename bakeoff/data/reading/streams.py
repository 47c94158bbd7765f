"""Opening files that may be compressed or damaged."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bakeoff.config.errors import UserError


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

            return pa.input_stream(path, compression="zstd")
        case ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]
                if len(names) != 1:
                    raise UserError(f"{path} holds {len(names)} files, not one. Unpack it first.")
                return archive.open(names[0])
    return path.open("rb")
