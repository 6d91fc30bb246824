"""The seam between Athena and whatever reads its users' messages."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from athena_core.extract.summary import summarise
from athena_core.readings import Clause, Need, Summary
from athena_core.records import Message


@runtime_checkable
class Extractor(Protocol):
    """Reads text. It is called from many threads, and is given no secrets."""

    def read(self, text: str, before: str) -> Sequence[Clause]:
        """Return what lasts in a user's message, given the turn before it, which may be empty.

        No lock is held. If this raises, the message is stored and read later.
        """
        ...

    def need(self, query: str, before: str) -> Need:
        """Say what a query needs. If this raises, recall only matches."""
        ...

    def distil(self, messages: Sequence[Message], clauses: Sequence[Clause]) -> Summary:
        """Sum up a closed chain, given what `read` found in it. Be quick: its user is locked."""
        ...


class NoExtractor:
    """Learns nothing. It is what `Athena(extractor=False)` uses."""

    def read(self, text: str, before: str) -> Sequence[Clause]:
        return ()

    def need(self, query: str, before: str) -> Need:
        return Need()

    def distil(self, messages: Sequence[Message], clauses: Sequence[Clause]) -> Summary:
        return summarise(messages, clauses)
