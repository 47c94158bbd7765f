"""Small files that claim or unpack to too much. Each is read in a process of bounded memory."""

import gzip
import struct
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

from bakeoff.config.errors import UserError
from bakeoff.data import limits
from tests.data.samples import inspected, write
from tests.projects import REPOSITORY, run

HEADER = ",".join(f"c{at}" for at in range(1000)).encode() + b",kind\n"
ROW = b"1," * 1000 + b"a\n"
CAPPED = (
    "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (4 << 30,) * 2);"
    "from bakeoff.cli.main import main; main()"
)


def unpacking_to(start, filler):
    """Ten gigabytes of `filler`, in ten megabytes."""
    return gzip.compress(start) + gzip.compress(filler * (1 << 24)) * 600


FILES = {
    "a-images-idx3-ubyte": (lambda: struct.pack(">4B3I", 0, 0, 8, 3, 20_000, 1000, 1000), "cells"),
    "line.csv.gz": (lambda: unpacking_to(b"x,kind\n", b"1"), "characters in a row"),
    "only-line.csv.gz": (lambda: unpacking_to(b"", b","), "characters in a row"),
    "blank.csv.gz": (lambda: unpacking_to(HEADER + ROW * 3, b"\n"), "blank rows"),
    "only-blank.csv.gz": (lambda: unpacking_to(b"", b"\n"), "is empty in its first 500 rows"),
    "cell.csv": (
        lambda: b"x,kind\n1,a\n" + b"y" * 3_000_000 + b",b\n",
        "row 3, column 'x': 3,000,000 characters in a cell",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("name", FILES)
@pytest.mark.slow
def test_it_is_refused_by_its_cause(name):
    content, cause = FILES[name]
    path = write(content(), name)
    words = ["init", "project", "--data", path, *["--target", "kind"] * ("csv" in name)]
    said = run(Path(), "python", "-c", CAPPED, *words, check=False).stderr
    assert (cause in said, name in said, "Traceback" in said) == (True, True, False), said


def test_parquet_is_refused_by_its_footer(monkeypatch):
    pyarrow.parquet.write_table(pa.table({"x": [1, 2], "kind": [*"ab"]}), write("", "a.parquet"))
    monkeypatch.setitem(limits.LIMITS, "cells", (3, "Less."))
    with pytest.raises(UserError, match=r"a\.parquet: 4 cells, but the limit is 3"):
        inspected("a.parquet")


def test_every_limit_is_documented():
    rows = (REPOSITORY / "docs/data.md").read_text().splitlines()
    for what, (most, _) in limits.LIMITS.items():
        assert any(row.startswith(f"| {what}") and row.endswith(f"| {most:,} |") for row in rows)
