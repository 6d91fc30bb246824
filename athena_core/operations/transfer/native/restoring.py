"""Loads an export: each user is embedded with no lock held, and then stored whole or not at all."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from itertools import groupby

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.operations import add
from athena_core.operations.chaining import Chainer
from athena_core.operations.preparing import prepared
from athena_core.operations.retention import enforce_cap
from athena_core.operations.transfer.files import Part
from athena_core.operations.transfer.native.merging import Merge
from athena_core.operations.transfer.native.validating import LogEntry, Saved, read_export
from athena_core.operations.transfer.spool import Spool
from athena_core.operations.transfer.tally import FORGOTTEN, Tally
from athena_core.records import Loaded, Message
from athena_core.storage.database import ConflictError
from athena_core.storage.log import Mark, Prepared
from athena_core.storage.owners import PROJECT, SHARED, Who
from athena_core.storage.user_tables import UserTables

Staged = LogEntry | Prepared
"""An entry, with its vectors if it is a message that the store lacked."""

_IN_ONE_COMMIT = 500  # Entries. A new memory with more is written as a draft.
_KEPT = "messages that were forgotten there, and are still stored here"


def load_export(engine: Engine, part: Part, who: Who | None, tally: Tally) -> Loaded:
    """Load every user of an export under their own name, or the one that fits into `who`."""
    with closing(Spool[LogEntry]()) as spool:
        users = read_export(part, spool, tally)
        if who and len({_whose(saved.who) for saved in users}) > 1:
            users = _only(who, users, part, tally)
        total, done = sum(len(saved.places) for saved in users), 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            tally.stored(done / (total + 1))

        for saved in users:
            _restore_user(engine, _target(who, saved.who), saved, spool, tally, advance)
    return tally.report("athena")


def _whose(who: Who) -> Who:
    return who if who.scope == SHARED else who._replace(scope="")


def _target(given: Who | None, saved: Who) -> Who:
    """Return where a saved memory goes. A project's stays a project's, so that it leaks nowhere."""
    if given is None or not saved.scope.startswith(PROJECT):
        return given or saved
    if given.scope == SHARED:
        raise InputError("This export holds a user's projects, which a shared memory cannot take.")
    return given._replace(scope=saved.scope)


def _only(who: Who, users: list[Saved], part: Part, tally: Tally) -> list[Saved]:
    own = [saved for saved in users if _whose(saved.who) == _whose(who)]
    if not own:
        raise InputError(
            f"{part.name} holds {len(users)} users, and none is {who.name!r}. Load it for all of "
            "them: Athena.load(path), or no --user."
        )
    tally.skipped["other users"] += len(users) - len(own)
    return own


def _restore_user(
    engine: Engine,
    who: Who,
    saved: Saved,
    spool: Spool[LogEntry],
    tally: Tally,
    advance: Callable[[int], None],
) -> None:
    with closing(Spool[Staged]()) as stage:
        places: list[int] = []
        for batch in spool.batches(saved.places):
            places += map(stage.put, _embedded(engine, who, batch))
            advance(len(batch))

        def store(opened: AbstractContextManager[UserSession]) -> None:
            with opened as session:
                merge = Merge(session.tables, Chainer(engine, session), engine.embeddings, saved)
                added = sum(
                    _append(engine, session.tables, b, tally) for b in stage.batches(places)
                )
                merge.finish()
                enforce_cap(engine, session)
            tally.added += added
            tally.conversations += len(saved.conversations)

        is_long = len(places) > _IN_ONE_COMMIT and engine.database.has_one_writer
        if is_long and not engine.tables(who).owner.id:
            with suppress(ConflictError):
                return store(engine.drafting(who))
        return store(engine.writing(who, create=True, settle=False))


def _embedded(engine: Engine, who: Who, batch: Sequence[LogEntry]) -> list[Staged]:
    known = engine.tables(who).log.marks([entry.id for entry in batch])
    fresh = [entry for entry in batch if isinstance(entry, Message) and entry.id not in known]
    ready = {one.message.id: one for one in prepared(engine, fresh)}
    return [ready.get(entry.id, entry) for entry in batch]


def _append(engine: Engine, tables: UserTables, batch: Sequence[Staged], tally: Tally) -> int:
    """Store the entries that the log lacks, and return how many of them are messages."""
    added, entries = 0, [one.message if isinstance(one, Prepared) else one for one in batch]
    marks = tables.log.marks([entry.id for entry in entries])
    _count_known(tables, entries, marks, tally)
    fresh = [one for one, entry in zip(batch, entries, strict=True) if entry.id not in marks]
    for _, run in groupby(fresh, type):
        same = list(run)
        for mark in (one for one in same if isinstance(one, Mark)):
            tables.log.append_tombstone(mark)
        # A message has no vectors yet only if its user was erased while this load ran.
        ready = prepared(engine, [one for one in same if isinstance(one, Message)])
        ready += [one for one in same if isinstance(one, Prepared)]
        tables.log.append(ready)
        added += sum(one.message.role != "note" for one in ready)
        if any(one.codes is None for one in ready):
            tables.enqueue("embed")
    return added


def _count_known(
    tables: UserTables, entries: Iterable[LogEntry], marks: dict[str, Mark], tally: Tally
) -> None:
    stored = tables.log.numbered([mark.number for mark in marks.values()])
    for entry in (entry for entry in entries if entry.id in marks):
        old = stored.get(marks[entry.id].number)
        if isinstance(entry, Mark):
            tally.skipped[_KEPT] += old is not None
        elif old is None:
            tally.skipped[FORGOTTEN] += 1
        elif _content(old.message) == _content(entry) or add.is_original(entry, old.message):
            tally.known += entry.role != "note"
        else:
            raise InputError(
                f"The id {entry.id!r} already belongs to a message with other content, so nothing "
                f"was stored for {tables.owner.name!r}. Load the file into another user."
            )


def _content(message: Message) -> str:
    """As JSON, in which two halves of a surrogate pair are the character that they make."""
    return json.dumps(add.content_of(message), sort_keys=True)
