"""What the reader of each format gives."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from athena_core import validation

BRANCH = "messages on a branch that was left"
NO_TEXT = "messages with no text"
REASONING = "steps of reasoning"
TOOLS = "steps of the product's own tools"
FILES = "images and files"

_MILLISECONDS_FROM = 1e11  # As seconds, this is the year 5138.


@dataclass
class Chat:
    """One conversation, or a piece of one."""

    format: str
    id: str = ""
    """Its id in the file, if it has one."""
    is_id_unique: bool = False
    """Its id and those of its messages mean the same in every file."""
    title: object = None
    began: object = None
    messages: list[dict[str, Any]] = field(default_factory=list)
    """As `add` takes them, with times as the file has them."""
    instructions: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


def moment(time: object) -> datetime | None:
    """Read ISO text, or seconds or milliseconds since the epoch. Zero and "" mean no time."""
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if not (seconds := float(time or 0)):  # type: ignore[arg-type]
            return None
        if seconds >= 1e8:  # Fewer digits may be a date, such as 20240301.
            scale = 1000 if seconds >= _MILLISECONDS_FROM else 1
            return datetime.fromtimestamp(seconds / scale, UTC)
    return validation.read_time("a date", time.strip() if isinstance(time, str) else time)


def branch(parents: dict[str, Any], leaf: Any) -> list[str]:
    """Return the path from a tree's root to a leaf."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))
