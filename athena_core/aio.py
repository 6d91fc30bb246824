"""Async methods over the one synchronous core."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


def in_thread(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """Return a coroutine method that runs `method` in a thread, off the event loop."""

    @wraps(method)
    async def call(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio  # Already loaded wherever this runs, and slow to load anywhere else.

        return await asyncio.to_thread(method, self, *args, **kwargs)

    return call
