"""`add`: messages are embedded, read and chained with the store unlocked, then stored at once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError, StoreError
from athena_core.operations.chaining import Chainer
from athena_core.operations.learning import (
    Preceding,
    Reading,
    in_context,
    is_readable,
    learn,
    preceding,
    preceding_in,
)
from athena_core.operations.preparing import prepared
from athena_core.operations.retention import enforce_cap
from athena_core.records import Message
from athena_core.storage.conversations import Conversation, Conversations
from athena_core.storage.database import ConnectionLostError
from athena_core.storage.log import Log, Prepared
from athena_core.storage.owners import Owner, Who
from athena_core.text.blanking import BLANK
from athena_core.validation import SYSTEM_ROLES

Choose = Callable[[Log], list[Message]]
"""Picks the messages that are not stored yet."""

CLOCK_SKEW = 900  # Seconds. A clock that steps back by less than this is taken to have stood still.


def add(engine: Engine, who: Who, messages: Sequence[Message], now: datetime) -> list[Message]:
    """Store messages and return them as stored, less any that were forgotten."""
    stored: dict[str, Message | None] = {}

    def choose(log: Log) -> list[Message]:
        marks = log.marks([message.id for message in messages])
        known = log.numbered([mark.number for mark in marks.values()])
        stored.clear()
        stored.update(dict.fromkeys(marks), **{old.id: old for _, old, _ in known.values()})
        fresh = []
        for message in messages:
            if message.id not in stored:
                stored[message.id] = message
                fresh.append(message)
            elif (old := stored[message.id]) and not _is_repeat(message, old):
                raise InputError(
                    f"The id {message.id!r} already belongs to a message with other content, so "
                    "nothing was stored. Give the new message an id of its own."
                )
        return fresh

    # A turn's few messages are nearly always new, so they are not looked up twice.
    likely = list(messages) if len(messages) <= 2 else None
    added = append_chosen(engine, who, choose, now=now, likely=likely)
    stored.update({message.id: message for message in added})
    return [kept for message in messages if (kept := stored[message.id])]


def append_chosen(
    engine: Engine,
    who: Who,
    choose: Choose,
    *,
    now: datetime | None = None,
    likely: list[Message] | None = None,
) -> list[Message]:
    """Store what `choose` picks, and return it. `now` is the time of messages that gave none."""
    try:
        return _append(engine, who, choose, now, likely)
    except ConnectionLostError as lost:
        try:  # The messages have their ids by now, so a second try cannot double them.
            return _append(engine, who, choose, now, likely)
        except StoreError:
            raise lost from None


def _append(
    engine: Engine, who: Who, choose: Choose, now: datetime | None, likely: list[Message] | None
) -> list[Message]:
    ready: dict[str, tuple[Prepared, Reading]] = {}
    fresh, chosen_at = likely or [], None
    if likely is None:
        tables = engine.tables(who)
        fresh, chosen_at = choose(tables.log), (tables.owner.id, tables.owner.seq)
    is_assumed_new = likely is not None

    def store(session: UserSession) -> list[Message] | None:
        nonlocal fresh, is_assumed_new
        owner = session.tables.owner
        # A wrong assumption ends in a conflict, as ids are unique, and then this runs again.
        if not is_assumed_new and (owner.id, owner.seq - 1) != chosen_at:
            fresh = choose(session.tables.log)
        is_assumed_new = False
        if any(message.id not in ready for message in fresh):
            return None
        return _store(engine, session, [ready[message.id] for message in fresh], now)

    while fresh:
        missing = [message for message in fresh if message.id not in ready]
        made = _embedded_and_read(engine, who, missing)
        ready.update(zip((message.id for message in missing), made, strict=True))
        if (stored := engine.update(who, store, create=True)) is not None:
            return stored
    return []


def is_original(message: Message, stored: Message) -> bool:
    """Tell whether a stored message may be this one, after `forget` blanked copies in it."""
    return message.role == stored.role != "user" and BLANK in repr(stored.payload)


def _is_repeat(message: Message, stored: Message) -> bool:
    return content_of(stored) == content_of(message) or is_original(message, stored)


def content_of(message: Message) -> tuple[object, ...]:
    """Return what two messages with one id must have in common."""
    payload = message.payload
    return message.role, message.name, payload.get("content") or "", payload.get("tool_calls") or []


def _conversations_of(messages: Sequence[Message], table: Conversations) -> dict[str, Conversation]:
    names = {message.conversation for message in messages if message.role != "note"}
    return {name: table.get(name) for name in names}


def _starts(engine: Engine, who: Who, messages: Sequence[Message]) -> dict[str, Preceding]:
    """Return what precedes the next message in each of the messages' conversations."""
    starts = {}
    for name in {message.conversation for message in messages if message.role != "note"}:
        if (earlier := engine.last_tail(who, name)) is None:
            with engine.reading(who) as (tables, indexes, _):
                earlier = [m.message for m in indexes.tail(tables.conversations.get(name)).members]
        starts[name] = preceding(earlier)
    return starts


def _embedded_and_read(
    engine: Engine, who: Who, messages: Sequence[Message]
) -> list[tuple[Prepared, Reading]]:
    """Run the two models side by side."""
    if not engine.extraction.is_on or not any(map(is_readable, messages)):
        return [(one, Reading(Preceding())) for one in prepared(engine, messages)]
    placed = in_context(messages, _starts(engine, who, messages))
    readings, rows = engine.extraction.beside(
        lambda: [_read(engine, *one) for one in placed], lambda: prepared(engine, messages)
    )
    return list(zip(rows, readings, strict=True))


def _read(engine: Engine, message: Message, before: Preceding) -> Reading:
    if not engine.extraction.is_on or not is_readable(message):
        return Reading(before)
    return Reading(before, engine.extraction.try_to_read(message.safe_text, before.text))


def _store(
    engine: Engine,
    session: UserSession,
    batch: Sequence[tuple[Prepared, Reading]],
    now: datetime | None,
) -> list[Message]:
    tables, indexes, _ = session
    rows = [_in_order(one, tables.owner, now) for one, _ in batch]
    messages = [row.message for row in rows]
    conversations = _conversations_of(messages, tables.conversations)
    starts = {name: preceding_in(indexes.tail(one)) for name, one in conversations.items()}
    logged = tables.log.append(rows)
    readings = (
        # Another worker may have added to the conversation, or forgotten a part of it.
        Reading(before, read.clauses)
        if read.before.text == before.text or not tables.sql.guard
        else _read(engine, message, before)
        for (message, before), (_, read) in zip(in_context(messages, starts), batch, strict=True)
    )
    learn(engine, session, zip(logged, readings, strict=True))
    chainer = Chainer(engine, session)
    spoken = (one for one in logged if one.message.role not in (*SYSTEM_ROLES, "note"))
    for name, run in groupby(spoken, lambda one: one.message.conversation):
        chainer.extend(conversations[name], list(run))
    if any(row.codes is None for row in rows):
        tables.enqueue("embed")
    enforce_cap(engine, session)
    return messages


def _in_order(row: Prepared, owner: Owner, now: datetime | None) -> Prepared:
    """Date no message before the last one that the clock dated, so that the later word wins."""
    if now is None or row.message.at is not now:
        return row
    if 0 < owner.clock - now.timestamp() < CLOCK_SKEW:
        at = datetime.fromtimestamp(owner.clock, now.tzinfo)
        return row._replace(message=replace(row.message, at=at))
    owner.clock = now.timestamp()
    return row
