"""Finds messages by time and metadata, for a filtered search."""

import json
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BYTES_A_LABEL = 120


class Catalog:
    """One user's indexed messages, by when they were said and how they were labelled."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._numbers = array("q")
        self._times = array("d")
        self._labelled: defaultdict[tuple[str, Any], list[int]] = defaultdict(list)

    def extend(self, rows: Iterable[tuple[int, datetime, Mapping[str, Any]]]) -> None:
        """Add messages."""
        for number, at, metadata in rows:
            self._numbers.append(number)
            self._times.append(at.timestamp())
            for key, value in metadata.items():
                self._labelled[_label(key, value)].append(number)
            self.nbytes += 16 + _BYTES_A_LABEL * len(metadata)

    def remove(self, numbers: Collection[int]) -> None:
        """Take messages out."""
        kept = ~np.isin(self._numbers, list(numbers))
        self._numbers = array("q", np.array(self._numbers, np.int64)[kept].tobytes())
        self._times = array("d", np.array(self._times)[kept].tobytes())
        for label, labelled in list(self._labelled.items()):
            labelled[:] = [number for number in labelled if number not in numbers]
            if not labelled:
                del self._labelled[label]

    def matching(
        self, since: datetime | None, until: datetime | None, where: Mapping[str, Any]
    ) -> NDArray[np.int64]:
        """Return the numbers of the messages that pass every filter. Both ends are included."""
        times = np.array(self._times)
        start = since.timestamp() if since else -np.inf
        end = until.timestamp() if until else np.inf
        numbers = np.array(self._numbers, np.int64)[(start <= times) & (times <= end)]
        for key, value in where.items():
            numbers = numbers[np.isin(numbers, self._labelled.get(_label(key, value), ()))]
        return numbers


def _label(key: str, value: Any) -> tuple[str, Any]:
    is_scalar = not isinstance(value, list | dict | bool)
    return key, value if is_scalar else (json.dumps(value, sort_keys=True),)
