"""Finds what is new in a history that a client sends again and again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from athena_core.ids import stable_id
from athena_core.operations.forget import forgotten_among
from athena_core.records import Message
from athena_core.storage.codec import hash_of
from athena_core.storage.log import Log, Mark
from athena_core.text.blanking import BLANK
from athena_core.validation import SYSTEM_ROLES

_RUN = 8  # Messages compared to choose between two places where a history could start.


def unstored(log: Log, conversation: str, history: Sequence[Message]) -> list[Message]:
    """Return the part of a history that the log lacks. A stored id keeps its first version."""
    # A system prompt is resent at the head however the rest is trimmed, so its text is its id.
    messages = [
        replace(m, id=stable_id("system", conversation, m.text)) if m.role in SYSTEM_ROLES else m
        for m in history
    ]
    messages = list({message.id: message for message in messages}.values())
    marks = log.marks([message.id for message in messages])
    spoken = [message for message in messages if message.role not in SYSTEM_ROLES]
    stored = tail_for(log, conversation, len(spoken))
    originals = _original_hashes(log, stored, spoken)
    hashes = [marks[m.id].digest if m.id in marks else hash_of(m) for m in spoken]
    hashes = [originals.get(digest, digest) for digest in hashes]
    tail = [mark.digest for mark in stored]
    is_old = _align(tail, hashes)

    # A forgotten message may be said anew, but does not come back as part of the past.
    gone = forgotten_among(log, [m for m, old in zip(spoken, is_old, strict=True) if not old])
    asked = max((i for i, message in enumerate(spoken) if message.role == "user"), default=0)
    is_replayed = not any(is_old) and len(spoken) > asked + 1 and gone.issuperset(hashes[asked:])
    past = len(spoken) if is_replayed else asked
    old = {m.id for i, m in enumerate(spoken) if is_old[i] or (i < past and hashes[i] in gone)}
    return [message for message in messages if message.id not in old and message.id not in marks]


def tail_for(log: Log, conversation: str, length: int) -> list[Mark]:
    """Return as much of a conversation as a history of this length may reach back into."""
    return log.last_marks(conversation, 2 * length + 32)


def _original_hashes(log: Log, stored: Sequence[Mark], given: Sequence[Message]) -> dict[int, int]:
    """Return the stored hash of each message that `forget` blanked, by the hash of what is left."""
    if not any(BLANK in message.text for message in given):
        return {}
    digests = {mark.number: mark.digest for mark in stored}
    return {hash_of(message): digests[n] for n, message, _ in log.numbered(digests).values()}


def _align(stored: Sequence[int], given: Sequence[int]) -> list[bool]:
    """Tell for each given hash whether it is one of the stored ones."""
    overlap = _overlap(stored, given)
    if overlap > 1 or (overlap == 1 and len(given) <= 3):
        return [position < overlap for position in range(len(given))]
    # The history was edited, summarised or regenerated: each stored message accounts for one.
    start = _start(stored, given)
    unused, is_old = Counter(stored[start:]), []
    for digest in given:
        is_old.append(unused[digest] > 0)
        unused[digest] -= 1
    is_history = sum(is_old) > 1 or (start == 0 and len(given) > 1)
    return is_old if is_history else [False] * len(given)


def _overlap(stored: Sequence[int], given: Sequence[int]) -> int:
    """Return the length of the longest start of `given` that ends `stored`, in linear time."""
    joined = [*given, None, *stored]
    borders = [0] * len(joined)
    for position in range(1, len(joined)):
        length = borders[position - 1]
        while length and joined[position] != joined[length]:
            length = borders[length - 1]
        borders[position] = length + (joined[position] == joined[length])
    return borders[-1]


def _start(stored: Sequence[int], given: Sequence[int]) -> int:
    """Return where the first given message that is known at all most likely stands."""
    known = set(stored)
    first = next((position for position, digest in enumerate(given) if digest in known), None)
    if first is None:
        return len(stored)

    def likelihood(place: int) -> tuple[int, int]:
        pairs = zip(stored[place : place + _RUN], given[first : first + _RUN], strict=False)
        return sum(a == b for a, b in pairs), place

    return max((p for p, digest in enumerate(stored) if digest == given[first]), key=likelihood)
