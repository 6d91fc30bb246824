"""What segmentation saw in a conversation, read back to be drawn."""

from itertools import islice, pairwise
from typing import Literal, NamedTuple

from athena_core.engine.cache import Member
from athena_core.engine.session import UserSession
from athena_core.lifecycle.segmentation import similarities
from athena_core.records import Message
from athena_core.validation import SYSTEM_ROLES

Cut = Literal["topic", "pause"]


class Gap(NamedTuple):
    """The place between two messages, and whether a chain ends there."""

    before: Message
    after: Message
    similarity: float
    """NaN if only chatter or tool traffic lies on one side."""
    cut: Cut | None


def gaps_in(session: UserSession, conversation: str, most: int) -> list[Gap]:
    """Return a conversation's last gaps, oldest first."""
    newest = (x for x in session.log.backwards(conversation) if x.message.role not in SYSTEM_ROLES)
    lines = [session.line(logged) for logged in islice(newest, most + 1)][::-1]
    values = similarities([line.utterance for line in lines]) if len(lines) > 1 else []
    return [
        Gap(before.message, after.message, value, _cut(session, before, after))
        for (before, after), value in zip(pairwise(lines), values, strict=True)
    ]


def _cut(session: UserSession, before: Member, after: Member) -> Cut | None:
    if session.closed.holding(before.number) is session.closed.holding(after.number):
        return None
    has_paused = abs(after.message.at - before.message.at) > session.settings.idle_gap
    return "pause" if has_paused else "topic"
