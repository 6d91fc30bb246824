"""Small rows of one user that a process keeps between calls, to save round trips."""

from collections import defaultdict

_BYTES_A_ROW = 200


class KnownRows:
    """It holds only for as long as no other process writes."""

    def __init__(self, messages: int) -> None:
        self.conversations: dict[str, tuple[int, int | None, float | None]] = {}
        self.ids: dict[int, str] = {}
        self.retrievals: defaultdict[int, set[tuple[int, float]]] = defaultdict(set)
        """The events and times of a message's uses, by its number."""
        self.retrievals_read: set[int] = set()
        self.first_new = messages
        """Later messages were added here, so that all their uses are known."""

    @property
    def nbytes(self) -> int:
        rows = len(self.conversations) + len(self.ids) + len(self.retrievals)
        return _BYTES_A_ROW * (rows + len(self.retrievals_read))
