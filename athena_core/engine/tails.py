"""The end of a conversation, kept in memory for segmentation."""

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
        self.nbytes = 0

    def append(self, member: Member) -> None:
        self.members.append(member)
        self.nbytes += _size(member)

    def keep_last(self, count: int) -> None:
        if (excess := len(self.members) - count) > 0:
            self.nbytes -= sum(map(_size, self.members[:excess]))
            del self.members[:excess]


def _size(member: Member) -> int:
    vector = 0 if member.vector is None else member.vector.nbytes
    return _BYTES_A_MEMBER + 2 * len(member.message.text) + vector
