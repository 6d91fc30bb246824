"""What segmentation saw in a conversation, read back to be drawn."""

from itertools import islice, pairwise
from typing import Literal, NamedTuple

from athena_core.engine.mind import Line
from athena_core.engine.visit import Visit
from athena_core.intake import SYSTEM_ROLES
from athena_core.lifecycle.segmentation import similarities
from athena_core.records import Message

Cut = Literal["topic", "pause"]


class Gap(NamedTuple):
    """The place between two messages, and whether a chain ends there."""

    before: Message
    after: Message
    similarity: float
    """NaN if only chatter or tool traffic lies on one side."""
    cut: Cut | None


def gaps(visit: Visit, conversation: str, most: int) -> list[Gap]:
    """Return a conversation's last gaps, oldest first."""
    newest = (x for x in visit.log.backwards(conversation) if x.message.role not in SYSTEM_ROLES)
    lines = [visit.line(logged) for logged in islice(newest, most + 1)][::-1]
    values = similarities([line.utterance for line in lines]) if len(lines) > 1 else []
    return [
        Gap(before.message, after.message, value, _cut(visit, before, after))
        for (before, after), value in zip(pairwise(lines), values, strict=True)
    ]


def _cut(visit: Visit, before: Line, after: Line) -> Cut | None:
    if visit.closed.holding(before.number) is visit.closed.holding(after.number):
        return None
    has_paused = abs(after.message.at - before.message.at) > visit.settings.idle_gap
    return "pause" if has_paused else "topic"
