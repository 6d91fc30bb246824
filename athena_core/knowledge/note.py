"""The unit of learning.

Notes are only ever appended, or deleted with the message that they rest on. What holds now is
folded from them by the time of their messages, so it does not depend on the order of arrival.
"""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    """One thing read from one message.

    A subclass is stored as JSON under its class name, so its name and fields are part of the store
    format, and its fields are strings, numbers, booleans or None.
    """

    kinds: ClassVar[dict[str, type["Note"]]] = {}

    source: str
    """The id of its message; empty if it rests on none."""
    at: float
    """When it was said, in seconds since the epoch."""
    chain: str = ""
    """The id of the chain that it was distilled from; empty if it took effect at once."""

    def __init_subclass__(cls) -> None:
        Note.kinds[cls.__name__] = cls


@dataclass(frozen=True, slots=True, kw_only=True)
class Promotion(Note):
    """Its chain entered the long-term graph."""
