"""One operation's view of one user: their tables, and their indexes caught up with those."""

from collections.abc import Callable
from datetime import datetime

from athena_core.engine.mind import MOST_TAILS, Line, Mind, Seat, Tail
from athena_core.engine.space import Space
from athena_core.intake import SYSTEM_ROLES
from athena_core.knowledge.instructions import Directive, Instructions
from athena_core.knowledge.knowledge import Knowledge
from athena_core.lifecycle.segmentation import LOOKBACK, utterance
from athena_core.recall.catalog import Catalog
from athena_core.recall.chains import ChainIndex
from athena_core.recall.index import MessageIndex
from athena_core.settings import Settings
from athena_core.storage import jobs
from athena_core.storage.chains import Chains, Retrievals
from athena_core.storage.conversations import Conversation, Conversations
from athena_core.storage.database import Sql
from athena_core.storage.log import Log, Logged
from athena_core.storage.notes import Notes
from athena_core.storage.owners import Owner


class Visit:
    """Writes go to the tables only. Indexes learn of them by reading, as of any other process's."""

    def __init__(
        self,
        sql: Sql,
        owner: Owner,
        seat: Seat,
        *,
        now: datetime,
        settings: Settings,
        space: Space,
        serves: Callable[[str], bool],
    ) -> None:
        self.sql, self.owner, self.now = sql, owner, now
        self.settings, self.space = settings, space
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
        """Record remote work, to start once this visit has committed."""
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

    def line(self, logged: Logged) -> Line:
        """Return a stored message, ready for segmentation."""
        vector = self.space.direction(logged.codes)
        return Line(logged.number, logged.message, vector, utterance(logged.message, vector))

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

    def _noted(self) -> Mind:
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
    def _mind(self) -> Mind:
        stamp, mind = (self.owner.id, self.owner.epoch), self._seat.mind
        if not mind or mind.stamp != stamp:
            self.space.check(self.sql)
            mind = self._seat.mind = Mind(self.owner.name, self.settings, stamp)
        return mind
