"""Stores an export's chats, one conversation at a time, under their original dates."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.operations import add
from athena_core.operations.chaining import Chainer
from athena_core.operations.transfer.chats.chat_names import positional_id, stored_names
from athena_core.operations.transfer.chats.collector import ChatCollector, SpooledChat
from athena_core.operations.transfer.files import Part
from athena_core.operations.transfer.spool import Spool
from athena_core.operations.transfer.tally import FORGOTTEN, Tally
from athena_core.records import Loaded, Message
from athena_core.storage.codec import hash_of
from athena_core.storage.log import Log, Mark
from athena_core.storage.owners import Who

_CHANGED = "messages that changed since they were imported"


def import_chats(
    engine: Engine, parts: list[Part], who: Who, agent: str | None, tally: Tally
) -> Loaded:
    """Read and validate a whole export, then store the messages that are new."""
    with closing(Spool[Message]()) as spool:
        collector = ChatCollector(spool, tally, agent, engine.now())
        chats = collector.collect(parts)
        if not collector.formats:
            raise InputError(
                f"{parts[0].name} holds no chats. Give an export of Athena, ChatGPT, Claude, "
                "Claude Code, Open WebUI or LibreChat, or JSON messages with 'role' and 'content'."
            )
        total, done = sum(len(chat.offsets) for chat in chats), 0
        names, ids = stored_names(engine, who, chats), set[str]()
        tally.conversations = len(set(names))
        for chat, name in zip(chats, names, strict=True):
            for batch in _batches(spool, chat, name):
                _store(engine, who, batch, tally)
                ids.update(message.id for message in batch if message.role == "user")
                done += len(batch)
                tally.stored(done / (total + 1))
            _close(engine, who, name)
    with engine.reading(who) as (_, indexes, _):
        found = [one.text for one in indexes.knowledge.suggested(ids).binding(agent, "")]
    return tally.report(
        ", ".join(collector.formats), dict.fromkeys([*collector.instructions, *found])
    )


def _batches(spool: Spool[Message], chat: SpooledChat, name: str) -> Iterator[list[Message]]:
    start = 0
    for batch in chat.batches(spool):
        yield [
            one
            if chat.has_unique_id
            else replace(one, id=positional_id(name, position), conversation=name)
            for position, one in enumerate(batch, start)
        ]
        start += len(batch)


def _store(engine: Engine, who: Who, batch: Sequence[Message], tally: Tally) -> None:
    """Store what is new, and count the rest."""
    unique = {message.id: message for message in reversed(batch)}
    marks: dict[str, Mark] = {}
    live: set[int] = set()

    def choose(log: Log) -> list[Message]:
        nonlocal marks, live
        marks = log.marks(unique)
        live = set(log.numbered([mark.number for mark in marks.values()]))
        forgotten = {id for id, mark in marks.items() if mark.number not in live}
        wanted = _without_forgotten_turns(batch, forgotten)
        return [one for one in wanted if one.id not in marks and unique[one.id] is one]

    kept = add.append_chosen(engine, who, choose)
    tally.added += len(kept)
    tally.skipped["messages that repeat an id"] += len(batch) - len(unique)
    tally.skipped[FORGOTTEN] += len(unique.keys() - marks.keys() - {one.id for one in kept})
    for id, mark in marks.items():
        if mark.number not in live:
            tally.skipped[FORGOTTEN] += 1
        elif mark.digest != hash_of(unique[id]):
            tally.skipped[_CHANGED] += 1
        else:
            tally.known += 1


def _without_forgotten_turns(batch: Sequence[Message], forgotten: set[str]) -> Iterator[Message]:
    """Leave out what follows a forgotten user message, such as a new reply or its attachment."""
    is_forgotten = False
    for message in batch:
        if message.role == "user":
            is_forgotten = message.id in forgotten
        if not is_forgotten:
            yield message


def _close(engine: Engine, who: Who, name: str) -> None:
    """Close the conversation's last chain, so that its facts exist when `load` returns."""

    def close(session: UserSession) -> None:
        if (conversation := session.tables.conversations.get(name)).opened is not None:
            Chainer(engine, session).close(conversation)

    engine.update(who, close)
