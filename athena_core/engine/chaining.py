"""The life of a chain in the store: it grows, closes, is retrieved, and may be promoted."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from operator import attrgetter

import numpy as np

from athena_core.distill.digest import Digest
from athena_core.distill.offline import distil, worth_a_call
from athena_core.engine.mind import Line, Tail
from athena_core.engine.visit import Visit
from athena_core.ids import stable_id
from athena_core.knowledge.note import Note, Promotion
from athena_core.lifecycle.heat import earns_promotion
from athena_core.lifecycle.recurrence import CHATTER_BELOW, same_topic_from
from athena_core.lifecycle.segmentation import LOOKBACK, find_cut
from athena_core.models.vectors import Vectors, quantise, unit
from athena_core.storage.chains import ClosedChain, Retrieval
from athena_core.storage.conversations import Conversation
from athena_core.storage.log import Logged

LONGEST_CHAIN = 200  # Messages. A safety limit only.
TOOL_PATIENCE = timedelta(days=1)  # A call may wait for a person's approval.
_NUMBER = attrgetter("number")


def extend(visit: Visit, conversation: Conversation, arrivals: Sequence[Logged]) -> None:
    """Add messages to the conversation's open chain, closing chains as topics end."""
    tail, gap = visit.tail(conversation), visit.settings.idle_gap
    for logged in arrivals:
        message, opened = logged.message, open_lines(conversation, tail)
        if opened and message.role != "tool":
            paused = abs(message.at - opened[-1].message.at) > gap
            if paused or len(opened) >= LONGEST_CHAIN:
                _close_all(visit, conversation, tail)
        if conversation.opened is None:
            conversation.opened = logged.number
        conversation.newest = logged.number
        tail.append(visit.line(logged))
        _cut(visit, conversation, tail, final=False)
        tail.keep_last(max(LOOKBACK, len(open_lines(conversation, tail))))
    wait = max(gap, TOOL_PATIENCE) if _is_call_pending(tail) else gap
    conversation.due = (visit.now + wait).timestamp()
    visit.conversations.save(conversation)


def close(visit: Visit, conversation: Conversation) -> int:
    """Close what is open in a conversation; return the number of chains that this made."""
    closed = _close_all(visit, conversation, visit.tail(conversation))
    visit.conversations.save(conversation)
    return closed


def retrieve(visit: Visit, numbers: Collection[int], at: float) -> None:
    """Count one use of the chain of each message, and only one for a chain that has several."""
    visit.owner.seq += 1
    visit.retrievals.record([Retrieval(number, visit.owner.seq, at) for number in numbers])
    for chain in visit.closed.holding_any(numbers):
        keep(visit, chain._replace(strength=chain.strength + 1, used=max(chain.used, at)))


def keep(visit: Visit, chain: ClosedChain) -> None:
    """Store a chain, promoting it if it has now earned that."""
    if not chain.promoted and earns_promotion(
        chain.importance, chain.strength, visit.settings.promote_at
    ):
        chain = chain._replace(promoted=True)
        visit.notes.append([Promotion(source="", at=0.0, chain=chain.id)])
    visit.chains.save(chain)


def draft(visit: Visit, lines: Sequence[Line]) -> tuple[ClosedChain, Digest]:
    """Return the chain that these messages make, with the retrievals that they already had."""
    first, members = lines[0].message, tuple(line.number for line in lines)
    digest, id = distil([line.message for line in lines]), stable_id("chain", first.id)
    times = [line.message.at.timestamp() for line in lines]
    uses = {use.event: use.at for use in visit.retrievals.of(members)}
    chain = ClosedChain(
        id=id,
        conversation=first.conversation,
        topic=id,
        importance=digest.importance,
        strength=1 + len(uses),
        promoted=False,
        started=min(times),
        ended=max(times),
        used=max([*times, *uses.values()]),
        summary=digest.summary,
        members=members,
        codes=centre([line.vector for line in lines]),
    )
    return chain, digest


