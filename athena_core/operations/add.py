"""`add`: messages are embedded and read with no lock held, then stored in one commit."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    preceding_in,
)
from athena_core.operations.retention import enforce_cap
from athena_core.readings import Clause
from athena_core.recall.passages import prepare
from athena_core.records import Message
from athena_core.storage.conversations import Conversation, Conversations
from athena_core.storage.database import ConnectionLostError
from athena_core.storage.log import Log, Prepared
from athena_core.storage.owners import Owner, Who
from athena_core.validation import SYSTEM_ROLES

Choose = Callable[[Log], list[Message]]
"""Picks the messages that are not stored yet."""

Clauses = Sequence[Clause] | None
"""None where the extractor was down."""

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
            elif (old := stored[message.id]) and content_of(old) != content_of(message):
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
    engine: Engine, who: Who, choose: Choose, now: datetime | None, fresh: list[Message] | None
) -> list[Message]:
    ready: dict[str, tuple[Prepared, Clauses]] = {}
    seen, starts = None, {}
    if fresh is None or (engine.extraction.is_on and any(m.role == "user" for m in fresh)):
        with engine.reading(who) as session:
            if fresh is None:
                owner = session.tables.owner
                fresh, seen = choose(session.tables.log), (owner.id, owner.seq)
            conversations = _conversations_of(fresh, session.tables.conversations)
            starts = {n: preceding_in(session.indexes.tail(c)) for n, c in conversations.items()}
    while fresh:
        missing = [message for message in fresh if message.id not in ready]
        ready.update(
            zip((m.id for m in missing), _embedded_and_read(engine, missing, starts), strict=True)
        )
        with engine.writing(who, create=True) as session:
            if (session.tables.owner.id, session.tables.owner.seq - 1) != seen:
                fresh = choose(session.tables.log)
            if all(message.id in ready for message in fresh):
                return _store(engine, session, [ready[message.id] for message in fresh], now)
    return []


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


def content_of(message: Message) -> tuple[object, ...]:
    """Return what two messages with one id must have in common."""
    payload = message.payload
    return message.role, message.name, payload.get("content") or "", payload.get("tool_calls") or []


def _conversations_of(messages: Sequence[Message], table: Conversations) -> dict[str, Conversation]:
    names = {message.conversation for message in messages if message.role != "note"}
    return {name: table.get(name) for name in names}


def _embedded_and_read(
    engine: Engine, messages: Sequence[Message], starts: Mapping[str, Preceding]
) -> list[tuple[Prepared, Clauses]]:
    """Run the two models side by side."""

    def read() -> list[Clauses]:
        return [
            engine.extraction.try_to_read(message.safe_text, before.text)
            if is_readable(message)
            else ()
            for message, before in in_context(messages, starts)
        ]

    if not engine.extraction.is_on or not any(map(is_readable, messages)):
        return [(one, ()) for one in prepared(engine, messages)]
    with ThreadPoolExecutor(1, "athena-read") as pool:
        reading = pool.submit(read)
        return list(zip(prepared(engine, messages), reading.result(), strict=True))


def _store(
    engine: Engine,
    session: UserSession,
    batch: Sequence[tuple[Prepared, Clauses]],
    now: datetime | None,
) -> list[Message]:
    tables, indexes, _ = session
    indexes.confirm_embedder()
    rows = [_in_order(one, tables.owner, now) for one, _ in batch]
    messages = [row.message for row in rows]
    conversations = _conversations_of(messages, tables.conversations)
    starts = {name: preceding_in(indexes.tail(one)) for name, one in conversations.items()}
    logged = tables.log.append(rows)
    readings = (
        Reading(before, clauses)
        for (_, before), (_, clauses) in zip(in_context(messages, starts), batch, strict=True)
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
