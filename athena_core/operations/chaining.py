"""The life of a chain in the store: it grows, closes, is retrieved, and may be promoted."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import timedelta
from operator import attrgetter

import numpy as np

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.engine.tails import Member, Tail
from athena_core.ids import stable_id
from athena_core.lifecycle.heat import earns_promotion
from athena_core.lifecycle.importance import ORDINARY
from athena_core.lifecycle.recurrence import CHATTER_BELOW, same_topic_from
from athena_core.lifecycle.segmentation import LOOKBACK, find_cut
from athena_core.models.vectors import Vectors, quantise, unit
from athena_core.notes import Promotion, Statement
from athena_core.readings import Clause
from athena_core.storage.chains import ClosedChain, Retrieval
from athena_core.storage.codec import within_calendar
from athena_core.storage.conversations import Conversation
from athena_core.storage.log import Logged

LONGEST_CHAIN = 200  # Messages. A safety limit only.
TOOL_PATIENCE = timedelta(days=1)  # A call may wait for a person's approval.
_READ_TOGETHER = 50  # Conversations.
_NUMBER = attrgetter("number")


class Chainer:
    """Changes one user's chains, in one session."""

    def __init__(self, engine: Engine, session: UserSession) -> None:
        self._tables, self._indexes, self._now = session
        self._settings, self._distil = engine.settings, engine.extraction.distil
        self._has_llm = "distill" in engine.workers.by_kind

    def extend(self, conversation: Conversation, arrivals: Sequence[Logged]) -> None:
        """Add messages to the conversation's open chain, closing chains as topics end."""
        tail, gap = self._indexes.tail(conversation), self._settings.idle_gap
        for logged in arrivals:
            message, opened = logged.message, _open_members(conversation, tail)
            if opened and message.role != "tool":
                paused = abs(message.at - opened[-1].message.at) > gap
                if paused or len(opened) >= LONGEST_CHAIN:
                    self._close_all(conversation, tail)
            if conversation.opened is None:
                conversation.opened = logged.number
            conversation.newest = logged.number
            tail.append(self._indexes.member(logged))
            self._cut(conversation, tail, final=False)
            tail.keep_last(max(LOOKBACK, len(_open_members(conversation, tail))))
        wait = max(gap, TOOL_PATIENCE) if _is_call_pending(tail) else gap
        conversation.due = (self._now + wait).timestamp()
        self._tables.conversations.save(conversation)

    def close(self, conversation: Conversation) -> int:
        """Close what is open in a conversation; return the number of chains that this made."""
        closed = self._close_all(conversation, self._indexes.tail(conversation))
        self._tables.conversations.save(conversation)
        return closed

    def retrieve(self, numbers: Collection[int], at: float) -> None:
        """Count one use of the chain of each message, and only one for a chain that has several."""
        owner = self._tables.owner
        owner.seq += 1
        self._tables.retrievals.record([Retrieval(number, owner.seq, at) for number in numbers])
        for chain in self._indexes.chains.holding_any(numbers):
            warmer = chain._replace(strength=chain.strength + 1, used=max(chain.used, at))
            self._tables.chains.warm(self._promoted_if_earned(warmer))

    def save(self, chain: ClosedChain) -> None:
        """Store a chain in the place of any with its id."""
        self._tables.chains.save(self._promoted_if_earned(chain))

    def open_chains(self) -> list[ClosedChain]:
        """Return the open chains as they would be if they closed now."""
        conversations = self.in_turn(self._tables.conversations.open())
        runs = (_open_members(each, self._indexes.tail(each)) for each in conversations)
        return [self._draft(members) for members in runs if members]

    def in_turn(self, conversations: Sequence[Conversation]) -> Iterator[Conversation]:
        """Yield open conversations, having read for many at once what drafting them needs."""
        for start in range(0, len(conversations), _READ_TOGETHER):
            some = conversations[start : start + _READ_TOGETHER]
            self._tables.retrievals.of(self._indexes.expect_tails(some))
            yield from some

    def seal(self, numbers: Collection[int]) -> None:
        """Make a closed chain of stored messages."""
        chain = self._draft(self._members(numbers))
        self.save(chain)
        self._ask_llm(chain)

    def distil_again(self, old: ClosedChain, numbers: Collection[int], *, ask_llm: bool) -> None:
        """Derive a chain afresh from these messages, keeping its id, heat and promotion."""
        logged = self._tables.log.numbered(numbers)
        clauses = self._indexes.knowledge.clauses_in(logged)
        self.redraft(old, logged.values(), clauses, ask_llm=ask_llm)

    def redraft(
        self,
        old: ClosedChain,
        logged: Iterable[Logged],
        clauses: Sequence[Clause],
        *,
        ask_llm: bool,
    ) -> None:
        """Do the same with messages and clauses that are not stored yet."""
        chain = self._draft(list(map(self._indexes.member, logged)), clauses)._replace(
            id=old.id, topic=old.topic, strength=old.strength, promoted=old.promoted, used=old.used
        )
        self.save(chain)
        if ask_llm:
            self._ask_llm(chain)

    def _promoted_if_earned(self, chain: ClosedChain) -> ClosedChain:
        """If a chain is promoted, or has now earned that, put its facts into the graph."""
        if chain.promoted or earns_promotion(
            chain.importance, chain.strength, self._settings.promote_at
        ):
            chain, knowledge = chain._replace(promoted=True), self._indexes.knowledge
            promotions = {
                note.source: Promotion(source=note.source, at=note.at, number=note.number)
                for note in knowledge.learned_from(chain.members)
                if isinstance(note, Statement) and note.source not in knowledge.promoted
            }
            self._tables.notes.append(list(promotions.values()))
        return chain

    def _members(self, numbers: Collection[int]) -> list[Member]:
        return list(map(self._indexes.member, self._tables.log.numbered(numbers).values()))

    def _draft(
        self, members: Sequence[Member], clauses: Sequence[Clause] | None = None
    ) -> ClosedChain:
        """Return the chain that these messages make, with the retrievals that they already had."""
        first, numbers = members[0].message, tuple(member.number for member in members)
        knowledge, id = self._indexes.knowledge, chain_id(first.id)
        shown = [m.message for m in members if m.message.id not in knowledge.withheld]
        summary = self._distil(shown, knowledge.clauses_in(numbers) if clauses is None else clauses)
        times = [within_calendar(member.message.at.timestamp()) for member in members]
        uses = {use.event: use.at for use in self._tables.retrievals.of(numbers)}
        return ClosedChain(
            id=id,
            conversation=first.conversation,
            topic=id,
            importance=summary.importance,
            strength=1 + len(uses),
            promoted=False,
            started=min(times),
            ended=max(times),
            used=max([*times, *uses.values()]),
            summary=summary.text if shown else "",
            members=numbers,
            codes=centre([member.vector for member in members]),
        )

    def _ask_llm(self, chain: ClosedChain) -> None:
        """Queue a chain for the LLM, if there is one and the chain is worth its cost."""
        if self._has_llm and chain.importance >= ORDINARY[0]:
            self._tables.enqueue("distill", chain.id)

    def _cut(self, conversation: Conversation, tail: Tail, *, final: bool) -> bool:
        """Close the first part of the open chain if the topic has changed since."""
        recent, opened = tail.members[-LOOKBACK:], _open_members(conversation, tail)
        start = len(recent) - len(opened)
        cut = find_cut([one.utterance for one in recent], start, final=final) if opened else None
        if cut is not None:
            self._finish(opened[: cut - start])
            conversation.opened = recent[cut].number
        return cut is not None

    def _close_all(self, conversation: Conversation, tail: Tail) -> int:
        closed = 0
        while self._cut(conversation, tail, final=True):
            closed += 1
        if rest := _open_members(conversation, tail):
            self._finish(rest)
        conversation.opened = conversation.due = None
        return closed + bool(rest)

    def _finish(self, members: Sequence[Member]) -> None:
        chain = self._draft(members)
        if earlier := self._earlier_on_topic(chain):
            chain = chain._replace(topic=earlier.id)
            self.retrieve(earlier.members[:1], chain.ended)
        self._tables.chains.add(self._promoted_if_earned(chain))
        self._ask_llm(chain)

    def _earlier_on_topic(self, chain: ClosedChain) -> ClosedChain | None:
        """Return the chain whose topic this one takes up again, if possible the first such."""
        if not chain.codes or chain.importance < CHATTER_BELOW:
            return None
        closed, vector = self._indexes.chains, _direction(chain.codes)
        bar = same_topic_from(closed.usual_cosine(vector))
        for other, cosine in closed.nearest(vector, 2):
            if cosine >= bar and not self._runs_into(other, chain):
                first = closed.get(other.topic)
                is_near = first and first.codes and _direction(first.codes) @ vector >= bar
                return first if is_near else other
        return None

    def _runs_into(self, earlier: ClosedChain, chain: ClosedChain) -> bool:
        """Tell whether the topic never stopped, as when a long chain was cut in two."""
        has_paused = abs(chain.started - earlier.ended) > self._settings.idle_gap.total_seconds()
        if earlier.conversation != chain.conversation or has_paused:
            return False
        if earlier.members[-1] + 1 == chain.members[0]:
            return True
        before = next(self._tables.log.backwards(chain.conversation, chain.members[0]), None)
        return before is not None and before.number == earlier.members[-1]


def chain_id(first_message: str) -> str:
    """Return the id of the chain that starts with a message."""
    return stable_id("chain", first_message)


def centre(vectors: Sequence[Vectors | None]) -> bytes | None:
    """Return a chain's codes: the mean direction of its messages, which needs no model call."""
    known = [vector for vector in vectors if vector is not None]
    return quantise(np.sum(known, axis=0)).tobytes() if known else None


def _open_members(conversation: Conversation, tail: Tail) -> list[Member]:
    if conversation.opened is None:
        return []
    return tail.members[bisect_left(tail.members, conversation.opened, key=_NUMBER) :]


def _is_call_pending(tail: Tail) -> bool:
    for results, member in enumerate(reversed(tail.members)):
        if member.message.role != "tool":
            return len(member.message.payload.get("tool_calls") or ()) > results
    return False


def _direction(codes: bytes) -> Vectors:
    return unit(np.frombuffer(codes, np.int8))
