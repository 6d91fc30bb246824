"""Writes an export. Records name messages by id, since numbers differ from store to store."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from athena_core.engine.engine import Engine
from athena_core.operations.transfer.files import PathLike, written_privately
from athena_core.operations.transfer.native import SIGNATURE, VERSION
from athena_core.records import Message
from athena_core.storage import jobs, owners
from athena_core.storage.log import Logged, Mark
from athena_core.storage.note_log import pack_note
from athena_core.storage.owners import Who
from athena_core.storage.user_tables import UserTables
from athena_core.storage.write_buffer import WriteBuffer

Record = dict[str, Any]

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def export(engine: Engine, path: PathLike, who: Who | None = None) -> int:
    """Write one user, or all of them, and return the number of messages."""
    count = 0
    with written_privately(path) as file:
        file.write(_encode({"type": SIGNATURE, "version": VERSION}) + "\n")
        for user in (
            owners.with_projects(engine.database, who) if who else owners.everyone(engine.database)
        ):
            engine.close_idle(user)
            with engine.database.snapshot() as sql:
                tables = UserTables(WriteBuffer(engine.database), owners.find(sql, user))
                for record in _records(tables) if tables.owner.id else ():
                    file.write(_encode(record) + "\n")
                    count += record["type"] == "message" and record["conversation"] != ""
        file.write(_encode({"type": "end"}) + "\n")
    return count


def _records(tables: UserTables) -> Iterator[Record]:
    is_unread = bool(jobs.subjects(tables.sql, "read", tables.owner.id))
    yield {"type": "user", **tables.owner.who._asdict(), "awaits_reading": is_unread}
    ids: dict[int, str] = {}
    runs: list[Iterable[Logged | Mark]] = [tables.log.between(), tables.log.tombstones()]
    for entry in heapq.merge(*runs, key=lambda entry: entry.number):
        if isinstance(entry, Logged):
            record = {"type": "message", **_message(entry.message)}
        else:
            record = {"type": "tombstone", **entry._asdict(), "digest": str(entry.digest)}
            del record["number"]
        ids[entry.number] = record["id"]
        yield record
    yield from _retrievals(tables, ids)
    yield from _chains(tables, ids)
    yield from _conversations(tables, ids)
    for note in tables.notes.all().values():
        values = json.loads(pack_note(note))
        del values["number"]
        yield {"type": "note", "kind": note.tag, "fields": values}


def _message(message: Message) -> Record:
    return {
        "id": message.id,
        "conversation": message.conversation,
        "at": message.at.isoformat(),
        "message": message.payload,
        "metadata": message.metadata,
        "agent": message.agent,
        "imported": message.imported,
    }


def _retrievals(tables: UserTables, ids: dict[int, str]) -> Iterator[Record]:
    events: defaultdict[tuple[int, float], list[str]] = defaultdict(list)
    for use in sorted(tables.retrievals.all()):
        events[use.event, use.at].append(ids[use.message])
    for (_, at), messages in sorted(events.items()):
        yield {"type": "retrieval", "at": at, "messages": messages}


def _chains(tables: UserTables, ids: dict[int, str]) -> Iterator[Record]:
    waiting = jobs.subjects(tables.sql, "distill", tables.owner.id)
    for chain in sorted(tables.chains.all(), key=lambda chain: chain.members):
        record = {"type": "chain", **chain._asdict(), "awaits_llm": chain.id in waiting}
        del record["codes"]
        yield record | {"members": [ids[number] for number in chain.members]}


def _conversations(tables: UserTables, ids: dict[int, str]) -> Iterator[Record]:
    for conversation in tables.conversations.all():
        base = tables.conversations.window_base(conversation.name)
        yield {
            "type": "conversation",
            "name": conversation.name,
            "open_from": None if conversation.opened is None else ids[conversation.opened],
            "idle_at": conversation.due,
            "window_head": [_message(message) for message in base.head],
            "window_after": ids.get(base.start - 1),
        }
