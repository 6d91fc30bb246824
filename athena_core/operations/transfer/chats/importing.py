"""Stores imported chats a conversation at a time, as `add` would have when they were held."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.extract.instructions import directives
from athena_core.knowledge.instructions import Instructions
from athena_core.operations import add, chaining
from athena_core.operations.transfer.chats import naming
from athena_core.operations.transfer.chats.reading import Reader, Thread
from athena_core.operations.transfer.files import Part
from athena_core.operations.transfer.spool import Spool
from athena_core.operations.transfer.tally import FORGOTTEN, Tally
from athena_core.records import Loaded, Message
from athena_core.storage.codec import hash_of
from athena_core.storage.log import Mark
from athena_core.storage.owners import Who

_CHANGED = "messages that changed since they were imported"


def import_chats(
    engine: Engine, parts: list[Part], who: Who, agent: str | None, tally: Tally
) -> Loaded:
    """Read all of an export, then store what the user lacks of it."""
    with closing(Spool[Message]()) as spool:
        reader, requests = Reader(spool, tally, agent, engine.now()), Instructions()
        threads = reader.read(parts)
        if not reader.formats:
            raise InputError(
                f"{parts[0].name} holds no chats. Give an export of Athena, ChatGPT or Claude, or "
                "JSON with 'role' and 'content', or with ShareGPT's 'from' and 'value'."
            )
        total, done = sum(len(thread.places) for thread in threads), 0
        for thread, name in zip(threads, naming.names(engine, who, threads), strict=True):
            for batch in _batches(spool, thread, name):
                for message in _store(engine, who, batch, tally):
                    _note_requests(message, requests)
                done += len(batch)
                tally.stored(done / (total + 1))
            _close(engine, who, name)
            tally.conversations += 1
    found = [instruction.text for instruction in requests.binding(agent, "")]
    return tally.report(", ".join(reader.formats), dict.fromkeys([*reader.instructions, *found]))


def _batches(spool: Spool[Message], thread: Thread, name: str) -> Iterator[list[Message]]:
    start = 0
    for batch in spool.batches(thread.places):
        yield [
            one if thread.is_named else replace(one, id=naming.id_of(name, i), conversation=name)
            for i, one in enumerate(batch, start)
        ]
        start += len(batch)


def _store(engine: Engine, who: Who, batch: Sequence[Message], tally: Tally) -> list[Message]:
    """Store what is new, and return the messages that were not forgotten."""
    unique = {message.id: message for message in reversed(batch)}
    marks: dict[str, Mark] = {}
    live: set[int] = set()

    def choose(session: UserSession) -> list[Message]:
        nonlocal marks, live
        marks = session.log.marks(unique)
        live = set(session.log.numbered([mark.number for mark in marks.values()]))
        return [one for one in batch if one.id not in marks and unique[one.id] is one]

    kept = add.append_chosen(engine, who, choose)
    tally.added += len(kept)
    tally.skipped["messages that repeat an id"] += len(batch) - len(unique)
    for id, mark in marks.items():
        if mark.number not in live:
            tally.skipped[FORGOTTEN] += 1
        elif mark.digest != hash_of(unique[id]):
            tally.skipped[_CHANGED] += 1
        else:
            tally.known += 1
    return [one for one in batch if one.id not in marks or marks[one.id].number in live]


def _note_requests(message: Message, requests: Instructions) -> None:
    if message.role == "user":
        for directive in directives(replace(message, imported=False)):
            requests.add(directive)


def _close(engine: Engine, who: Who, name: str) -> None:
    """Close the conversation's last chain, so that its facts are there at once."""
    with engine.reading(who) as session:
        if session.conversations.get(name).opened is None:
            return
    with engine.writing(who) as session:
        if session.owner.id:
            chaining.close(session, session.conversations.get(name))
