"""Fuzz bakeoff's own parsers: only a user's error may come out, soon, and in bounded memory.

python -m benchmarks.fuzz text date --seconds 600
python -m benchmarks.fuzz text --first 1234 --cases 1    # one case again, with its traceback
"""

import argparse
import datetime
import decimal
import gzip
import itertools
import resource
import signal
import struct
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from bakeoff.config.sections import DataParams, read_yaml
from bakeoff.data.reading.batch import options_for
from bakeoff.data.reading.read import read_batches
from bakeoff.data.reading.rows import typed_rows
from bakeoff.data.reading.source import find_source
from bakeoff.data.validation.contract import Contract
from bakeoff.data.validation.inspection import inspect_data
from bakeoff.project.creation.drafts import draft_contract
from bakeoff.serving.cells import row_number
from bakeoff.serving.columns import COLUMN_TYPES
from bakeoff.serving.spelling import Spelling

MEMORY = 4 << 30
SECONDS_A_CASE = 10
CELLS = {
    "number": [
        "1.5",
        "1,234",
        "$4,717.00",
        "(3)",
        "1.234,5",
        "25.6%",
        "1e5",
        "17:25:00",
        "4-",
        "1.200 €",
        "$ (1,46,308)",
    ],
    "date": [
        *("2024-01-05", "31/01/24", "1/2/2024 9:30 PM", "3 Sep 2024", "9999-12-31"),
        *("2024-03-31T02:30:00.5+01:00", "Jan 5, 49", "24-09-05", "0001-01-01 00:00Z"),
    ],
    "category": ["sand", "Sand", "NA", "EMEA", "042", "250.10", "250.1", "TRUE", "é", "9" * 17],
}
SCRAPS = [
    *"\"'\n\r\t,;|.:-+/%$() \0eTZ0199",
    "\ufeff",
    "\u00a0",
    "٣",
    "²",
    "ß",
    "NA",
    "inf",
    "9" * 30,
]
SPELLINGS = [
    Spelling(),
    Spelling(",", ".", "fraction", "%d/%m/%y", "Europe/Berlin", 1930, ["NA", "042", "42"]),
    Spelling("?", None, "?", "%m/%d/%Y %I:%M %p", "several", 1990),
    Spelling(".", ",", zone="-05:00", first_year=9000),
]


def mutated(random: Random, text: Any, most: int) -> Any:
    """Text or bytes, with scraps put in and parts dropped or repeated."""
    for _ in range(random.randint(0, most)):
        start = random.randint(0, len(text))
        end = start + random.choice([0, 0, 1, 1, 2, 20])
        scrap = random.choice(SCRAPS) if isinstance(text, str) else random.randbytes(1)
        new = random.choice([scrap, scrap, scrap[:0], text[start:end] * random.choice([2, 50])])
        text = text[:start] + new + text[end:]
    return text


def cells_of(random: Random, kind: str, count: int, most: int) -> list[str]:
    forms = random.sample(CELLS[kind], random.choice([1, 1, 2, 4]))
    cells = [
        "".join(
            c if not c.isdigit() or random.random() < 0.9 else random.choice("012") for c in form
        )
        for form in random.choices(forms, k=count)
    ]
    return [mutated(random, cell, most) if random.random() < 3 / count else cell for cell in cells]


def mistake_or(job: Callable[[], Any]) -> Any:
    try:
        return job()
    except Exception as error:
        if not getattr(error, "is_user_mistake", False):
            raise
        return None


def column(kind: str, random: Random) -> None:
    """A batch must also have the values that its cells have alone."""
    cells, spelling = cells_of(random, kind, 4, 3), random.choice(SPELLINGS)
    if kind == "category" and random.random() < 0.5:
        cells[:2] = random.choices([42, 250.1, 2.0**60, True, np.inf, None, b"\xff", (1,)], k=2)

    def parse(given: list[Any]) -> list[Any]:
        values, levels = COLUMN_TYPES[kind].parse(pd.Series(given), spelling, row_number)
        return [levels[code] for code in values] if levels else values.tolist()

    alone = [mistake_or(partial(parse, [cell])) for cell in cells]
    if (together := mistake_or(partial(parse, cells))) is None:
        assert None in alone or kind == "number", cells  # Numbers can put each other in doubt.
    else:
        np.testing.assert_array_equal(together, [value for [value] in alone], str(cells))


def validate(name: str, random: Random) -> None:
    """As `init` reads it, then `validate` with the drafted contract, then `predict`."""
    target = random.choice(["kind", "kind", "kind", 0, -1])
    data = DataParams(folder=".", train=name, target=target, decimal=random.choice([None, ","]))
    if not (found := mistake_or(lambda: inspect_data(data, drafting=True))):
        return
    if np.abs(np.nan_to_num(found.dataset.rows.numbers.astype(float))).max(initial=0) < 1e38:
        contract = Contract(**read_yaml(Path(), draft_contract(found.dataset) + " []"))
        mistake_or(lambda: inspect_data(data, contract))
    schema = found.dataset.schema
    batches = read_batches(find_source(name), options_for(schema, data))
    mistake_or(lambda: [typed_rows(batch, schema) for batch in batches])


def table_of(random: Random) -> pd.DataFrame:
    count = random.choice([1, 3, 30])
    kinds = random.choices(list(CELLS), k=random.randint(1, 3))
    table = pd.DataFrame({at: cells_of(random, kind, count, 1) for at, kind in enumerate(kinds)})
    names = random.choices(["a", "b", "c", "d", "400", "", "id", "A"], k=len(kinds))
    return table.set_axis(names, axis=1).assign(kind=np.arange(count) % 2)


