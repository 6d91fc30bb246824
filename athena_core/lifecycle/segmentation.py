"""Where one topic ends and the next begins."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from athena_core.models.vectors import Vectors
from athena_core.records import Message

LOOKBACK = 24


@dataclass(frozen=True, slots=True)
class Utterance:
    """What segmentation needs of one message."""

    role: str
    vector: Vectors | None


def utterance(message: Message, vector: Vectors | None) -> Utterance:
    """Read a message once."""
    return Utterance(message.role, vector if len(message.safe_text) > 12 else None)


def similarities(utterances: Sequence[Utterance]) -> list[float]:
    """Return the cosine across each gap."""
    return [
        1.0 if a.vector is None or b.vector is None else float(a.vector @ b.vector)
        for a, b in pairwise(utterances)
    ]


def find_cut(recent: Sequence[Utterance], opened: int, *, final: bool) -> int | None:
    """Return the index of the message that starts a new chain, if there is one."""
    last = len(recent) - 1
    if last - max(opened, 0) >= 2 and recent[last].role == "user":
        return last if similarities(recent[-2:])[0] < 0.08 else None
    return None
