"""What a ranking is asked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from athena_core.models.vectors import Vectors


@dataclass(frozen=True, slots=True)
class Question:
    """A question, when it was asked, and what the model that will answer it sees anyway."""

    text: str
    vector: Vectors | None
    """Of unit length, without the embedder's background; None while the embedder is down."""
    now: datetime
    before: Sequence[int] = ()
    """The numbers of the conversation's last few messages, oldest first, for a follow-up."""
    seen_numbers: Collection[int] = ()
    seen_texts: Collection[str] = ()
    """Seen messages, by number or by safe text, are never returned and set no bar for others."""