def text(random: Random) -> None:
    keys = {"sep": random.choice(",;\t|"), "header": random.random() < 0.9, "index": False}
    content = random.choice(["", "", "Title\n\n"]) + table_of(random).to_csv(**keys)
    encoding = random.choice(["utf-8", "utf-8", "utf-16", "cp1252"])
    data = mutated(random, content, random.choice([0, 1, 6])).encode(encoding, "replace")
    name = random.choice(["a.csv"] * 9 + ["a.csv.gz"])
    data = gzip.compress(data, mtime=0) if name.endswith("gz") else data
    Path(name).write_bytes(mutated(random, data, random.choice([0, 0, 0, 2])))
    validate(name, random)


VALUES = [
    *(0, 1.5, -(2**62), 1e300, 1e-320, True, None, "x", decimal.Decimal("1.50")),
    *(datetime.datetime(9999, 12, 31), datetime.date(1900, 3, 1), datetime.time(1, 2)),
    datetime.timedelta(days=-400),
]


def workbook(random: Random) -> None:
    table, book = table_of(random).replace("[\0\r]", "", regex=True), openpyxl.Workbook()
    for row in [list(table), *table.to_numpy().tolist()]:
        book.active.append([random.choice(VALUES) if random.random() < 0.05 else c for c in row])
    for _ in range(random.randint(0, 2)):
        top, left = random.randint(1, 6), random.randint(1, 5)
        book.active.merge_cells(
            None, top, left, top + random.randint(0, 40), left + random.randint(0, 2)
        )
    book.save("a.xlsx")
    validate("a.xlsx", random)


def parquet(random: Random) -> None:
    table = table_of(random)
    arrays = [pa.array(cells) for _, cells in table.items()]
    numbers = random.choices([None, 0, 1, 7, 10**12, -(2**62), 2**62], k=2)
    value = random.choice([*VALUES, b"\xff", [1], {"a": 1}, np.inf, np.float16(2), np.float32(0.1)])
    kinds = [pa.timestamp("ms"), pa.timestamp("ns", "Asia/Tokyo"), pa.timestamp("us", "+01:00")]
    kinds += [pa.duration("s"), pa.int64(), pa.date64()]
    own = pa.array(random.choices(numbers, k=len(table)), random.choice(kinds))
    own = own if random.random() < 0.5 else pa.array(random.choices([value, None], k=len(table)))
    arrays[random.randrange(len(arrays))] = own
    try:
        pyarrow.parquet.write_table(pa.table(arrays, list(table)), "a.parquet")
    except pa.ArrowException:
        return
    data = Path("a.parquet").read_bytes()
    Path("a.parquet").write_bytes(mutated(random, data, random.choice([0, 0, 0, 1])))
    validate("a.parquet", random)


def idx(random: Random) -> None:
    stem = random.choice(["a", "emnist-a"])
    for name, shape in (("images-idx3", [6, 3, 4]), ("labels-idx1", [6])):
        data = random.randbytes(int(np.prod(shape)))
        shape += [random.choice([0, 1, 3, 8])] * (random.random() < 0.2)
        odd = [0, 1, 1000, 49_999_999, 2**32 - 1]
        shape = [random.choice(odd) if random.random() < 0.1 else side for side in shape]
        kind = random.choice([8] * 9 + [9, 11, 12, 13])
        data = struct.pack(f">4B{len(shape)}I", 0, 0, kind, len(shape), *shape) + data
        Path(f"{stem}-{name}-ubyte").write_bytes(mutated(random, data, random.choice([0, 0, 2])))
    validate(f"{stem}-images-idx3-ubyte", random)


PARSERS = {kind: partial(column, kind) for kind in CELLS}
PARSERS |= {parser.__name__: parser for parser in (text, workbook, parquet, idx)}


def run_case(parser: str, seed: int) -> None:
    """In the current folder. A warning is a fault too, since users would see it."""
    with warnings.catch_warnings(action="error"):
        PARSERS[parser](Random(seed))


def _hang(*_: object) -> None:
    raise RuntimeError(f"No answer in {SECONDS_A_CASE} s")


def fuzz(parser: str, first: int, cases: int | None, seconds: float) -> int:
    """Prints the first seed of each kind of fault, and returns how many kinds there were."""
    end, faults, count = time.monotonic() + seconds, set(), 0
    for seed in itertools.islice(itertools.count(first), cases):
        if time.monotonic() > end:
            break
        count += 1
        signal.alarm(SECONDS_A_CASE)
        try:
            run_case(parser, seed)
        except Exception as error:
            if cases == 1:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            if (where := f"{Path(own.filename).name}:{own.lineno}") not in faults:
                faults.add(where)
                print(f"{parser} {seed}, {where}: {error!r:.300}", flush=True)
    signal.alarm(0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{parser}: {count:,} cases, {len(faults)} kinds of fault, {peak} MB at most", flush=True)
    return len(faults)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parsers", nargs="+", choices=PARSERS)
    arguments.add_argument("--seconds", type=float, default=600)
    arguments.add_argument("--first", type=int, default=0, help="the first case's seed")
    arguments.add_argument("--cases", type=int)
    given = arguments.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGALRM, _hang)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        faults = [fuzz(name, given.first, given.cases, given.seconds) for name in given.parsers]
    raise SystemExit(any(faults))


if __name__ == "__main__":
    main()
