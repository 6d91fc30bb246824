"""Async methods over the one synchronous core. They wait in threads of their own."""

import threading
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    import asyncio

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

# For each method, so that calls which wait for a lock cannot take the threads of those that do not.
MOST_THREADS = 32
MOST_THREADS_A_USER = 4

_limits: "WeakValueDictionary[Hashable, asyncio.Semaphore]" = WeakValueDictionary()


def in_thread(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """Return a coroutine method that runs `method` in a thread, and not in the loop's executor."""

    @wraps(method)
    async def call(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio  # Already loaded wherever this runs, and slow to load anywhere else.

        key = asyncio.get_running_loop(), method
        user = getattr(self, "tenant", None), getattr(self, "user", id(self))
        async with (
            _limits.setdefault((*key, user), asyncio.Semaphore(MOST_THREADS_A_USER)),
            _limits.setdefault(key, asyncio.Semaphore(MOST_THREADS)),
        ):
            work, outcome = partial(copy_context().run, method, self, *args, **kwargs), Future[T]()
            threading.Thread(target=_run, args=(work, outcome), name="athena-async").start()
            return await asyncio.wrap_future(outcome)

    return call


def _run(work: Callable[[], T], outcome: Future[T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
