"""Whose memory a run uses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.runnables import ensure_config

from athena_core import InputError
from athena_core.adapters import Scope, read_name

Name = str | Callable[[Any], str]
"""A name, or a function that finds it in the run's `Runtime`."""


@dataclass(frozen=True)
class Identity:
    """Names that are fixed, or found anew for each run."""

    user: Name
    conversation: Name | None
    agent: str | None
    tenant: Name

    def __post_init__(self) -> None:
        for what, name in vars(self).items():
            if not callable(name) and (name is not None or what in ("user", "tenant")):
                read_name(what, name)

    def of(self, runtime: object, paused_by: Scope | None = None) -> Scope:
        """Return the names for one run. A resumed run keeps those that were found before."""

        def find(what: Literal["user", "conversation", "tenant"], name: Name) -> str:
            return paused_by[what] if paused_by and callable(name) else _find(what, name, runtime)

        return Scope(
            user=find("user", self.user),
            conversation=find("conversation", self.conversation or _thread()),
            agent=self.agent,
            tenant=find("tenant", self.tenant),
        )


def _thread() -> str:
    thread = ensure_config()["configurable"].get("thread_id")
    return "default" if thread is None else str(thread)


def _find(what: str, name: Name, runtime: object) -> str:
    try:
        return read_name(what, name(runtime) if callable(name) else name)
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(
            f"The {what} of this run is unknown: its function raised {type(error).__name__}. "
            "Give the run what that function reads, as in agent.invoke(..., context=...)."
        ) from error
