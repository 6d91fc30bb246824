"""Which messages a storage cap gives up first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from athena_core.records import Message
from athena_core.text.traits import TRAITS, analyse

_ROW_TOKENS = 30  # What keeping any message is taken to cost, so that brevity alone cannot win.
_STANDING = 0.5  # The worth of a chain's promotion, and of its heat.
_NOVELTY = 0.25  # The worth of a word that no other message has.


class Stored(NamedTuple):
    """A message of a closed chain."""

    number: int
    message: Message
    tokens: int
    taught: bool
    """A fact, an instruction or an open item rests on it."""


class Topic(NamedTuple):
    """A closed chain."""

    heat: float
    promoted: bool
    messages: Sequence[Stored]


def least_first(topics: Sequence[Topic]) -> Iterator[list[Stored]]:
    """Yield what to delete, in order: the coldest unpromoted chains, then the rest by worth.

    Where people tell of their own lives, that one message outlasts its unpromoted chain.
    """
    read = {one.number: analyse(one.message.safe_text) for t in topics for one in t.messages}
    holders = Counter(term for terms, _ in read.values() for term in terms)
    spared: list[tuple[float, Stored]] = []
    for topic in sorted(topics, key=lambda topic: topic.heat):
        doomed = []
        for one in topic.messages:
            terms, counts = read[one.number]
            has = {trait for trait, count in zip(TRAITS, counts, strict=True) if count}
            is_own = one.message.role == "user" and not has.isdisjoint({"self", "we"})
            particulars = len(has & {"time", "past", "names", "number", "places"})
            if topic.promoted or one.taught or (is_own and particulars):
                worth = (
                    _STANDING * (topic.heat + topic.promoted) + one.taught + is_own + particulars
                )
                worth += sum(
                    _NOVELTY / holders[term] for term in terms if one.message.role == "user"
                )
                spared.append((worth / (one.tokens + _ROW_TOKENS), one))
            else:
                doomed.append(one)
        yield doomed
    for _, one in sorted(spared, key=lambda pair: pair[0]):
        yield [one]
