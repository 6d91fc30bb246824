"""The life of a chain in the store: it grows, closes, is retrieved, and may be promoted."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta
from operator import attrgetter

import numpy as np

from athena_core.engine.cache import Member, Tail
from athena_core.engine.session import UserSession
from athena_core.extract.digest import Distillate
from athena_core.extract.offline import distil, worth_a_call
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


def extend(session: UserSession, conversation: Conversation, arrivals: Sequence[Logged]) -> None:
    """Add messages to the conversation's open chain, closing chains as topics end."""
    tail, gap = session.tail(conversation), session.settings.idle_gap
    for logged in arrivals:
        message, opened = logged.message, open_lines(conversation, tail)
        if opened and message.role != "tool":
            paused = abs(message.at - opened[-1].message.at) > gap
            if paused or len(opened) >= LONGEST_CHAIN:
                _close_all(session, conversation, tail)
        if conversation.opened is None:
            conversation.opened = logged.number
        conversation.newest = logged.number
        tail.append(session.line(logged))
        _cut(session, conversation, tail, final=False)
        tail.keep_last(max(LOOKBACK, len(open_lines(conversation, tail))))
    wait = max(gap, TOOL_PATIENCE) if _is_call_pending(tail) else gap
    conversation.due = (session.now + wait).timestamp()
    session.conversations.save(conversation)


def close(session: UserSession, conversation: Conversation) -> int:
    """Close what is open in a conversation; return the number of chains that this made."""
    closed = _close_all(session, conversation, session.tail(conversation))
    session.conversations.save(conversation)
    return closed


def retrieve(session: UserSession, numbers: Collection[int], at: float) -> None:
    """Count one use of the chain of each message, and only one for a chain that has several."""
    session.owner.seq += 1
    session.retrievals.record([Retrieval(number, session.owner.seq, at) for number in numbers])
    for chain in session.closed.holding_any(numbers):
        keep(session, chain._replace(strength=chain.strength + 1, used=max(chain.used, at)))


def keep(session: UserSession, chain: ClosedChain) -> None:
    """Store a chain, promoting it if it has now earned that."""
    if not chain.promoted and earns_promotion(
        chain.importance, chain.strength, session.settings.promote_at
    ):
        chain = chain._replace(promoted=True)
        session.notes.append([Promotion(source="", at=0.0, chain=chain.id)])
    session.chains.save(chain)


def draft(session: UserSession, lines: Sequence[Member]) -> tuple[ClosedChain, Distillate]:
    """Return the chain that these messages make, with the retrievals that they already had."""
    first, members = lines[0].message, tuple(line.number for line in lines)
    digest, id = distil([line.message for line in lines]), stable_id("chain", first.id)
    times = [line.message.at.timestamp() for line in lines]
    uses = {use.event: use.at for use in session.retrievals.of(members)}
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


def ask_llm(session: UserSession, chain: ClosedChain, lines: Sequence[Member]) -> None:
    """Queue a chain for the LLM, if there is one and the chain is worth its cost."""
    if session.serves("distill") and worth_a_call(
        [line.message for line in lines], chain.importance
    ):
        session.enqueue("distill", chain.id)


def notes_of(chain: ClosedChain, digest: Distillate) -> list[Note]:
    """Return the digest's notes, marked as the chain's."""
    return [replace(note, chain=chain.id) for note in digest.notes]


def centre(vectors: Sequence[Vectors | None]) -> bytes | None:
    """Return a chain's codes: the mean direction of its messages, which needs no model call."""
    known = [vector for vector in vectors if vector is not None]
    return quantise(np.sum(known, axis=0)).tobytes() if known else None


def open_lines(conversation: Conversation, tail: Tail) -> list[Member]:
    """Return the messages of the conversation's open chain."""
    opened = conversation.opened
    start = len(tail.lines) if opened is None else bisect_left(tail.lines, opened, key=_NUMBER)
    return tail.lines[start:]


def open_chains(session: UserSession) -> list[tuple[ClosedChain, Distillate]]:
    """Return the open chains as they would be if they closed now."""
    runs = (open_lines(each, session.tail(each)) for each in session.conversations.open())
    return [draft(session, lines) for lines in runs if lines]


def _cut(session: UserSession, conversation: Conversation, tail: Tail, *, final: bool) -> bool:
    """Close the first part of the open chain if the topic has changed since."""
    recent, opened = tail.lines[-LOOKBACK:], open_lines(conversation, tail)
    start = len(recent) - len(opened)
    cut = find_cut([line.utterance for line in recent], start, final=final) if opened else None
    if cut is not None:
        _seal(session, opened[: cut - start])
        conversation.opened = recent[cut].number
    return cut is not None


def _close_all(session: UserSession, conversation: Conversation, tail: Tail) -> int:
    closed = 0
    while _cut(session, conversation, tail, final=True):
        closed += 1
    if rest := open_lines(conversation, tail):
        _seal(session, rest)
    conversation.opened = conversation.due = None
    return closed + bool(rest)


def _seal(session: UserSession, lines: Sequence[Member]) -> None:
    chain, digest = draft(session, lines)
    if earlier := _earlier_on_topic(session, chain):
        chain = chain._replace(topic=earlier.id)
        retrieve(session, earlier.members[:1], chain.ended)
    session.notes.append(notes_of(chain, digest))
    keep(session, chain)
    ask_llm(session, chain, lines)


def _earlier_on_topic(session: UserSession, chain: ClosedChain) -> ClosedChain | None:
    """Return the chain whose topic this one takes up again: the first of a series, if it can."""
    if not chain.codes or chain.importance < CHATTER_BELOW:
        return None
    closed, vector = session.closed, _direction(chain.codes)
    bar = same_topic_from(closed.usual_cosine(vector))
    for other, cosine in closed.nearest(vector, 2):
        if cosine >= bar and not _runs_into(session, other, chain):
            first = closed.get(other.topic)
            is_near = first and first.codes and _direction(first.codes) @ vector >= bar
            return first if is_near else other
    return None


def _runs_into(session: UserSession, earlier: ClosedChain, chain: ClosedChain) -> bool:
    """Tell whether the topic never stopped, as when a long chain was cut in two."""
    pause = abs(chain.started - earlier.ended)
    if (
        earlier.conversation != chain.conversation
        or pause > session.settings.idle_gap.total_seconds()
    ):
        return False
    before = next(session.log.backwards(chain.conversation, chain.members[0]), None)
    return before is not None and before.number == earlier.members[-1]


def _is_call_pending(tail: Tail) -> bool:
    for results, line in enumerate(reversed(tail.lines)):
        if line.message.role != "tool":
            return len(line.message.payload.get("tool_calls") or ()) > results
    return False


def _direction(codes: bytes) -> Vectors:
    return unit(np.frombuffer(codes, np.int8))
