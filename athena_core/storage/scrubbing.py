"""The slow end of a deletion, as a job: deleting an erased owner's rows, and emptying the log.

A job's subject is the id of the erased owner, or else `_NO_OWNER` and a random number. The job
of a draft belongs to a hash of the user's name, so that erasing the user finds it.
"""

import time

from athena_core.ids import fingerprint
from athena_core.storage import jobs, owners
from athena_core.storage.database import Database, Sql
from athena_core.storage.owners import Owner, Who

KIND = "scrub"
_NO_OWNER = "log "
_ROWS_AT_ONCE = 400
_PAUSE = 0.003  # Seconds between two transactions, in which other writers get their turn.
_OWNED = {  # Each table, and an indexed column by which its rows are taken.
    "messages": "number",
    "notes": "number",
    "chains": "id",
    "chain_states": "id",
    "retrievals": "message",
    "conversations": "name_key",
    "windows": "name_key",
}


def request(sql: Sql, erased: int | None = None) -> None:
    """Record the job, in the transaction that deletes something."""
    jobs.enqueue(sql, KIND, 0, str(erased or f"{_NO_OWNER}{owners.new_id()}"))


def hold(sql: Sql, draft: Owner, now: float) -> jobs.Job:
    """Record the job for a draft's rows, claimed by their writer."""
    return jobs.begin(sql, KIND, _drafts_key(draft.who), str(draft.id), now)


def take_drafts(sql: Sql, user: Who) -> None:
    """Make a user's drafts part of their erasure. A writer that still lives starts again."""
    key = _drafts_key(user)
    for subject in jobs.subjects(sql, KIND, key):
        jobs.cancel(sql, KIND, key, subject)
        request(sql, int(subject))


def finish(database: Database, *, erasures: bool) -> bool:
    """Do the jobs, whoever holds them, or all but erasures. False if a reader prevents it."""
    subjects = [s for s in jobs.subjects(database, KIND, 0) if erasures or s.startswith(_NO_OWNER)]
    for subject in subjects:
        sweep(database, subject)
    if not subjects or not database.scrub():
        return not subjects
    with database.transaction() as sql:
        for subject in subjects:
            jobs.cancel(sql, KIND, 0, subject)
    return True


def sweep(database: Database, subject: str) -> None:
    """Delete the rows of an erased owner, in short transactions."""
    while not subject.startswith(_NO_OWNER) and not _delete_some(database, int(subject)):
        time.sleep(_PAUSE)


def _drafts_key(user: Who) -> int:
    return fingerprint(user.tenant, user.name)


def _delete_some(database: Database, owner: int) -> bool:
    """Return whether that was the last of them."""
    room = _ROWS_AT_ONCE
    with database.transaction() as sql:
        for table, column in _OWNED.items():
            rows = f"FROM athena_{table} WHERE owner = ?"
            if some := sql.run(f"SELECT {column} {rows} ORDER BY {column} LIMIT ?", owner, room):
                sql.run(f"DELETE {rows} AND {column} <= ?", owner, *some[-1])
            if not (room := room - len(some)):
                return False
    return True
