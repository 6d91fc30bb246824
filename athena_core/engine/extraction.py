"""The extractor, held to its contract. A turn goes on without it while it fails."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from athena_core.circuit_breaker import CircuitBreaker
from athena_core.errors import ModelError
from athena_core.extract.extractor import Extractor, NoExtractor
from athena_core.extract.summary import summarise
from athena_core.readings import Clause, Need, Summary
from athena_core.records import Message

R = TypeVar("R")
T = TypeVar("T")


class Extraction:
    """Calls one store's extractor."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self.is_on = not isinstance(extractor, NoExtractor)
        self.breaker = CircuitBreaker("the extractor")

    def beside(self, reading: Callable[[], R], other: Callable[[], T]) -> tuple[R, T]:
        """Run the extractor's work in a thread, beside other work such as embedding."""
        if not self.is_on:
            return reading(), other()
        with ThreadPoolExecutor(1, "athena-read") as pool:
            read, result = pool.submit(copy_context().run, reading), other()
            return read.result(), result

    def read(self, text: str, before: str) -> Sequence[Clause]:
        """Return a text's clauses, or raise."""
        clauses = list(self._extractor.read(text, before))
        if not all(isinstance(clause, Clause) for clause in clauses):
            raise ModelError("An extractor's `read` must give a list of `Clause`.")
        return clauses

    def try_to_read(self, text: str, before: str) -> Sequence[Clause] | None:
        """Return a text's clauses, or None while the extractor is down."""
        return self.breaker.attempt(lambda: self.read(text, before))

    def need(self, query: str, before: str) -> Need:
        """Say what a query needs, which is nothing in particular while the extractor is down."""
        return self.breaker.attempt(lambda: self._extractor.need(query, before)) or Need()

    def distil(self, messages: Sequence[Message], clauses: Sequence[Clause]) -> Summary:
        """Return a chain's summary: the extractor's or, while that is down, an extractive one."""
        summary = self.breaker.attempt(lambda: self._extractor.distil(messages, clauses))
        return summary or summarise(messages, clauses)
