"""A temporary file for the messages of an import, which validates all before it stores any."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

from athena_core.errors import StoreError

T = TypeVar("T")

_BATCH_VALUES = 500
_BATCH_BYTES = 4 * 2**20


@contextmanager
def explained_temp_errors() -> Iterator[None]:
    """Turn a failure to write a temporary file into an error that says how to make room."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write in {tempfile.gettempdir()}: {error.strerror}. "
            "Free some space there, or set TMPDIR to another folder."
        ) from error


class Spool(Generic[T]):
    """Keeps values in a private temporary file instead of in memory."""

    def __init__(self) -> None:
        self._end = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def put(self, value: T) -> int:
        """Write a value, and return its offset in the file."""
        offset = self._end
        with explained_temp_errors():
            self._file.seek(offset)
            pickle.dump(value, self._file)
            self._file.flush()
        self._end = self._file.tell()
        return offset

    def batches(self, offsets: Iterable[int]) -> Iterator[list[T]]:
        """Yield the values at these offsets, in batches of limited count and size."""
        batch: list[T] = []
        size = 0
        for offset in offsets:
            self._file.seek(offset)
            batch.append(pickle.load(self._file))
            size += self._file.tell() - offset
            if len(batch) == _BATCH_VALUES or size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def close(self) -> None:
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self._file.close()
