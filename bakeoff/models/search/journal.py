"""The ended trials of a search, kept on disk so that it can resume."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.config.files import digest_of_files, digest_of_value
from bakeoff.config.params import Params
from bakeoff.data.digests import variant_inputs
from bakeoff.models.fitting import Workload
from bakeoff.models.search.space import Draw, Space
from bakeoff.models.search.trial import Outcome


@dataclass(frozen=True)
class Trial:
    number: int  # From 1.
    draw: Draw | None  # None for the first trial, which has the variant's own settings.
    outcome: Outcome


def search_digest(params: Params, space: Space, workload: Workload) -> str:
    """Of all that the scores follow from. When it changes, a new search starts."""
    dataset, rows = workload.dataset, hashlib.sha256()
    arrays = [dataset.rows.numbers, dataset.rows.codes, dataset.labels]
    arrays += [its for its in (dataset.groups, dataset.times) if its is not None]
    arrays += [its for fold in workload.split.folds for its in (fold.train, fold.validation)]
    for array in arrays:
        rows.update(array.ravel().data)
    return digest_of_value(
        [
            rows.hexdigest(),
            workload.fold_states,
            variant_inputs(space.base),
            repr(space.axes),
            params.model_dump(include={"seed", "threads", "repeats", "metric"}),
            digest_of_files(Path(__file__).parent.glob("*.py")),
        ]
    )


@contextmanager
def open_journal(name: str, digest: str) -> Iterator[Path]:
    path = layout.SEARCHES / f"{name}-{digest}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise UserError(f"This search of {name} is running already. Wait for it to end.") from None
    with lock:
        with path.open("a+b") as file:  # A kill or a full disk can leave half a line.
            file.truncate(path.read_bytes().rfind(b"\n") + 1)
        yield path


def read_trials(journal: Path) -> list[Trial]:
    records = map(json.loads, journal.read_bytes().splitlines())
    return [Trial(its["number"], its["draw"], Outcome(**its["outcome"])) for its in records]


def append_trial(journal: Path, trial: Trial) -> None:
    with journal.open("a", encoding="utf-8") as file:
        file.write(f"{json.dumps(asdict(trial))}\n")
