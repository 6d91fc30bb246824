"""One operation's view of one user: their tables, and their indexes caught up with those."""

from collections.abc import Callable
from datetime import datetime

from athena_core.engine.cache import MOST_TAILS, CachedIndexes, CacheSlot, Member, Tail
from athena_core.engine.embeddings import Embeddings
from athena_core.knowledge.instructions import Directive, Instructions
from athena_core.knowledge.knowledge import Knowledge
from athena_core.lifecycle.segmentation import LOOKBACK, utterance
from athena_core.recall.catalog import Catalog
from athena_core.recall.chain_index import ChainIndex
from athena_core.recall.message_index import MessageIndex
from athena_core.settings import Settings
from athena_core.storage import jobs
from athena_core.storage.chains import Chains, Retrievals
from athena_core.storage.conversations import Conversation, Conversations
from athena_core.storage.database import Sql
from athena_core.storage.log import Log, Logged
from athena_core.storage.notes import Notes
from athena_core.storage.owners import Owner
from athena_core.validation import SYSTEM_ROLES


class UserSession:
    """Writes go to the tables only. Indexes learn of them by reading, as of any other process's."""

    def __init__(
        self,
        sql: Sql,
        owner: Owner,
        seat: CacheSlot,
        *,
        now: datetime,
        settings: Settings,
        embeddings: Embeddings,
        serves: Callable[[str], bool],
    ) -> None:
        self.sql, self.owner, self.now = sql, owner, now
        self.settings, self.embeddings = settings, embeddings
        self.serves = serves
        """Tells whether this Athena was given what a kind of job needs."""
        self.log = Log(sql, owner)
        self.conversations = Conversations(sql, owner)
        self.chains = Chains(sql, owner)
        self.retrievals = Retrievals(sql, owner)
        self.notes = Notes(sql, owner)
        self.enqueued: set[str] = set()
        self._seat = seat

    def enqueue(self, kind: str, subject: str = "") -> None:
        """Record remote work, to start once this session has committed."""
        jobs.enqueue(self.sql, kind, self.owner.id, subject)
        self.enqueued.add(kind)

    def confirm_embedder(self) -> None:
        """Refuse to go on if another process has converted the store, which starts a new epoch."""
        _ = self._mind

    @property
    def index(self) -> MessageIndex:
        mind, count = self._mind, self.owner.messages
        if mind.indexed < count:
            mind.index.extend(self.log.entries(mind.indexed, count))
            mind.indexed = count
        return mind.index

    @property
    def catalog(self) -> Catalog:
        mind, count = self._mind, self.owner.messages
        if mind.catalogued < count:
            mind.catalog.extend(self.log.labels(mind.catalogued, count))
            mind.catalogued = count
        return mind.catalog

    @property
    def closed(self) -> ChainIndex:
        index = self._mind.chains
        if index.revision < self.owner.revisions:
            index.update(self.chains.since(index.revision))
            index.revision = self.owner.revisions
        return index

    @property
    def knowledge(self) -> Knowledge:
        return self._noted().knowledge

    @property
    def instructions(self) -> Instructions:
        return self._noted().instructions

    def tail(self, conversation: Conversation) -> Tail:
        """Return the conversation's open chain and the messages just before it."""
        tails = self._mind.tails
        tail = tails.pop(conversation.name, None)
        if not tail or not tail.lines or tail.lines[-1].number != conversation.newest:
            tail = self._read_tail(conversation)
        tails[conversation.name] = tail
        if len(tails) > MOST_TAILS:
            tails.popitem(last=False)
        return tail

    def line(self, logged: Logged) -> Member:
        """Return a stored message, ready for segmentation."""
        vector = self.embeddings.direction(logged.codes)
        return Member(logged.number, logged.message, vector, utterance(logged.message, vector))

    def _read_tail(self, conversation: Conversation) -> Tail:
        found: list[Logged] = []
        if conversation.newest >= 0:
            for logged in self.log.backwards(conversation.name, conversation.newest + 1):
                is_open = conversation.opened is not None and logged.number >= conversation.opened
                if len(found) >= LOOKBACK and not is_open:
                    break
                if logged.message.role not in SYSTEM_ROLES:
                    found.append(logged)
        tail = Tail()
        for logged in reversed(found):
            tail.append(self.line(logged))
        return tail

    def _noted(self) -> CachedIndexes:
        mind, count = self._mind, self.owner.notes
        if mind.noted < count:
            for note in self.notes.between(mind.noted, count):
                if isinstance(note, Directive):
                    mind.instructions.add(note)
                else:
                    mind.knowledge.add(note)
            mind.noted = count
        return mind

    @property
    def _mind(self) -> CachedIndexes:
        stamp, mind = (self.owner.id, self.owner.epoch), self._seat.mind
        if not mind or mind.stamp != stamp:
            self.embeddings.check(self.sql)
            mind = self._seat.mind = CachedIndexes(self.owner.name, self.settings, stamp)
        return mind
