"""The embedders that benchmarks use, and a disk cache for their vectors."""

import hashlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from athena_core.models.embedder import Embedder
from athena_core.models.onnx import OnnxEmbedder
from athena_core.models.vectors import Vectors


class E5Embedder:
    """intfloat/e5-small-v2, whose cosines are all high. Needs sentence-transformers."""

    name = "intfloat/e5-small-v2"

    def __init__(self) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(self.name)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.asarray(self._model.encode([f"passage: {text}" for text in texts]))

    def embed_query(self, text: str) -> Vectors:
        return np.asarray(self._model.encode(f"query: {text}"))


class CachedEmbedder:
    """Wraps an embedder, and caches its vectors in a SQLite file in `folder`."""

    def __init__(self, inner: Embedder, folder: Path) -> None:
        self.name, self._inner = inner.name, inner
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / f"{inner.name.replace('/', '-')}.db")
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS v (k BLOB PRIMARY KEY, v BLOB)")

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if self._kept(text) is None]:
            vectors = np.asarray(self._inner.embed(new), np.float32)
            rows = zip(map(_key, new), map(np.ndarray.tobytes, vectors), strict=True)
            with self._db:
                self._db.executemany("INSERT OR IGNORE INTO v VALUES (?, ?)", rows)
        return np.array([self._kept(text) for text in texts])

    def embed_query(self, text: str) -> Vectors:
        own = getattr(self._inner, "embed_query", None)
        return np.asarray(own(text) if own else self.embed([text])[0])

    def _kept(self, text: str) -> Vectors | None:
        row = self._db.execute("SELECT v FROM v WHERE k = ?", (_key(text),)).fetchone()
        return np.frombuffer(row[0], np.float32) if row else None


EMBEDDERS = {"default": OnnxEmbedder, "e5": E5Embedder}


def _key(text: str) -> bytes:
    return hashlib.md5(text.encode("utf-8", "replace"), usedforsecurity=False).digest()
