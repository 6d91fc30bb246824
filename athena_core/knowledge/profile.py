"""The facts that a profile is chosen from, as columns that a request is scored against at once."""

from array import array
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from athena_core.knowledge.runs import Run
from athena_core.models.vectors import READER_DIMENSIONS, Vectors, topic_and_use
from athena_core.notes import Statement
from athena_core.text.terms import terms

_UNKNOWN_BEARS = 0.3


class ProfileTable:
    """A row for each statement of a fact, current or not."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self._facet_names: dict[str, int] = {}
        self.speaker_terms: set[str] = set()
        self._uses = array("f")
        self._harms = array("f")
        self._facets = array("q")
        self._numbers = array("q")
        self._promoted = array("b")
        self._doubted = array("b")
        self._private = array("b")
        self._rows: dict[str, list[int]] = {}

    def add(self, statement: Statement, run: Run, *, is_promoted: bool) -> None:
        clause = statement.clause
        self._rows.setdefault(statement.source, []).append(len(self.runs))
        self._promoted.append(is_promoted)
        # What is in another language is unsure too, but has no value marked in it.
        self._doubted.append(clause.kind == "unsure" and bool(clause.value))
        self._private.append(run.is_private)
        self.runs.append(run)
        self.speaker_terms.update(terms(statement.speaker))
        self._uses.frombytes(topic_and_use(clause.vector)[1].tobytes())
        self._harms.append(clause.harm)
        self._facets.append(self._facet_names.setdefault(clause.facet, len(self._facet_names)))
        self._numbers.append(max(statement.number, 0))

    def promote(self, source: str) -> None:
        for row in self._rows.get(source, ()):
            self._promoted[row] = True

    def bearings(self, chances: Mapping[str, float]) -> Vectors:
        """Return the chance that each row's facet bears on a request, given that of each facet."""
        by_facet = [chances.get(facet, _UNKNOWN_BEARS) for facet in self._facet_names]
        return np.array(by_facet, np.float32)[np.array(self._facets, np.int64)]

    @property
    def uses(self) -> Vectors:
        """A view of the rows' vectors. The table cannot grow while it is held."""
        return np.frombuffer(self._uses, np.float32).reshape(-1, READER_DIMENSIONS)

    @property
    def harms(self) -> Vectors:
        return np.array(self._harms, np.float32)

    @property
    def promoted(self) -> NDArray[np.bool_]:
        return np.array(self._promoted, bool)

    @property
    def doubted(self) -> NDArray[np.bool_]:
        """Which rows were read, and are probably no facts."""
        return np.array(self._doubted, bool)

    @property
    def private(self) -> NDArray[np.bool_]:
        """Which rows were private when they were said."""
        return np.array(self._private, bool)

    @property
    def numbers(self) -> NDArray[np.int64]:
        """The number of each row's message."""
        return np.array(self._numbers, np.int64)
