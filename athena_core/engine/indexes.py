"""One user's indexes, each caught up with their tables when it is asked for."""

from collections.abc import Iterable, Iterator

from athena_core.engine.embeddings import Embeddings
from athena_core.engine.index_cache import CachedIndexes
from athena_core.engine.tails import Member, Tail
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.lifecycle.segmentation import LOOKBACK
from athena_core.lifecycle.utterances import utterance
from athena_core.recall.catalog import Catalog
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.message_index import MessageIndex
from athena_core.storage.conversations import Conversation
from athena_core.storage.log import Logged
from athena_core.storage.owners import Owner
from athena_core.storage.user_tables import UserTables
from athena_core.validation import SYSTEM_ROLES

MOST_TAILS = 8
_MOST_UNINDEXED = 64


class UserIndexes:
    """Nothing writes to an index. It learns of writes, whoever made them, from the tables."""

    def __init__(self, tables: UserTables, cached: CachedIndexes, embeddings: Embeddings) -> None:
        self._tables, self._owner = tables, tables.owner
        self._cached, self._embeddings = cached, embeddings
        self._ends: dict[str, list[Logged]] = {}
        self._ends_edit = 0

    @property
    def messages(self) -> MessageIndex:
        index, read = self.unedited_messages, self._cached.indexed
        if read.edits < self._owner.edits:
            index.replace(
                [row for row in self._tables.log.edited(read.edits) if row[0] < read.rows]
            )
            read.edits = self._owner.edits
        return index

    @property
    def unedited_messages(self) -> MessageIndex:
        """The same, perhaps still with what was deleted, as taking that out costs a pass."""
        cached, read, count = self._cached, self._cached.indexed, self._owner.messages
        if not read.rows:
            read.edits = self._owner.edits
        if read.rows < count or cached.unindexed:
            cached.messages.extend([*cached.unindexed, *self._tables.log.entries(read.rows, count)])
            read.rows, cached.unindexed = count, []
        return cached.messages

    @property
    def catalog(self) -> Catalog:
        catalog, read, owner = self._cached.catalog, self._cached.catalogued, self._owner
        if read.rows and read.edits < owner.edits:
            edited = [row for row in self._tables.log.edited(read.edits) if row[0] < read.rows]
            catalog.remove({row[0] for row in edited})
            for number in (row[0] for row in edited if row[2]):
                catalog.extend(self._tables.log.labels(number, number + 1))
        catalog.extend(self._tables.log.labels(read.rows, owner.messages))
        read.rows, read.edits = owner.messages, owner.edits
        return catalog

    @property
    def chains(self) -> ChainIndex:
        """The closed chains."""
        index = self._cached.chains
        if index.revision < self._owner.revisions:
            index.update(self._tables.chains.changes(index.revision))
            index.revision = self._owner.revisions
        return index

    @property
    def knowledge(self) -> Knowledge:
        cached, read, owner = self._cached, self._cached.noted, self._owner
        if read.edits < owner.edits:
            deleted = self._tables.notes.deleted(read.edits) if cached.notes else ()
            if gone := [cached.notes.pop(n) for n in deleted if n in cached.notes]:
                cached.knowledge = cached.knowledge.without(gone)
            read.edits = owner.edits
        if read.rows < owner.notes:
            cached.notes |= (fresh := self._tables.notes.between(read.rows, owner.notes))
            for note in fresh.values():
                cached.knowledge.add(note)
            read.rows = owner.notes
        return cached.knowledge

    def follow_commit(self, before: Owner) -> None:
        """Take what the tables still hold of a commit, so that it need not be read back."""
        cached, read, owner = self._cached, self._cached.indexed, self._owner
        if cached.noted.rows >= before.notes and cached.noted.edits == owner.edits:
            _ = self.knowledge
        if cached.chains.revision >= before.revisions:
            _ = self.chains
        is_few = len(cached.unindexed) + owner.messages - read.rows <= _MOST_UNINDEXED
        if is_few and before.messages <= read.rows < owner.messages:
            cached.unindexed += self._tables.log.entries(read.rows, owner.messages)
            read.rows = owner.messages

    def tail(self, conversation: Conversation) -> Tail:
        """Return the conversation's open chain and the messages just before it."""
        tails = self._cached.tails
        if self._owner.edits != self._cached.owner.edits or not self._has_tail(conversation):
            tails[conversation.name] = self._read_tail(conversation)
        tails.move_to_end(conversation.name)
        if len(tails) > MOST_TAILS:
            tails.popitem(last=False)
        return tails[conversation.name]

    def expect_tails(self, conversations: Iterable[Conversation]) -> list[int]:
        """Read in one round trip what `tail` needs of stored conversations; return its numbers."""
        newest = {one.name: one.newest for one in conversations if not self._has_tail(one)}
        self._ends = self._tables.log.ends(newest, LOOKBACK) if newest else {}
        self._ends_edit = self._owner.edits
        return [logged.number for end in self._ends.values() for logged in end]

    def member(self, logged: Logged) -> Member:
        """Return a stored message, ready for segmentation."""
        vector = self._embeddings.direction(logged.codes)
        return Member(logged.number, logged.message, vector, utterance(logged.message, vector))

    def _has_tail(self, conversation: Conversation) -> bool:
        tail = self._cached.tails.get(conversation.name)
        return tail is not None and tail.newest == conversation.newest

    def _read_tail(self, conversation: Conversation) -> Tail:
        found: list[Logged] = []
        for logged in self._backwards(conversation) if conversation.newest >= 0 else ():
            if logged.message.role not in SYSTEM_ROLES:
                found.append(logged)
            has_opening = conversation.opened is None or logged.number <= conversation.opened
            if len(found) >= LOOKBACK and has_opening:
                break
        tail = Tail()
        for logged in reversed(found):
            tail.append(self.member(logged))
        tail.newest = conversation.newest  # Which may have been forgotten.
        return tail

    def _backwards(self, conversation: Conversation) -> Iterator[Logged]:
        log, name = self._tables.log, conversation.name
        if (end := self._ends.pop(name, None)) is None or self._ends_edit != self._owner.edits:
            yield from log.backwards(name, conversation.newest + 1)
        else:
            yield from end
            yield from log.backwards(name, end[-1].number) if len(end) == LOOKBACK else ()
