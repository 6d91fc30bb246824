"""Copies the tables of a store of format 1 into those of format 2."""

import struct
from dataclasses import replace

import orjson

from athena_core.storage import format_1, jobs, owners, purges
from athena_core.storage.chains import ClosedChain
from athena_core.storage.codec import FIRST_SECOND, LAST_SECOND, message_of, unpack, within_calendar
from athena_core.storage.conversations import Conversation, WindowBase
from athena_core.storage.database import Database, Row
from athena_core.storage.log import Mark, Prepared
from athena_core.storage.owners import Who
from athena_core.storage.user_tables import UserTables
from athena_core.storage.write_buffer import WriteBuffer
from athena_core.text.secrets import mask

_PAGE = 500


def copy_format_1(database: Database) -> None:
    """Copy every user, inside the migration's transaction."""
    rows = database.run("SELECT tenant, name, id, seq, epoch, messages FROM athena_owners_1")
    for tenant, name, id, seq, epoch, messages in rows:
        owner = owners.Owner(tenant, name, "", id, seq + 1, epoch + 1)
        digest = owners.digest_of(*owner.who)
        database.run("INSERT INTO athena_owners (id, digest) VALUES (?, ?)", id, digest)
        owners.add_name(database, id, owner.who)
        tables = UserTables(WriteBuffer(database), owner)
        numbers = _copy_messages(tables, messages)
        _copy_conversations(tables)
        _copy_chains(tables)
        notes = _rows(tables, "kind, body", "notes", "ORDER BY number")
        tables.notes.append(format_1.upgraded(((k, orjson.loads(b)) for k, b in notes), numbers))
        owners.save(database, owner)
    database.run("UPDATE athena_retrievals SET at = ? WHERE at < ?", FIRST_SECOND, FIRST_SECOND)
    database.run("UPDATE athena_retrievals SET at = ? WHERE at > ?", LAST_SECOND, LAST_SECOND)
    for kind in ("graph", "cache"):
        for subject in purges.outstanding(database, kind):
            _, length, names = subject.split(":", 2)
            jobs.cancel(database, kind, 0, subject)
            purges.record(database, kind, Who(names[: int(length)], names[int(length) :]))


def _copy_messages(tables: UserTables, count: int) -> dict[str, int]:
    """Return each message's number. One whose secrets were missed is indexed again later."""
    columns = "number, id, conversation, role, at, digest, tokens, entry, codes, metadata, body"
    numbers, is_stale = {}, False
    for first in range(0, count, _PAGE):
        page = f"AND number >= {first} AND number < {first + _PAGE} ORDER BY number"
        batch: list[Prepared] = []
        for *fields, tokens, entry, codes, metadata, body in _rows(
            tables, columns, "messages", page
        ):
            mark = Mark(*fields)
            numbers[mark.id] = mark.number
            if body is None:
                tables.log.append(batch)
                tables.log.append_tombstone(mark)
                batch = []
                continue
            labels = unpack(metadata) if metadata else {}
            old = message_of(mark.id, mark.conversation, mark.at, labels, unpack(body))
            new = replace(old, safe_text=mask(old.safe_text))
            if new.safe_text != old.safe_text:
                entry, codes, is_stale = None, None, True
            batch.append(Prepared(new, tokens, entry, codes))
        tables.log.append(batch)
    if is_stale:
        tables.enqueue("embed")
    return numbers


def _copy_conversations(tables: UserTables) -> None:
    columns = "name, newest, opened, due, window_from, window_head"
    for name, newest, opened, due, start, packed in _rows(tables, columns, "conversations"):
        tables.conversations.save(Conversation(name, newest, opened, due))
        if start or packed:
            head = [message_of(id, name, *rest) for id, *rest in unpack(packed or b"[]")]
            tables.conversations.set_window_base(name, WindowBase(start, head))


def _copy_chains(tables: UserTables) -> None:
    for row in _rows(tables, ", ".join(ClosedChain._fields), "chains", "ORDER BY revision"):
        chain, members = ClosedChain(*row), struct.unpack(f"<{len(row[10]) // 4}I", row[10])
        started, ended, used = map(within_calendar, (chain.started, chain.ended, chain.used))
        chain = chain._replace(started=started, ended=ended, used=used, members=members)
        tables.chains.add(chain._replace(summary=mask(chain.summary)))


def _rows(tables: UserTables, columns: str, table: str, rest: str = "") -> list[Row]:
    statement = f"SELECT {columns} FROM athena_{table}_1 WHERE owner = ? {rest}"
    return tables.sql.run(statement, tables.owner.id)
