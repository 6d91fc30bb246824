"""`recall` and `search`: from a caller's question to a ranking, and on to what is returned."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from athena_core.chat.placing import question_in
from athena_core.engine.engine import Engine
from athena_core.engine.indexes import UserIndexes
from athena_core.engine.session import UserSession
from athena_core.operations.asker import Asker
from athena_core.operations.chaining import Chainer
from athena_core.operations.learning import preceding
from athena_core.operations.offering import RETRIEVED, Nearer, Offering
from athena_core.operations.sync import tail_for
from athena_core.readings import Need
from athena_core.recall.audience import Audience
from athena_core.recall.calls import with_calls
from athena_core.recall.intents import intent_of
from athena_core.recall.layout import Page
from athena_core.recall.packing import Offerings, Packer
from athena_core.recall.question import Question
from athena_core.recall.ranking import Ranking, rank
from athena_core.recall.selection import profile_share
from athena_core.records import Context, Hit, Message, Records
from athena_core.storage.codec import hash_of
from athena_core.storage.owners import SHARED, Who
from athena_core.text.content import safe
from athena_core.text.terms import terms

_GIST = 1000  # Characters read at each end of a long question.
_FOLLOWED = 4  # Earlier messages that a follow-up may lean on.


def recall(
    engine: Engine,
    asker: Asker,
    query: str,
    *,
    budget: int,
    reinforce: bool,
    exclude: Collection[str] = (),
    visible: Sequence[Message] = (),
) -> Context:
    """Return a context without the messages named in `exclude` or held in `visible`."""
    asked = safe(query)
    reads_tail = engine.extraction.is_on and bool(asked.strip()) and not visible
    history = _tail(engine, asker) if reads_tail else visible
    # What the query needs seldom changes its subject, so the two models need not take turns.
    intent = intent_of(_gist(asked), Need(), visible)
    likely = intent.subject
    audience, vector = engine.extraction.beside(
        lambda: _audience(engine, asker, asked, history), lambda: engine.embeddings.question(likely)
    )
    if audience.need.kinds:
        intent = intent_of(_gist(asked), audience.need, visible)
    if (text := intent.subject) != likely:
        vector = engine.embeddings.question(text)
    question = Question(text, vector, engine.now(), seen_texts={m.safe_text for m in visible})
    nearer, offered, shares = Nearer(), list[Offerings](), list[int]()
    matches: list[tuple[Who, int, dict[str, int]]] = []
    for who in asker.readable:
        with engine.reading(who, again=reads_tail and who == asker.who) as session:
            tables, indexes, _ = session
            seen, earlier = [], []
            if who == asker.who:
                tail = tail_for(tables.log, asker.conversation, len(visible)) if visible else []
                hashes = set(map(hash_of, visible))
                seen = [
                    *tables.log.marks(exclude).values(),
                    *(m for m in tail if m.digest in hashes),
                ]
                members = indexes.tail(tables.conversations.get(asker.conversation)).members
                earlier = [
                    m.number for m in members[-_FOLLOWED - 1 :] if m.message.safe_text != asked
                ]
            here = replace(
                question, before=earlier[-_FOLLOWED:], seen_numbers={m.number for m in seen}
            )
            ranking = _rank(indexes, here, k=max(10, budget // 20))
            reader = replace(
                audience,
                reads_a_team=who.scope == SHARED,
                names_a_speaker=not audience.terms.isdisjoint(
                    indexes.knowledge.fold.profile.speaker_terms
                ),
            )
            shares.append(profile_share(reader, budget))
            offering = Offering(engine, session, here, reader, intent, ranking, budget)
            is_opening = who == asker.who and not earlier
            offered.append(offering.gather(asker, nearer, share=shares[-1], is_opening=is_opening))
            offered[-1].seen = {mark.id for mark in seen}
            matches.append((who, tables.owner.id, offering.used))
    page = Page(budget, engine.settings.count_tokens, question.now.date())
    Packer(page, offered).pack(max(shares) if engine.settings.profile else 0)
    context = page.context()
    # Nothing of a user enters a shared memory, not even when they used it.
    for who, owner, matched in matches if reinforce else ():
        if who == asker.who or who.scope != SHARED:
            _reinforce(engine, who, owner, matched, context)
    return context


def recall_for(
    engine: Engine, asker: Asker, visible: Sequence[Message], *, budget: int, reinforce: bool
) -> Context:
    """Return the context for a chat request, without what the request already holds."""
    if not (question := question_in(visible)):
        return Context("", 0, Records())
    return recall(engine, asker, question.text, budget=budget, reinforce=reinforce, visible=visible)


def search(
    engine: Engine,
    asker: Asker,
    query: str,
    *,
    k: int,
    since: datetime | None,
    until: datetime | None,
    where: Mapping[str, Any],
) -> list[Hit]:
    """Return the best messages among those that pass the filters."""
    text = _gist(safe(query))
    vector, hits = engine.embeddings.question(text), list[Hit]()
    for who in asker.readable:
        with engine.reading(who) as (tables, indexes, now):
            among = (
                indexes.catalog.matching(since, until, where) if since or until or where else None
            )
            best = _rank(indexes, Question(text, vector, now), k=k, among=among).best(k)
            logged = tables.log.numbered([number for number, _ in best])
        origin = who.name if who.scope == SHARED and who != asker.who else None
        found = ((logged[n].message, score) for n, score in best if n in logged)
        hits += (Hit(message, score, origin, with_calls(message)) for message, score in found)
    return sorted(hits, key=lambda hit: -hit.score)[:k]


def _tail(engine: Engine, asker: Asker) -> list[Message]:
    with engine.reading(asker.who) as (tables, indexes, _):
        tail = indexes.tail(tables.conversations.get(asker.conversation))
        return [member.message for member in tail.members]


def _audience(engine: Engine, asker: Asker, asked: str, history: Sequence[Message]) -> Audience:
    """Read the query as `add` reads it: with the turn before, and with no lock held."""
    need, speaker = Need(), None
    if engine.extraction.is_on and asked.strip():
        last = max((n for n, message in enumerate(history) if message.role == "user"), default=None)
        if last is not None and history[last].safe_text == asked:
            history, speaker = history[:last], history[last].name
        need = engine.extraction.need(asked, preceding(history[-8:]).text)
    words = frozenset(terms(_gist(asked)))
    return Audience(need, words, (speaker or "").casefold(), asker.who.name.casefold())


def _rank(
    indexes: UserIndexes, question: Question, *, k: int, among: NDArray[np.int64] | None = None
) -> Ranking:
    if withheld := indexes.knowledge.withheld:
        hidden = {*question.seen_numbers, *(note.number for note in withheld.values())}
        question = replace(
            question, seen_numbers=hidden, before=[n for n in question.before if n not in hidden]
        )
    heat = partial(indexes.chains.heat_of_messages, now=question.now.timestamp())
    return rank(indexes.messages, question, heat=heat, k=k, among=among)


def _reinforce(
    engine: Engine, who: Who, owner: int, matches: Mapping[str, int], context: Context
) -> None:
    """Warm the chains of the likeliest facts and best matches that were shown."""
    cited = {
        id for item in context.items if item.kind in ("message", "fact") for id in item.sources
    }
    if retrieved := [number for id, number in matches.items() if id in cited][:RETRIEVED]:

        def warm(session: UserSession) -> None:
            if session.tables.owner.id == owner:
                Chainer(engine, session).retrieve(retrieved, session.now.timestamp())

        engine.update(who, warm, durable=False)  # Nobody is told that it was stored.


def _gist(text: str) -> str:
    """Return a long question's ends, which is where people put the asking."""
    return text if len(text) <= 2 * _GIST else f"{text[:_GIST]}\n{text[-_GIST:]}"
