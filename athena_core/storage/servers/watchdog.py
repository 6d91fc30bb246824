"""Time-outs for clients that have none: a frozen server keeps its sockets open and says nothing."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")
_GIVE_UP = 30  # Seconds after which an overdue call no longer speaks for the server.


class Watchdog:
    """Makes calls in threads that can be left behind.

    While one is overdue no other is sent, and their time counts from its start. So a frozen server
    costs one wait and one thread, and is used again the moment that it answers.
    """

    def __init__(self) -> None:
        self._overdue: tuple[float, Future[Any]] | None = None

    def run(self, call: Callable[[], T], seconds: float) -> T:
        """Return the call's result, or raise its error or a `TimeoutError`."""
        if (overdue := self._overdue) and (silence := monotonic() - overdue[0]) < _GIVE_UP:
            if wait([overdue[1]], max(0, seconds - silence)).not_done:
                raise TimeoutError
            self._overdue = None
        began, outcome = monotonic(), Future[T]()
        threading.Thread(
            target=_settle, args=(outcome, call), name="athena-call", daemon=True
        ).start()
        if wait([outcome], seconds).not_done:
            self._overdue = began, outcome
        return outcome.result(0)


def _settle(outcome: Future[T], call: Callable[[], T]) -> None:
    try:
        outcome.set_result(call())
    except Exception as error:
        outcome.set_exception(error)
