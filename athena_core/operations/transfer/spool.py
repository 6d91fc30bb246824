"""A load reads its whole file before it stores any of it. Meanwhile the messages wait here."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Generic, TypeVar

from athena_core.errors import StoreError

T = TypeVar("T")

_BATCH_VALUES = 500
_BATCH_BYTES = 4 * 2**20


class Spool(Generic[T]):
    """Values that wait on the disk, in a private file with no name, instead of in memory."""

    def __init__(self) -> None:
        self._end = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def put(self, value: T) -> int:
        """Keep a value and return its place."""
        place = self._end
        try:
            self._file.seek(place)
            pickle.dump(value, self._file)
            self._file.flush()
        except OSError as error:
            raise StoreError(
                f"Cannot write in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space there, or set TMPDIR to another folder."
            ) from error
        self._end = self._file.tell()
        return place

    def batches(self, places: Iterable[int]) -> Iterator[list[T]]:
        """Yield the values at some places, as many at a time as are cheap to hold."""
        batch: list[T] = []
        size = 0
        for place in places:
            self._file.seek(place)
            batch.append(pickle.load(self._file))
            size += self._file.tell() - place
            if len(batch) == _BATCH_VALUES or size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def close(self) -> None:
        with suppress(OSError):  # What a full disk did not take is no longer needed.
            self._file.close()
