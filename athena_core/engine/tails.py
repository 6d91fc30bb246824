"""The end of a conversation, kept in memory for segmentation."""

from dataclasses import replace
from typing import NamedTuple

from athena_core.lifecycle.utterances import Utterance
from athena_core.models.vectors import Vectors
from athena_core.records import Message

_BYTES_A_MEMBER = 1200


class Member(NamedTuple):
    """A message of a chain, ready for segmentation."""

    number: int
    message: Message
    vector: Vectors | None
    utterance: Utterance


class Tail:
    """A conversation's open chain, and enough before it to judge the next boundary."""

    def __init__(self) -> None:
        self.members: list[Member] = []
        self.newest = -1
        """The number of the last message that it has seen."""
        self.nbytes = 0

    def append(self, member: Member) -> None:
        self.members.append(member := _without_attachments(member))
        self.newest = member.number
        self.nbytes += _size(member)

    def keep_last(self, count: int) -> None:
        if (excess := len(self.members) - count) > 0:
            self.nbytes -= sum(map(_size, self.members[:excess]))
            del self.members[:excess]


def _without_attachments(member: Member) -> Member:
    """Keep a message's text and the ids of its calls, but no image, argument or metadata."""
    message = member.message
    plain: dict[str, object] = {"role": message.role, "content": message.text}
    if message.payload == plain and not message.metadata:
        return member
    if calls := message.payload.get("tool_calls"):
        plain["tool_calls"] = [{"id": call.get("id")} for call in calls]
    return member._replace(message=replace(message, payload=plain, metadata={}))


def _size(member: Member) -> int:
    vector = 0 if member.vector is None else member.vector.nbytes
    return _BYTES_A_MEMBER + 2 * len(member.message.text) + vector
