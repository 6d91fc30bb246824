"""A circuit breaker for models and servers."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from athena_core.errors import AthenaError, EmbedderMismatchError, ModelError, StoreError

T = TypeVar("T")
logger = logging.getLogger("athena")

_SLOW = 0.1  # Seconds. A quicker failure costs nothing to meet again.
_REST = 10  # Times the length of the failed call.


def describe(error: Exception) -> str:
    """Name a failure. Other libraries' messages may quote keys or users' text, so they stay out."""
    return str(error) if isinstance(error, AthenaError) else type(error).__name__


class CircuitBreaker:
    """Lets a turn go on without something that fails, and not wait for it to time out each time."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._resting_until = 0.0

    def attempt(self, call: Callable[[], T]) -> T | None:
        """Return the call's result, or None if it fails or has only just failed slowly."""
        began = time.monotonic()
        if began < self._resting_until:
            return None
        try:
            return call()
        except (EmbedderMismatchError, ModelError, StoreError):
            raise
        except Exception as error:
            logger.warning("Going on without %s: %s", self._what, describe(error))
            if (took := time.monotonic() - began) > _SLOW:
                self._resting_until = began + took + min(_REST * took, 60)
            return None

    def reset(self) -> None:
        """Note that it works again."""
        self._resting_until = 0.0
