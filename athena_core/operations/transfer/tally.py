"""Counts what an import has added and skipped, and reports its progress."""

from collections import Counter
from collections.abc import Iterable

from athena_core.records import Loaded, Progress

FORGOTTEN = "messages that were forgotten here"
_CHECKING = 0.1  # The share of the progress bar for validating, which comes before storing.


class Tally:
    """The counts for `Loaded`. Reports validating and storing to `progress` as one run of bytes."""

    def __init__(self, size: int, progress: Progress | None) -> None:
        self.conversations = self.added = self.known = 0
        self.skipped: Counter[str] = Counter()
        self._size, self._progress, self._done = size, progress, -1

    def checked(self, count: int) -> None:
        """Note that this many of the file's bytes have been read."""
        self._tell(int(_CHECKING * min(count, self._size)))

    def stored(self, share: float) -> None:
        """Note that this share of the file's messages has been stored or skipped."""
        self._tell(self._size - int((1 - share) * (1 - _CHECKING) * self._size))

    def report(self, format: str, instructions: Iterable[str] = ()) -> Loaded:
        self.stored(1)
        skipped = dict((+self.skipped).most_common())
        return Loaded(
            format, self.conversations, self.added, self.known, skipped, tuple(instructions)
        )

    def _tell(self, done: int) -> None:
        if self._progress and done > self._done:
            self._done = done
            self._progress(done, self._size)
