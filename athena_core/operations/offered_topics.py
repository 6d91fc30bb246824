"""What the chains offer for a request: open items, summaries, and how often a topic comes up."""

from collections.abc import Iterator, Sequence

from athena_core.engine.session import UserSession
from athena_core.lifecycle.recurrence import CHATTER_BELOW
from athena_core.operations.inspection import recurring_topic
from athena_core.operations.quoting import Quoter
from athena_core.recall import entries
from athena_core.recall.audience import Audience
from athena_core.recall.layout import Entry
from athena_core.recall.ranking import Offer
from athena_core.storage.chains import ClosedChain
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.terms import terms

_HOTTEST = 4


class OfferedTopics:
    """Each method yields entries, most wanted first."""

    def __init__(
        self, session: UserSession, audience: Audience, quoter: Quoter, fade_below: float
    ) -> None:
        self._log, self._closed = session.tables.log, session.indexes.chains
        self._knowledge, self._fade_below = session.indexes.knowledge, fade_below
        self._audience, self._quoter = audience, quoter
        self._now, self._zone = session.now.timestamp(), session.now.tzinfo

    def matching(self, best: Sequence[Offer]) -> Iterator[Entry]:
        """Yield the open items of the chains that match, and how often their topic has come up."""
        chains = [chain for offer in best if (chain := self._closed.holding(offer.number))]
        asked = self._audience.terms - SMALL_TALK

        def is_asked_about(chain: ClosedChain) -> bool:  # Chains can be alike in form alone.
            return len(asked.intersection(terms(chain.summary))) > 1

        topic = next((chain.topic for chain in chains if is_asked_about(chain)), "")
        series = list(filter(is_asked_about, self._closed.on_topic(topic)[-50:]))
        if pattern := recurring_topic(self._log, series):
            yield entries.of_pattern(pattern, series[-1], self._zone)
        for chain in {chain.id: chain for chain in chains}.values():
            items = self._of_chain(chain, "its topic matches the question", summary=False)
            yield from (item for item in items if not asked.isdisjoint(terms(item.item.text)))

    def unasked(self, *, asked: bool) -> Iterator[Entry]:
        """Yield the hottest topics and the newest. One that has faded comes only if `asked`."""
        closed = self._closed
        chains = {closed.newest.id: (closed.newest, "the newest topic")} if closed.newest else {}
        for chain in closed.hottest(_HOTTEST, self._now) if chains else ():
            chains.setdefault(chain.id, (chain, "one of the hottest topics"))
        wanted = [
            (chain, why)
            for chain, why in chains.values()
            if asked or closed.heat_of(chain, self._now) >= self._fade_below
        ]
        for chain, why in wanted:
            yield from self._of_chain(chain, why, summary=False)
        todos = self._knowledge.current("todo", self._now)[::-1] if asked else []
        for todo in filter(self._quoter.discretion.allows, todos[:_HOTTEST]):
            yield entries.of_open_item(todo, "still open", None, self._zone)
        for chain, why in wanted:
            if chain.importance >= CHATTER_BELOW:
                yield from self._of_chain(chain, why, summary=True)

    def _of_chain(self, chain: ClosedChain, why: str, *, summary: bool) -> Iterator[Entry]:
        heat = self._closed.heat_of(chain, self._now)
        for todo in filter(
            self._quoter.discretion.allows, self._knowledge.open_items(chain.members, self._now)
        ):
            yield entries.of_open_item(todo, why, heat, self._zone)
        if summary and chain.summary and not any(map(self._quoter.hidden_in, chain.members)):
            ids = list(self._log.ids(chain.members).values())
            if not any(self._quoter.remarks(id) or self._quoter.amendments(id) for id in ids):
                yield entries.of_summary(chain, ids, why, heat, self._zone)
