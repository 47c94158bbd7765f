"""Each text or picture is embedded once for a project, and then found by its content."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.config import layout
from bakeoff.config.errors import UserError
from bakeoff.serving.cells import Array
from bakeoff.serving.embedding import Backbone, Embedder

TABLE = "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)"


def backbone_folder() -> Path:
    return layout.project_root() / layout.BACKBONES


class CachedEmbedder:
    """An `Embed`. What it computes is on disk before it returns."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder, self.backbone = embedder, embedder.backbone
        self.name = layout.EMBEDDINGS / f"{embedder.identity}.db"
        self.path = layout.project_root() / self.name

    @classmethod
    def of(cls, backbone: Backbone, threads: int) -> "CachedEmbedder":
        return cls(Embedder(backbone, backbone_folder(), threads))

    def __call__(self, items: Sequence[str]) -> Array:
        known = dict(self._find(items))
        if new := [item for item in items if self._key(item) not in known]:
            known |= self.keep(new, self.embedder(new))
        content = b"".join(known[self._key(item)] for item in items)
        return np.frombuffer(content, "<f2").reshape(len(items), self.backbone.width)

    def lacking(self, items: Sequence[str]) -> list[str]:
        known = {key for key, _ in self._find(items)}
        return [item for item in items if self._key(item) not in known]

    def keep(self, items: Sequence[str], vectors: Array) -> dict[str, bytes]:
        pairs = zip(items, vectors.astype("<f2"), strict=True)
        new = {self._key(item): vector.tobytes() for item, vector in pairs}
        with self._opened() as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
        return new

    def excerpt(self, items: Sequence[str]) -> bytes:
        """The content of a cache that knows only these."""
        with closing(sqlite3.connect(":memory:")) as copy:
            copy.execute(TABLE)
            copy.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", self._find(items))
            copy.commit()
            return copy.serialize()

    def _key(self, item: Any) -> str:
        is_text = self.backbone.kind == "text"
        return hashlib.sha256(item.encode()).hexdigest()[:32] if is_text else str(item.key)

    def _find(self, items: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        with self._opened() as database:
            for keys in batched(map(self._key, items), 900, strict=False):
                marks = ",".join("?" * len(keys))
                query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
                yield from database.execute(query, keys).fetchall()

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database:
                database.execute(TABLE)
                yield database
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"{self.path}: {error}. It is only a cache: if it is damaged, delete it."
            ) from None
