"""A store's vector space: the embedder, held to its contract and to the store's record of it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from athena_core.circuit_breaker import CircuitBreaker
from athena_core.errors import EmbedderMismatchError, InputError, ModelError, UnavailableError
from athena_core.models.embedder import Embedder
from athena_core.models.vectors import UNRELATED, Vectors, quantise, unit, without
from athena_core.storage.database import Sql
from athena_core.storage.meta import get_meta, settle_meta

_BATCH = 1024
_SAME_MODEL = 0.99  # The least cosine between two runs of one model, as on different processors.


def embedder_name(embedder: Embedder | None) -> str:
    """Return the name of what must be an embedder."""
    name = getattr(embedder, "name", None)
    if not isinstance(name, str) or not name or not callable(getattr(embedder, "embed", None)):
        raise InputError(
            f"A {type(embedder).__name__} is no embedder: that needs a `name` and `embed(texts)`. "
            "Wrap a framework's model in LangChainEmbedder or LlamaIndexEmbedder."
        )
    return name


def checked(name: str, given: ArrayLike, count: int) -> Vectors:
    """Return what an embedder gave, which must be `count` vectors."""
    try:
        vectors = np.asarray(given, dtype=np.float32)
    except (TypeError, ValueError):
        vectors = np.empty(0, np.float32)
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise ModelError(f"The embedder {name!r} must give one vector of one size for each text.")
    if not np.isfinite(vectors).all():
        raise ModelError(f"The embedder {name!r} gave a vector that is not finite.")
    return vectors


class Embeddings:
    """Turns texts into the vectors that this store compares. With no embedder, it only reads."""

    def __init__(self, embedder: Embedder | None, sql: Sql) -> None:
        self._embedder = embedder
        self._sql = sql
        self._background: Vectors | None = None
        self._is_verified = False
        self.breaker = CircuitBreaker("the embedder")
        self.check(sql)

    @property
    def name(self) -> str:
        return embedder_name(self._embedder)

    def check(self, sql: Sql) -> None:
        """Refuse a store whose vectors are another embedder's."""
        if self._embedder is None:
            return
        given = embedder_name(self._embedder)
        if (stored := settle_meta(sql, "embedder", given.encode()).decode()) != given:
            raise EmbedderMismatchError(stored, given)

    def encode(self, groups: Sequence[Sequence[str]]) -> list[bytes]:
        """Return the codes of each group of passages."""
        texts = [text for group in groups for text in group]
        if not texts:
            return [b""] * len(groups)
        background = self._verified_background()
        codes = b"".join(
            quantise(without(background, self._embed(texts[start : start + _BATCH]))).tobytes()
            for start in range(0, len(texts), _BATCH)
        )
        edges = accumulate((len(group) * len(background) for group in groups), initial=0)
        return [codes[start:stop] for start, stop in pairwise(edges)]

    def question(self, text: str) -> Vectors | None:
        """Return a question's vector, or None while the embedder is down."""

        def embed() -> Vectors:
            background = self._verified_background()
            ask = getattr(self._embedder, "embed_query", None)
            vectors = self._checked([ask(text)], 1) if ask else self._embed([text])
            return unit(without(background, vectors[0]))

        return self.breaker.attempt(embed) if text.strip() else None

    def direction(self, codes: bytes | None) -> Vectors | None:
        """Return the one vector of a message: the mean direction of its passages."""
        if not codes:
            return None
        passages = np.frombuffer(codes, np.int8).reshape(-1, len(self._learn_background()))
        return unit(passages[0] if len(passages) == 1 else unit(passages).sum(axis=0))

    def _learn_background(self) -> Vectors:
        if self._background is None:
            stored = get_meta(self._sql, "background")
            if stored is None:
                found = self._measured_background().astype("<f4").tobytes()
                stored = settle_meta(self._sql, "background", found)
                self._is_verified = stored == found
            self._background = np.frombuffer(stored, "<f4")
        return self._background

    def _verified_background(self) -> Vectors:
        """Return it once the embedder is seen to give the same: two models may share a name."""
        background = self._learn_background()
        if not self._is_verified:
            if background.any() and self._measured_background() @ background < _SAME_MODEL:
                name = embedder_name(self._embedder)
                raise EmbedderMismatchError(name, name)
            self._is_verified = True
        return background

    def _measured_background(self) -> Vectors:
        return unit(self._embed(UNRELATED).mean(axis=0))

    def _embed(self, texts: Sequence[str]) -> Vectors:
        if self._embedder is None:
            raise UnavailableError("No embedder was given.")
        return self._checked(self._embedder.embed(list(texts)), len(texts))

    def _checked(self, given: ArrayLike, count: int) -> Vectors:
        name = embedder_name(self._embedder)
        vectors = checked(name, given, count)
        if self._background is not None and vectors.shape[1] != len(self._background):
            raise ModelError(
                f"The embedder {name!r} gave {vectors.shape[1]} dimensions, and this store holds "
                f"{len(self._background)}. Convert it with reembed(store, embedder)."
            )
        return unit(vectors)