def ask_llm(visit: Visit, chain: ClosedChain, lines: Sequence[Line]) -> None:
    """Queue a chain for the LLM, if there is one and the chain is worth its cost."""
    if visit.serves("distill") and worth_a_call([line.message for line in lines], chain.importance):
        visit.enqueue("distill", chain.id)


def notes_of(chain: ClosedChain, digest: Digest) -> list[Note]:
    """Return the digest's notes, marked as the chain's."""
    return [replace(note, chain=chain.id) for note in digest.notes]


def centre(vectors: Sequence[Vectors | None]) -> bytes | None:
    """Return a chain's codes: the mean direction of its messages, which needs no model call."""
    known = [vector for vector in vectors if vector is not None]
    return quantise(np.sum(known, axis=0)).tobytes() if known else None


def open_lines(conversation: Conversation, tail: Tail) -> list[Line]:
    """Return the messages of the conversation's open chain."""
    opened = conversation.opened
    start = len(tail.lines) if opened is None else bisect_left(tail.lines, opened, key=_NUMBER)
    return tail.lines[start:]


def open_chains(visit: Visit) -> list[tuple[ClosedChain, Digest]]:
    """Return the open chains as they would be if they closed now."""
    runs = (open_lines(each, visit.tail(each)) for each in visit.conversations.open())
    return [draft(visit, lines) for lines in runs if lines]


def _cut(visit: Visit, conversation: Conversation, tail: Tail, *, final: bool) -> bool:
    """Close the first part of the open chain if the topic has changed since."""
    recent, opened = tail.lines[-LOOKBACK:], open_lines(conversation, tail)
    start = len(recent) - len(opened)
    cut = find_cut([line.utterance for line in recent], start, final=final) if opened else None
    if cut is not None:
        _seal(visit, opened[: cut - start])
        conversation.opened = recent[cut].number
    return cut is not None


def _close_all(visit: Visit, conversation: Conversation, tail: Tail) -> int:
    closed = 0
    while _cut(visit, conversation, tail, final=True):
        closed += 1
    if rest := open_lines(conversation, tail):
        _seal(visit, rest)
    conversation.opened = conversation.due = None
    return closed + bool(rest)


def _seal(visit: Visit, lines: Sequence[Line]) -> None:
    chain, digest = draft(visit, lines)
    if earlier := _earlier_on_topic(visit, chain):
        chain = chain._replace(topic=earlier.id)
        retrieve(visit, earlier.members[:1], chain.ended)
    visit.notes.append(notes_of(chain, digest))
    keep(visit, chain)
    ask_llm(visit, chain, lines)


def _earlier_on_topic(visit: Visit, chain: ClosedChain) -> ClosedChain | None:
    """Return the chain whose topic this one takes up again: the first of a series, if it can."""
    if not chain.codes or chain.importance < CHATTER_BELOW:
        return None
    closed, vector = visit.closed, _direction(chain.codes)
    bar = same_topic_from(closed.usual_cosine(vector))
    for other, cosine in closed.nearest(vector, 2):
        if cosine >= bar and not _runs_into(visit, other, chain):
            first = closed.get(other.topic)
            is_near = first and first.codes and _direction(first.codes) @ vector >= bar
            return first if is_near else other
    return None


def _runs_into(visit: Visit, earlier: ClosedChain, chain: ClosedChain) -> bool:
    """Tell whether the topic never stopped, as when a long chain was cut in two."""
    pause = abs(chain.started - earlier.ended)
    if (
        earlier.conversation != chain.conversation
        or pause > visit.settings.idle_gap.total_seconds()
    ):
        return False
    before = next(visit.log.backwards(chain.conversation, chain.members[0]), None)
    return before is not None and before.number == earlier.members[-1]


def _is_call_pending(tail: Tail) -> bool:
    for results, line in enumerate(reversed(tail.lines)):
        if line.message.role != "tool":
            return len(line.message.payload.get("tool_calls") or ()) > results
    return False


def _direction(codes: bytes) -> Vectors:
    return unit(np.frombuffer(codes, np.int8))
