"""Every error that Athena raises. Each names its cause and its cure."""

from collections.abc import Iterator
from contextlib import contextmanager


class AthenaError(Exception):
    """The root of Athena's errors."""


class InputError(AthenaError, ValueError):
    """An argument or a file was refused; nothing of it was stored."""


class StoreError(AthenaError):
    """The store could not be opened, read or written."""


class ModelError(AthenaError):
    """A model cannot be loaded, or breaks its contract. Trying again will not help."""


class UnavailableError(AthenaError):
    """A remote model or server failed. The work is kept and tried again."""


class MissingExtraError(AthenaError, ImportError):
    """A feature needs packages that are not installed."""


class EmbedderMismatchError(AthenaError):
    """The store holds vectors from a different embedder."""

    def __init__(self, stored: str, given: str) -> None:
        super().__init__(stored, given)  # Keeps the error picklable across workers.
        self.stored = stored
        self.given = given

    def __str__(self) -> str:
        if self.stored == self.given:
            return (
                f"This store was embedded with another model named {self.stored!r}, whose vectors "
                "differ. Open it with that model, or convert it with reembed(store, embedder)."
            )
        return (
            f"This store was embedded with {self.stored!r}, not {self.given!r}. "
            f"Open it with {self.stored!r}, or convert it with reembed(store, embedder)."
        )


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that gives the install line."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs Athena's {extra!r} extra ({error.name} is not installed). "
            f'In a checkout of athena-memory, run: pip install ".[{extra}]"'
        ) from error
