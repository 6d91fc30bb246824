"""What a process remembers between the requests of a conversation. Losing it breaks nothing."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")
_MOST = 1024  # Values for each store.


class Recent(Generic[T]):
    """The most recently used values of each open store, freed with the store."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._stores: WeakKeyDictionary[object, OrderedDict[Hashable, T]] = WeakKeyDictionary()

    def get(self, store: object, *key: Hashable) -> T:
        """Return the value under the key, which is made if there is none."""
        values = self._stores.setdefault(store, OrderedDict())
        values[key] = value = values.pop(key, None) or self._make()
        if len(values) > _MOST:
            values.popitem(last=False)
        return value
