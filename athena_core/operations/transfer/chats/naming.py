"""Names for conversations whose file gives them none that can be trusted.

Such a conversation is named after all that it held when it was first imported. So two that merely
begin alike stay apart, and one that has grown is known again by its beginning.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from athena_core.engine.engine import Engine
from athena_core.ids import fingerprint, stable_id
from athena_core.operations.transfer.chats.reading import Thread
from athena_core.storage.log import Log
from athena_core.storage.owners import Who


def names(engine: Engine, who: Who, threads: Sequence[Thread]) -> list[str]:
    """Return the name under which each conversation is, or will be, stored."""
    own = list(_own_names(threads))
    taken = set(own)
    with engine.reading(who) as session:
        for place, thread in enumerate(threads):
            if thread.is_named or not session.owner.id or session.log.marks([id_of(own[place], 0)]):
                continue
            if earlier := _continued(session.log, thread, taken):
                own[place] = earlier
                taken.add(earlier)
    return own


def id_of(name: str, position: int) -> str:
    """Return the id of a message in such a conversation."""
    return stable_id("msg", name, str(position))


def _own_names(threads: Sequence[Thread]) -> Iterator[str]:
    copies: Counter[str] = Counter()
    for thread in threads:
        if thread.is_named:
            yield thread.label
        else:
            name = _names_so_far(thread)[-1]
            copies[name] += 1
            yield name if copies[name] == 1 else f"{name}-{copies[name]}"


def _names_so_far(thread: Thread) -> list[str]:
    """Return the name that a conversation would have had at each of its messages."""
    start = fingerprint(str(thread.began and thread.began.timestamp()))
    sums = accumulate(thread.digests, lambda a, b: fingerprint(str(a), str(b)), initial=start)
    return [stable_id(thread.label, str(sum_)) for sum_ in sums][1:]


def _continued(log: Log, thread: Thread, taken: set[str]) -> str | None:
    """Return the longest stored conversation that this one goes on from."""
    candidates = {id_of(name, 0): name for name in _names_so_far(thread) if name not in taken}
    found = log.marks(candidates)
    for name in (name for id, name in reversed(candidates.items()) if id in found):
        digests = {id_of(name, position): one for position, one in enumerate(thread.digests)}
        if all(mark.digest == digests[id] for id, mark in log.marks(digests).items()):
            return name
    return None
