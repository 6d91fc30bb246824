"""One user's indexes, each caught up with their tables when it is asked for."""

from athena_core.engine.embeddings import Embeddings
from athena_core.engine.index_cache import CachedIndexes, CacheSlot
from athena_core.engine.tails import Member, Tail
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.lifecycle.segmentation import LOOKBACK
from athena_core.lifecycle.utterances import utterance
from athena_core.recall.catalog import Catalog
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.message_index import MessageIndex
from athena_core.settings import Settings
from athena_core.storage.conversations import Conversation
from athena_core.storage.log import Logged
from athena_core.storage.user_tables import UserTables
from athena_core.validation import SYSTEM_ROLES

MOST_TAILS = 8


class UserIndexes:
    """Nothing writes to an index. It learns of this process's writes, as of any other's, by SQL."""

    def __init__(
        self, tables: UserTables, slot: CacheSlot, settings: Settings, embeddings: Embeddings
    ) -> None:
        self._tables, self._owner, self._slot = tables, tables.owner, slot
        self._settings, self._embeddings = settings, embeddings

    def confirm_embedder(self) -> None:
        """Refuse to go on if another process has converted the store, which starts a new epoch."""
        _ = self._cached

    @property
    def messages(self) -> MessageIndex:
        cached, count = self._cached, self._owner.messages
        if cached.indexed < count:
            cached.messages.extend(self._tables.log.entries(cached.indexed, count))
            cached.indexed = count
        return cached.messages

    @property
    def catalog(self) -> Catalog:
        cached, count = self._cached, self._owner.messages
        if cached.catalogued < count:
            cached.catalog.extend(self._tables.log.labels(cached.catalogued, count))
            cached.catalogued = count
        return cached.catalog

    @property
    def chains(self) -> ChainIndex:
        """The closed chains."""
        index = self._cached.chains
        if index.revision < self._owner.revisions:
            index.update(self._tables.chains.since(index.revision))
            index.revision = self._owner.revisions
        return index

    @property
    def knowledge(self) -> Knowledge:
        cached, count = self._cached, self._owner.notes
        if cached.noted < count:
            for note in self._tables.notes.between(cached.noted, count).values():
                cached.knowledge.add(note)
            cached.noted = count
        return cached.knowledge

    def tail(self, conversation: Conversation) -> Tail:
        """Return the conversation's open chain and the messages just before it."""
        tails = self._cached.tails
        tail = tails.pop(conversation.name, None)
        if not tail or not tail.members or tail.members[-1].number != conversation.newest:
            tail = self._read_tail(conversation)
        tails[conversation.name] = tail
        if len(tails) > MOST_TAILS:
            tails.popitem(last=False)
        return tail

    def member(self, logged: Logged) -> Member:
        """Return a stored message, ready for segmentation."""
        vector = self._embeddings.direction(logged.codes)
        return Member(logged.number, logged.message, vector, utterance(logged.message, vector))

    def _read_tail(self, conversation: Conversation) -> Tail:
        found: list[Logged] = []
        if conversation.newest >= 0:
            for logged in self._tables.log.backwards(conversation.name, conversation.newest + 1):
                is_open = conversation.opened is not None and logged.number >= conversation.opened
                if len(found) >= LOOKBACK and not is_open:
                    break
                if logged.message.role not in SYSTEM_ROLES:
                    found.append(logged)
        tail = Tail()
        for logged in reversed(found):
            tail.append(self.member(logged))
        return tail

    @property
    def _cached(self) -> CachedIndexes:
        stamp, cached = (self._owner.id, self._owner.epoch), self._slot.indexes
        if not cached or cached.stamp != stamp:
            self._embeddings.check(self._tables.sql)
            cached = self._slot.indexes = CachedIndexes(self._settings, stamp)
        return cached
