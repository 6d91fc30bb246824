"""Names imported conversations, so that importing one again finds the stored copy.

A chat without a unique id is named by a hash of the messages that it had when first imported. Two
chats that only begin alike get different names. A chat that has grown is found by hashing each of
its prefixes.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from athena_core.engine.engine import Engine
from athena_core.ids import fingerprint, stable_id
from athena_core.operations.transfer.chats.collector import SpooledChat
from athena_core.storage.log import Log
from athena_core.storage.owners import Who


def stored_names(engine: Engine, who: Who, chats: Sequence[SpooledChat]) -> list[str]:
    """Return the name under which each conversation is, or will be, stored."""
    own = list(_own_names(chats))
    taken = set(own)
    with engine.reading(who) as (tables, _, _):
        for place, chat in enumerate(chats):
            if (
                chat.has_unique_id
                or not tables.owner.id
                or tables.log.marks([positional_id(own[place], 0)])
            ):
                continue
            if earlier := _continued(tables.log, chat, taken):
                own[place] = earlier
                taken.add(earlier)
    return own


def positional_id(name: str, position: int) -> str:
    """Return the id of a message in a chat that has no unique id."""
    return stable_id("msg", name, str(position))


def _own_names(chats: Sequence[SpooledChat]) -> Iterator[str]:
    copies: Counter[str] = Counter()
    for chat in chats:
        if chat.has_unique_id:
            yield chat.label
        else:
            name = _names_so_far(chat)[-1]
            copies[name] += 1
            yield name if copies[name] == 1 else f"{name}-{copies[name]}"


def _names_so_far(chat: SpooledChat) -> list[str]:
    """Return the name that a conversation would have had at each of its messages."""
    start = fingerprint(str(chat.began and chat.began.timestamp()))
    sums = accumulate(chat.hashes, lambda a, b: fingerprint(str(a), str(b)), initial=start)
    return [stable_id(chat.label, str(sum_)) for sum_ in sums][1:]


def _continued(log: Log, chat: SpooledChat, taken: set[str]) -> str | None:
    """Return the name of the longest stored conversation that is a prefix of this chat."""
    candidates = {positional_id(name, 0): name for name in _names_so_far(chat) if name not in taken}
    found = log.marks(candidates)
    for name in (name for id, name in reversed(candidates.items()) if id in found):
        hashes = {positional_id(name, position): one for position, one in enumerate(chat.hashes)}
        if all(mark.digest == hashes[id] for id, mark in log.marks(hashes).items()):
            return name
    return None
