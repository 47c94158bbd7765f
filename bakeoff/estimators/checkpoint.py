"""What an interrupted run leaves for the next: finished folds, and networks part way through."""

import hashlib
import io
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config.files import replace_file
from bakeoff.config.process import note
from bakeoff.serving.cells import Array

SECONDS_BETWEEN_WRITES = 20.0  # And before the first, so that a short run writes nothing.
CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class State:
    values: Any  # As JSON can hold them.
    arrays: list[Array]


class CheckpointFolder:
    """One variant's checkpoints. `key` gives a digest of all that its fits follow from."""

    def __init__(self, folder: Path, key: Callable[[], str]) -> None:
        self._folder, self._key = folder, cache(key)
        self._waiting: dict[str, State] = {}
        self._written_at = time.monotonic()
        self._has_resumed = False
        self._why_disabled: str | None = None
        self._is_writing = True

    def load(self, name: str) -> State | None:
        """None also if the file is damaged, or from other settings, data or code."""
        try:
            stored = (self._folder / name).read_bytes()
        except OSError:
            return None
        content = stored[CHECKSUM_BYTES:]
        if stored[:CHECKSUM_BYTES] != self._checksum(name, content):
            return None
        if not self._has_resumed:
            self._has_resumed = True
            note(f"{self._folder.name}: resuming from a checkpoint")
        with np.load(io.BytesIO(content)) as file:
            values, *arrays = file.values()
        return State(json.loads(values.item()), arrays)

    def is_due(self) -> bool:
        return self._is_writing and time.monotonic() - self._written_at >= SECONDS_BETWEEN_WRITES

    def save(self, name: str, state: State) -> None:
        """It waits in memory until a write is due, and takes the place of its own parts."""
        waiting = self._waiting.items()
        self._waiting = {other: kept for other, kept in waiting if not other.startswith(f"{name}.")}
        self._waiting[name] = state
        if not self.is_due():
            return
        try:
            while self._waiting and not self._why_disabled:
                self._write(*self._waiting.popitem())
        except OSError as error:  # A full disk need not end the fit.
            self._why_disabled = str(error)
        if self._why_disabled:
            self._is_writing = False
            note(f"{self._folder.name}: writes no checkpoints: {self._why_disabled}")
        self._written_at = time.monotonic()

    def disable(self, cause: str) -> None:
        """Write nothing. Only a run that lasts long enough to need a checkpoint says why."""
        self._why_disabled = cause

    def _write(self, name: str, state: State) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, json.dumps(state.values).encode(), *state.arrays, allow_pickle=False)
        content = buffer.getvalue()
        replace_file(self._folder / name, self._checksum(name, content) + content)
        for part in self._folder.glob(f"{name}.*"):
            part.unlink(missing_ok=True)

    def _checksum(self, name: str, content: bytes) -> bytes:
        digest = hashlib.sha256(f"{self._key()} {name} ".encode())
        digest.update(content)
        return digest.digest()


@dataclass(frozen=True)
class Checkpoint:
    """The place of one fit's state."""

    folder: CheckpointFolder
    name: str
    _parts: "count[int]" = field(default_factory=count)

    def next_part(self) -> "Checkpoint":
        """A place for each network within the fit, as of an ensemble: they come in one order."""
        return Checkpoint(self.folder, f"{self.name}.{next(self._parts)}")

    def load(self) -> State | None:
        return self.folder.load(self.name)

    def save(self, state: State) -> None:
        self.folder.save(self.name, state)
