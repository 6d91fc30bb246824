"""The way in: messages are embedded, then logged, learned from and chained in one commit."""

from collections.abc import Callable, Sequence
from itertools import groupby

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError, StoreError
from athena_core.extract.instructions import directives
from athena_core.extract.offline import remembered
from athena_core.knowledge.note import Note
from athena_core.operations import chaining, retention
from athena_core.recall.passages import prepare
from athena_core.records import Message
from athena_core.storage.database import ConnectionLostError
from athena_core.storage.log import Prepared
from athena_core.storage.owners import Who
from athena_core.validation import SYSTEM_ROLES

Choose = Callable[[UserSession], list[Message]]
"""Picks the messages that are not stored yet."""


def add(engine: Engine, who: Who, messages: Sequence[Message]) -> list[Message]:
    """Store messages and return them as stored, less any that were forgotten."""
    stored: dict[str, Message | None] = {}

    def choose(session: UserSession) -> list[Message]:
        marks = session.log.marks([message.id for message in messages])
        known = session.log.numbered([mark.number for mark in marks.values()])
        stored.clear()
        stored.update(dict.fromkeys(marks), **{old.id: old for _, old, _ in known.values()})
        fresh = []
        for message in messages:
            if message.id not in stored:
                stored[message.id] = message
                fresh.append(message)
            elif (old := stored[message.id]) and content_of(old) != content_of(message):
                raise InputError(
                    f"The id {message.id!r} already belongs to a message with other content, so "
                    "nothing was stored. Give the new message an id of its own."
                )
        return fresh

    # A turn's few messages are nearly always new, so they are not looked up twice.
    append_chosen(engine, who, choose, likely=list(messages) if len(messages) <= 2 else None)
    return [kept for message in messages if (kept := stored[message.id])]


def append_chosen(
    engine: Engine, who: Who, choose: Choose, *, likely: list[Message] | None = None
) -> list[Message]:
    """Store what `choose` picks, and return it. Embedding happens while no lock is held."""
    try:
        return _append(engine, who, choose, likely)
    except ConnectionLostError as lost:
        try:  # The messages have their ids by now, so a second try cannot double them.
            return _append(engine, who, choose, likely)
        except StoreError:
            raise lost from None


def _append(engine: Engine, who: Who, choose: Choose, fresh: list[Message] | None) -> list[Message]:
    ready: dict[str, Prepared] = {}
    seen = None
    if fresh is None:
        with engine.reading(who) as session:
            fresh, seen = choose(session), (session.owner.id, session.owner.seq)
    while fresh:
        missing = [message for message in fresh if message.id not in ready]
        ready.update((one.message.id, one) for one in prepared(engine, missing))
        with engine.writing(who, create=True) as session:
            if (session.owner.id, session.owner.seq - 1) != seen:
                fresh = choose(session)
            if all(message.id in ready for message in fresh):
                _store(session, [ready[message.id] for message in fresh])
                break
    return fresh


def prepared(engine: Engine, messages: Sequence[Message]) -> list[Prepared]:
    """Return the messages ready for the log, without vectors if the embedder is down."""
    entries = [None if message.role in SYSTEM_ROLES else prepare(message) for message in messages]
    texts = [entry.texts if entry else () for entry in entries]
    embeddings, count = engine.embeddings, engine.settings.count_tokens
    codes: Sequence[bytes | None] | None = embeddings.breaker.attempt(
        lambda: embeddings.encode(texts)
    )
    return [
        Prepared(message, count(message.safe_text), entry.packed if entry else None, code)
        for message, entry, code in zip(
            messages, entries, codes or [None] * len(texts), strict=True
        )
    ]


def _store(session: UserSession, batch: Sequence[Prepared]) -> None:
    session.confirm_embedder()
    logged = session.log.append(batch)
    session.notes.append([note for one in batch for note in _immediate_notes(one.message)])
    spoken = (one for one in logged if one.message.role not in (*SYSTEM_ROLES, "note"))
    for name, run in groupby(spoken, lambda one: one.message.conversation):
        chaining.extend(session, session.conversations.get(name), list(run))
    if any(one.codes is None for one in batch):
        session.enqueue("embed")
    retention.enforce(session)


def _immediate_notes(message: Message) -> Sequence[Note]:
    if message.role == "note":
        return remembered(message)
    return directives(message) if message.role == "user" else ()


def content_of(message: Message) -> tuple[object, ...]:
    """Return what two messages with one id must have in common."""
    payload = message.payload
    return message.role, message.name, payload.get("content") or "", payload.get("tool_calls") or []
