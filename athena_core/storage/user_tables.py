"""All of one user's tables, on one connection or in one transaction."""

from athena_core.storage import jobs
from athena_core.storage.chains import Chains, Retrievals
from athena_core.storage.conversations import Conversations
from athena_core.storage.known_rows import KnownRows
from athena_core.storage.log import Log
from athena_core.storage.note_log import NoteLog
from athena_core.storage.owners import Owner
from athena_core.storage.write_buffer import WriteBuffer


class UserTables:
    """The owner's id is 0 if the user is not stored."""

    def __init__(self, sql: WriteBuffer, owner: Owner, known: KnownRows | None = None) -> None:
        self.sql, self.owner, known = sql, owner, known or KnownRows(owner.messages)
        self.log = Log(sql, owner, known)
        self.conversations = Conversations(sql, owner, known)
        self.chains = Chains(sql, owner, known)
        self.retrievals = Retrievals(sql, owner, known)
        self.notes = NoteLog(sql, owner, known)
        self.enqueued: set[str] = set()
        """The kinds of job that were queued, whose workers are woken after the commit."""

    def enqueue(self, kind: str, subject: str = "") -> None:
        """Queue a background job for this user."""
        jobs.enqueue(self.sql.last, kind, self.owner.id, subject)
        self.enqueued.add(kind)
