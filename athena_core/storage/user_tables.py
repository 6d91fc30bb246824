"""All of one user's tables, on one connection or in one transaction."""

from athena_core.storage import jobs
from athena_core.storage.chains import Chains, Retrievals
from athena_core.storage.conversations import Conversation, Conversations
from athena_core.storage.log import Log
from athena_core.storage.note_log import NoteLog
from athena_core.storage.owners import Owner
from athena_core.storage.write_buffer import WriteBuffer


class UserTables:
    """The owner's id is 0 if the user is not stored. `known` has conversations read earlier."""

    def __init__(
        self, sql: WriteBuffer, owner: Owner, known: dict[str, Conversation] | None = None
    ) -> None:
        self.sql, self.owner = sql, owner
        self.log = Log(sql, owner)
        self.conversations = Conversations(sql, owner, {} if known is None else known)
        self.chains = Chains(sql, owner)
        self.retrievals = Retrievals(sql, owner)
        self.notes = NoteLog(sql, owner)
        self.enqueued: set[str] = set()
        """The kinds of job that were queued, whose workers are woken after the commit."""

    def enqueue(self, kind: str, subject: str = "") -> None:
        """Queue a background job for this user."""
        jobs.enqueue(self.sql, kind, self.owner.id, subject)
        self.enqueued.add(kind)
