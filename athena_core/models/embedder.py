"""The seam for embedding models."""

from collections.abc import Sequence
from typing import Protocol

from numpy.typing import ArrayLike


class Embedder(Protocol):
    """Turns text into vectors. Implementations need not import Athena.

    One that embeds questions differently also has `embed_query(text)`, giving one vector.
    """

    @property
    def name(self) -> str:
        """Identifies the vector space: equal names mean comparable vectors."""
        ...

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        """Return one vector per text, in order, or raise; never a partial batch."""
        ...
