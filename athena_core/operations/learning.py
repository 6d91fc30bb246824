"""Reads users' messages with the extractor, and stores what they teach."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.engine.tails import Tail
from athena_core.extract.annotation import annotate, may_be_for_a_person
from athena_core.notes import Note
from athena_core.operations.matter import FOLLOWED_UP_WITHIN
from athena_core.operations.withholding import follow_request, withheld_reply
from athena_core.readings import Clause
from athena_core.records import Message
from athena_core.storage.log import Logged


class Preceding(NamedTuple):
    """What came before a message in its conversation."""

    text: str = ""
    """Of the turn just before."""
    said: Message | None = None
    """The last user message."""

    def then(self, message: Message) -> "Preceding":
        """Return what comes before the message after this one."""
        if message.role == "user":
            return Preceding(message.safe_text, message)
        is_spoken = message.role == "assistant" and message.safe_text
        return self._replace(text=message.safe_text) if is_spoken else self

    def is_from_another(self, message: Message) -> bool:
        """Tell whether the turn before was another person's, whom the message may be talking to."""
        said = self.said
        return bool(said and said.name != message.name and said.safe_text == self.text)

    def followed_by(self, message: Message) -> Message | None:
        """Return the last user message, if the same speaker has only just sent it."""
        said = self.said
        is_recent = said and abs(message.at - said.at) <= FOLLOWED_UP_WITHIN
        return said if said and is_recent and said.name == message.name else None


def preceding(earlier: Sequence[Message]) -> Preceding:
    """Return what comes before the message that follows these."""
    said = next((m for m in reversed(earlier) if m.role == "user"), None)
    spoken = (m for m in reversed(earlier) if m is said or (m.role == "assistant" and m.safe_text))
    return Preceding(next((message.safe_text for message in spoken), ""), said)


def preceding_in(tail: Tail) -> Preceding:
    """Return what comes before the next message of a conversation."""
    return preceding([member.message for member in tail.members])


def in_context(
    messages: Iterable[Message], starts: Mapping[str, Preceding]
) -> Iterator[tuple[Message, Preceding]]:
    """Yield each message with what precedes it, given that for each conversation's first."""
    latest = dict(starts)
    for message in messages:
        before = latest.get(message.conversation, Preceding())
        latest[message.conversation] = before.then(message)
        yield message, before


def is_readable(message: Message) -> bool:
    """Only what people say, and what `remember` is given, teaches anything."""
    return message.role in ("user", "note") and bool(message.safe_text.strip())


class Reading(NamedTuple):
    """What the extractor made of a message. The clauses are None if it could not be read yet."""

    before: Preceding
    clauses: Sequence[Clause] | None = ()


def learn(engine: Engine, session: UserSession, batch: Iterable[tuple[Logged, Reading]]) -> None:
    """Store the notes of messages that are in the log, and follow their requests to forget."""
    notes: list[Note] = []
    unread: list[int] = []
    for logged, (before, clauses) in batch:
        number, message, _ = logged
        session.tables.notes.append(withheld_reply(session.indexes.knowledge, logged, before.said))
        if not is_readable(message):
            continue
        if clauses is None:
            unread.append(number)
        previous = before.followed_by(message) if engine.extraction.is_on else None
        if before.is_from_another(message):
            clauses = [clause for clause in clauses or () if not may_be_for_a_person(clause)]
        notes += annotate(message, number, clauses or (), previous)
        requests = [c for c in clauses or () if c.kind == "forget" and message.role == "user"]
        for request in [request for request in requests if request.value] or requests[:1]:
            session.tables.notes.append(notes)
            notes = []
            follow_request(engine, session, logged, request, previous.id if previous else "")
    session.tables.notes.append(notes)
    if unread:
        session.tables.enqueue("read", f"{unread[0]}-{unread[-1]}")
