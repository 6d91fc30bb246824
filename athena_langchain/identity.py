"""Whose memory a run uses."""

from collections.abc import Callable, Iterable
from typing import Any

from langchain_core.runnables import ensure_config

from athena_core import Athena, InputError
from athena_core.adapters import Scope, read_athena, scope_of

Name = str | Callable[[Any], str]
"""A name, or a function that finds it in the run's `Runtime`."""
Project = str | Callable[[Any], str | None] | None
Shared = Iterable[str] | Callable[[Any], Iterable[str]]


class Identity:
    """Names that are fixed, or found anew for each run."""

    def __init__(self, athena: Athena, **names: Any) -> None:
        self._athena = read_athena(athena)
        self._functions = {what: name for what, name in names.items() if callable(name)}
        fixed: dict[str, Any] = {w: name for w, name in names.items() if not callable(name)}
        if names["conversation"] is None:
            del fixed["conversation"]
        checked = scope_of(athena.memory(**{"user": "any", **fixed}))
        self._fixed = {what: name for what, name in checked.items() if what in fixed}

    def of(self, runtime: object, paused_by: Scope | None = None) -> Scope:
        """Return the names for one run. A resumed run keeps those that were found before."""
        names: dict[str, Any] = {"conversation": _thread(), **self._fixed}
        for what, function in self._functions.items():
            is_known = paused_by and what in paused_by
            names[what] = (
                dict(paused_by or {})[what] if is_known else _find(what, function, runtime)
            )
        return scope_of(self._athena.memory(**names))


def _thread() -> str:
    thread = ensure_config()["configurable"].get("thread_id")
    return "default" if thread is None else str(thread)


def _find(what: str, function: Callable[[Any], object], runtime: object) -> object:
    try:
        return function(runtime)
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(
            f"The {what} of this run is unknown: its function raised {type(error).__name__}. "
            "Give the run what that function reads, as in agent.invoke(..., context=...)."
        ) from error
