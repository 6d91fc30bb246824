"""Tells a subagent's run, whose input another agent wrote, from a run that a user began."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langgraph.config import get_config

_IN_TOOL = ContextVar("athena_in_tool", default=False)


@contextmanager
def calling_tool() -> Iterator[None]:
    """Mark every run that starts inside the block as delegated."""
    token = _IN_TOOL.set(True)
    try:
        yield
    finally:
        _IN_TOOL.reset(token)


def is_delegated() -> bool:
    """Tell whether the current run was started by an agent's tool."""
    # The first namespace is that of the node, and the second that of the outermost caller.
    metadata = get_config().get("metadata", {})
    path = "|".join(metadata.get(key) or "" for key in ("langgraph_checkpoint_ns", "checkpoint_ns"))
    return _IN_TOOL.get() or any(part.startswith("tools:") for part in path.split("|"))
