"""Decides what a context holds: every tier's share of one budget."""

import itertools
from collections.abc import Collection, Iterable, Iterator

from athena_core.engine.replicas.router import Replicas
from athena_core.engine.session import UserSession
from athena_core.lifecycle.recurrence import CHATTER_BELOW
from athena_core.recall import entries
from athena_core.recall.intents import asks_for_overview, asks_to_resume
from athena_core.recall.layout import Entry, Page
from athena_core.recall.question import Question
from athena_core.recall.ranking import Offer
from athena_core.records import Context, Instruction, Relation
from athena_core.storage.chains import ClosedChain
from athena_core.storage.log import Logged

# Shares of the budget. What one part leaves unused goes to the messages.
REQUESTS_SHARE = 1 / 3
GRAPH_SHARE = 0.15
PROFILE_SHARE = 0.06
TOPICS_SHARE = 0.15
OPENING_SHARE = 0.08
RESUME_SHARE = 0.5

RETRIEVED = 3  # The best matches, whose chains a recall warms.
_LEAST_FOR_REQUESTS = 50  # Tokens.
_MISFITS = 4
_HOTTEST = 4
_FEW_RELATIONS = 4


class Composition:
    """One context in the making. Requests come first, then matches, then what is volunteered."""

    def __init__(
        self,
        session: UserSession,
        replicas: Replicas,
        question: Question,
        budget: int,
        seen: Collection[str],
    ) -> None:
        self._session, self._replicas, self._question = session, replicas, question
        self._knowledge, self._closed = session.knowledge, session.closed
        self._instructions = session.instructions
        self._now, self._zone = session.now.timestamp(), session.now.tzinfo
        self._page = Page(budget, session.settings.count_tokens, session.now.date())
        self._told = set(seen)  # Ids of the messages that the model will have read.
        self._shown: list[Offer] = []
        self._left_out = 0

    def compose(
        self, agent: str | None, conversation: str, offers: list[Offer], *, is_opening: bool
    ) -> tuple[Context, list[int]]:
        """Return the context, and the numbers of the messages that it retrieves."""
        page, text = self._page, self._question.text
        logged = self._session.log.numbered({offer.number for offer in offers})
        offers = [offer for offer in offers if offer.number in logged]
        best = sorted((o for o in offers if o.matched), key=lambda o: -o.score)[:RETRIEVED]

        self._left_out, requests = self._instructions.by_need(agent, conversation, text)
        requests = self._add_requests(requests, REQUESTS_SHARE)
        if asks_to_resume(text):
            self._add_within(RESUME_SHARE, self._volunteered(asked=True))
        self._add_within(TOPICS_SHARE, self._matching_topics(best))
        # Room is kept for facts, which are only told if their messages are not.
        facts = [
            *self._fitting(
                GRAPH_SHARE, self._from_graph({logged[o.number].message.id for o in best})
            ),
            *self._fitting(PROFILE_SHARE, self._from_profile()),
        ]
        offers = self._add_passages(offers, logged, reserve=sum(cost for _, cost in facts))
        self._add_within(1, (entry for entry, _ in facts if self._is_news(entry)))
        self._add_passages(offers, logged, reserve=0)
        self._add_requests(requests, 1)
        if is_opening:
            self._add_within(OPENING_SHARE, self._volunteered(asked=False))

        context = page.context()
        cited = {
            item.sources[0]
            for item in context.items
            if item.kind in ("message", "fact") and item.sources
        }
        matches = sorted((o for o in self._shown if o.matched), key=lambda o: -o.score)
        numbers = [o.number for o in matches if logged[o.number].message.id in cited]
        return context, numbers[:RETRIEVED]

    def _add_requests(self, requests: Iterator[Instruction], share: float) -> Iterator[Instruction]:
        """Add requests until a few have failed to fit in a share, and return the rest."""
        page, misfits = self._page, []
        reserve = max(0, page.room - max(int(share * page.budget), _LEAST_FOR_REQUESTS))
        for instruction in requests:
            if page.add(entries.of_instruction(instruction), reserve=reserve):
                self._left_out -= 1
                continue
            misfits.append(instruction)
            if len(misfits) == _MISFITS:
                break
        page.leave_out(self._left_out)
        return itertools.chain(misfits, requests)

    def _add_passages(
        self, offers: list[Offer], logged: dict[int, Logged], reserve: int
    ) -> list[Offer]:
        """Add the offers that fit, and return the others."""
        page, rest = self._page, []
        for offer in offers:
            message = logged[offer.number].message
            if offer.tokens > page.room - reserve and page.counts_as_stored:
                rest.append(offer)
                continue
            chain = self._closed.holding(offer.number)
            heat = chain and self._closed.heat_of(chain, self._now)
            remark = self._remark(message.id)
            if not remark and offer.is_dated and offer.score == 1:
                remark = entries.days_meant(message, offer)
            entry = entries.of_passage(message, offer, heat, remark)
            if page.requests(entry.item.text):
                continue
            if page.add(entry, reserve=reserve, tokens=offer.tokens):
                self._shown.append(offer)
                if entry.item.text == message.safe_text:
                    self._told.add(message.id)
            else:
                rest.append(offer)
        return rest

    def _remark(self, id: str) -> str:
        changes, successors = self._knowledge.superseded(id), self._instructions.retired(id)
        if not changes and successors is None:
            return ""
        holds = any(fact.until is None for fact in self._knowledge.stated_in(id))
        return entries.outdated(changes, successors, self._zone, in_part=holds)

    def _from_graph(self, matched: set[str]) -> Iterator[Entry]:
        """Yield what the graph knows around the things that the question names."""
        named = self._knowledge.graph.named_in(self._question.text)
        relations = self._replicas.around(self._session, named, 6 * _FEW_RELATIONS) if named else []
        if len(relations) > _FEW_RELATIONS:
            relations = _following(relations, matched)
        for relation in relations:
            yield entries.of_fact(
                relation, "linked in the graph to a name in the question", self._zone
            )

    def _from_profile(self) -> Iterator[Entry]:
        for fact in self._replicas.profile(self._session):
            yield entries.of_fact(fact, "part of the user's profile", self._zone)

    def _matching_topics(self, best: list[Offer]) -> Iterator[Entry]:
        """Yield the open items of the chains that match, and on request their summaries."""
        chains = [chain for offer in best if (chain := self._closed.holding(offer.number))]
        vector, wants_overview = self._question.vector, asks_for_overview(self._question.text)
        if wants_overview and chains and vector is not None:
            chains += [chain for chain, _ in self._closed.nearest(vector, 1)]
        for chain in {chain.id: chain for chain in chains}.values():
            yield from self._of_chain(
                chain, "its topic matches the question", summary=wants_overview
            )

    def _volunteered(self, *, asked: bool) -> Iterator[Entry]:
        """Yield the hottest topics and the newest. One that has faded must be asked for."""
        closed, fade_below = self._closed, self._session.settings.fade_below
        if not closed.newest:
            return
        chains = {closed.newest.id: (closed.newest, "the newest topic")}
        for chain in closed.hottest(_HOTTEST, self._now):
            chains.setdefault(chain.id, (chain, "one of the hottest topics"))
        wanted = [
            (chain, why)
            for chain, why in chains.values()
            if asked or closed.heat_of(chain, self._now) >= fade_below
        ]
        for chain, why in wanted:
            yield from self._of_chain(chain, why, summary=False)
        for open_item in self._knowledge.unresolved(_HOTTEST) if asked else ():
            yield entries.of_open_item(open_item, "still open", None, self._zone)
        for chain, why in wanted:
            if chain.importance >= CHATTER_BELOW:
                yield from self._of_chain(chain, why, summary=True)

    def _of_chain(self, chain: ClosedChain, why: str, *, summary: bool) -> Iterator[Entry]:
        heat = self._closed.heat_of(chain, self._now)
        for open_item in self._knowledge.open_items(chain.id):
            if self._told.isdisjoint(open_item.sources):
                yield entries.of_open_item(open_item, why, heat, self._zone)
        if summary and chain.summary:
            ids = list(self._session.log.ids(chain.members).values())
            if self._told.isdisjoint(ids) and not any(map(self._remark, ids)):
                yield entries.of_summary(chain, ids, why, heat, self._zone)

    def _is_news(self, entry: Entry) -> bool:
        return self._told.isdisjoint(entry.item.sources)

    def _fitting(self, share: float, candidates: Iterable[Entry]) -> Iterator[tuple[Entry, int]]:
        room = share * self._page.budget
        for entry in filter(self._is_news, candidates):
            if (cost := self._page.cost(entry)) <= room:
                room -= cost
                yield entry, cost

    def _add_within(self, share: float, candidates: Iterable[Entry]) -> None:
        page = self._page
        reserve = max(0, page.room - int(share * page.budget) - page.title_cost)
        for entry in candidates if page.room - reserve > 10 else ():
            if not page.says(entry.item.text):
                page.add(entry, reserve=reserve)


def _following(relations: list[Relation], matched: set[str]) -> list[Relation]:
    """Keep the relations that the best matches state, and those that lead on from them."""
    stated = [relation for relation in relations if not matched.isdisjoint(relation.sources)]
    ends = {relation.object for relation in stated}
    return stated + [r for r in relations if r.subject in ends and r not in stated]
